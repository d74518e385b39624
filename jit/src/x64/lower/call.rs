//! Parameters, results and calls.

use dsvm_compiler::abi::{Direct, HostEntry};
use dsvm_compiler::bytecode::MemKind;
use dsvm_compiler::scalar::{Class, MathFn};

use super::{Lowering, load_opcode, register_class, store_opcode};
use crate::abi::{ArgumentHome, argument_homes};
use crate::ir::{self, Callee, Value};
use crate::x64::encode;
use crate::x64::inst::{Base, CallTarget, Fixed, Inst, Mem, Reg, Source};
use crate::x64::registers::{self, CONTEXT};

/// An argument that is ready to be passed.
type Argument = (Reg, Class);

impl Lowering<'_> {
    pub fn parameters(&mut self, params: &[Value]) {
        let function = self.function;
        let mut in_registers = Fixed::new();
        let mut loads = Vec::new();
        for (&param, home) in
            params.iter().zip(argument_homes(params.iter().map(|&it| function.class(it))))
        {
            let mut dst = self.output(param);
            if let ArgumentHome::Stack(word) = home {
                let opcode = load_opcode(MemKind::of(function.class(param)));
                loads.push(Inst::Unary {
                    opcode,
                    dst,
                    src: Source::Mem(Mem::word(Base::Incoming, word)),
                });
            } else if self.has_calls && !function.class(param).is_float() {
                let arrival = self.temporary(function.class(param));
                loads.push(Inst::Move { dst, src: arrival });
                dst = arrival;
            }
            in_registers.extend(registers::argument(home).map(|home| (dst, home)));
        }
        self.push(Inst::Arguments(in_registers));
        self.code.insts.extend(loads);
    }

    pub fn return_values(&mut self, values: &[Value]) -> Inst {
        let mut values = self.arguments(values);
        for (reg, class) in &mut values {
            if self.has_calls && !class.is_float() {
                let dst = self.temporary(*class);
                self.push(Inst::Move { dst, src: std::mem::replace(reg, dst) });
            }
        }
        Inst::Return(in_result_registers(&values))
    }

    fn arguments(&mut self, values: &[Value]) -> Vec<Argument> {
        values.iter().map(|&value| (self.reg(value), self.function.class(value))).collect()
    }

    fn outputs(&mut self, values: &[Value]) -> Vec<Argument> {
        values.iter().map(|&value| (self.output(value), self.function.class(value))).collect()
    }

    fn pointer(&mut self, make: impl FnOnce(Reg) -> Inst) -> Argument {
        let dst = self.temporary(Class::Ptr);
        self.push(make(dst));
        (dst, Class::Ptr)
    }

    fn address_of(&mut self, base: Base) -> Argument {
        let src = Source::Mem(Mem::word(base, 0));
        self.pointer(|dst| Inst::Unary { opcode: encode::LEA.wide(true), dst, src })
    }

    fn outgoing(&mut self, word: usize) -> Mem {
        self.code.outgoing_words = self.code.outgoing_words.max(word + 1);
        Mem::word(Base::Outgoing, word)
    }

    /// Stores an integer as a whole word, as the interpreter's registers hold it.
    fn store_outgoing(&mut self, word: usize, (mut src, mut class): Argument) {
        if class == Class::I32 {
            let dst = self.temporary(Class::I64);
            self.push(Inst::Unary { opcode: encode::LOAD_I32, dst, src: Source::Reg(src) });
            (src, class) = (dst, Class::I64);
        }
        let to = self.outgoing(word);
        self.push(Inst::Store { opcode: store_opcode(MemKind::of(class)), to, src });
    }

    fn invoke(&mut self, target: CallTarget, arguments: &[Argument], results: &[Argument]) {
        let mut in_registers = Fixed::new();
        for (&argument, home) in
            arguments.iter().zip(argument_homes(arguments.iter().map(|it| it.1)))
        {
            if let ArgumentHome::Stack(word) = home {
                self.store_outgoing(word, argument);
            }
            in_registers.extend(registers::argument(home).map(|home| (argument.0, home)));
        }
        self.push(Inst::Call {
            target,
            arguments: in_registers,
            results: in_result_registers(results),
        });
    }

    /// `following` is the rest of the block, which starts with the call's results.
    pub fn call(&mut self, call: &ir::Call, following: &[Value]) {
        let count = following
            .iter()
            .take_while(|&&it| matches!(self.function[it], ir::Inst::Result(_)))
            .count();
        let results = self.outputs(&following[..count]);
        let site = (!call.is_caught).then_some(call.site);
        match call.callee {
            Callee::Raise(kind) => {
                let context = self.address_of(Base::Reg(Reg::Real(CONTEXT)));
                let kind = self.pointer(|dst| Inst::Constant { dst, bits: kind as u64 });
                let mut arguments = [vec![context, kind], self.arguments(&call.arguments)].concat();
                arguments.resize(5, kind);
                self.invoke(CallTarget::Host(self.linkage.raise as usize, None), &arguments, &[]);
            }
            Callee::Script(function)
                if let Some(&Some(code)) = self.linkage.ahead_of_time.get(function.index()) =>
            {
                let entry = HostEntry {
                    through_window: code,
                    direct: None,
                    inline: None,
                    data: 0,
                    may_collect: true,
                    is_rare: false,
                };
                self.call_host(entry, call, &results);
            }
            Callee::Script(function) => {
                let arguments = self.arguments(&call.arguments);
                self.invoke(CallTarget::Script(function, site), &arguments, &results);
            }
            Callee::Import(import) => {
                self.call_host(self.linkage.imports[import.index()], call, &results);
            }
        }
    }

    fn call_host(&mut self, entry: HostEntry, call: &ir::Call, results: &[Argument]) {
        let (values, site) = (&call.arguments, (!call.is_caught).then_some(call.site));
        let context_and_data = |this: &mut Self, data: usize| {
            let data = this.pointer(|dst| Inst::Constant { dst, bits: data as u64 });
            vec![this.address_of(Base::Reg(Reg::Real(CONTEXT))), data]
        };
        if let Some(direct) = entry.direct {
            let (first, target) = match direct {
                Direct::WithContext(code) if entry.is_rare => {
                    self.outgoing(registers::kept_by_rare_call(self.has_floats).count() - 1);
                    (
                        context_and_data(self, entry.data),
                        CallTarget::Rare(code.0, site, self.has_floats),
                    )
                }
                Direct::WithContext(code) => {
                    (context_and_data(self, entry.data), CallTarget::Host(code.0, site))
                }
                Direct::Plain(code) => (Vec::new(), CallTarget::Foreign(code.0, call.site, None)),
                Direct::Closure(code, data) => {
                    (context_and_data(self, data), CallTarget::Foreign(code.0, call.site, site))
                }
            };
            let arguments = [first, self.arguments(values)].concat();
            let [(dst, Class::I32)] = *results else {
                return self.invoke(target, &arguments, results);
            };
            // C leaves the upper half of a 32-bit result undefined.
            let raw = self.temporary(Class::I64);
            self.invoke(target, &arguments, &[(raw, Class::I64)]);
            return self.push(Inst::Unary { opcode: encode::LOAD, dst, src: Source::Reg(raw) });
        }

        for (word, &value) in values.iter().enumerate() {
            let argument = (self.reg(value), self.function.class(value));
            self.store_outgoing(word, argument);
        }
        let arguments =
            [context_and_data(self, entry.data), vec![self.address_of(Base::Outgoing)]].concat();
        self.invoke(CallTarget::Host(entry.through_window as usize, site), &arguments, &[]);
        for (word, &(dst, class)) in results.iter().enumerate() {
            let src = Source::Mem(self.outgoing(word));
            self.push(Inst::Unary { opcode: load_opcode(MemKind::of(class)), dst, src });
        }
    }

    pub fn math(&mut self, function: MathFn, first: Value, second: Value, value: Value) {
        let directions = [MathFn::Rint, MathFn::Floor, MathFn::Ceil, MathFn::Trunc];
        if let Some(direction) = directions.iter().position(|&it| it == function && self.has_avx2())
        {
            const QUIETLY: u8 = 8;
            let (operand, mode) = (self.reg(first), Some(QUIETLY | direction as u8));
            let rounded = self.vex(
                encode::vector::ROUND_DOUBLE,
                Class::F64,
                Some(operand),
                Source::Reg(operand),
                mode,
            );
            return self.name(value, rounded);
        }
        let arguments = self.arguments(&[first, second][..1 + usize::from(function.takes_two())]);
        let results = self.outputs(&[value]);
        self.invoke(CallTarget::Host(function.code() as usize, None), &arguments, &results);
    }

    pub fn fill_by_call(&mut self, to: Value, from: Option<Value>, size: u32) {
        let mut arguments = self.arguments(&[to]);
        arguments.push(self.pointer(|dst| Inst::Constant { dst, bits: size.into() }));
        arguments.extend(self.arguments(from.as_slice()));
        self.invoke(
            CallTarget::Host(crate::native::fill_helper(from.is_some()), None),
            &arguments,
            &[],
        );
    }
}

fn in_result_registers(values: &[Argument]) -> Fixed {
    let home = |(at, &(reg, class)): (usize, &Argument)| {
        (reg, registers::result(at, register_class(class)))
    };
    values.iter().enumerate().map(home).collect()
}
