//! Calls and returns. After a call that gives one value, that is the last result.

use std::ops::ControlFlow::Continue;

use dsvm_compiler::abi::{Status, WindowFn};
use dsvm_compiler::bytecode::{FunctionId, Pc, Reg};
use dsvm_compiler::scalar::Class;

use super::failure::Check;
use super::inputs::{Input, Slot};
use super::known::Known;
use crate::interpreter;
use crate::interpreter::stack::Footprint;
use crate::interpreter::threaded::cursor::Cursor;
use crate::interpreter::threaded::dispatch::{Detour, Flow, Next, Operation, Position, Threaded};
use crate::machine::{FunctionState, Machine};

#[derive(Clone, Copy)]
pub struct Call {
    /// In bytes, from the first of [`Machine::functions`].
    callee: usize,
    footprint: Footprint,
    window: Slot,
    pc: Pc,
}

impl Call {
    pub fn new(callee: FunctionId, footprint: Footprint, window: Slot, pc: Pc) -> Call {
        Call { callee: callee.index() * size_of::<FunctionState>(), footprint, window, pc }
    }

    #[inline(always)]
    unsafe fn callee<'a>(&self, machine: &'a Machine) -> &'a FunctionState {
        // SAFETY: the verifier checked that the callee exists.
        unsafe { &*machine.functions.as_ptr().byte_add(self.callee) }
    }
}

impl Operation for Call {
    #[inline(always)]
    unsafe fn execute(&self, cursor: &mut Cursor) -> Flow {
        cursor.integer = 0;
        // SAFETY: see `operations`. The verifier checked that the window holds the arguments.
        unsafe {
            let (callee, window) = (self.callee(cursor.machine()), self.window.address(cursor));
            let (start, frame) = (callee.threaded.get(), cursor.frame());
            if start == Position::NONE || !frame.may_push(cursor.machine(), window, self.footprint)
            {
                return cursor.detour(self, [cursor.position.0.expose_provenance() as u64, 0]);
            }
            cursor.move_to(frame.push(callee, window, self.footprint, cursor.position), start);
            cursor.go_on_checked()
        }
    }
}

/// A call that goes to another tier, needs more stack, or fails. The first value is the position after it.
impl Detour for Call {
    unsafe fn take(&self, mut cursor: Cursor, [after, _]: [u64; 2]) -> Next {
        cursor.position = Position(std::ptr::with_exposed_provenance(after as usize));
        // SAFETY: as above, and the window has room for the results.
        unsafe {
            let (machine, frame) = (cursor.machine(), cursor.frame());
            let (callee, window) = (self.callee(machine), self.window.address(&cursor));
            let outcome = match callee.threaded.get() {
                Position::NONE => {
                    let signature = &machine.program.module.function(callee.id).signature;
                    let length = signature.params.len().max(signature.results.len());
                    let registers = std::slice::from_raw_parts_mut(window, length);
                    frame.publish(machine, Some(self.pc));
                    machine
                        .check_native_stack()
                        .and_then(|()| interpreter::call(machine, callee.id, registers))
                        .map(|()| cursor.set_every_last(window.read()))
                }
                start => frame
                    .push_checked(machine, callee, window, cursor.position)
                    .map(|frame| cursor.move_to(frame, start)),
            };
            if outcome.is_ok() { Next::Resume(cursor) } else { cursor.unwind(self.pc) }
        }
    }
}

#[derive(Clone, Copy)]
pub struct CallHost {
    pub code: WindowFn,
    pub data: usize,
    pub window: Slot,
    pub check: Check,
}

impl Operation for CallHost {
    #[inline(always)]
    unsafe fn execute(&self, cursor: &mut Cursor) -> Flow {
        // SAFETY: the verifier checked that the window fits the import, which the program linked
        // to code of the same signature. Even an empty window starts inside the stack.
        unsafe {
            let window = self.window.address(cursor);
            cursor.frame().publish(cursor.machine(), Some(self.check.pc));
            (self.code)(cursor.context, std::ptr::with_exposed_provenance(self.data), window);
            if cursor.machine().status() != Status::Running {
                return cursor.detour(&self.check, [0, 0]);
            }
            cursor.set_every_last(window.read());
        }
        Continue(())
    }
}

/// What a function gives back.
pub trait Results: Copy + 'static {
    /// Puts them in the first registers.
    unsafe fn deliver(&self, cursor: &mut Cursor);
}

#[derive(Clone, Copy)]
pub struct Nothing;

impl Results for Nothing {
    #[inline(always)]
    unsafe fn deliver(&self, _: &mut Cursor) {}
}

#[derive(Clone, Copy)]
pub struct One<C, I>(pub C, pub I);

impl<C: Known<Class>, I: Input> Results for One<C, I> {
    #[inline(always)]
    unsafe fn deliver(&self, cursor: &mut Cursor) {
        // SAFETY: see `operations`. The verifier checked that the frame has room for its results.
        unsafe {
            let bits = self.1.read(cursor, C::VALUE);
            Slot::of(Reg(0)).write(cursor, bits);
            cursor.set_last(C::VALUE, bits);
        }
    }
}

#[derive(Clone, Copy)]
pub struct Two(pub Slot);

impl Results for Two {
    #[inline(always)]
    unsafe fn deliver(&self, cursor: &mut Cursor) {
        // SAFETY: as for `One`.
        unsafe { cursor.registers.cast::<[u64; 2]>().write(self.0.read_pair(cursor)) };
    }
}

#[derive(Clone, Copy)]
pub struct Return<R> {
    pub results: R,
    pub footprint: Footprint,
}

impl<R: Results> Operation for Return<R> {
    #[inline(always)]
    unsafe fn execute(&self, cursor: &mut Cursor) -> Flow {
        // SAFETY: see `operations`.
        unsafe {
            self.results.deliver(cursor);
            cursor.exit(self.footprint);
            cursor.go_on_checked()
        }
    }
}

/// Leaves threaded code.
#[derive(Clone, Copy)]
struct Finish;

impl Operation for Finish {
    #[inline(always)]
    unsafe fn execute(&self, cursor: &mut Cursor) -> Flow {
        // SAFETY: it needs only the cursor's context.
        unsafe { cursor.leave(Next::Finish(Ok(()))) }
    }
}

static FINISHES: [Threaded<Finish>; 2] = [Threaded::new(Finish), Threaded::new(Finish)];

impl Position {
    /// Where a call from outside the interpreters returns to.
    pub fn outside() -> Position {
        FINISHES[0].position()
    }

    /// Where a call by the switch interpreter returns to.
    pub fn switch() -> Position {
        FINISHES[1].position()
    }

    /// The call of threaded code that returns here, if one does.
    ///
    /// # Safety
    /// It must be the `return_to` of a live frame.
    pub unsafe fn call_before(self) -> Option<Pc> {
        let is_threaded = self != Position::outside() && self != Position::switch();
        // SAFETY: only a `Call` gives a frame any other position to return to.
        is_threaded.then(|| unsafe { self.0.cast::<Threaded<Call>>().sub(1).read().operation.pc })
    }
}
