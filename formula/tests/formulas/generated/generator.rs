//! Random sets of formulas that pass every check.

use dsvm_compiler::scalar::MathFn;
use dsvm_formula::Type;
use fastrand::Rng;
use strum::VariantArray;

use super::data::{FIELDS, Input, TEXTS};
use super::tree::{Expr, Layer, Set};

/// They rise, so that any of them in this order can be a table's bounds.
const SMALL: [&str; 11] = ["0", "0.1", "0.3", ".5", "1", "2", "2.5", "3.0", "pi", "4", "100"];
const LARGE: [&str; 12] = [
    "128",
    "16777217",
    "4294967295",
    "9007199254740992",
    "9007199254740993",
    "9007199254740993.0",
    "1e18",
    "9223372036854775807",
    "9223372036854775808",
    "18446744073709551615",
    "18446744073709551616",
    "1e300",
];

/// What a set may use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Palette {
    /// Only what is to run in vectors.
    Vectors,
    /// Only what keeps integers exact.
    Integers,
    Builtins,
    /// A user's functions too.
    Everything,
    /// The built-ins, with groups, collections, drops and all else for ranking.
    Ranking,
}

pub struct Generator<'a> {
    pub rng: &'a mut Rng,
    palette: Palette,
    /// For each formula that the next may use.
    is_text: Vec<bool>,
    sites: i32,
}

