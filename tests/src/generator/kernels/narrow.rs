//! Arithmetic on bytes and shorts as `int`s, with results on either side of what a narrow lane holds.

use super::expression::cast;
use super::{Generator, Scalar};

impl Generator {
    pub fn narrow_statement(&mut self) {
        let depth = self.pick(&[1, 1, 2, 2, 3]);
        let value = (self.narrow_value(depth), Scalar::INT);
        let statement = match self.random.usize(..5) {
            0 if self.one_in(3) => self.keep(value),
            0 => format!("h += {} * {};", self.narrow_value(0), self.narrow_operand(0)),
            1 => format!("h {}= {};", self.pick(&["+", "-"]), value.0),
            _ => {
                let (place, ty) = self.lane(true);
                format!("{place} = {};", cast(value, ty))
            }
        };
        self.line(statement);
    }

    fn narrow_operand(&mut self, depth: usize) -> String {
        match self.random.usize(..8) {
            0..=1 => self
                .pick(&[
                    "1", "3", "(-1)", "127", "128", "(-128)", "(-129)", "255", "256", "257",
                    "32767", "32768", "65535",
                ])
                .to_owned(),
            2 => self.pick(&["n", "d", "(n * 4)", "(d * 99)", "(d * 9999)", "(int)g"]).to_owned(),
            _ => self.narrow_value(depth),
        }
    }

    fn narrow_test(&mut self, depth: usize) -> String {
        let (a, b, ty) = (
            self.narrow_value(depth),
            self.narrow_operand(depth),
            self.weighted(&[(5, "int"), (1, "unsigned")]),
        );
        let test = format!("({ty}){a} {} ({ty}){b}", self.comparison());
        if self.one_in(4) {
            format!("({test} {} {})", self.pick(&["&&", "||"]), self.narrow_test(0))
        } else {
            test
        }
    }

    fn narrow_value(&mut self, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1).filter(|_| !self.one_in(5)) else {
            return cast(self.lane(false), Scalar::INT);
        };
        let (a, b) = (self.narrow_value(depth), self.narrow_operand(depth));
        match self.random.usize(..14) {
            0 => format!("{}({a}, {b})", self.pick(&["min", "max"])),
            1 => format!("(int){}((unsigned){a}, (unsigned){b})", self.pick(&["min", "max"])),
            2 => format!("abs({a} - {b})"),
            3 => format!("({a} < 0 ? - {a} : {a})"),
            4..=5 => {
                let (ty, count) = (
                    self.pick(&["int", "int", "unsigned"]),
                    self.pick(&[1, 4, 7, 8, 9, 15, 16, 31]),
                );
                format!("(int)(({ty}){a} {} {count})", self.pick(&["<<", ">>", ">>"]))
            }
            6 => format!(
                "(int)({}){a}",
                self.pick(&["char", "unsigned char", "short", "unsigned short"])
            ),
            7 => format!("(int)({})", self.narrow_test(depth)),
            8 => format!("({} ? {a} : {b})", self.narrow_test(0)),
            _ => format!("({a} {} {b})", self.operator(Scalar::INT)),
        }
    }
}
