//! The variables of a compiled program and their types, for reloads, debuggers and listings.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::bytecode::{Module, Reg};
use crate::source::Span;

/// The position of a type in [`Module::types`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TypeIndex(pub u32);

/// A global or a `static`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Global {
    /// Unlike any other's. For a `static` local, its function's name comes first.
    pub name: String,
    /// Where it lies among the globals.
    pub offset: u32,
    /// Its type.
    pub ty: TypeIndex,
    /// Whether a script cannot change it.
    pub is_const: bool,
}

/// A parameter or a local variable that has a name.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Local {
    /// Where it is declared.
    pub name: Span,
    /// The source in which it is in scope.
    pub scope: Span,
    /// Its type.
    pub ty: TypeIndex,
    /// Where it lives.
    pub home: Home,
    /// Whether it is a parameter.
    pub is_parameter: bool,
}

/// Where a local lives.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Home {
    /// In this register and, for a span, the next.
    Registers(Reg),
    /// At this offset in the frame's memory.
    Memory(u32),
    /// Where this register points: a struct parameter, which the caller has copied.
    Indirect(Reg),
}

/// One type, apart from the types that it is made of.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TypeOutline {
    /// As a script writes it.
    pub name: String,
    /// In bytes.
    pub size: u32,
    /// What kind of type it is.
    pub kind: TypeKind,
    /// Its element, field or target types. These may lead back to it.
    pub parts: Vec<TypeIndex>,
}

/// What kind of type a [`TypeOutline`] describes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum TypeKind {
    Signed,
    Unsigned,
    Bool,
    Float,
    /// A borrow or a `Ref`.
    Pointer,
    /// A span, or text.
    Span,
    Array(u32),
    /// One member for each part.
    Struct(Vec<Member>),
    List,
    Map,
    /// No value has it.
    Void,
}

/// A field of a struct.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    /// Its name.
    pub name: String,
    /// Where it lies in the struct.
    pub offset: u32,
    /// Whether a script cannot change it.
    pub is_const: bool,
    /// For a host's enum, its constants.
    pub valid_values: Vec<i32>,
    /// Whether a value of its type lies there. A host may keep a span's length elsewhere.
    pub is_in_place: bool,
}

impl Module {
    /// The type at `index`.
    pub fn outline(&self, index: TypeIndex) -> &TypeOutline {
        &self.types[index.0 as usize]
    }

    /// Each of our changeable globals that `old` has under the same name and type, with that one.
    /// A value of one type is then valid as the other, as is every object that it reaches.
    pub fn globals_kept_from<'a>(&'a self, old: &'a Module) -> Vec<(&'a Global, &'a Global)> {
        let changeable = |module: &'a Module| module.globals.iter().filter(|it| !it.is_const);
        let by_name: HashMap<&str, &Global> =
            changeable(old).map(|global| (&*global.name, global)).collect();
        let mut verdicts = HashMap::default();
        let pairs = changeable(self).filter_map(|new| Some((new, *by_name.get(&*new.name)?)));
        let is_same = |(new, kept): &(&Global, &Global)| {
            *verdicts
                .entry((new.ty, kept.ty))
                .or_insert_with(|| self.same_type(new.ty, old, kept.ty))
        };
        pairs.filter(is_same).collect()
    }

    fn same_type(&self, ours: TypeIndex, old: &Module, theirs: TypeIndex) -> bool {
        let (mut pending, mut seen) = (vec![(ours, theirs)], HashSet::default());
        while let Some(pair) = pending.pop() {
            let (ours, theirs) = (self.outline(pair.0), old.outline(pair.1));
            if (&ours.name, ours.size, &ours.kind) != (&theirs.name, theirs.size, &theirs.kind) {
                return false;
            }
            if seen.insert(pair) {
                pending.extend(ours.parts.iter().copied().zip(theirs.parts.iter().copied()));
            }
        }
        true
    }
}