impl Generator<'_> {
    pub fn new(rng: &mut Rng, palette: Palette) -> Generator<'_> {
        Generator { rng, palette, is_text: Vec::new(), sites: 0 }
    }

    pub fn set(&mut self, count: usize) -> Set {
        let mut formulas = Vec::new();
        for number in 0..count {
            let is_text = number + 1 < count
                && !matches!(self.palette, Palette::Vectors | Palette::Integers)
                && self.one_in(8);
            formulas.push(self.definition(is_text));
            self.is_text.push(is_text);
        }
        let mut set = Set { formulas, outputs: Vec::new(), drops: self.drops() };
        // Most of what nothing uses is an output, and so is some of the rest.
        for number in (0..count).rev().filter(|&number| !self.is_text[number]) {
            let is_used = set.walk(&set.outputs, |_| {})[number];
            if set.outputs.is_empty() || is_used == (self.rng.u8(..8) == 0) {
                set.outputs.push(number);
            }
        }
        set
    }

    fn drops(&mut self) -> Vec<usize> {
        let mut numbers: Vec<_> = (0..self.is_text.len()).filter(|&it| !self.is_text[it]).collect();
        numbers.retain(|_| self.palette == Palette::Ranking && self.one_in(10));
        numbers
    }

    /// It replaces `formula` and perhaps others, all of which the outputs still need.
    pub fn layer(&mut self, base: &Set, formula: usize) -> Layer {
        let (mut layer, all) =
            (Layer { lines: Vec::new(), drops: self.drops() }, self.is_text.clone());
        for number in 0..all.len() {
            if number == formula || self.one_in(4.max(all.len() as u32 / 2)) {
                self.is_text = all[..number].to_vec();
                let operator =
                    Some(self.pick(&["+", "-"])).filter(|_| !all[number] && self.one_in(3));
                layer.lines.push((number, operator, self.definition(all[number])));
            }
        }
        self.is_text = all;
        let set = base.with(&layer);
        let is_needed = set.walk(&set.roots(), |_| {});
        layer.lines.retain(|line| is_needed[line.0]);
        if layer.lines.is_empty() { self.layer(base, base.outputs[0]) } else { layer }
    }

    fn definition(&mut self, is_text: bool) -> Expr {
        let depth = self.rng.u32(0..5);
        if is_text { self.text(depth) } else { self.number(depth) }
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn several(&mut self, count: usize, make: impl Fn(&mut Self) -> Expr) -> Vec<Expr> {
        (0..count).map(|_| make(self)).collect()
    }

    pub fn numbers(&mut self, count: usize, depth: u32) -> Vec<Expr> {
        self.several(count, |this| this.number(depth))
    }

    fn name(&mut self, is_text: bool) -> Expr {
        let formulas = (0..self.is_text.len()).filter(|&number| self.is_text[number] == is_text);
        let formula = self.rng.choice(formulas.collect::<Vec<_>>());
        if let Some(number) = formula.filter(|_| self.one_in(3)) {
            return Expr::Formula(number);
        }
        let fields = (0..FIELDS.len()).filter(|&field| (FIELDS[field].1 == Type::Text) == is_text);
        let field = self.pick(&fields.collect::<Vec<_>>());
        Expr::Input(Input { field, is_per_item: !self.one_in(5) })
    }

    fn literal(&mut self) -> Expr {
        let text = if self.one_in(4) { self.pick(&LARGE) } else { self.pick(&SMALL) };
        if self.one_in(5) {
            Expr::Prefix('-', Expr::Literal(text).into())
        } else {
            Expr::Literal(text)
        }
    }

    pub fn text(&mut self, depth: u32) -> Expr {
        if self.palette == Palette::Ranking && depth > 0 && self.one_in(3) {
            return self.ranking_text(depth - 1);
        }
        match self.rng.u8(..if depth == 0 { 3 } else { 6 }) {
            0 => Expr::Text(self.pick(&TEXTS)),
            1 | 2 => self.name(true),
            3 => Expr::Builtin("default", self.several(2, |this| this.text(depth - 1))),
            _ => self.choice(depth - 1, Self::text),
        }
    }

    fn choice(&mut self, depth: u32, value: fn(&mut Self, u32) -> Expr) -> Expr {
        let mut parts = Vec::new();
        for _ in 0..self.pick(&[1, 1, 1, 2, 3]) {
            parts.extend([self.condition(depth), value(self, depth)]);
        }
        parts.push(value(self, depth));
        Expr::If { parts, is_ternary: self.rng.bool() }
    }

    fn infix(&mut self, operators: &[&'static str], operands: [Expr; 2]) -> Expr {
        Expr::Infix(self.pick(operators), operands.into())
    }

    fn probe(&mut self, name: &'static str, argument: Expr) -> Expr {
        self.sites += 1;
        Expr::Probe {
            name,
            site: self.sites,
            knows_row: !self.one_in(4),
            argument: argument.into(),
        }
    }

    fn integer(&mut self, depth: u32) -> Expr {
        if depth == 0 {
            loop {
                match if self.one_in(4) { self.literal() } else { self.name(false) } {
                    Expr::Input(input) if matches!(input.ty(), Type::F32 | Type::F64) => {}
                    leaf if leaf.to_string().contains(['.', 'p'])
                        && !matches!(leaf, Expr::Input(_)) => {}
                    leaf => return leaf,
                }
            }
        }
        let operands = [self.integer(depth - 1), self.integer(depth / 2)];
        match self.rng.u8(..12) {
            0..5 => self.infix(&["+", "-", "-", "*", "%"], operands),
            5 => {
                let quotient = self.infix(&["/"], operands);
                Expr::Builtin(self.pick(&["floor", "ceil", "trunc"]), vec![quotient])
            }
            6 => Expr::Builtin(self.pick(&["min", "max", "default"]), operands.into()),
            7 => Expr::Builtin("abs", vec![self.infix(&["-"], operands)]),
            8 => Expr::Prefix('-', self.integer(depth - 1).into()),
            9 => {
                let name = self.pick(&["minimum", "maximum", "maximum", "rank", "minmax"]);
                Expr::OverBatch(name, vec![self.integer(depth - 1)], Vec::new())
            }
            _ => {
                let mut parts = vec![self.infix(&["==", "!=", "<", "<=", ">", ">="], operands)];
                parts.extend([self.integer(depth - 1), self.integer(0)]);
                Expr::If { parts, is_ternary: false }
            }
        }
    }

    pub fn number(&mut self, depth: u32) -> Expr {
        if self.palette == Palette::Integers {
            return self.integer(depth);
        }
        if depth == 0 || self.one_in(5) {
            return if self.one_in(3) { self.literal() } else { self.name(false) };
        }
        let depth = depth - 1;
        let kinds = match self.palette {
            Palette::Vectors => 17,
            Palette::Ranking if self.rng.bool() => return self.ranking_number(depth),
            Palette::Integers | Palette::Builtins | Palette::Ranking => 18,
            Palette::Everything => 24,
        };
        match self.rng.u8(..kinds) {
            0..5 => {
                let operator = self.pick(&["+", "+", "-", "-", "*", "*", "/", "^"]);
                let make = if matches!(operator, "*" | "^") { Self::factor } else { Self::number };
                Expr::Infix(operator, [self.number(depth), make(self, depth)].into())
            }
            5 => Expr::Prefix('-', self.number(depth).into()),
            6..9 => self.choice(depth, Self::number),
            9 => self.condition(depth + 1),
            10..13 => self.builtin(depth),
            13 => {
                let function = self.pick(MathFn::VARIANTS);
                let count = 1 + usize::from(function.takes_two());
                let arguments = self.several(count, |this| this.factor(depth));
                Expr::Builtin(function.into(), arguments)
            }
            14 => self.table(depth),
            15 => self.over_batch(depth),
            16 => {
                let count = self.rng.usize(2..4);
                Expr::Builtin("default", self.numbers(count, depth))
            }
            17 => {
                let divisor = if self.one_in(3) { self.number(depth) } else { self.literal() };
                Expr::Infix("%", [self.number(depth), divisor].into())
            }
            _ => {
                let name = self.pick(&["probe", "probe_id", "probe_script"]);
                let argument = self.number(depth);
                self.probe(name, argument)
            }
        }
    }

    /// AVX2 cannot multiply or divide integers of 64 bits, so in vectors this is no integer.
    fn factor(&mut self, depth: u32) -> Expr {
        match (self.palette, self.number(depth)) {
            (Palette::Vectors, number) => Expr::Infix("+", [number, Expr::Literal(".5")].into()),
            (_, number) => number,
        }
    }

    fn builtin(&mut self, depth: u32) -> Expr {
        let (name, count) = self.pick(&[
            ("abs", 1),
            ("sqrt", 1),
            ("exp", 1),
            ("ln", 1),
            ("log1p", 1),
            ("sigmoid", 1),
            ("min", 2),
            ("min", 3),
            ("max", 2),
            ("max", 4),
            ("clamp", 3),
        ]);
        Expr::Builtin(name, self.numbers(count, depth))
    }

    pub fn over_batch(&mut self, depth: u32) -> Expr {
        let name = self.pick(&[
            "sum",
            "mean",
            "minimum",
            "maximum",
            "rank",
            "row_number",
            "reciprocal_rank",
            "minmax",
            "zscore",
        ]);
        let count = if name == "reciprocal_rank" { self.rng.usize(1..3) } else { 1 };
        let keys = if self.palette == Palette::Ranking { self.groups(depth) } else { Vec::new() };
        Expr::OverBatch(name, self.numbers(count, depth), keys)
    }

    fn table(&mut self, depth: u32) -> Expr {
        let mut places = self.rng.choose_multiple(0..SMALL.len(), 4);
        places.truncate(self.rng.usize(1..5));
        places.sort_unstable();
        let bounds: Vec<_> = places.into_iter().map(|at| Expr::Literal(SMALL[at])).collect();
        let is_stepped = bounds.len() == 1 || self.rng.bool();
        Expr::Table {
            name: if is_stepped { "piecewise" } else { "interpolate" },
            of: self.number(depth).into(),
            values: self.numbers(bounds.len() + usize::from(is_stepped), depth.min(1)),
            bounds,
        }
    }

    pub fn condition(&mut self, depth: u32) -> Expr {
        let inner = depth.saturating_sub(1);
        let kinds = match self.palette {
            Palette::Vectors => 12,
            Palette::Integers | Palette::Builtins | Palette::Ranking => 17,
            Palette::Everything => 18,
        };
        match self.rng.u8(..kinds) {
            0..3 if depth > 0 => {
                let operands = [self.condition(inner), self.condition(inner)];
                self.infix(&["&&", "||"], operands)
            }
            3 if depth > 0 => Expr::Prefix('!', self.condition(inner).into()),
            4 if self.one_in(4) => Expr::Truth(self.rng.bool()),
            4 => self.number(inner),
            5 => Expr::Builtin(
                self.pick(&["missing", "isnan", "isinf", "isfinite"]),
                self.numbers(1, inner),
            ),
            6 => {
                let count = self.rng.usize(..5);
                Expr::In(self.number(inner).into(), self.numbers(count, inner.min(1)))
            }
            12 => {
                let mut list = self.several(18, Self::literal);
                list.extend(self.one_in(3).then(|| self.number(inner)));
                Expr::In(self.number(inner).into(), list)
            }
            13 | 14 => {
                let operands = [self.text(inner), self.text(inner)];
                self.infix(&["==", "!="], operands)
            }
            15 => {
                // A long list has few different texts, or it would hold every one.
                let (count, texts) = (self.pick(&[1, 3, 20]), self.rng.choose_multiple(TEXTS, 5));
                let mut list = self.several(count, |this| Expr::Text(this.pick(&texts)));
                list.extend(self.one_in(3).then(|| self.text(inner)));
                Expr::In(self.text(inner).into(), list)
            }
            16 => Expr::Builtin("missing", vec![self.text(inner)]),
            17 => {
                let argument = self.text(inner);
                self.probe("probe_text", argument)
            }
            _ => {
                let operands = [self.number(inner), self.number(inner)];
                self.infix(&["==", "!=", "<", "<=", ">", ">="], operands)
            }
        }
    }
}
