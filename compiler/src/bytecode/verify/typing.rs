//! The classes that each instruction reads and writes.

use std::collections::BTreeMap;

use super::registers::Registers;
use super::{Loop, Problem};
use crate::bytecode::{Function, Instr, Length, Module, Operand, Pc, Reg, Region, Signature};
use crate::limits;
use crate::scalar::Class::{self, F64, I32, I64, Ptr};

const SPAN: [Class; 2] = [Ptr, I32];

pub(super) fn check(
    module: &Module,
    imports: &[Signature],
    function: &Function,
    body: &[(Pc, Instr)],
    loops: &[Loop],
) -> Result<(), Problem> {
    let rules = Rules { module, imports, function };
    let mut headers = loops.iter().map(|each| each.header).peekable();
    let mut jumped_to: BTreeMap<Pc, Registers<'_>> = BTreeMap::new();
    let mut current = Some(Registers::at_entry(function));

    for (pc, instr) in body {
        if let Some(jumped) = jumped_to.first_entry().filter(|entry| entry.key() == pc) {
            let jumped = jumped.remove();
            match &mut current {
                Some(registers) => registers.merge(&jumped),
                None => current = Some(jumped),
            }
        }
        let Some(registers) = &mut current else {
            return Err((*pc, "nothing reaches this instruction".to_owned()));
        };
        if headers.next_if_eq(pc).is_some() {
            registers.forget_temporaries();
        }
        if let Some(handler) = function.handler_at(*pc).filter(|_| instr.can_fail()) {
            // A failing instruction writes nothing, but a call may have used any temporary.
            let caught = jumped_to.entry(handler).or_insert_with(|| registers.clone());
            caught.merge(registers);
            caught.forget_temporaries();
        }
        rules.apply(instr, registers).map_err(|problem| (*pc, problem))?;
        for &target in instr.targets().iter().filter(|&target| target > pc) {
            jumped_to
                .entry(target)
                .and_modify(|earlier| earlier.merge(registers))
                .or_insert_with(|| registers.clone());
        }
        if !instr.falls_through() {
            current = None;
        }
    }
    Ok(())
}

struct Rules<'a> {
    module: &'a Module,
    imports: &'a [Signature],
    function: &'a Function,
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

fn within_an_object(bytes: u64) -> Result<(), String> {
    require(bytes <= limits::OBJECT_BYTES.into(), "an offset or size exceeds the largest object")
}

fn read_operand(registers: &Registers<'_>, operand: Operand, class: Class) -> Result<(), String> {
    match operand {
        Operand::Reg(reg) => registers.read(reg, class),
        Operand::Imm(0) if class == Ptr => Ok(()),
        Operand::Imm(_) => require(class.is_integer(), "only integers take an immediate"),
    }
}

fn read_element(
    registers: &Registers<'_>,
    base: Reg,
    index: Reg,
    length: Length,
    stride: u32,
) -> Result<(), String> {
    registers.read(index, I64)?;
    match length {
        Length::Fixed(count) => {
            within_an_object(u64::from(count) * u64::from(stride.max(1)))?;
            registers.read(base, Ptr)
        }
        Length::Span => {
            within_an_object(stride.into())?;
            registers.read_all(base, &SPAN)
        }
    }
}

fn call(
    registers: &mut Registers<'_>,
    signature: Option<&Signature>,
    window: Reg,
) -> Result<(), String> {
    let signature = signature.ok_or("the callee does not exist")?;
    registers.read_all(window, &signature.params)?;
    registers.clobber_from(window)?;
    registers.write_all(window, &signature.results)
}

impl Rules<'_> {
    fn apply(&self, instr: &Instr, registers: &mut Registers<'_>) -> Result<(), String> {
        match *instr {
            Instr::Move { dst, src } => registers.write(dst, registers.class(src)?),
            Instr::Const { dst, class, bits } => {
                require(class.normalize(bits) == bits, "the constant is not of its class")?;
                require(class != Ptr || bits == 0, "the only constant address is null")?;
                registers.write(dst, class)
            }
            Instr::Address { dst, region, offset } => {
                let size = match region {
                    Region::Globals => self.module.globals_bytes as usize,
                    Region::Frame => self.function.frame_bytes as usize,
                    Region::Data => self.module.data.len(),
                };
                require(offset as usize <= size, "the address is outside its region")?;
                registers.write(dst, Ptr)
            }
            Instr::Unary { op, dst, src } => {
                registers.read(src, op.input())?;
                registers.write(dst, op.output())
            }
            Instr::Binary { op, class, dst, lhs, rhs } => {
                require(op.applies_to(class), "the operation does not apply to its class")?;
                registers.read(lhs, class)?;
                read_operand(registers, rhs, class)?;
                registers.write(dst, class)
            }
            Instr::Math { dst, first, second, .. } => {
                registers.read(first, F64)?;
                registers.read(second, F64)?;
                registers.write(dst, F64)
            }
            Instr::Compare { class, dst, lhs, rhs, .. } => {
                registers.read(lhs, class)?;
                registers.read(rhs, class)?;
                registers.write(dst, I32)
            }
            Instr::Jump { .. } => Ok(()),
            Instr::Branch { class, lhs, rhs, .. } => {
                registers.read(lhs, class)?;
                read_operand(registers, rhs, class)
            }
            Instr::Switch { index, .. } => registers.read(index, I64),
            Instr::Load { kind, dst, base, offset, .. } => {
                within_an_object(offset.into())?;
                registers.read(base, Ptr)?;
                registers.write(dst, kind.class())
            }
            Instr::Store { kind, src, base, offset, .. } => {
                within_an_object(offset.into())?;
                registers.read(base, Ptr)?;
                registers.read(src, kind.class())
            }
            Instr::Field { dst, base, offset } => {
                within_an_object(offset.into())?;
                registers.read(base, Ptr)?;
                registers.write(dst, Ptr)
            }
            Instr::LoadAt { kind, dst, base, index, length } => {
                read_element(registers, base, index, length, kind.size())?;
                registers.write(dst, kind.class())
            }
            Instr::StoreAt { kind, src, base, index, length } => {
                read_element(registers, base, index, length, kind.size())?;
                registers.read(src, kind.class())
            }
            Instr::Element { dst, base, index, length, stride } => {
                read_element(registers, base, index, length, stride)?;
                registers.write(dst, Ptr)
            }
            Instr::Slice { dst, span, range, stride } => {
                within_an_object(stride.into())?;
                registers.read_all(span, &SPAN)?;
                registers.read_all(range, &[I64, I64])?;
                registers.write_all(dst, &SPAN)
            }
            Instr::Copy { to, from, size } => {
                within_an_object(size.into())?;
                registers.read(to, Ptr)?;
                registers.read(from, Ptr)
            }
            Instr::Zero { to, size } => {
                within_an_object(size.into())?;
                registers.read(to, Ptr)
            }
            Instr::Call { function, window } => {
                let callee = self.module.functions.get(function.index());
                call(registers, callee.map(|callee| &callee.signature), window)
            }
            Instr::CallHost { import, window } => {
                call(registers, self.imports.get(import.index()), window)
            }
            Instr::Return { src, count } => {
                let results = &self.function.signature.results;
                require(usize::from(count) == results.len(), "the wrong number of results")?;
                registers.read_all(src, results)
            }
            Instr::Fail { message, .. } => registers.read_all(message, &SPAN),
            Instr::Poll => Ok(()),
        }
    }
}
