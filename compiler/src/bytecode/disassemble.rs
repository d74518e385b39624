//! Bytecode as text.

use std::fmt::{self, Write};

use super::{Function, Import, Instr, Instructions, Length, Module, Op, Operand, Pc, Reg};
use crate::source::SourceMap;

/// A listing of every function, with each source line above the code that it became.
pub fn disassemble(module: &Module, sources: &SourceMap) -> String {
    let mut text = String::new();
    for function in &module.functions {
        write_function(&mut text, module, function, sources).expect("a string takes any text");
    }
    text
}

fn write_function(
    out: &mut String,
    module: &Module,
    function: &Function,
    sources: &SourceMap,
) -> fmt::Result {
    const LONGEST_QUOTE: usize = 100;
    let Function { name, signature, register_count, frame_bytes, .. } = function;
    writeln!(out, "{name}{signature}: {register_count} registers, {frame_bytes} frame bytes")?;
    let mut last_line = 0;
    for (pc, instr) in Instructions::new(&function.code, Pc(0)) {
        let span = function.span_at(pc);
        let file = sources.file(span);
        let (line, start) = file.line_at(file.range(span).start);
        if std::mem::replace(&mut last_line, line) != line {
            let quote = file.text()[start..].lines().next().unwrap_or_default().trim();
            writeln!(out, "  ; {line}: {}", &quote[..quote.floor_char_boundary(LONGEST_QUOTE)])?;
        }
        let op = Op::select(&instr).to_string();
        let handler = function.handler_at(pc).filter(|_| instr.can_fail());
        let caught =
            handler.map(|handler| format!(", caught at {}", handler.0)).unwrap_or_default();
        writeln!(out, "  {:5}  {op:10} {}{caught}", pc.0, describe(&instr, module))?;
    }
    writeln!(out)
}

fn describe(instr: &Instr, module: &Module) -> String {
    let operand = |operand| match operand {
        Operand::Reg(reg) => reg.to_string(),
        Operand::Imm(imm) => imm.to_string(),
    };
    let element = |base: Reg, index, length| match length {
        Length::Fixed(count) => format!("{base}[{index} of {count}]"),
        Length::Span => format!("{base}[{index} of {}]", base.plus(1)),
    };
    match *instr {
        Instr::Move { dst, src } => format!("{dst} = {src}"),
        Instr::Const { dst, class, bits } => format!("{dst} = {class} {}", class.show(bits)),
        Instr::Address { dst, region, offset } => format!("{dst} = {region} + {offset}"),
        Instr::Unary { op, dst, src } => format!("{dst} = {op} {src}"),
        Instr::Binary { op, class, dst, lhs, rhs } => {
            format!("{dst} = {op}.{class} {lhs}, {}", operand(rhs))
        }
        Instr::Math { function, dst, first, second } if function.takes_two() => {
            format!("{dst} = {function} {first}, {second}")
        }
        Instr::Math { function, dst, first, .. } => format!("{dst} = {function} {first}"),
        Instr::Compare { cond, class, dst, lhs, rhs } => {
            format!("{dst} = {cond}.{class} {lhs}, {rhs}")
        }
        Instr::Jump { target } => format!("to {}", target.0),
        Instr::Branch { cond, class, lhs, rhs, target } => {
            format!("to {} if {cond}.{class} {lhs}, {}", target.0, operand(rhs))
        }
        Instr::Switch { index, ref targets } => {
            format!("to {:?}[{index}]", targets.iter().map(|pc| pc.0).collect::<Vec<_>>())
        }
        Instr::Load { kind, dst, base, offset, .. } => {
            format!("{dst} = {kind} [{base} + {offset}]")
        }
        Instr::Store { kind, src, base, offset, .. } => {
            format!("{kind} [{base} + {offset}] = {src}")
        }
        Instr::Field { dst, base, offset } => format!("{dst} = {base} + {offset}"),
        Instr::LoadAt { kind, dst, base, index, length } => {
            format!("{dst} = {kind} {}", element(base, index, length))
        }
        Instr::StoreAt { kind, src, base, index, length } => {
            format!("{kind} {} = {src}", element(base, index, length))
        }
        Instr::Element { dst, base, index, length, stride } => {
            format!("{dst} = &{}, stride {stride}", element(base, index, length))
        }
        Instr::Slice { dst, span, range, stride } => {
            format!("{dst} = {span}[{range} .. {}], stride {stride}", range.plus(1))
        }
        Instr::Copy { to, from, size } => format!("[{to}] = [{from}], {size} bytes"),
        Instr::Zero { to, size } => format!("[{to}], {size} bytes"),
        Instr::Call { function, window } => {
            format!("{} at {window}", module.function(function).name)
        }
        Instr::CallHost { import, window } => match &module.imports[import.index()] {
            Import::Host { name, .. } => format!("{name} at {window}"),
            Import::Service(service) => format!("{} at {window}", service.describe()),
        },
        Instr::Return { src, count } => {
            let values: Vec<_> = (0..count.into()).map(|at| src.plus(at).to_string()).collect();
            values.join(", ")
        }
        Instr::Fail { failure, message } => format!("{failure} {message}"),
        Instr::Poll => String::new(),
    }
}
