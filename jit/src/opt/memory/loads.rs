//! Replaces a load by the value that its place is known to hold, across branches and round loops.
//!
//! With [`super::stores`], this is also what keeps a local struct in registers.

use std::rc::Rc;

use dsvm_compiler::bytecode::{AliasClass, MemKind};
use dsvm_compiler::scalar::UnaryOp;
use foldhash::HashMap;

use super::{Aliasing, Effect, Place};
use crate::ir::{Address, Block, Function, Inst, Loop, Nest, Replacements, Terminator, Value};

/// The most places that are tracked at once. The one that was last wanted longest ago gives way.
const MOST_KNOWN: usize = 48;

/// Nothing is known inside a loop larger than this.
const LARGEST_LOOP: usize = 1500;

#[derive(Clone)]
struct Known {
    place: Rc<Place>,
    kind: MemKind,
    /// The address from which it could be loaded again.
    at: Option<Address>,
    value: Value,
}

impl Known {
    /// Keeps only what is also true of the same place on another path, whose proofs are its own.
    fn weaken(&mut self, other: &Known) {
        self.at = self.at.filter(|_| self.at == other.at);
        if self.place.alias != other.place.alias {
            Rc::make_mut(&mut self.place).alias = AliasClass::Any;
        }
        if other.place.offset.modulus > self.place.offset.modulus {
            Rc::make_mut(&mut self.place).offset.modulus = other.place.offset.modulus;
        }
    }
}

struct Forwarding<'a> {
    function: &'a mut Function,
    nest: &'a Nest,
    aliasing: Aliasing,
    known: Vec<Known>,
    /// What is known at the end of each block.
    at_end: Vec<Vec<Known>>,
    /// For each loop's header, the places for which it has been given a parameter.
    carried: HashMap<Block, Vec<Known>>,
    replacements: Replacements,
}

pub fn run(function: &mut Function) {
    let nest = Nest::new(function);
    let mut forwarding = Forwarding {
        nest: &nest,
        aliasing: Aliasing::new(function),
        known: Vec::new(),
        at_end: vec![Vec::new(); function.block_count()],
        carried: HashMap::default(),
        replacements: Replacements::default(),
        function,
    };
    for block in forwarding.function.order.clone() {
        match nest.loop_at(block) {
            Some(of) => forwarding.enter_loop(of),
            None => forwarding.join(block),
        }
        for value in std::mem::take(&mut forwarding.function[block].insts) {
            forwarding.visit(block, value);
        }
        forwarding.leave(block);
    }
}

fn find<'a>(known: &'a [Known], place: &Place) -> Option<&'a Known> {
    known.iter().find(|it| it.place.is_same(place))
}

