//! What is in scope, and the variables, elements and fields that can be named with it.

use super::rounds::RECORDS;
use super::{Aim, Generator, Scalar};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ArrayKind {
    Fixed,
    Span,
    ReadOnlySpan,
    List,
}

#[derive(Clone)]
pub struct Array {
    pub name: String,
    pub element: Scalar,
    /// The length that it usually has. Only that of a fixed array is certain.
    pub length: usize,
    pub kind: ArrayKind,
}

impl Array {
    pub fn new(name: &str, element: Scalar, length: usize, kind: ArrayKind) -> Array {
        Array { name: name.to_owned(), element, length, kind }
    }
}

#[derive(Clone)]
pub struct Counter {
    pub name: String,
    pub ty: Scalar,
    /// The counter as a small number: itself, or its distance from where its range starts.
    pub position: String,
    /// What the position usually stays below.
    pub below: usize,
    pub skips_zero: bool,
    /// The array whose length is the bound.
    pub over: Option<Array>,
}

#[derive(Clone, Default)]
pub struct Scope {
    /// Variables and the targets of pointers. All can be assigned to.
    pub numbers: Vec<(String, Scalar)>,
    /// The names of pointers to the program's element type.
    pub pointers: Vec<String>,
    pub arrays: Vec<Array>,
    /// Struct variables and the targets of pointers to structs.
    pub records: Vec<String>,
    /// Those of the loops that are open, the innermost last.
    pub counters: Vec<Counter>,
    /// Expressions that show the function's own variables.
    pub shown: Vec<(String, Scalar)>,
}

impl Scope {
    pub fn add_number(&mut self, name: &str, ty: Scalar) {
        self.numbers.push((name.to_owned(), ty));
    }

    /// How often a statement here runs in one call.
    pub fn repeats(&self) -> usize {
        self.counters.iter().map(|counter| counter.below).product()
    }
}

impl Generator {
    /// One of `choices`, of which the later, declared nearer, are likelier.
    pub fn pick_near<T: Clone>(&mut self, choices: &[T]) -> T {
        let at = self.random.usize(..choices.len()).max(self.random.usize(..choices.len()));
        choices[at].clone()
    }

    pub fn array_where(&mut self, suits: impl Fn(&Array) -> bool) -> Array {
        let measured = self.scope.counters.last().and_then(|counter| counter.over.clone());
        if let Some(array) = measured.filter(|array| suits(array) && !self.one_in(3)) {
            return array;
        }

        let suitable: Vec<_> = self.scope.arrays.iter().filter(|it| suits(it)).cloned().collect();
        self.pick_near(&suitable)
    }

    pub fn array(&mut self, for_writing: bool) -> Array {
        self.array_where(|array| !for_writing || array.kind != ArrayKind::ReadOnlySpan)
    }

    pub fn variable(&mut self) -> (String, Scalar) {
        self.pick_near(&self.scope.numbers.clone())
    }

    pub fn place(&mut self, for_writing: bool) -> (String, Scalar) {
        let elements = if self.aim == Aim::BoundsChecks { 8 } else { 4 };
        match self.random.usize(..5 + elements) {
            0..=1 if self.has_records => {
                let record = self.record();
                match self.random.usize(..4) {
                    0 => (format!("{record}.y"), self.other),
                    1 => (format!("{record}.z[{}]", self.index(2)), self.element),
                    _ => (format!("{record}.x"), self.element),
                }
            }
            0..=4 => self.variable(),
            _ => {
                let array = self.array(for_writing);
                (format!("{}[{}]", array.name, self.index(array.length)), array.element)
            }
        }
    }

    /// A place of the program's element type, for a pointer to refer to.
    pub fn target(&mut self) -> String {
        let (place, ty) = self.place(true);
        if ty == self.element { place } else { "g".to_owned() }
    }

    pub fn record(&mut self) -> String {
        if self.scope.records.is_empty() || self.one_in(3) {
            return format!("records[{}]", self.index(RECORDS));
        }
        self.pick_near(&self.scope.records.clone())
    }

    /// An index for an array of about `length` elements. Many fail, but only in some rounds.
    pub fn index(&mut self, length: usize) -> String {
        if self.scope.counters.is_empty() || self.one_in(7) {
            return self.invariant_index(length);
        }
        let counter = self.pick_near(&self.scope.counters.clone());
        let (i, mask) = (&counter.position, (1 << length.ilog2()) - 1);
        if self.takes_risk() {
            return self.pick(&[
                i.clone(),
                counter.name.clone(),
                format!("{i} - k"),
                format!("{i} + n"),
                format!("{i} * d"),
                format!("{i} % d"),
                format!("({i} - m) % {length}"),
                format!("({i} - m) >> 1"),
                format!("({i} + n) & {}", 2 * mask + 1),
                format!("(char)({i} * 4)"),
                format!("{i} + ((long)(d == 0) << 32)"),
                format!("{i} + h"),
            ]);
        }
        if counter.below > length {
            return self.pick(&[format!("{i} & {mask}"), format!("{i} % {length}")]);
        }
        if counter.over.is_some() && !self.one_in(4) {
            return i.clone();
        }
        if let [.., outer, inner] = &self.scope.counters.clone()[..]
            && outer.below * inner.below <= 2 * length
            && self.random.bool()
        {
            let width = self.pick(&["8", "(k + 5)", "(n & 7)"]);
            return format!("{} * {width} + {}", outer.position, inner.position);
        }
        let (name, small) = (&counter.name, self.random.usize(1..4));
        self.weighted(&[
            (14, i.clone()),
            (3, format!("{i} + {small}")),
            (3, format!("{i} + k")),
            (if counter.skips_zero { 6 } else { 0 }, format!("{i} - 1")),
            (2, format!("n - {i}")),
            (1, format!("n - 1 - {i}")),
            (1, format!("2 * {i}")),
            (1, format!("2 * {i} + 1")),
            (2, format!("{name} & {mask}")),
            (1, format!("{name} & n")),
            (1, format!("{i} % n")),
            (1, format!("{i} % {length}")),
            (1, format!("{i} >> 1")),
            (1, format!("{i} / {small}")),
            (1, format!("(int)c[{i}] & {mask}")),
        ])
    }

    fn invariant_index(&mut self, length: usize) -> String {
        if self.takes_risk() {
            return self.pick(&["n", "n - 1", "n + 20", "d", "h", "h++", "k - m"]).to_owned();
        }
        let mask = (1 << length.ilog2()) - 1;
        match self.random.usize(..6) {
            0..=1 if length >= 4 => self.pick(&["k", "m"]).to_owned(),
            0..=2 => format!("{} & {mask}", self.pick(&["n", "n", "h"])),
            _ => self.random.usize(..length.min(4)).to_string(),
        }
    }
}
