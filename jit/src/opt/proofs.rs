//! Erases the proofs, once no pass will move an access again.
//!
//! In audit mode, they first become assertions. Each access asserts the condition of the check that it
//! had in the bytecode, wherever it has moved to. A load that was hoisted or forwarded is made again in
//! its old place, and compared. So a wrong step fails a test even when it changes no output.

use dsvm_compiler::abi::TrapKind;
use dsvm_compiler::bytecode::MemKind;
use dsvm_compiler::scalar::{BinaryOp, Class, Cond};

use crate::ir::{Address, Block, Function, Inst, Proof, Site, Test, Trap, Value, Values};

pub fn run(function: &mut Function) {
    if let Some(start) = function.audit {
        for block in function.order.clone() {
            for value in std::mem::take(&mut function[block].insts) {
                let site = function.site(value).unwrap_or(start);
                Audit { function, block, site }.visit(value);
            }
        }
    }
    for at in 0..function.order.len() {
        let block = function.order[at];
        let mut insts = std::mem::take(&mut function[block].insts);
        insts.retain(|&value| {
            let is_kept = !function[value].is_only_proof();
            function[value].map_proofs(|_| Proof::ALWAYS);
            is_kept
        });
        (function[block].insts, function[block].edge) = (insts, None);
    }
}

struct Audit<'a> {
    function: &'a mut Function,
    block: Block,
    site: Site,
}

impl Audit<'_> {
    fn visit(&mut self, value: Value) {
        let inst = self.function[value].clone();
        if !inst.is_only_proof() {
            inst.for_each_proof(|proof| self.assert_conditions(proof));
        }
        match inst {
            Inst::Recheck(kind, at, expected) => return self.recheck(kind, at, expected),
            Inst::Widen(narrow, _) if !self.function.lanes.contains_key(&value) => {
                self.assert_of(narrow, Cond::Ge, 0);
            }
            Inst::Divide(_, _, [_, divisor], _) => self.assert_of(divisor, Cond::Ne, 0),
            Inst::Offset(at) | Inst::Load(_, at) | Inst::Store(_, at, _) => self.assert_reach(at),
            _ => {}
        }
        self.function[self.block].insts.push(value);
    }

    fn assert(&mut self, test: Test) {
        let trap = Trap { kind: TrapKind::Audit, site: self.site, values: Values::new() };
        self.function.append(self.block, Inst::Guard(test, Box::new(trap)));
    }

    fn assert_of(&mut self, value: Value, cond: Cond, bits: u64) {
        let constant = self.function.constant(self.function.class(value), bits);
        self.assert(self.function.test(cond, value, constant));
    }

    fn assert_conditions(&mut self, proof: Proof) {
        let (mut pending, mut seen) = (vec![proof], foldhash::HashSet::default());
        while let Some(proof) = pending.pop() {
            match self.function[proof.0] {
                _ if !seen.insert(proof) => {}
                Inst::Both(first, second) => pending.extend([first, second]),
                Inst::Condition(test) => self.assert(test),
                _ => {}
            }
        }
    }

    fn assert_reach(&mut self, at: Address) {
        if let Some(index) = at.index.filter(|_| at.reach != Address::UNBOUNDED) {
            let bytes =
                self.function.append_with(self.block, BinaryOp::Shl, index, at.shift.into());
            self.assert_of(bytes, Cond::LeU, at.reach.into());
        }
    }

    fn recheck(&mut self, kind: MemKind, at: Address, expected: Value) {
        let loaded = self.function.append(self.block, Inst::Load(kind, at));
        let [loaded, expected] = [loaded, expected].map(|value| match kind.class() {
            Class::F32 => self.function.append(self.block, Inst::Reinterpret(Class::I32, value)),
            Class::F64 => self.function.append(self.block, Inst::Reinterpret(Class::I64, value)),
            _ => value,
        });
        self.assert(self.function.test(Cond::Eq, loaded, expected));
    }
}
