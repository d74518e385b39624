//! Nests whose inner loop only gathers totals: products of matrices, filters and searches for the nearest.

use super::place::{ArrayKind, Counter};
use super::{Generator, LENGTH, Scalar};

/// Two counters, with the forms of index that mostly stay inside an array for their bounds.
#[derive(Clone)]
struct Nest {
    outer: String,
    inner: String,
    indices: Vec<String>,
}

impl Generator {
    pub fn nest(&mut self) {
        let (j, i) = (self.new_name("j"), self.new_name("i"));
        let is_matrix = self.one_in(3);
        let (outer_end, inner_end) = match is_matrix {
            true => {
                (self.pick(&["9", "(k + 6)", "(m + 7)"]), self.pick(&["(k + 7)", "(d + 4)", "9"]))
            }
            false => (
                self.pick(&["n", "n", "(n - k)", "67"]),
                self.pick(&["(k + 8)", "(d + 6)", "(n & 15)", "11"]),
            ),
        };
        let mut indices = vec![
            i.clone(),
            i.clone(),
            j.clone(),
            format!("{j} + {i}"),
            format!("{j} + {i}"),
            format!("{i} * 2"),
            format!("{j} + 11 - {i}"),
            format!("70 - {j} + {i}"),
        ];
        if is_matrix {
            let width = self.pick(&["8", "(m + 5)", "d"]);
            indices = vec![
                i.clone(),
                j.clone(),
                format!("{i} * {width} + {j}"),
                format!("{j} * {width} + {i}"),
            ];
        }
        let nest = Nest { outer: j.clone(), inner: i.clone(), indices };

        let ty = self.weighted(&[
            (4, Scalar::INT),
            (1, Scalar::Int { bits: 64, is_unsigned: false }),
            (1, Scalar::Int { bits: 32, is_unsigned: true }),
        ]);
        let (name, start) = (ty.name(), self.pick(&["0", "0", "1", "k"]));
        let test = match self.random.usize(..6) {
            // Unsigned, a negative end would be a vast one.
            0 if !ty.is_unsigned() => format!("{j} + ({name})k <= ({name}){outer_end}"),
            _ => format!("{j} < ({name})max({outer_end}, 0)"),
        };
        self.line(format!("for ({name} {j} = ({name}){start}; {test}; {j}++) {{"));
        self.block(|this| {
            this.scope.counters.push(Counter {
                name: j.clone(),
                ty,
                position: j,
                below: 70,
                skips_zero: false,
                over: None,
            });
            let totals: Vec<_> = (0..this.pick(&[1, 1, 2, 3])).map(|_| this.total(&nest)).collect();
            let start = this.pick(&["0", "0", "0", "1", "m"]);
            this.line(format!("for (int {i} = {start}; {i} < {inner_end}; {i}++) {{"));
            totals.iter().for_each(|total| this.gather(&nest, total));
            this.line("}");
            totals.iter().for_each(|total| this.use_total(&nest, total));
        });
        self.line("}");
    }

    fn element_at(&mut self, index: &str, for_writing: bool) -> String {
        let element = self.element;
        let array = self.array_where(|array| {
            array.element == element
                && array.length == LENGTH
                && !(for_writing && array.kind == ArrayKind::ReadOnlySpan)
        });
        format!("{}[{index}]", array.name)
    }

    fn own_element(&mut self, nest: &Nest, for_writing: bool) -> String {
        let offset = self.pick(&["", "", "", "", " + 1", " + k"]);
        self.element_at(&format!("{}{offset}", nest.outer), for_writing)
    }

    /// Starts one, in a variable or in memory, and gives its place.
    fn total(&mut self, nest: &Nest) -> String {
        let start = match self.random.usize(..4) {
            0 => self.own_element(nest, false),
            1 => format!("({}){}", self.element.name(), nest.outer),
            _ => self.knob(self.element),
        };
        if self.random.bool() {
            let name = self.new_name("total");
            self.line(format!("{} {name} = {start};", self.element.name()));
            return name;
        }
        let place = self.own_element(nest, true);
        if self.random.bool() {
            self.line(format!("{place} = {start};"));
        }
        place
    }

    fn term(&mut self, nest: &Nest) -> String {
        match self.random.usize(..12) {
            0 => self.knob(self.element),
            1 => format!("({}){}", self.element.name(), self.pick(&[&nest.outer, &nest.inner])),
            _ => {
                let index = self.pick(&nest.indices);
                self.element_at(&index, false)
            }
        }
    }

    fn gather(&mut self, nest: &Nest, total: &str) {
        let (ty, a, b) = (self.element, self.term(nest), self.term(nest));
        let term = self.combine(ty, &a, &b);
        let statement = match self.random.usize(..8) {
            0 => format!("{total} = {};", self.combine(ty, total, &term)),
            1 => format!("if ({term} {} {total}) {total} = {term};", self.comparison()),
            _ => format!("{total} {}= {term};", self.pick(&["+", "+", "-"])),
        };
        self.line(statement);
    }

    fn use_total(&mut self, nest: &Nest, total: &str) {
        let statement = match self.random.usize(..8) {
            0 => return self.statements(1, 0),
            1 => format!("if ({total} > g) {{ g = {total}; h = (int){}; }}", nest.outer),
            2..=3 => self.keep((total.to_owned(), self.element)),
            _ => format!("{} = {total};", self.own_element(nest, true)),
        };
        self.line(statement);
    }
}
