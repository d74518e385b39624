//! Loops whose iterations could run side by side, unless the arrays overlap: maps, fills, copies, sums.

use super::expression::cast;
use super::place::ArrayKind;
use super::{Generator, LENGTH, Scalar};

impl Generator {
    pub fn lane_loop(&mut self) {
        self.counted_loop(false, |this| {
            for _ in 0..this.pick(&[1, 1, 1, 2]) {
                this.lane_statement();
            }
        });
    }

    fn lane_statement(&mut self) {
        if self.one_in(3) {
            let (total, ty) = if self.one_in(3) { self.fixed_element() } else { self.variable() };
            let term = if self.random.bool() { self.element } else { ty };
            let depth = self.random.usize(..3);
            let term = cast((self.lane_value(term, depth), term), ty);
            let operator = if self.one_in(4) { self.operator(ty) } else { "+" };
            return self.line(format!("{total} {operator}= {term};"));
        }
        let (place, ty) = self.lane(true);
        let statement = match self.random.usize(..8) {
            0 => format!("{place} = {};", self.invariant(ty)),
            1 => format!("{place} = {};", cast(self.lane(false), ty)),
            2..=3 => format!("{place} {}= {};", self.operator(ty), self.lane_value(ty, 1)),
            _ => format!("{place} = {};", self.lane_value(ty, 2)),
        };
        self.line(statement);
    }

    /// A float total, in a variable or in memory, whose term is worth computing in vectors.
    pub fn ordered_sum(&mut self) {
        let ty = self.element;
        let (total, _) = Some(self.fixed_element())
            .filter(|it| it.1 == ty && self.random.bool())
            .unwrap_or(("g".to_owned(), ty));
        let (a, b, operator) =
            (self.lane_value(ty, 1), self.lane_value(ty, 0), self.pick(&["+", "+", "-", "*"]));
        self.line(format!("{total} {operator}= {a} / {b};"));
    }

    fn fixed_element(&mut self) -> (String, Scalar) {
        let array = self.array(true);
        (format!("{}[{}]", array.name, self.pick(&["0", "k", "m", "n"])), array.element)
    }

    /// An element at or near the innermost counter.
    pub fn lane(&mut self, for_writing: bool) -> (String, Scalar) {
        let (element, mixes_types) = (self.element, self.one_in(4));
        let array = self.array_where(|array| {
            (mixes_types || array.element == element)
                && array.length == LENGTH
                && !(for_writing && array.kind == ArrayKind::ReadOnlySpan)
        });
        let counter = self.scope.counters.last().expect("a loop is open").clone();
        let back = if counter.skips_zero { " - 1" } else { "" };
        let ahead = self.pick(&[" + 1", " + 1", " + 2", " + 4", " + 7", " + 8", " + k", " + m"]);
        let offset = self.weighted(&[
            (if counter.over.is_some() { 16 } else { 5 }, ""),
            (1, back),
            (2, ahead),
        ]);
        (format!("{}[{}{offset}]", array.name, counter.position), array.element)
    }

    fn invariant(&mut self, ty: Scalar) -> String {
        match self.random.usize(..4) {
            0 => self.knob(ty),
            1 => self.literal(ty),
            _ => cast(self.variable(), ty),
        }
    }

    fn lane_value(&mut self, ty: Scalar, depth: usize) -> String {
        if depth == 0 {
            return cast(self.lane(false), ty);
        }
        let a = self.lane_value(ty, depth - 1);
        let b = match self.random.usize(..12) {
            0 => self.value(ty, 0),
            1..=5 => self.invariant(ty),
            _ => self.lane_value(ty, 0),
        };
        self.combine(ty, &a, &b)
    }
}
