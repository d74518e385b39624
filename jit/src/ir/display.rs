//! The SSA form as text.

use std::fmt::{self, Display, Formatter};

use super::{Address, Block, Callee, Function, Inst, Terminator, Test, Trap, Value};

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.index())
    }
}

impl Display for Block {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "b{}", self.index())
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let uses = self.use_counts();
        for &block in &self.order {
            let data = &self[block];
            let params: Vec<_> =
                data.params.iter().map(|&it| format!("{it}: {}", self.show_class(it))).collect();
            let note = if data.is_cold { " ; cold" } else { "" };
            writeln!(f, "  {block}({}):{note}", params.join(", "))?;
            for value in data.values().skip(data.params.len()) {
                let mut inst = self.show_inst(value);
                if !self[value].is_only_proof() {
                    self[value].for_each_proof(|proof| inst += &format!(" given {}", proof.0));
                }
                match self[value].class() {
                    Some(_) => writeln!(f, "    {value}: {} = {inst}", self.show_class(value))?,
                    None if uses[value.index()] > 0 => writeln!(f, "    {value}: proof = {inst}")?,
                    None => writeln!(f, "    {inst}")?,
                }
            }
            writeln!(f, "    {}", self.show_terminator(&data.terminator))?;
        }
        Ok(())
    }
}

impl Function {
    fn show(&self, value: Value) -> String {
        if self[value].is_floating() { self.show_inst(value) } else { value.to_string() }
    }

    fn show_class(&self, value: Value) -> String {
        let lanes = self.lanes.get(&value).map(|lanes| format!("x{lanes}"));
        format!("{}{}", self.class(value), lanes.unwrap_or_default())
    }

    fn show_all(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.show(value)).collect::<Vec<_>>().join(", ")
    }

    fn show_test(&self, test: Test) -> String {
        format!("{} {}", test.cond, self.show_all(&[test.lhs, test.rhs]))
    }

    fn show_trap(&self, trap: &Trap) -> String {
        format!("{:?}({})", trap.kind, self.show_all(&trap.values))
    }

    fn show_address(&self, at: Address) -> String {
        let index = at.index.map(|index| format!(" + {} * {}", self.show(index), 1 << at.shift));
        let offset = (at.offset != 0).then(|| format!(" + {}", at.offset));
        format!(
            "[{}{}{}]",
            self.show(at.base),
            index.unwrap_or_default(),
            offset.unwrap_or_default()
        )
    }

    fn show_inst(&self, value: Value) -> String {
        match self[value] {
            Inst::Const(class, bits) => class.show(bits),
            Inst::Region(region, offset) => format!("{region}+{offset}"),
            Inst::Param(_) => "param".to_owned(),
            Inst::Unary(op, operand) => format!("{op} {}", self.show(operand)),
            Inst::Binary(op, _, lhs, rhs) | Inst::Divide(op, _, [lhs, rhs], _) => {
                format!("{op} {}", self.show_all(&[lhs, rhs]))
            }
            Inst::MulHigh { signed, lhs, rhs } => {
                format!("mulhigh{} {}", if signed { "" } else { "u" }, self.show_all(&[lhs, rhs]))
            }
            Inst::Math(function, first, second) => {
                format!(
                    "{function} {}",
                    self.show_all(&[first, second][..1 + usize::from(function.takes_two())])
                )
            }
            Inst::Widen(operand, _) => format!("widen {}", self.show(operand)),
            Inst::Reinterpret(_, operand) => format!("reinterpret {}", self.show(operand)),
            Inst::Convert(_, operand) => format!("convert {}", self.show(operand)),
            Inst::Splat(_, operand) => format!("splat {}", self.show(operand)),
            Inst::LaneNumbers(_) => "lane numbers".to_owned(),
            Inst::Reduce(op, _, operand) => format!("reduce.{op} {}", self.show(operand)),
            Inst::Lane(_, operand, lane) => format!("lane {lane} of {}", self.show(operand)),
            Inst::PartialSums(terms, _, operands) => {
                format!("sums of {terms:?} {}", self.show_all(&operands))
            }
            Inst::Select(test, _, values) => {
                format!("select {} ? {}", self.show_test(test), self.show_all(&values))
            }
            Inst::Compare(test) => self.show_test(test),
            Inst::Offset(at) => format!("address {}", self.show_address(at)),
            Inst::Load(kind, at) => format!("load.{kind} {}", self.show_address(at)),
            Inst::Gather(kind, at, stride) => {
                format!("gather.{kind} {} by {stride}", self.show_address(at))
            }
            Inst::Store(kind, at, value) => {
                format!("store.{kind} {}, {}", self.show_address(at), self.show(value))
            }
            Inst::Copy { to, from, size } => format!("copy {}, {size}", self.show_all(&[to, from])),
            Inst::Zero { to, size } => format!("zero {}, {size}", self.show(to)),
            Inst::Guard(test, ref trap) => {
                format!("guard {} else {}", self.show_test(test), self.show_trap(trap))
            }
            Inst::Edge => "edge".to_owned(),
            Inst::Anchor => "anchor".to_owned(),
            Inst::Both(first, second) => format!("both {}", self.show_all(&[first.0, second.0])),
            Inst::Always => "always".to_owned(),
            Inst::Condition(test) => format!("condition {}", self.show_test(test)),
            Inst::Recheck(kind, at, value) => {
                format!("recheck.{kind} {}, {}", self.show_address(at), self.show(value))
            }
            Inst::Poll(_) => "poll".to_owned(),
            Inst::Call(ref call) => match call.callee {
                Callee::Script(id) => {
                    format!("call function{}({})", id.0, self.show_all(&call.arguments))
                }
                Callee::Raise(kind) => {
                    format!("raise {kind:?}({})", self.show_all(&call.arguments))
                }
                Callee::Import(id) => {
                    format!("call import{}({})", id.0, self.show_all(&call.arguments))
                }
            },
            Inst::Result(_) => "result".to_owned(),
            Inst::Removed => "removed".to_owned(),
        }
    }

    fn show_terminator(&self, terminator: &Terminator) -> String {
        match terminator {
            Terminator::Jump(target, arguments) => {
                format!("jump {target}({})", self.show_all(arguments))
            }
            Terminator::Branch(test, [then, otherwise]) => {
                format!("if {} then {then} else {otherwise}", self.show_test(*test))
            }
            Terminator::Switch { index, table, targets } => {
                let entries: Vec<_> =
                    table.iter().map(|&at| targets[at as usize].to_string()).collect();
                format!(
                    "switch {} [{}] else {}",
                    self.show(*index),
                    entries.join(", "),
                    targets[targets.len() - 1]
                )
            }
            Terminator::Return(values) => format!("return {}", self.show_all(values)),
            Terminator::Trap(trap) => format!("trap {}", self.show_trap(trap)),
        }
    }
}
