//! Calls and returns. After a call that gives one value, that is the last result.

use std::ops::ControlFlow::Continue;

use dsvm_compiler::bytecode::{FunctionId, Pc, Reg};
use dsvm_compiler::scalar::Class;
use dsvm_jit::abi::{Status, WindowFn};

use super::failure::Check;
use super::inputs::{Input, Slot};
use super::known::Known;
use crate::interpreter::cursor::Cursor;
use crate::interpreter::dispatch::{Detour, Flow, Next, Operation, Position, Threaded};
use crate::interpreter::stack::Footprint;
use crate::machine::{FunctionState, Machine};
use crate::tiering::Entry;

/// Counts a call, unless there is machine code to take it.
#[inline(always)]
pub fn count_call(machine: &Machine, callee: &FunctionState) -> Option<Entry> {
    let heat = &callee.heat;
    if heat.calls.get() >= heat.call_mark.get()
        && let Some(entry) = heat.at_call_mark(&machine.program, callee.id)
    {
        return Some(entry);
    }
    heat.calls.update(|calls| calls + 1);
    None
}

#[derive(Clone, Copy)]
pub struct Call {
    /// In bytes, from the first of [`Machine::functions`].
    callee: usize,
    footprint: Footprint,
    window: Slot,
    pub pc: Pc,
}

impl Call {
    pub fn new(callee: FunctionId, footprint: Footprint, window: Slot, pc: Pc) -> Call {
        Call { callee: callee.index() * size_of::<FunctionState>(), footprint, window, pc }
    }

    /// # Safety
    /// `position` must be just after a `Call`.
    pub unsafe fn before(position: Position) -> Call {
        // SAFETY: the caller vouches for it.
        unsafe { position.0.cast::<Threaded<Call>>().sub(1).read().operation }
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
            let calls = callee.heat.calls.get();
            if calls >= callee.heat.call_mark.get() || !cursor.may_enter(window, self.footprint) {
                return cursor.detour(self, [cursor.position.0.expose_provenance() as u64, 0]);
            }
            callee.heat.calls.set(calls + 1);
            cursor.enter(callee, window, self.footprint);
            cursor.go_on_checked()
        }
    }
}

/// A call that may go to machine code, or fail. The first value is the position after it.
impl Detour for Call {
    unsafe fn take(&self, mut cursor: Cursor, [after, _]: [u64; 2]) -> Next {
        cursor.position = Position(std::ptr::with_exposed_provenance(after as usize));
        // SAFETY: as above, and the window has room for the results.
        unsafe {
            let machine = cursor.machine();
            let (callee, window) = (self.callee(machine), self.window.address(&cursor));
            if let Some(entry) = count_call(machine, callee) {
                cursor.publish(Some(self.pc));
                if machine.call_native(entry, window).is_err() {
                    return cursor.unwind(self.pc);
                }
                cursor.set_every_last(window.read());
            } else if cursor.may_enter(window, self.footprint)
                || cursor.make_room(window, self.footprint).is_ok()
            {
                cursor.enter(callee, window, self.footprint);
            } else {
                return cursor.unwind(self.pc);
            }
        }
        Next::Resume(cursor)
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
            cursor.publish(Some(self.check.pc));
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

/// Where a call from outside the interpreter returns to.
pub fn outside() -> Position {
    #[derive(Clone, Copy)]
    struct Finish;

    impl Operation for Finish {
        #[inline(always)]
        unsafe fn execute(&self, cursor: &mut Cursor) -> Flow {
            // SAFETY: it needs only the cursor's context.
            unsafe { cursor.leave(Next::Finish(Ok(()))) }
        }
    }

    static FINISH: Threaded<Finish> = Threaded::new(Finish);
    FINISH.position()
}

/// Where a function starts the first time that an instance calls it, so that calls need no test.
pub fn untranslated() -> Position {
    #[derive(Clone, Copy)]
    struct Translate;

    impl Operation for Translate {
        #[inline(always)]
        unsafe fn execute(&self, cursor: &mut Cursor) -> Flow {
            // SAFETY: a call has just begun, so the cursor is valid at its function's real start.
            unsafe {
                let function = cursor.function();
                cursor.position = cursor.machine().program.translation(function.id).start();
                function.start.set(cursor.position);
                cursor.leave(Next::Resume(*cursor))
            }
        }
    }

    static TRANSLATE: Threaded<Translate> = Threaded::new(Translate);
    TRANSLATE.position()
}
