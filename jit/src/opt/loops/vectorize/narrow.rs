//! Runs integers in lanes of one or two bytes, where that gives the same result.
//!
//! A lane holds the low bits of its value. Most operations need no more than those. One that does, such as
//! a comparison, is allowed if its operands are known to fit a lane whole.

use dsvm_compiler::bytecode::MemKind;
use dsvm_compiler::scalar::BinaryOp::{self, *};
use dsvm_compiler::scalar::{Class, UnaryOp};
use foldhash::HashMap;

use super::reductions::Reduction;
use crate::ir::{Function, Inst, Loop, Nest, Terms, Test, Value};
use crate::opt::loops::accesses::Access;
use crate::opt::values::Interval;
use crate::target::Vectors;

#[derive(Default)]
pub struct Narrow {
    /// The loop's values that become narrow vectors, each with the instruction for that.
    pub insts: HashMap<Value, Inst>,
    /// For each step of a sum, what gives its term in full lanes.
    pub partial_sums: HashMap<Value, Inst>,
    /// The invariants that must be shown to fit.
    pub assumed: Vec<(Value, Interval)>,
}

struct Narrowing<'a> {
    function: &'a mut Function,
    nest: &'a Nest,
    of: &'a Loop,
    lane_bits: u32,
    intervals: HashMap<Value, Interval>,
    /// How many low bits of each value are needed.
    demands: HashMap<Value, u32>,
    found: Narrow,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Signed,
    Unsigned,
}

impl Narrow {
    /// How the loop runs in lanes of `bytes`, if it can.
    pub fn new(
        function: &mut Function,
        (nest, of): (&Nest, &Loop),
        vectors: Vectors,
        bytes: u32,
        accesses: &[Access],
        reductions: &[Reduction],
    ) -> Option<Narrow> {
        let fits =
            |it: &Access| it.stride == 0 || (it.place.size <= bytes.into() && !it.is_scattered());
        accesses.iter().all(fits).then_some(())?;
        let insts = function[of.header].insts.clone();
        let mut this = Narrowing {
            function,
            nest,
            of,
            lane_bits: 8 * bytes,
            intervals: HashMap::default(),
            demands: HashMap::default(),
            found: Narrow::default(),
        };
        for &value in &insts {
            if this.function[value].class().is_some_and(Class::is_integer) {
                let interval = Interval::of(this.function, value, |it| this.interval(it));
                this.intervals.insert(value, interval);
            }
        }
        for reduction in reductions {
            (reduction.op == Some(Add)).then_some(())?;
            for &(step, term) in &reduction.steps {
                let partial_sums = this.partial_sums(term)?;
                this.found.partial_sums.insert(step, partial_sums);
            }
        }
        for &value in insts.iter().rev() {
            if let Inst::Store(kind, _, stored) = this.function[value] {
                this.demand(stored, 8 * kind.size());
            } else if let Some(demand) = this.demands.remove(&value) {
                let inst = this.narrowed(value, demand)?;
                (vectors.supports_narrow)(&inst, bytes).then_some(())?;
                this.found.insts.insert(value, inst);
            }
        }
        this.demands
            .keys()
            .all(|&it| nest.is_invariant(of, it) || this.function[it].is_floating())
            .then_some(this.found)
    }
}

