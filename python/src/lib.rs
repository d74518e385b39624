//! The native part of the Python package. `dsvm/__init__.py` has the API that users see.

mod data;
mod errors;
mod following;
mod formulas;
mod interrupt;
mod offline;
mod scripts;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::following::Followed;
    #[pymodule_export]
    use crate::formulas::Formulas;
    #[pymodule_export]
    use crate::offline::{Evaluation, compare, tune};
    #[pymodule_export]
    use crate::scripts::Script;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
