//! What the host offers: its types, constants and functions, brought in as a script uses them.
//!
//! | File | Job |
//! |---|---|
//! | `types` | Names and types in both directions, and the fields that lie in place |
//! | `copies` | A script's own copies of structs and variants that the host lays out differently |
//! | `views` | Fields that only the host's code can read |
//! | `changing` | Places that a call of the host may move |
//! | `calls` | Functions, methods and operators |
//! | `handles` | What outlives a call: a script's handles to objects, and functions that the host holds |

mod calls;
mod changing;
mod copies;
mod handles;
mod types;
mod views;

use foldhash::HashMap;

pub use self::calls::Overload;
pub use self::changing::{AliasId, Referent};
pub use self::views::View;
use crate::check::tree::Place;
use crate::check::types::{EnumId, TypeId};
use crate::host::HostSignature;
use crate::service::LentSite;

/// What has been brought in so far.
#[derive(Default)]
pub struct Bindings {
    pub enums: HashMap<String, EnumId>,
    /// The type of the script's copies of each struct of the host's that has been copied.
    copies: HashMap<TypeId, TypeId>,
    views: HashMap<LentSite, TypeId>,
    /// The `Handle` to each struct.
    handles: HashMap<TypeId, TypeId>,
    /// The types of function that the host may hold.
    held_functions: Vec<(TypeId, HostSignature)>,
    /// What each reference to a changing place stands for.
    aliases: Vec<Place>,
}
