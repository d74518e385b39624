//! All that scoring needs to know of a source. A version with overlays keeps little else.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Param, Parsed};

#[derive(Clone)]
pub struct Outline {
    pub name: String,
    /// The name of the base, and of each overlay.
    pub versions: Vec<String>,
    /// Those that are only logged come last.
    pub outputs: Arc<[String]>,
    pub unlogged_outputs: usize,
    pub first_output_ranks: bool,
    param_names: Arc<ParamNames>,
    param_values: Arc<[(f64, Option<[f64; 2]>)]>,
}

#[derive(PartialEq)]
struct ParamNames {
    in_order: Vec<String>,
    positions: HashMap<String, usize>,
}

impl Outline {
    pub fn of(parsed: &Parsed) -> Outline {
        let versions: Vec<_> = parsed.texts().iter().map(|it| it.0.to_owned()).collect();
        let params = || parsed.params.iter().map(|&id| Param::of(parsed.formula(id)));
        Outline {
            name: versions[usize::from(versions.len() > 1)..].join("+"),
            versions,
            outputs: parsed.outputs.iter().map(|&id| parsed.formula(id).name.clone()).collect(),
            unlogged_outputs: parsed.unlogged_outputs,
            first_output_ranks: parsed.first_output_ranks,
            param_names: Arc::new(ParamNames {
                in_order: params().map(|it| it.name.to_owned()).collect(),
                positions: parsed.param_positions.clone(),
            }),
            param_values: params().map(|it| (it.default, it.range)).collect(),
        }
    }

    /// The same, holding no copy of what `base` has too.
    pub fn sharing(&self, base: &Outline) -> Outline {
        fn shared<T: PartialEq + ?Sized>(own: &Arc<T>, base: &Arc<T>) -> Arc<T> {
            Arc::clone(if own == base { base } else { own })
        }
        Outline {
            outputs: shared(&self.outputs, &base.outputs),
            param_names: shared(&self.param_names, &base.param_names),
            param_values: shared(&self.param_values, &base.param_values),
            ..self.clone()
        }
    }

    pub fn params(&self) -> impl ExactSizeIterator<Item = Param<'_>> {
        let all = self.param_names.in_order.iter().zip(&*self.param_values);
        all.map(|(name, &(default, range))| Param { name, default, range })
    }

    pub fn param_position(&self, name: &str) -> Option<usize> {
        self.param_names.positions.get(name).copied()
    }
}
