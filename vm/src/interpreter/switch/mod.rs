//! The switch interpreter: one `match` on the opcode, over the bytecode's own words.
//!
//! This is the definition of the bytecode, and every other tier is tested against it. So it stays plain:
//! it translates nothing, and keeps nothing between instructions but the registers and the position.
//!
//! Invariant: an [`Interpreter`]'s frame is live and the innermost, and holds what the bytecode expects at
//! `pc`. The verifier has then proved each register and each jump. The type checker has proved that an
//! address which is not null, or an element whose index is in range, is that of a live object; in tests,
//! [`bounds`] checks that too.

mod access;
mod bounds;
mod control;

use dsvm_compiler::abi::TrapKind;
use dsvm_compiler::bytecode::{
    Failure, FunctionId, ImportId, MemKind, Op, Pc, Reg, Region, Selector, Word,
};
use dsvm_compiler::scalar::BinaryOp::{self, Add, Div, Mul, Sub};
use dsvm_compiler::scalar::Class::{self, F32, F64, I32, I64};
use dsvm_compiler::scalar::{Cond, MathFn, UnaryOp};

use super::frame::Frame;
use super::memory::bits;
use crate::machine::{Failed, FunctionState, Machine};

struct Interpreter<'a> {
    machine: &'a Machine,
    frame: Frame,
    function: &'a FunctionState,
    code: &'a [u32],
    /// Where the current instruction starts.
    pc: Pc,
    /// The next word to read.
    next: usize,
    checks_accesses: bool,
}

/// Why the next instruction does not simply follow.
enum Interruption {
    /// The current instruction has failed.
    Failed,
    /// The call from outside has ended.
    Finished(Result<(), Failed>),
}

impl From<Failed> for Interruption {
    fn from(Failed: Failed) -> Interruption {
        Interruption::Failed
    }
}

type Step<T = ()> = Result<T, Interruption>;

/// Runs a call from outside to its end. Its results are then in its first registers.
///
/// # Safety
/// `frame` must be live and the innermost, and hold valid arguments. The thread must be on the
/// machine's native stack.
pub unsafe fn run(machine: &Machine, frame: Frame) -> Result<(), Failed> {
    // SAFETY: the caller's promise is the same.
    let mut interpreter = unsafe { Interpreter::at_start(machine, frame) };
    loop {
        let mut step = interpreter.step();
        while let Err(interruption) = step {
            step = match interruption {
                Interruption::Failed => interpreter.unwind(),
                Interruption::Finished(outcome) => return outcome,
            };
        }
    }
}

/// Decodes a field that the verifier has checked.
fn known<T>(from_repr: impl Fn(u8) -> Option<T>, field: u32) -> T {
    from_repr(field as u8).expect("the verifier decoded it")
}

/// The operation and the class of a [`Selector`].
fn select<T>(from_repr: impl Fn(u8) -> Option<T>, selector: u32) -> (T, Class) {
    let selector = Selector(selector);
    from_repr(selector.operation()).zip(selector.class()).expect("the verifier decoded it")
}

