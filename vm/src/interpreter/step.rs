//! One instruction.

use std::ops::ControlFlow::{self, Break, Continue};

use dsvm_compiler::bytecode::{Failure, MemKind, Op, Region, Selector, Word};
use dsvm_compiler::scalar::BinaryOp::{self, Add, And, Div, Mul, Or, Rem, Sub, Xor};
use dsvm_compiler::scalar::Class::{self, F32, F64, I32, I64};
use dsvm_compiler::scalar::{Cond, MathFn, UnaryOp};
use dsvm_jit::abi::TrapKind;

use super::calls::trap;
use super::cursor::{Cursor, Fields};
use super::memory::{address, bits, load, store};
use super::{Exit, Flow};
use crate::machine::Machine;

/// Unpacks a field that the verifier has decoded.
macro_rules! verified {
    ($decoded:expr) => {
        $decoded.unwrap_unchecked()
    };
}

// Every function here needs a valid cursor at an instruction of the form that it reads. Then the
// verifier has proved each register, extension word and selector, and the type checker that an
// address which is not null, or an element whose index is in range, is of a live object.
impl Cursor {
    /// Runs the instruction at the cursor, and moves on unless it fails.
    #[inline(always)]
    pub unsafe fn step(&mut self, machine: &Machine, prefix: Word) -> Flow {
        // SAFETY: see above.
        unsafe {
            let f = Fields { word: Word(self.pc.read()), prefix };
            let op = verified!(Op::from_repr(f.word.opcode()));
            // Each arm names its own opcode, so that its length is a constant there.
            macro_rules! dispatch {
                (gives { $($gives:ident => $value:expr,)* }
                 does { $($does:ident => $effect:expr,)* }
                 jumps_if { $($branch:ident => $condition:expr,)* }
                 goes { $($goes:ident => $flow:expr,)* }) => {
                    match op {
                        $(Op::$gives => {
                            let value = $value;
                            self.set(f.a(), value);
                            self.advance(Op::$gives)
                        })*
                        $(Op::$does => {
                            $effect;
                            self.advance(Op::$does)
                        })*
                        $(Op::$branch => if $condition { self.jump(machine, 0) } else { self.advance(Op::$branch) },)*
                        $(Op::$goes => $flow,)*
                    }
                };
            }
            dispatch! {
                gives {
                    Move => self.get(f.b()),
                    Int => self.immediate(0),
                    Const => u64::from(self.extension(0)) | u64::from(self.extension(1)) << 32,
                    Address => self.region(machine, f.c()) + u64::from(self.extension(0)),
                    Unary => verified!(UnaryOp::from_repr(f.c() as u8)).eval(self.get(f.b())),
                    Math => verified!(MathFn::from_repr(self.extension(0) as u8)).eval(self.get(f.b()), self.get(f.c())),
                    Compare => compare(self.extension(0), self.get(f.b()), self.get(f.c())).into(),
                    Add32 => self.arithmetic(f, Add, I32),
                    Sub32 => self.arithmetic(f, Sub, I32),
                    Mul32 => self.arithmetic(f, Mul, I32),
                    Add64 => self.arithmetic(f, Add, I64),
                    Sub64 => self.arithmetic(f, Sub, I64),
                    Mul64 => self.arithmetic(f, Mul, I64),
                    AddF32 => self.arithmetic(f, Add, F32),
                    MulF32 => self.arithmetic(f, Mul, F32),
                    AddF64 => self.arithmetic(f, Add, F64),
                    SubF64 => self.arithmetic(f, Sub, F64),
                    MulF64 => self.arithmetic(f, Mul, F64),
                    DivF64 => self.arithmetic(f, Div, F64),
                    // These give the same bits at either width.
                    And => self.arithmetic(f, And, I64),
                    Or => self.arithmetic(f, Or, I64),
                    Xor => self.arithmetic(f, Xor, I64),
                    AndImm => self.with_immediate(f, And, I64),
                    DivImm => self.with_immediate(f, Div, I64),
                    RemImm => self.with_immediate(f, Rem, I64),
                    AddImm32 => self.with_immediate(f, Add, I32),
                    AddImm64 => self.with_immediate(f, Add, I64),
                    MulImm => verified!(Selector(f.c()).class()).normalize(self.with_immediate(f, Mul, I64)),
                    Binary => binary(machine, self.extension(0), self.get(f.b()), self.get(f.c()))?,
                    BinaryImm => binary(machine, f.c(), self.get(f.b()), self.immediate(0))?,
                    Load64 => load(MemKind::I64, self.field(machine, f)?),
                    Load => load(kind(f.c()), self.field(machine, f)?),
                    Field => bits(self.field(machine, f)?),
                    LoadAt32 => load(MemKind::I32, self.element(machine, f, 4)?),
                    LoadAt => load(kind(self.extension(1)), self.element(machine, f, kind(self.extension(1)).size())?),
                    Element => bits(self.element(machine, f, self.extension(1))?),
                }
                does {
                    Store => store(kind(f.c()), self.field(machine, f)?, self.get(f.a())),
                    StoreAt => store(kind(self.extension(1)), self.element(machine, f, kind(self.extension(1)).size())?, self.get(f.a())),
                    Slice => self.slice(machine, f)?,
                    Copy => address(self.get(f.a())).copy_from(address(self.get(f.b())), self.extension(0) as usize),
                    Zero => address(self.get(f.a())).write_bytes(0, self.extension(0) as usize),
                }
                jumps_if {
                    JumpEq => self.holds(f, Cond::Eq, I64),
                    JumpNe => self.holds(f, Cond::Ne, I64),
                    JumpLt => self.holds(f, Cond::Lt, I64),
                    JumpLe => self.holds(f, Cond::Le, I64),
                    JumpLtF => self.holds(f, Cond::Lt, F64),
                    JumpLeF => self.holds(f, Cond::Le, F64),
                    JumpLtUF => self.holds(f, Cond::LtU, F64),
                    JumpLeUF => self.holds(f, Cond::LeU, F64),
                    Branch => compare(f.c(), self.get(f.a()), self.get(f.b())),
                    JumpEqImm => Cond::Eq.eval(I64, self.get(f.a()), self.immediate(1)),
                    JumpNeImm => Cond::Ne.eval(I64, self.get(f.a()), self.immediate(1)),
                    JumpLtImm => Cond::Lt.eval(I64, self.get(f.a()), self.immediate(1)),
                    JumpGeImm => Cond::Ge.eval(I64, self.get(f.a()), self.immediate(1)),
                    BranchImm => compare(f.c(), self.get(f.a()), self.immediate(1)),
                }
                goes {
                    Jump => self.jump(machine, 0),
                    Switch => self.switch(machine, f),
                    Call => self.call(machine, f.a()),
                    CallHost => self.call_host(machine, f.a()),
                    Return => self.return_values(f),
                    Fail => trap(machine, verified!(Failure::from_repr(f.c() as u8)).into(), self.get(f.a()), self.get(f.a() + 1)),
                    Wide => {
                        let flow;
                        (*self, flow) = self.wide_step(machine);
                        flow
                    },
                }
            }
        }
    }

