//! Tells every load of a list's or a string's length that it is one, if indexing has shown that for
//! some other load of the same field.
//!
//! It must come before any folding. After that, one value can stand for pointers of two types, of
//! which one is in code that never runs.

use dsvm_compiler::bytecode::MemKind;
use foldhash::{HashMap, HashSet};

use crate::ir::{Address, Function, Inst, Part, Value};

/// A field, in whichever object or element: so many bytes into what `root` points to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Field {
    root: Value,
    offset: i64,
}

pub fn spread_marks(function: &mut Function) {
    let insts = || function.insts_of(&function.order);
    if !insts().any(|it| matches!(function[it], Inst::Load(_, at) if at.part == Part::Header)) {
        return;
    }
    let mut targets: HashMap<Value, Field> = HashMap::default();
    // All pointers that are loaded from one field have one type, so the first stands for them all.
    let mut first_loads: HashMap<Field, Value> = HashMap::default();
    let (mut loads, mut headers) = (Vec::new(), HashSet::default());
    for value in insts() {
        let field_at = |at: Address| {
            let base = targets.get(&at.base).copied().unwrap_or(Field { root: at.base, offset: 0 });
            Field { offset: base.offset + i64::from(at.offset), ..base }
        };
        match function[value] {
            Inst::Offset(at) => _ = targets.insert(value, field_at(at)),
            Inst::Load(kind, at) => {
                let field = field_at(at);
                loads.push((value, field));
                headers.extend((at.part == Part::Header).then_some(field));
                if kind == MemKind::Ptr {
                    let root = *first_loads.entry(field).or_insert(value);
                    targets.insert(value, Field { root, offset: 0 });
                }
            }
            _ => {}
        }
    }
    for (value, _) in loads.into_iter().filter(|(_, field)| headers.contains(field)) {
        if let Inst::Load(_, at) = &mut function[value] {
            at.part = Part::Header;
        }
    }
}
