//! What threaded code is made of.
//!
//! An operation is a small struct, generic in all that can be known before it runs:
//! `Set<Binary<Add, I32, Slot, Constant>>` is `a = b + 1`. The Rust compiler makes a handler for
//! each combination that the translation names, so there is no list of opcodes to keep.
//!
//! Every `unsafe fn` here needs a valid cursor at the operation of which `self` is a part. Then the
//! verifier has proved each register, and the type checker that an address which is not null, or
//! an element whose index is in range, is of a live object.

pub mod blocks;
pub mod calls;
pub mod division;
pub mod failure;
pub mod inputs;
pub mod jumps;
pub mod known;
pub mod places;
pub mod values;