    #[cold]
    #[inline(never)]
    unsafe fn wide_step(mut self, machine: &Machine) -> (Cursor, Flow) {
        // SAFETY: see above.
        unsafe {
            let prefix = Word(self.pc.read());
            self.pc = self.pc.add(1);
            let flow = self.step(machine, prefix);
            (self, flow)
        }
    }

    #[inline(always)]
    unsafe fn advance(&mut self, op: Op) -> Flow {
        // SAFETY: the verifier checked that an instruction follows.
        self.pc = unsafe { self.pc.add(1 + op.form().extension_words()) };
        Continue(())
    }

    #[inline(always)]
    unsafe fn arithmetic(self, f: Fields, op: BinaryOp, class: Class) -> u64 {
        // SAFETY: see above. None of the operations that come here can trap.
        unsafe { verified!(op.eval(class, self.get(f.b()), self.get(f.c()))) }
    }

    #[inline(always)]
    unsafe fn with_immediate(self, f: Fields, op: BinaryOp, class: Class) -> u64 {
        // SAFETY: see above. The opcodes that divide here have a positive divisor.
        unsafe { verified!(op.eval(class, self.get(f.b()), self.immediate(0))) }
    }

    #[inline(always)]
    unsafe fn holds(self, f: Fields, cond: Cond, class: Class) -> bool {
        // SAFETY: see above.
        unsafe { cond.eval(class, self.get(f.a()), self.get(f.b())) }
    }

