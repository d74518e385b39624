//! Handlers that perform several neighbouring operations, with no dispatch between them.
//!
//! Only the first one's handler is replaced. The others stay as they are, so a jump may land among
//! them, and the table below cannot change what code does.

use std::any::TypeId;
use std::sync::LazyLock;

use foldhash::HashMap;

use crate::interpreter::dispatch::{Handler, Operation, Sequence, handle};
use crate::interpreter::operations::inputs::{Constant, Last, Slot};
use crate::interpreter::operations::jumps::Loop;
use crate::interpreter::operations::known::*;
use crate::interpreter::operations::values::{Binary, Compare, Set};

/// Gives a better handler for each of `operations`, which are in order, that has one.
pub fn fuse<T: Copy>(operations: &[(T, TypeId)]) -> impl Iterator<Item = (T, Handler)> {
    static TABLE: LazyLock<Table> = LazyLock::new(table);
    // The sequences that start at the following operation, shortest first.
    let mut following = smallvec::SmallVec::<[TypeId; 4]>::new();
    operations.iter().rev().filter_map(move |&(place, first)| {
        let mut longest = None;
        following.retain(|rest| {
            let Some(&(whole, handler)) = TABLE.0.get(&(first, *rest)) else { return false };
            (*rest, longest) = (whole, Some(handler));
            true
        });
        following.insert(0, first);
        Some((place, longest?))
    })
}

/// From an operation and the sequence after it, to the sequence of both and its handler.
#[derive(Default)]
struct Table(HashMap<(TypeId, TypeId), (TypeId, Handler)>);

impl Table {
    /// `Rest` must be one operation, or be in the table too.
    #[inline(always)]
    fn add<First: Operation, Rest: Sequence>(&mut self) {
        let types = const { &[TypeId::of::<First>(), TypeId::of::<Rest>(), TypeId::of::<(First, Rest)>()] };
        self.insert(types, handle::<(First, Rest)>);
    }

    #[inline(never)]
    fn insert(&mut self, &[first, rest, whole]: &[TypeId; 3], handler: Handler) {
        self.0.insert((first, rest), (whole, handler));
    }
}

/// Evaluates `$body` for every combination of the types.
macro_rules! each {
    (=> $body:expr) => { $body };
    ($name:ident in [$($choice:ty),*] $($others:ident in $choices:tt)* => $body:expr) => {
        each!(@with $name [$($choice),*] ($($others in $choices)* => $body))
    };
    (@with $name:ident [$($choice:ty),*] $rest:tt) => {{
        $({
            type $name = $choice;
            each! $rest;
        })*
    }};
}

type Op<O, C, L, R> = Set<Binary<O, C, L, R>>;

fn table() -> Table {
    let mut table = Table::default();
    each!(Step in [Op<Add, I32, Slot, Constant>, Op<Add, I32, Slot, Slot>, Op<Add, I64, Slot, Constant>]
        C in [Lt, Le, Ge, Ne, LtU] Limit in [Slot, Constant]
        => table.add::<Step, Loop<Compare<C, I64, Last, Limit>>>());
    table
}