impl Forwarding<'_> {
    fn remember(&mut self, known: Known) {
        if self.known.len() == MOST_KNOWN {
            self.known.remove(0);
        }
        self.known.push(known);
    }

    fn forget(&mut self, effect: &Effect) {
        self.known.retain(|known| !self.aliasing.may_change(self.function, effect, &known.place));
    }

    fn visit(&mut self, block: Block, value: Value) {
        self.function[value].map_operands(|operand| self.replacements.resolve(operand));
        match self.function[value] {
            Inst::Load(kind, at) => {
                let place = Rc::new(Place::of_scalar(self.function, kind, at));
                if let Some(at) = self.known.iter().position(|known| known.place.is_same(&place)) {
                    self.replacements.insert(value, self.known[at].value);
                    let recheck = self.function.recheck(value, self.known[at].value);
                    self.function[block].insts.extend(recheck);
                    return self.known[at..].rotate_left(1);
                }
                self.remember(Known { place, kind, at: Some(at), value });
            }
            Inst::Store(kind, at, stored) => {
                let place = Place::of_scalar(self.function, kind, at);
                if find(&self.known, &place).is_some_and(|known| known.value == stored) {
                    return;
                }
                self.forget(&Effect::Write(place.clone()));
                let value = self.as_read_back(block, kind, stored);
                self.remember(Known { place: Rc::new(place), kind, at: Some(at), value });
            }
            _ => Effect::of(self.function, value).iter().for_each(|effect| self.forget(effect)),
        }
        self.function[block].insts.push(value);
    }

    fn as_read_back(&mut self, block: Block, kind: MemKind, stored: Value) -> Value {
        let wrap = match kind {
            MemKind::I8 => UnaryOp::WrapI8,
            MemKind::U8 => UnaryOp::WrapU8,
            MemKind::I16 => UnaryOp::WrapI16,
            MemKind::U16 => UnaryOp::WrapU16,
            _ => return stored,
        };
        self.function.append(block, Inst::Unary(wrap, stored))
    }

    /// Keeps what every way into `block` knows, in a new parameter where the values differ.
    fn join(&mut self, block: Block) {
        let predecessors = &self.nest.predecessors[block];
        let Some(first) = predecessors.first() else { return };
        self.known = self.at_end[first.index()].clone();
        self.known.retain_mut(|known| {
            let values = predecessors.iter().map(|from| {
                let theirs = find(&self.at_end[from.index()], &known.place)?;
                known.weaken(theirs);
                (theirs.place.extent == known.place.extent).then_some(theirs.value)
            });
            let Some(values) = values.collect::<Option<Vec<_>>>() else { return false };
            if values.iter().any(|&value| value != known.value) {
                known.value = self.function.append_param(block, known.kind.class());
                for (&from, value) in predecessors.iter().zip(values) {
                    self.function.arguments_mut(from).push(value);
                }
            }
            true
        });
    }

    fn enter_loop(&mut self, of: &Loop) {
        self.known = std::mem::take(&mut self.at_end[of.preheader.index()]);
        if of.size > LARGEST_LOOP {
            return self.known.clear();
        }
        self.load_named_places(of);
        let effects = Effect::of_all(self.function, self.nest.blocks(of));
        for mut known in std::mem::take(&mut self.known) {
            let mut changes = effects
                .iter()
                .filter(|it| self.aliasing.may_change(self.function, it, &known.place))
                .peekable();
            if changes.peek().is_some() {
                let is_plain_store = |effect: &Effect| matches!(effect, Effect::Write(place) if place.is_same(&known.place));
                if !changes.all(is_plain_store)
                    || !known.at.is_some_and(|at| self.is_available(at, of.preheader))
                {
                    continue;
                }
                self.function.arguments_mut(of.preheader).push(known.value);
                known.value = self.function.append_param(of.header, known.kind.class());
                self.carried.entry(of.header).or_default().push(known.clone());
            }
            self.known.push(known);
        }
    }

    /// Loads, ahead of a loop, the globals and locals that it will want. They need no proof, and
    /// a load that turns out to serve nothing is dead code.
    fn load_named_places(&mut self, of: &Loop) {
        for &block in self.nest.blocks(of) {
            for at in 0..self.function[block].insts.len() {
                let value = self.function[block].insts[at];
                let Inst::Load(kind, at) = self.function[value] else { continue };
                if !self.function.is_named(at) || self.known.len() == MOST_KNOWN {
                    continue;
                }
                let place = Rc::new(Place::of_scalar(self.function, kind, at));
                let is_wanted = self.nest.is_in_every_iteration(of, block)
                    || self.aliasing.private_object(self.function, &place).is_some();
                if is_wanted && find(&self.known, &place).is_none() {
                    let value = self.function.append(of.preheader, Inst::Load(kind, at));
                    self.known.push(Known { place, kind, at: Some(at), value });
                }
            }
        }
    }

    fn is_available(&self, at: Address, block: Block) -> bool {
        [at.base, at.proof.0].into_iter().chain(at.index).all(|value| match self.nest.home(value) {
            Some(home) => self.nest.dominators.dominates(home, block),
            None => self.function[value].is_floating(),
        })
    }

    fn leave(&mut self, block: Block) {
        self.function[block].terminator.map_operands(|operand| self.replacements.resolve(operand));
        if let Terminator::Jump(target, _) = self.function[block].terminator {
            for carried in self.carried.get(&target).into_iter().flatten() {
                let value = match find(&self.known, &carried.place) {
                    Some(known) => known.value,
                    None => {
                        let at = carried.at.expect("only a place with an address is carried");
                        self.function.append(block, Inst::Load(carried.kind, at))
                    }
                };
                self.function.arguments_mut(block).push(value);
            }
        }
        self.at_end[block.index()] = std::mem::take(&mut self.known);
    }
}

#[cfg(test)]
mod tests {
    use crate::opt::testing::{count, count_in_loops};

    /// How many loads are left of reading `first` on both sides of a store to `second`.
    fn loads(first: &str, second: &str) -> usize {
        let source = format!(
            "struct P {{ int x, y; }}; P all[9]; int g, a[9], b[9];
            int f(int v[], int w[], double d[], char c[], int i, int j) {{
                int s = {first}; {second} = 1; return s + {first};
            }}"
        );
        count(&source, "load")
    }

    #[test]
    fn a_store_that_cannot_overlap_keeps_a_load() {
        for (first, second) in [
            ("a[i]", "b[j]"),
            ("g", "a[i]"),
            ("v[i]", "d[j]"),
            ("v[i]", "v[i + 1]"),
            ("all[i].x", "all[j].y"),
        ] {
            assert_eq!(loads(first, second), 1, "{first} {second}");
        }
    }

    #[test]
    fn a_store_that_may_overlap_does_not() {
        for (first, second) in [
            ("a[i]", "a[j]"),
            ("v[i]", "w[i + 1]"),
            ("g", "v[i]"),
            ("all[i].x", "v[j]"),
            ("v[i]", "c[j]"),
        ] {
            assert_eq!(loads(first, second), 2, "{first} {second}");
        }
    }

    #[test]
    fn a_global_is_carried_round_a_loop() {
        let source =
            "long seed; void f(int n) { for (int i = 0; i < n; i++) seed = seed * 5 + 1; }";
        assert_eq!(count_in_loops(source, "load"), 0);
    }

    #[test]
    fn a_lists_elements_do_not_overlap_its_length() {
        let source = "void f(List<int> l) { for (int i = 0; i < len(l); i++) l[i] = i / 3; }";
        assert_eq!((count_in_loops(source, "load"), count_in_loops(source, "guard")), (0, 0));
        let source = "struct S { List<int> l; };
            void f(S *s) { for (int i = 0; i < len(s->l); i++) s->l[i] = i / 3; }";
        assert_eq!((count_in_loops(source, "load"), count_in_loops(source, "guard")), (0, 0));
    }
}