    #[inline(always)]
    unsafe fn region(self, machine: &Machine, region: u32) -> u64 {
        // SAFETY: see above.
        bits(match unsafe { verified!(Region::from_repr(region as u8)) } {
            Region::Globals => machine.globals,
            Region::Frame => self.frame_memory(),
            Region::Data => machine.program.module.data.as_ptr(),
        })
    }

    #[inline(always)]
    unsafe fn field(self, machine: &Machine, f: Fields) -> ControlFlow<Exit, *mut u8> {
        // SAFETY: see above.
        unsafe {
            let base = self.get(f.b());
            if base == 0 {
                trap(machine, TrapKind::NullPointer, 0, 0)?;
            }
            Continue(address(base + u64::from(self.extension(0))))
        }
    }

    #[inline(always)]
    unsafe fn element(
        self,
        machine: &Machine,
        f: Fields,
        stride: u32,
    ) -> ControlFlow<Exit, *mut u8> {
        // SAFETY: see above.
        unsafe {
            let index = self.get(f.c());
            let length = match self.extension(0) {
                0 => self.get(f.b() + 1),
                fixed => fixed.into(),
            };
            if index >= length {
                trap(machine, TrapKind::Index, index, length)?;
            }
            Continue(address(self.get(f.b()) + index * u64::from(stride)))
        }
    }

    #[inline(always)]
    unsafe fn slice(self, machine: &Machine, f: Fields) -> Flow {
        // SAFETY: see above.
        unsafe {
            let [base, length, start, end] =
                [f.b(), f.b() + 1, f.c(), f.c() + 1].map(|reg| self.get(reg));
            if end > length || start > end {
                machine.trap(TrapKind::Slice, [start, end, length]);
                return Break(Exit::Failed);
            }
            self.set(f.a(), base + start * u64::from(self.extension(0)));
            self.set(f.a() + 1, end - start);
        }
        Continue(())
    }

    #[inline(always)]
    unsafe fn switch(&mut self, machine: &Machine, f: Fields) -> Flow {
        // SAFETY: see above.
        unsafe {
            let (index, count) = (self.get(f.a()), self.extension(0));
            if index < count.into() {
                return self.jump(machine, 1 + index as usize);
            }
            self.pc = self.pc.add(2 + count as usize);
        }
        Continue(())
    }

    #[inline(always)]
    unsafe fn return_values(&mut self, f: Fields) -> Flow {
        // SAFETY: see above.
        unsafe {
            if f.c() > 0 {
                self.set(0, self.get(f.a()));
            }
            if f.c() > 1 {
                self.set(1, self.get(f.a() + 1));
            }
            self.finish_call()
        }
    }
}

/// # Safety
/// The verifier must have decoded `field` as a kind.
#[inline(always)]
unsafe fn kind(field: u32) -> MemKind {
    // SAFETY: the caller vouches for it.
    unsafe { verified!(MemKind::from_repr(field as u8)) }
}

/// # Safety
/// The verifier must have decoded `selector` as a comparison.
#[inline(always)]
unsafe fn compare(selector: u32, lhs: u64, rhs: u64) -> bool {
    let selector = Selector(selector);
    // SAFETY: the caller vouches for it.
    unsafe {
        verified!(Cond::from_repr(selector.operation())).eval(verified!(selector.class()), lhs, rhs)
    }
}

/// # Safety
/// The verifier must have decoded `selector` as an operation.
#[inline(always)]
unsafe fn binary(machine: &Machine, selector: u32, lhs: u64, rhs: u64) -> ControlFlow<Exit, u64> {
    let selector = Selector(selector);
    // SAFETY: the caller vouches for the selector, and a division's trap takes its dividend.
    unsafe {
        let (op, class) =
            (verified!(BinaryOp::from_repr(selector.operation())), verified!(selector.class()));
        if let Some(result) = op.eval(class, lhs, rhs) {
            return Continue(result);
        }
        match op {
            Div | Rem => trap(machine, TrapKind::DivisionByZero, lhs, 0),
            _ => trap(
                machine,
                TrapKind::UnsignedDivisionByZero,
                lhs & (u64::MAX >> (64 - class.bits())),
                0,
            ),
        }
        .map_continue(|()| 0)
    }
}
