//! Where a function's locals and temporaries live.

use std::ops::Range;

use crate::bytecode::Reg;
use crate::check::safety::growth::Elements;
use crate::check::tree::{Function, LocalId};
use crate::check::types::{TypeId, Types};
use crate::scalar::Class;
use crate::symbols::Home;

/// The register that says where a struct result goes.
pub const RESULT_ADDRESS: Reg = Reg(0);

pub struct Frame {
    homes: Vec<Home>,
    /// The register in which each parameter arrives.
    incoming: Vec<Reg>,
    variables: Vec<Class>,
    /// The first free temporary.
    top: Reg,
    register_count: u32,
    bytes: u64,
    objects: Vec<u32>,
    roots: Vec<Range<u32>>,
    moves_seen: Option<Reg>,
    /// The temporaries that hold a borrow for later, in order, with what it may be of.
    held_borrows: Vec<(Reg, Elements)>,
}

impl Frame {
    /// Gives each local its home. A register is reused, for the same classes, once its scope has
    /// closed. Memory never is, because a borrow may outlive the scope of its target.
    pub fn new(types: &Types, function: &Function, counts_moves: bool) -> Frame {
        let mut frame = Frame {
            homes: Vec::with_capacity(function.locals.len()),
            incoming: Vec::with_capacity(function.param_count),
            variables: Vec::new(),
            top: Reg(0),
            register_count: 0,
            bytes: 0,
            objects: Vec::new(),
            roots: Vec::new(),
            moves_seen: None,
            held_borrows: Vec::new(),
        };
        if types.is_aggregate(function.result) {
            frame.new_variable(&[Class::Ptr]);
        }
        for param in &function.locals[..function.param_count] {
            let reg = frame.new_variable(types.classes(param.ty));
            frame.incoming.push(reg);
        }

        let mut in_scope: Vec<(LocalId, &[Class], Reg)> = Vec::new();
        let mut free = foldhash::HashMap::<&[Class], Vec<Reg>>::default();
        for (index, local) in function.locals.iter().enumerate() {
            while let Some((_, classes, reg)) = in_scope.pop_if(|open| open.0.index() <= index) {
                free.entry(classes).or_default().push(reg);
            }
            let is_aggregate = types.is_aggregate(local.ty);
            let home = match frame.incoming.get(index) {
                Some(&reg) if is_aggregate => Home::Indirect(reg),
                _ if is_aggregate || local.address_taken => {
                    Home::Memory(frame.allocate(types, local.ty))
                }
                Some(&reg) => Home::Registers(reg),
                None => {
                    let classes = types.classes(local.ty);
                    let reused = free.get_mut(classes).and_then(Vec::pop);
                    let reg = reused.unwrap_or_else(|| frame.new_variable(classes));
                    in_scope.push((local.scope_end, classes, reg));
                    Home::Registers(reg)
                }
            };
            frame.homes.push(home);
        }
        frame.moves_seen = counts_moves.then(|| frame.new_variable(&[Class::I64]));
        frame.temporaries(frame.variables.len());
        frame
    }

    fn new_variable(&mut self, classes: &[Class]) -> Reg {
        let reg = Reg(self.variables.len() as u32);
        self.variables.extend(classes);
        reg
    }

    pub fn home(&self, local: LocalId) -> Home {
        self.homes[local.index()]
    }

    pub fn incoming(&self, param: LocalId) -> Reg {
        self.incoming[param.index()]
    }

    /// Memory for one value of `ty`, for the whole call. The caller checks [`Self::bytes`] last.
    pub fn allocate(&mut self, types: &Types, ty: TypeId) -> u32 {
        let align = types.layout(ty).map_or(1, |layout| layout.align);
        let offset = self.bytes.next_multiple_of(align.into());
        self.bytes = offset + u64::from(types.size(ty));
        let offset = offset.min(crate::limits::OBJECT_BYTES.into()) as u32;
        self.objects.push(offset);
        // A key that is only looked up is a `string_view`.
        if types.has_pointers(ty) || types.is_borrow(ty) {
            self.roots.push(offset..offset + types.size(ty));
        }
        offset
    }

    pub fn objects(&self) -> &[u32] {
        &self.objects
    }

    pub fn roots(&self) -> &[Range<u32>] {
        &self.roots
    }

    pub fn bytes(&self) -> u64 {
        self.bytes.next_multiple_of(16)
    }

    pub fn is_variable(&self, reg: Reg) -> bool {
        reg.index() < self.variables.len()
    }

    pub fn top(&self) -> Reg {
        self.top
    }

    /// Takes `count` consecutive temporaries, and returns the first.
    pub fn temporaries(&mut self, count: usize) -> Reg {
        let first = self.top;
        self.top = first.plus(count);
        self.register_count = self.register_count.max(self.top.0);
        first
    }

    pub fn release_from(&mut self, first: Reg) {
        self.top = first;
        while self.held_borrows.pop_if(|(reg, _)| *reg >= first).is_some() {}
    }

    /// The variable for [`Following`](super::following::Following), if one was asked for.
    pub fn moves_seen(&self) -> Option<Reg> {
        self.moves_seen
    }

    /// Notes that the temporary `reg` holds a borrow until it is released.
    pub fn hold_borrow(&mut self, reg: Reg, holders: Elements) {
        self.held_borrows.push((reg, holders));
    }

    pub fn held_borrows(&self) -> &[(Reg, Elements)] {
        &self.held_borrows
    }

    pub fn register_count(&self) -> u32 {
        self.register_count
    }

    pub fn into_variables(self) -> Vec<Class> {
        self.variables
    }
}
