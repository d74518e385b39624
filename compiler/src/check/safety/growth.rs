//! Which code may grow a list or a map while an element of it is borrowed.
//!
//! Growing moves the elements to a new buffer. After each place where that may have happened, the
//! emitter has the borrows in scope follow their elements. This analysis says where those places
//! are, by the types of the elements, so that other code pays nothing.

use std::ops::{BitOr, BitOrAssign};

use foldhash::{HashMap, HashSet};

use crate::bytecode::{FunctionId, Import, ImportId};
use crate::check::types::{Type, TypeId, Types};
use crate::service::{ListOp, MapOp, Service};

/// What one function's own code does.
#[derive(Debug, Default)]
pub struct Effects {
    /// The element types of the lists and maps that it may grow.
    pub grown: HashSet<TypeId>,
    /// The types to which it has pointers or spans.
    pub borrowed: HashSet<TypeId>,
    pub callees: Vec<FunctionId>,
    pub calls_host: bool,
}

/// A set of element types. Past 64 they share bits, which only costs some needless checks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Elements(u64);

impl Elements {
    pub fn intersects(self, other: Elements) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Elements {
    type Output = Elements;

    fn bitor(self, other: Elements) -> Elements {
        Elements(self.0 | other.0)
    }
}

impl BitOrAssign for Elements {
    fn bitor_assign(&mut self, other: Elements) {
        self.0 |= other.0;
    }
}

#[derive(Clone, Copy)]
enum ImportEffect {
    None,
    GrowsFirstArgument,
    CallsHost,
}

pub struct Growth {
    /// Each element type that is grown anywhere, as a set of one.
    elements: HashMap<TypeId, Elements>,
    /// For each type, the elements that are or hold a value of it.
    holders: HashMap<TypeId, Elements>,
    /// For each function, what a call of it may grow.
    grown: Vec<Elements>,
    /// For each function, the elements that it may borrow from.
    borrowed: Vec<Elements>,
    /// What a host function may grow, by calling the script.
    grown_by_host: Elements,
    imports: Vec<ImportEffect>,
}

impl Growth {
    /// A script that the host calls back can reach an outer call's collections only through globals,
    /// so it matters whether there are `any_in_globals`.
    pub fn analyse(
        types: &Types,
        functions: &[Effects],
        any_in_globals: bool,
        imports: &[Import],
    ) -> Growth {
        let mut all_grown: Vec<TypeId> =
            functions.iter().flat_map(|it| &it.grown).copied().collect();
        all_grown.sort_by_key(|&ty| types.position(ty).0);
        all_grown.dedup();
        let elements: HashMap<_, _> = (0..)
            .zip(all_grown)
            .map(|(number, ty)| (ty, Elements(1 << (number % u64::BITS))))
            .collect();
        let mut holders = HashMap::default();
        for (&ty, &element) in &elements {
            add_holder(types, ty, element, &mut holders);
        }
        let union = |of: &HashSet<TypeId>, table: &HashMap<TypeId, Elements>| {
            of.iter()
                .filter_map(|ty| table.get(ty))
                .fold(Elements::default(), |all, &one| all | one)
        };
        let grown_by_host = Elements(if any_in_globals { u64::MAX } else { 0 });
        let own = |function: &Effects| match function.calls_host {
            true => union(&function.grown, &elements) | grown_by_host,
            false => union(&function.grown, &elements),
        };
        Growth {
            grown: spread_to_callers(functions, functions.iter().map(own).collect()),
            borrowed: functions.iter().map(|it| union(&it.borrowed, &holders)).collect(),
            imports: imports.iter().map(import_effect).collect(),
            elements,
            holders,
            grown_by_host,
        }
    }

    /// Whether `function` may have a borrow that must follow its element.
    pub fn concerns(&self, function: FunctionId) -> bool {
        self.grown[function.index()].intersects(self.borrowed[function.index()])
    }

    pub fn of(&self, function: FunctionId, counter: u32, follow: ImportId) -> FunctionGrowth<'_> {
        FunctionGrowth { growth: self, anywhere: self.grown[function.index()], counter, follow }
    }
}

/// Notes that `ty`, and all that lies inside one, may be part of `element`.
fn add_holder(
    types: &Types,
    ty: TypeId,
    element: Elements,
    holders: &mut HashMap<TypeId, Elements>,
) {
    let known = holders.entry(ty).or_default();
    if known.intersects(element) {
        return;
    }
    *known |= element;
    if let Type::Array(inner, _) = types.get(ty) {
        add_holder(types, inner, element, holders);
    }
    for field in types.as_struct(ty).into_iter().flat_map(|it| &it.fields) {
        add_holder(types, field.ty.ty, element, holders);
    }
}

fn spread_to_callers(functions: &[Effects], mut grown: Vec<Elements>) -> Vec<Elements> {
    let mut waiting: Vec<usize> =
        (0..functions.len()).filter(|&it| grown[it] != Elements::default()).collect();
    if waiting.is_empty() {
        return grown;
    }
    let mut callers = vec![Vec::new(); functions.len()];
    for (caller, function) in functions.iter().enumerate() {
        function.callees.iter().for_each(|callee| callers[callee.index()].push(caller));
    }
    while let Some(callee) = waiting.pop() {
        for &caller in &callers[callee] {
            let both = grown[caller] | grown[callee];
            if std::mem::replace(&mut grown[caller], both) != both {
                waiting.push(caller);
            }
        }
    }
    grown
}

fn import_effect(import: &Import) -> ImportEffect {
    match import {
        Import::Host { .. } => ImportEffect::CallsHost,
        // Shrinking moves nothing, but only the new length would tell.
        Import::Service(Service::List(ListOp::Grow | ListOp::Reserve | ListOp::Resize(_), _))
        | Import::Service(Service::Map(MapOp::Insert | MapOp::Clear, _)) => {
            ImportEffect::GrowsFirstArgument
        }
        Import::Service(_) => ImportEffect::None,
    }
}

/// What the emitter needs to know for one function that [`Growth::concerns`].
#[derive(Clone, Copy)]
pub struct FunctionGrowth<'a> {
    growth: &'a Growth,
    /// What may grow at any place in it.
    pub anywhere: Elements,
    /// The offset of the global in which the runtime counts moves.
    pub counter: u32,
    /// [`Service::Follow`].
    pub follow: ImportId,
}

impl FunctionGrowth<'_> {
    /// The elements that a borrow of `target` may be of, and that may move in this function.
    pub fn holders(&self, target: TypeId) -> Elements {
        Elements(self.growth.holders.get(&target).map_or(0, |all| all.0) & self.anywhere.0)
    }

    pub fn by_call(&self, callee: FunctionId) -> Elements {
        self.growth.grown[callee.index()]
    }

    /// What `import` may grow, if its first argument is a collection of `element`.
    pub fn by_import(&self, import: ImportId, element: Option<TypeId>) -> Elements {
        match self.growth.imports.get(import.index()) {
            Some(ImportEffect::CallsHost) => self.growth.grown_by_host,
            Some(ImportEffect::GrowsFirstArgument) => {
                element.and_then(|ty| self.growth.elements.get(&ty).copied()).unwrap_or_default()
            }
            Some(ImportEffect::None) | None => Elements::default(),
        }
    }
}
