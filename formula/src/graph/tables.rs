//! Functions that are given by a table. Its bounds are constants that rise.

use dsvm_compiler::scalar::BinaryOp::{Add, Div, Mul, Sub};
use dsvm_compiler::scalar::Cond;

use super::{Graph, Sort, Term};

impl Graph {
    /// `values[n]`, where `term` has reached `n` of the bounds.
    fn step(&mut self, term: Term, bounds: &[Term], values: &[Term]) -> Term {
        bounds.iter().zip(values).rfold(values[bounds.len()], |above, (&bound, &value)| {
            let is_below = self.comparison(Cond::Lt, term, bound);
            self.choose(is_below, value, above)
        })
    }

    /// NaN lies in no part of a table.
    fn unless_nan(&mut self, term: Term, result: Term) -> Term {
        let is_nan = self.is_nan(term);
        let nan = self.number(f64::NAN);
        let nan = self.present(nan, Sort::Number);
        self.choose(is_nan, nan, result)
    }

    /// There is one more value than there are bounds.
    pub fn piecewise(&mut self, term: Term, bounds: &[Term], values: &[Term]) -> Term {
        let result = self.step(term, bounds, values);
        self.unless_nan(term, result)
    }

    /// Straight lines between two or more points, and level beyond the ends.
    pub fn interpolate(&mut self, term: Term, xs: &[Term], ys: &[Term]) -> Term {
        let (last, inner) = (xs.len() - 1, &xs[1..xs.len() - 1]);
        let [x0, x1, y0, y1] =
            [xs, &xs[1..], ys, &ys[1..]].map(|values| self.step(term, inner, values));
        let line = self.numeric(&[term, x0, x1, y0, y1], |graph, parts| {
            let [along, width, rise] =
                [(0, 1), (2, 1), (4, 3)].map(|(a, b)| graph.arithmetic(Sub, parts[a], parts[b]));
            let fraction = graph.arithmetic(Div, along, width);
            let gained = graph.arithmetic(Mul, rise, fraction);
            graph.arithmetic(Add, parts[3], gained)
        });
        [(Cond::Ge, last), (Cond::Le, 0)].into_iter().fold(line, |within, (cond, end)| {
            let is_beyond = self.comparison(cond, term, xs[end]);
            self.choose(is_beyond, ys[end], within)
        })
    }
}
