//! Assertions that the prelude's types and numbers are those of the [runtime](crate::abi).

use std::mem::offset_of;

use crate::abi::{Context, LinkValue, Roots, Status, TrapKind};

/// Pairs each field's offset in C with that in Rust.
macro_rules! offsets {
    ($c:literal, $rust:ty: $($field:ident),*) => {
        [$((concat!("__builtin_offsetof(", $c, ", ", stringify!($field), ")"), offset_of!($rust, $field))),*]
    };
}

/// C that does not compile if the two disagree.
pub fn assertions() -> String {
    let context = offsets!("ds_vm", Context: stack_limit, stop, status, trap_values, roots);
    let calls = offsets!("ds_vm", Context: grow_stack, record_failure, links);
    let roots = offsets!("ds_roots", Roots: previous, start, function, extent);
    let link = offsets!("ds_link", LinkValue: value, data);
    let numbers = [
        ("sizeof(ds_link)", size_of::<LinkValue>()),
        ("DS_GLOBALS_OFFSET", Context::GLOBALS_OFFSET),
        ("DS_RUNNING", Status::Running as usize),
        ("DS_CATCHABLE", Status::Catchable as usize),
        ("DS_PROPAGATED", TrapKind::Propagated as usize),
        ("DS_POLLED", TrapKind::Polled as usize),
        ("DS_DIVISION", TrapKind::DivisionByZero as usize),
        ("DS_UNSIGNED_DIVISION", TrapKind::UnsignedDivisionByZero as usize),
        ("DS_NULL_POINTER", TrapKind::NullPointer as usize),
        ("DS_INDEX", TrapKind::Index as usize),
        ("DS_SLICE", TrapKind::Slice as usize),
        ("DS_ASSERTION", TrapKind::Assertion as usize),
        ("DS_THROW", TrapKind::Throw as usize),
        ("DS_INVALID", TrapKind::Invalid as usize),
    ];
    let all = [&context[..], &calls, &roots, &link, &numbers].concat();
    let assertion = |(in_c, value): (&str, usize)| {
        format!("_Static_assert({in_c} == {value}, \"the runtime has another layout\");\n")
    };
    all.into_iter().map(assertion).collect()
}