impl<'a> Interpreter<'a> {
    /// # Safety
    /// `frame` must be as the invariant says, at the start of its function.
    unsafe fn at_start(machine: &'a Machine, frame: Frame) -> Interpreter<'a> {
        // SAFETY: the caller vouches for the frame.
        let function = unsafe { frame.function() };
        let code = &machine.program.module.function(function.id).code;
        let checks_accesses = machine.program.settings.checks_accesses;
        Interpreter { machine, frame, function, code, pc: Pc(0), next: 0, checks_accesses }
    }

    #[inline(always)]
    fn step(&mut self) -> Step {
        self.pc = Pc(self.next as u32);
        let (mut prefix, mut word) = (Word::NO_PREFIX, Word(self.word()));
        if word.opcode() == Op::Wide as u8 {
            (prefix, word) = (word, Word(self.word()));
        }
        let [a, b, c] = [word.a(prefix), word.b(prefix), word.c(prefix)].map(Reg);

        match known(Op::from_repr, word.opcode().into()) {
            Op::Move => self.set(a, self.get(b)),
            Op::Int => {
                let value = self.immediate();
                self.set(a, value);
            }
            Op::Const => {
                let (low, high) = (self.word(), self.word());
                self.set(a, u64::from(high) << 32 | u64::from(low));
            }
            Op::Address => {
                let offset = self.word();
                self.set(a, bits(self.start_of(known(Region::from_repr, c.0))) + u64::from(offset));
            }
            Op::Unary => self.set(a, known(UnaryOp::from_repr, c.0).eval(self.get(b))),
            Op::Math => {
                let function = known(MathFn::from_repr, self.word());
                self.set(a, function.eval(self.get(b), self.get(c)));
            }
            Op::Compare => {
                let (cond, class) = select(Cond::from_repr, self.word());
                self.set(a, cond.eval(class, self.get(b), self.get(c)).into());
            }

            Op::Add32 => self.binary((Add, I32), a, b, self.get(c))?,
            Op::Sub32 => self.binary((Sub, I32), a, b, self.get(c))?,
            Op::Mul32 => self.binary((Mul, I32), a, b, self.get(c))?,
            Op::Add64 => self.binary((Add, I64), a, b, self.get(c))?,
            Op::Sub64 => self.binary((Sub, I64), a, b, self.get(c))?,
            Op::Mul64 => self.binary((Mul, I64), a, b, self.get(c))?,
            Op::AddF32 => self.binary((Add, F32), a, b, self.get(c))?,
            Op::MulF32 => self.binary((Mul, F32), a, b, self.get(c))?,
            Op::AddF64 => self.binary((Add, F64), a, b, self.get(c))?,
            Op::SubF64 => self.binary((Sub, F64), a, b, self.get(c))?,
            Op::MulF64 => self.binary((Mul, F64), a, b, self.get(c))?,
            Op::DivF64 => self.binary((Div, F64), a, b, self.get(c))?,
            Op::And | Op::Or | Op::Xor | Op::Binary => {
                let operation = select(BinaryOp::from_repr, self.word());
                self.binary(operation, a, b, self.get(c))?;
            }
            Op::AddImm32
            | Op::AddImm64
            | Op::MulImm
            | Op::AndImm
            | Op::DivImm
            | Op::RemImm
            | Op::BinaryImm => {
                let rhs = self.immediate();
                self.binary(select(BinaryOp::from_repr, c.0), a, b, rhs)?;
            }

            Op::Jump => {
                let target = self.target();
                self.jump(target)?;
            }
            Op::JumpEq
            | Op::JumpNe
            | Op::JumpLt
            | Op::JumpLe
            | Op::JumpLtF
            | Op::JumpLeF
            | Op::JumpLtUF
            | Op::JumpLeUF
            | Op::Branch => {
                let ((cond, class), target) = (select(Cond::from_repr, c.0), self.target());
                if cond.eval(class, self.get(a), self.get(b)) {
                    self.jump(target)?;
                }
            }
            Op::JumpEqImm | Op::JumpNeImm | Op::JumpLtImm | Op::JumpGeImm | Op::BranchImm => {
                let ((cond, class), target) = (select(Cond::from_repr, c.0), self.target());
                if cond.eval(class, self.get(a), self.immediate()) {
                    self.jump(target)?;
                }
            }
            Op::Switch => {
                let (index, count) = (self.get(a), u64::from(self.word()));
                self.next += index.min(count) as usize;
                if index < count {
                    let target = self.target();
                    self.jump(target)?;
                }
            }

            Op::Load64 | Op::Load => {
                let kind = known(MemKind::from_repr, c.0 % (1 << MemKind::BITS));
                let address = self.field(b, kind.size())?;
                self.load(kind, a, address);
            }
            Op::Store => {
                let kind = known(MemKind::from_repr, c.0 % (1 << MemKind::BITS));
                let address = self.field(b, kind.size())?;
                self.store(kind, a, address);
            }
            Op::Field => {
                let address = self.field(b, 0)?;
                self.set(a, address.0);
            }
            Op::LoadAt32 | Op::LoadAt => {
                let (length, kind) = (self.word(), known(MemKind::from_repr, self.word()));
                let address = self.element(b, c, length, kind.size())?;
                self.load(kind, a, address);
            }
            Op::StoreAt => {
                let (length, kind) = (self.word(), known(MemKind::from_repr, self.word()));
                let address = self.element(b, c, length, kind.size())?;
                self.store(kind, a, address);
            }
            Op::Element => {
                let (length, stride) = (self.word(), self.word());
                let address = self.element(b, c, length, stride)?;
                self.set(a, address.0);
            }
            Op::Slice => self.slice(a, b, c)?,
            Op::Copy => self.copy(a, b)?,
            Op::Zero => self.zero(a)?,

            Op::Call => {
                let callee = FunctionId(self.word());
                self.call(callee, a)?;
            }
            Op::CallHost => {
                let import = ImportId(self.word());
                self.call_host(import, a)?;
            }
            Op::Return => self.return_values(a, c.index())?,
            Op::Fail => {
                let kind = known(Failure::from_repr, c.0).into();
                return Err(self.trap(kind, [self.get(a), self.get(a.plus(1)), 0]));
            }
            Op::Poll => self.poll()?,
            Op::Wide => unreachable!("the verifier allows only one prefix"),
        }
        Ok(())
    }

    #[inline(always)]
    fn word(&mut self) -> u32 {
        self.next += 1;
        self.code[self.next - 1]
    }

    /// The next word, extended with its sign.
    #[inline(always)]
    fn immediate(&mut self) -> u64 {
        self.word() as i32 as u64
    }

    /// The place that the next word gives as a distance from itself.
    #[inline(always)]
    fn target(&mut self) -> Pc {
        Pc((self.next as u32).wrapping_add(self.word()))
    }

    #[inline(always)]
    fn register(&self, reg: Reg) -> *mut u64 {
        self.frame.registers.wrapping_add(reg.index())
    }

    #[inline(always)]
    fn get(&self, reg: Reg) -> u64 {
        debug_assert!(reg.index() < self.function.register_count);
        // SAFETY: every caller takes `reg` from the current instruction, so see the invariant.
        unsafe { self.register(reg).read() }
    }

    #[inline(always)]
    fn set(&mut self, reg: Reg, bits: u64) {
        debug_assert!(reg.index() < self.function.register_count);
        // SAFETY: as in `get`.
        unsafe { self.register(reg).write(bits) }
    }

    fn start_of(&self, region: Region) -> *const u8 {
        match region {
            Region::Globals => self.machine.globals,
            Region::Frame => self.frame.memory(),
            Region::Data => self.machine.program.module.data.as_ptr(),
        }
    }

    #[inline(always)]
    fn binary(&mut self, (op, class): (BinaryOp, Class), dst: Reg, lhs: Reg, rhs: u64) -> Step {
        let lhs = self.get(lhs);
        let Some(result) = op.eval(class, lhs, rhs) else {
            let (kind, dividend) = match (op, class) {
                (BinaryOp::Div | BinaryOp::Rem, _) => (TrapKind::DivisionByZero, lhs),
                (_, I32) => (TrapKind::UnsignedDivisionByZero, UnaryOp::ZeroExtend.eval(lhs)),
                _ => (TrapKind::UnsignedDivisionByZero, lhs),
            };
            return Err(self.trap(kind, [dividend, 0, 0]));
        };
        self.set(dst, result);
        Ok(())
    }

    /// Begins a failure, with the `values` that `kind` describes.
    #[cold]
    fn trap(&self, kind: TrapKind, values: [u64; 3]) -> Interruption {
        // SAFETY: only the kinds of `Op::Fail` read memory, and the type checker gave that live text.
        unsafe { self.machine.trap(kind, values) }.into()
    }
}
