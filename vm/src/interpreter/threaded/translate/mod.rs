//! Verified bytecode to threaded code, in time linear in its length.
//!
//! Each instruction becomes one operation, or none: a constant, an address or a copy that goes to
//! a temporary is folded into whatever reads it. Variables and frame memory are written exactly as
//! the bytecode says, so a call can go on at a handler, or come from the switch interpreter at a loop.

mod arithmetic;
mod control;
mod liveness;
mod memory;
mod operands;
mod writer;

use std::sync::OnceLock;

use dsvm_compiler::abi::TrapKind;
use dsvm_compiler::bytecode::{Function, FunctionId, Instr, Instructions, Module, Pc, Region};

use self::liveness::{Liveness, Temporaries};
use self::operands::{Content, Contents};
use self::writer::{ThreadedCode, Writer};
use super::operations::failure::Check;
use super::operations::jumps::Poll;
use crate::interpreter::memory::bits;
use crate::program::Linked;

/// The threaded code of each function that has needed it, which all instances share.
pub struct Translations(Box<[OnceLock<ThreadedCode>]>);

impl Translations {
    pub fn new(module: &Module) -> Translations {
        Translations(module.function_ids().map(|_| OnceLock::new()).collect())
    }
}

/// Nothing can stop a translation, so a call waits for none of more words: about 2 ms.
const MOST_WORDS_AT_A_CALL: usize = 1 << 15;

impl Linked {
    /// Translates now what a call must not wait for, as no machine code will come for these `functions`.
    pub fn translate_if_long(&self, functions: impl IntoIterator<Item = FunctionId>) {
        for id in functions {
            if self.module.function(id).code.len() > MOST_WORDS_AT_A_CALL {
                self.translation(id);
            }
        }
    }

    pub fn translation(&self, id: FunctionId) -> &ThreadedCode {
        self.translations.0[id.index()].get_or_init(|| translate(self, self.module.function(id)))
    }
}

struct Translator<'a> {
    program: &'a Linked,
    function: &'a Function,
    liveness: &'a Liveness,
    code: Writer,
    contents: Contents,
    /// The instruction being translated.
    pc: Pc,
    /// The temporaries that are read after it.
    live: Temporaries,
}

fn translate(program: &Linked, function: &Function) -> ThreadedCode {
    let mut body = Vec::with_capacity(function.code.len());
    body.extend(Instructions::new(&function.code, Pc(0)));
    let liveness = Liveness::of(&program.module, function, &body);
    let mut translator = Translator {
        program,
        function,
        liveness: &liveness,
        code: Writer::new(function, &body),
        contents: Contents::new(function),
        pc: Pc(0),
        live: Temporaries::NONE,
    };
    let mut falls_through = true;
    for (index, (pc, instr)) in body.iter().enumerate() {
        let next = body.get(index + 1).map_or(Pc(function.code.len() as u32), |next| next.0);
        translator.pc = *pc;
        if translator.code.is_target(*pc) {
            translator.join(instr, falls_through);
        }
        translator.live = liveness.after(instr, next);
        translator.instruction(instr, next);
        translator.contents.keep_only(translator.live);
        falls_through = instr.falls_through();
    }
    translator.code.finish(function)
}

impl Translator<'_> {
    fn instruction(&mut self, instr: &Instr, next: Pc) {
        match *instr {
            Instr::Move { dst, src } => self.assign(dst, self.contents.of(src)),
            Instr::Const { dst, bits, .. } => self.assign(dst, Content::Constant(bits)),
            Instr::Address { dst, region, offset } => {
                self.assign(dst, self.address(region, offset))
            }
            Instr::Unary { op, dst, src } => self.unary(op, dst, src),
            Instr::Binary { op, class, dst, lhs, rhs } => self.binary(op, class, dst, lhs, rhs),
            Instr::Math { function, dst, first, second } => self.math(function, dst, first, second),
            Instr::Compare { cond, class, dst, lhs, rhs } => {
                self.compare(cond, class, dst, lhs, rhs)
            }

            Instr::Jump { target } => self.jump(target),
            Instr::Branch { cond, class, lhs, rhs, target } => {
                self.branch(cond, class, lhs, rhs, target)
            }
            Instr::Switch { index, ref targets } => self.switch(index, targets, next),

            Instr::Load { kind, dst, base, offset, .. } => {
                let place = self.field(base, offset);
                self.load(kind, dst, place);
            }
            Instr::LoadAt { kind, dst, base, index, length } => {
                let place = self.element(base, index, length);
                self.load(kind, dst, place);
            }
            Instr::Store { kind, src, base, offset, .. } => {
                let place = self.field(base, offset);
                self.store(kind, src, place);
            }
            Instr::StoreAt { kind, src, base, index, length } => {
                let place = self.element(base, index, length);
                self.store(kind, src, place);
            }
            Instr::Field { dst, base, offset } => {
                let place = self.field(base, offset);
                self.address_of(dst, place, 0);
            }
            Instr::Element { dst, base, index, length, stride } => {
                let place = self.element(base, index, length);
                self.address_of(dst, place, stride);
            }
            Instr::Slice { dst, span, range, stride } => self.slice(dst, span, range, stride),
            Instr::Copy { to, from, size } => self.copy(to, from, size),
            Instr::Zero { to, size } => self.zero(to, size),

            Instr::Call { function, window } => self.call(function, window),
            Instr::CallHost { import, window } => self.call_host(import, window),
            Instr::Return { src, count } => self.return_values(src, count),
            Instr::Fail { failure, message } => self.fail(failure, message),
            Instr::Poll => self.code.push(Poll(self.check(TrapKind::Polled))),
        }
    }

    fn address(&self, region: Region, offset: u32) -> Content {
        match region {
            Region::Globals => Content::Global(offset),
            Region::Frame => Content::Local(offset),
            Region::Data => {
                Content::Constant(bits(self.program.module.data.as_ptr()) + u64::from(offset))
            }
        }
    }

    fn check(&self, kind: TrapKind) -> Check {
        Check { kind, pc: self.pc }
    }
}
