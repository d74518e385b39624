//! Statements whose checks fail, nearly fail, or would fail if they were moved.

use super::{Generator, Scalar};

impl Generator {
    /// An access under a test that makes its check needless, or very nearly.
    pub fn guarded_access(&mut self) {
        let (array, at) = (self.array(false), self.new_name("at"));
        let index = match self.scope.counters.last().cloned() {
            Some(counter) => {
                format!("(int){} {}", counter.position, self.pick(&["- k", "+ n", "* d", "- 1"]))
            }
            None => self.value(Scalar::INT, 1),
        };
        let length = format!("len({})", array.name);
        let test = self.weighted(&[
            (4, format!("{at} >= 0 && {at} < {length}")),
            (2, format!("(unsigned){at} < (unsigned){length}")),
            (1, format!("{at} >= 0 && {at} <= {length}")),
            (1, format!("{at} >= -1 && {at} < {length}")),
            (1, format!("{at} > 0 && {at} < n")),
            (1, format!("{at} < {length}")),
        ]);
        let offset = self.pick(&["", "", "", "", " + 1", " - 1"]);
        let access = self.keep((format!("{}[{at}{offset}]", array.name), array.element));
        self.line(format!("int {at} = {index};"));
        self.line(format!("if ({test}) {access}"));
    }

    /// A fixed element of a slice whose end may change with each iteration.
    pub fn element_of_a_slice(&mut self) {
        let array = self.array(false);
        let end = match self.scope.counters.last() {
            Some(counter) => {
                format!("(int){} + {}", counter.position.clone(), self.pick(&["1", "k"]))
            }
            None => "n".to_owned(),
        };
        let index = self.pick(&["0", "0", "0", "1", "k", "never", "500000000"]);
        let element = format!("{}.slice(0, {end})[{index}]", array.name);
        let statement = self.keep((element, array.element));
        self.line(statement);
    }

    /// An invariant operation that would fail if it were moved out from under its condition.
    pub fn dormant_failure(&mut self) {
        let array = self.array(false);
        let never = self.pick(&["never", "n < 0", "h == 12345"]).to_owned();
        let (test, failure) = match self.random.usize(..5) {
            0..=1 if !self.scope.pointers.is_empty() => {
                let pointer = self.pick(&self.scope.pointers.clone());
                (
                    self.pick(&[&pointer[..], "d != 0"]).to_owned(),
                    (format!("*{pointer}"), self.element),
                )
            }
            0 | 2 => ("d != 0".to_owned(), ("(n / d)".to_owned(), Scalar::INT)),
            3 => (never, ("(n % never)".to_owned(), Scalar::INT)),
            _ => (never, (format!("{}[n + 100000000]", array.name), array.element)),
        };
        let failure = self.keep(failure);
        self.line(format!("if ({test}) {failure}"));
    }

    /// A statement that fails in some rounds, other than by an index.
    pub fn failure(&mut self) {
        let (condition, dividend) = (self.rare_condition(), self.value(Scalar::INT, 0));
        let mut divisors = vec!["d".to_owned(), "d".to_owned(), "(n & 7)".to_owned()];
        divisors.extend(
            self.scope.counters.iter().map(|it| format!("((int){} - n / 2 - d * 9)", it.position)),
        );
        let statement = match self.random.usize(..7) {
            0 => format!("assert(!({condition}));"),
            1..=2 => format!("if ({condition}) throw \"thrown by {}\";", self.current.name),
            3..=4 => {
                let (pointer, target) = (self.new_name("p"), self.target());
                let is_null = self.pick(&["d == 0", &condition]);
                format!(
                    "{} *{pointer} = {is_null} ? NULL : &{target}; ++*{pointer};",
                    self.element.name()
                )
            }
            _ => {
                let quotient =
                    format!("({dividend} {} {})", self.pick(&["/", "%"]), self.pick(&divisors));
                self.keep((quotient, Scalar::INT))
            }
        };
        self.line(statement);
    }
}