impl Narrowing<'_> {
    fn interval(&self, value: Value) -> Interval {
        let unknown = |value| match self.function.bits(value) {
            Some(bits) => Interval::new(bits as i64, bits as i64),
            None => Interval::all(self.function.class(value)),
        };
        self.intervals
            .get(&value)
            .copied()
            .unwrap_or_else(|| Interval::of(self.function, value, unknown).narrowed(unknown(value)))
    }

    fn range(&self, reading: Reading) -> Interval {
        Interval::of_memory(match (self.lane_bits, reading) {
            (8, Reading::Signed) => MemKind::I8,
            (8, Reading::Unsigned) => MemKind::U8,
            (_, Reading::Signed) => MemKind::I16,
            (_, Reading::Unsigned) => MemKind::U16,
        })
    }

    fn demand(&mut self, value: Value, bits: u32) {
        let demand = self.demands.entry(value).or_default();
        *demand = bits.max(*demand);
    }

    fn fit(&self, values: &[Value], reading: Reading) -> bool {
        let fits = |&it: &Value| {
            self.function.class(it) == Class::I32
                && self.interval(it).is_within(self.range(reading))
        };
        values.iter().all(fits)
    }

    /// Demands all of `values`, and says how their lanes are to be read.
    fn whole(&mut self, values: &[Value]) -> Option<Reading> {
        values.iter().for_each(|&value| self.demand(value, self.lane_bits));
        [Reading::Signed, Reading::Unsigned].into_iter().find(|&reading| self.fit(values, reading))
    }

    fn partial_sums(&mut self, term: Value) -> Option<Inst> {
        let class = self.function.class(term);
        let term = match self.function[term] {
            Inst::Widen(narrow, _) | Inst::Unary(UnaryOp::SignExtend, narrow)
                if self.lane_bits == 8 =>
            {
                narrow
            }
            _ => term,
        };
        let (terms, reading, neutral) = match self.lane_bits {
            8 => (Terms::Distances, Reading::Unsigned, 0),
            _ => (Terms::Products, Reading::Signed, 1),
        };
        let pair = match (terms, &self.function[term]) {
            (Terms::Products, &Inst::Binary(Mul, _, lhs, rhs)) => Some([lhs, rhs]),
            (Terms::Distances, &Inst::Unary(UnaryOp::AbsI32, gap)) => match self.function[gap] {
                Inst::Binary(Sub, _, lhs, rhs) => Some([lhs, rhs]),
                _ => None,
            },
            _ => None,
        };
        let alone = [term, self.function.constant(Class::I32, neutral)];
        let operands =
            pair.into_iter().chain([alone]).find(|operands| self.fit(operands, reading))?;
        self.whole(&operands);
        Some(Inst::PartialSums(terms, class, operands))
    }

    /// What gives the low `demand` bits of `value`.
    fn narrowed(&mut self, value: Value, demand: u32) -> Option<Inst> {
        let inst = self.function[value].clone();
        (inst.class() == Some(Class::I32)).then_some(())?;
        Some(match inst {
            Inst::Load(..) => inst,
            Inst::Binary(op, class, lhs, rhs) => {
                Inst::Binary(self.binary(op, [lhs, rhs], demand)?, class, lhs, rhs)
            }
            Inst::Unary(UnaryOp::AbsI32, operand) => {
                (self.whole(&[operand])? == Reading::Signed).then_some(inst)?
            }
            Inst::Unary(op, operand) => {
                let kept = match op {
                    UnaryOp::WrapI8 | UnaryOp::WrapU8 => 8,
                    UnaryOp::WrapI16 | UnaryOp::WrapU16 => 16,
                    UnaryOp::NegI32 => u32::MAX,
                    _ => return None,
                };
                self.demand(operand, demand.min(kept));
                if op != UnaryOp::NegI32 && demand <= kept {
                    Inst::Reinterpret(Class::I32, operand)
                } else {
                    inst
                }
            }
            Inst::Compare(test) => Inst::Compare(self.test(test)?),
            Inst::Select(test, class, values) => {
                values.into_iter().for_each(|it| self.demand(it, demand));
                Inst::Select(self.test(test)?, class, values)
            }
            _ => return None,
        })
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        operands @ [lhs, rhs]: [Value; 2],
        demand: u32,
    ) -> Option<BinaryOp> {
        let count = self.function.bits(rhs).filter(|&it| it < 32).map(|it| it as u32);
        match op {
            Add | Sub | Mul | And | Or | Xor => {
                operands.into_iter().for_each(|it| self.demand(it, demand))
            }
            Shl => count.map(|_| self.demand(lhs, demand))?,
            Shr | ShrU if count? + demand <= self.lane_bits => self.demand(lhs, count? + demand),
            Shr | ShrU => {
                self.whole(&[lhs])?;
                return if self.fit(&[lhs], Reading::Unsigned) {
                    Some(ShrU)
                } else {
                    (op == Shr).then_some(Shr)
                };
            }
            Min | MinU if self.whole(&operands)? == Reading::Unsigned => return Some(MinU),
            Max | MaxU if self.whole(&operands)? == Reading::Unsigned => return Some(MaxU),
            Min | MinU | Max | MaxU => {}
            Div | DivU | Rem | RemU => return None,
        }
        Some(op)
    }

    /// What bytes are compared with is nearly always a byte, whatever its type.
    fn test(&mut self, test: Test) -> Option<Test> {
        let reading = self.whole(&[test.lhs, test.rhs]).or_else(|| {
            let is_fixed =
                |it| self.nest.is_invariant(self.of, it) && self.function.bits(it).is_none();
            let (moving, fixed) =
                if is_fixed(test.lhs) { (test.rhs, test.lhs) } else { (test.lhs, test.rhs) };
            is_fixed(fixed).then_some(())?;
            let reading = self.whole(&[moving])?;
            self.found.assumed.push((fixed, self.range(reading)));
            Some(reading)
        })?;
        let is_misread = reading == Reading::Unsigned && !test.cond.is_unsigned_or_unordered();
        Some(Test { cond: if is_misread { test.cond.toggle_suffix() } else { test.cond }, ..test })
    }
}
