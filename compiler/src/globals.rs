//! Which globals of one version of a program can keep their values in the next.

use foldhash::{HashMap, HashSet};

/// A global or a `static` that a script can change.
#[derive(Clone, Debug)]
pub struct Global {
    /// For a `static` local, its function's name comes first.
    pub name: String,
    /// Where it lies among the globals.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
    /// The position of its type in [`Globals::types`].
    pub ty: usize,
}

/// One type, apart from the types that it is made of.
#[derive(Clone, Debug)]
pub struct TypeOutline {
    /// Its kind, with any name, length, field names and offsets.
    pub head: String,
    /// The positions of its element, field or target types.
    pub parts: Vec<usize>,
}

/// The changeable globals of a program, with all the types that they reach.
#[derive(Clone, Debug, Default)]
pub struct Globals {
    /// The variables.
    pub variables: Vec<Global>,
    /// Their types. These may refer to each other in cycles.
    pub types: Vec<TypeOutline>,
}

impl Globals {
    /// Each of our globals that `old` has under the same name and type, with that one. A value of
    /// one type is then valid as the other, as is every object that it reaches.
    pub fn kept_from<'a>(&'a self, old: &'a Globals) -> Vec<(&'a Global, &'a Global)> {
        let by_name: HashMap<&str, &Global> =
            old.variables.iter().map(|global| (&*global.name, global)).collect();
        let mut verdicts = HashMap::default();
        let pairs = self.variables.iter().filter_map(|new| Some((new, *by_name.get(&*new.name)?)));
        let is_same = |(new, kept): &(&Global, &Global)| {
            *verdicts
                .entry((new.ty, kept.ty))
                .or_insert_with(|| self.same_type(new.ty, old, kept.ty))
        };
        pairs.filter(is_same).collect()
    }

    fn same_type(&self, ours: usize, old: &Globals, theirs: usize) -> bool {
        let (mut pending, mut seen) = (vec![(ours, theirs)], HashSet::default());
        while let Some(pair) = pending.pop() {
            let (ours, theirs) = (&self.types[pair.0], &old.types[pair.1]);
            if ours.head != theirs.head || ours.parts.len() != theirs.parts.len() {
                return false;
            }
            if seen.insert(pair) {
                pending.extend(ours.parts.iter().copied().zip(theirs.parts.iter().copied()));
            }
        }
        true
    }
}
