//! Dense and sparse switches.

use super::{Aim, Generator, Scalar};

impl Generator {
    pub fn switch(&mut self, depth: usize) {
        let most = if self.aim == Aim::Switches { 12 } else { 4 };
        let count = self.random.i64(2..=most);
        let stride = self.pick(&[1, 1, 1, 2, 3, 1000, 1 << 27]);
        let first = self.pick(&[
            0,
            0,
            1,
            -3,
            100,
            i64::from(i32::MIN),
            i64::from(i32::MAX) - (count - 1) * stride,
        ]);
        let ty =
            self.pick(&[Scalar::INT, Scalar::INT, Scalar::Int { bits: 64, is_unsigned: false }]);
        let value = self.value(ty, 0);
        let selector = match self.one_in(6) {
            true => value,
            // This reaches every case, and a little past both ends.
            false => format!(
                "({value} % {0} + {0}) % {0} * {stride} - {stride} + ({1})({first})",
                count + 2,
                ty.name()
            ),
        };
        self.line(format!("switch ({selector}) {{"));
        let default = self.random.i64(0..count + 2);
        for case in 0..count {
            match case == default {
                true => self.line("default: {"),
                false if self.one_in(8) => continue,
                false => self.line(format!("case {}: {{", first + case * stride)),
            }
            match self.one_in(3) {
                true => self.block(|this| this.statement(depth.min(1))),
                false => {
                    let constant = self.literal(Scalar::INT);
                    let statement = self.keep((constant, Scalar::INT));
                    self.line(statement);
                }
            }
            let end = if self.one_in(5) { "}" } else { "} break;" };
            self.line(end);
        }
        self.line("}");
    }
}
