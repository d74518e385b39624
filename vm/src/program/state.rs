//! What becomes of each global in a reload.

use std::fmt;

use dsvm_compiler::bytecode::Module;
use dsvm_compiler::conversion::{Plans, Purpose};
use dsvm_compiler::host::HOLDER_MARK;
use dsvm_compiler::symbols::Global;
use foldhash::{HashMap, HashSet};

/// What a reload did with one global or `static`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GlobalChange {
    /// It kept its value, converted if its type has changed.
    Kept,
    /// Its initialiser was edited, and took effect.
    Reinitialized,
    /// Its value could not be kept, for this reason, and [the host allowed](crate::Engine::allow_state_reset)
    /// it to start again.
    Reset(String),
    /// It is new, or was `const`.
    Added,
    /// It is gone, or is now `const`.
    Dropped,
}

/// What a reload did with the globals that are not `const`. Displaying it gives a line for each.
///
/// ```
/// # use dsvm::{Engine, GlobalChange};
/// let engine = Engine::new();
/// let program = engine.compile("a.ds", "int hits; int limit = 100;")?;
/// program.reload(&engine, "a.ds", "long hits; int limit = 200;")?;
/// let report = program.last_reload();
/// assert_eq!(report.iter().next(), Some(("hits", &GlobalChange::Kept)));
/// assert_eq!(report.to_string(), "kept `hits`\nreset `limit`: its initialiser was edited\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReloadReport(Vec<(String, GlobalChange)>);

/// The positions, in the old and the new module, of each global that both have and can change.
pub fn namesakes(modules: [&Module; 2]) -> Vec<[usize; 2]> {
    let [old, new] = modules
        .map(|module| module.globals.iter().enumerate().filter(|(_, global)| !global.is_const));
    let by_name: HashMap<&str, usize> =
        old.map(|(position, global)| (&*global.name, position)).collect();
    new.filter_map(|(position, global)| Some([*by_name.get(&*global.name)?, position])).collect()
}

fn shown_name(global: &Global) -> String {
    global.name.strip_prefix("::").unwrap_or(&global.name).to_owned()
}

impl ReloadReport {
    /// The report on going from the first module to the second, and the [`namesakes`] that are kept.
    /// It names a global of functions that the host may hold only if one `is_held`.
    pub(super) fn compare(
        modules @ [old, new]: [&Module; 2],
        is_held: impl Fn(&str) -> bool,
    ) -> (ReloadReport, Vec<[usize; 2]>) {
        let pairs = namesakes(modules);
        let types = pairs.iter().map(|&[from, to]| [old.globals[from].ty, new.globals[to].ty]);
        let (_, verdicts) = Plans::new(modules, types, Purpose::Judge);

        let mut changes = vec![GlobalChange::Added; new.globals.len()];
        for (&[from, to], verdict) in pairs.iter().zip(verdicts) {
            changes[to] = match verdict {
                _ if old.globals[from].initializer != new.globals[to].initializer => {
                    GlobalChange::Reinitialized
                }
                Ok(_) => GlobalChange::Kept,
                Err(reason) => GlobalChange::Reset(reason),
            };
        }
        let kept =
            pairs.iter().copied().filter(|&[_, to]| changes[to] == GlobalChange::Kept).collect();
        let remaining: HashSet<usize> = pairs.iter().map(|&[from, _]| from).collect();
        let dropped = old.globals.iter().enumerate().filter(|(at, _)| !remaining.contains(at));
        let all = new
            .globals
            .iter()
            .zip(changes)
            .chain(dropped.map(|(_, global)| (global, GlobalChange::Dropped)));
        let report = all
            .filter(|(global, _)| !global.is_const)
            .filter(|(global, _)| !global.name.starts_with(HOLDER_MARK) || is_held(&global.name))
            .map(|(global, change)| (shown_name(global), change));
        (ReloadReport(report.collect()), kept)
    }

    /// Each name with what became of it. A `static` is named `function::name`.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &GlobalChange)> {
        self.0.iter().map(|(name, change)| (&**name, change))
    }

    /// Says which values cannot be kept, if any cannot.
    pub(super) fn losses(&self) -> Option<String> {
        let lost = self.iter().filter_map(|(name, change)| match change {
            GlobalChange::Reset(reason) => {
                Some(format!("`{name}` cannot keep its value: {reason}"))
            }
            _ => None,
        });
        Some(lost.collect::<Vec<_>>().join("; ")).filter(|text| !text.is_empty())
    }
}

impl fmt::Display for ReloadReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|(name, change)| match change {
            GlobalChange::Kept => writeln!(f, "kept `{name}`"),
            GlobalChange::Reinitialized => {
                writeln!(f, "reset `{name}`: its initialiser was edited")
            }
            GlobalChange::Reset(reason) => writeln!(f, "reset `{name}`: {reason}"),
            GlobalChange::Added => writeln!(f, "added `{name}`"),
            GlobalChange::Dropped => writeln!(f, "dropped `{name}`"),
        })
    }
}
