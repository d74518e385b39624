//! Makes small programs that aim at the JIT's optimisations.
//!
//! Compiling costs far more than running, so a program is one short function, the kernel, with
//! a few helpers, and runs it for many rounds. Each round has new contents in memory and new values
//! of the knobs, and ends with a checksum. The knobs are `int`s that no kernel changes:
//!
//! | Knob | Value |
//! |---|---|
//! | `n` | A length, from 0 to [`LONGEST`] |
//! | `k`, `m` | Offsets, from 0 to 3 |
//! | `d` | A divisor, from -1 to 6. When it is 0, some pointers are null |
//! | `never` | 0 |
//!
//! They are globals, which a function may hide behind a parameter with a value in the same range.

mod aliasing;
mod checks;
mod expression;
mod functions;
mod lanes;
mod locals;
mod loops;
mod narrow;
mod nests;
mod place;
mod rounds;
mod signature;
mod statement;
mod switch;

use std::fmt::Write;

use fastrand::Rng;

use self::place::Scope;
use self::signature::Function;
use super::Steering;
use super::types::Scalar;

/// The greatest value of `n`.
const LONGEST: usize = 70;
/// The length of the global arrays, which leaves room for offsets.
const LENGTH: usize = 80;
/// About how many statements one round may run.
const WORK_LIMIT: usize = 1500;

/// The optimisation that a program has the most chances for. It has some for the others too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Aim {
    Inlining,
    Aliasing,
    BoundsChecks,
    ConditionalMoves,
    Vectors,
    NarrowLanes,
    OrderedSums,
    Nests,
    Division,
    Switches,
}

struct Generator {
    random: Rng,
    steering: Steering,
    text: String,
    indent: usize,
    names_made: usize,
    aim: Aim,
    /// The type of most data, so that most borrows can refer to the same memory.
    element: Scalar,
    /// The type of the rest.
    other: Scalar,
    has_records: bool,
    has_list: bool,
    /// One in this many checked operations is made likely to fail.
    risk_rarity: usize,
    helpers: Vec<Function>,
    current: Function,
    scope: Scope,
}

/// The program of `seed`.
pub(super) fn generate(seed: u64, steering: Steering) -> String {
    use Aim::*;
    let mut generator = Generator {
        random: Rng::with_seed(seed),
        steering,
        text: String::new(),
        indent: 0,
        names_made: 0,
        aim: Inlining,
        element: Scalar::INT,
        other: Scalar::INT,
        has_records: false,
        has_list: false,
        risk_rarity: 1,
        helpers: Vec::new(),
        current: Function::default(),
        scope: Scope::default(),
    };
    let aim = generator.weighted(&[
        (4, Inlining),
        (4, Aliasing),
        (5, BoundsChecks),
        (2, ConditionalMoves),
        (4, Vectors),
        (2, NarrowLanes),
        (1, OrderedSums),
        (3, Nests),
        (1, Division),
        (1, Switches),
    ]);
    generator.program(aim);
    generator.text
}

impl Generator {
    fn program(&mut self, aim: Aim) {
        self.aim = aim;
        let narrow = |this: &mut Self| Scalar::Int {
            bits: this.pick(&[8, 8, 16]),
            is_unsigned: this.random.bool(),
        };
        self.element = match aim {
            Aim::Division => self.integer_type(),
            Aim::NarrowLanes => narrow(self),
            Aim::Nests | Aim::OrderedSums if aim == Aim::OrderedSums || !self.one_in(4) => {
                self.pick(&[Scalar::Float, Scalar::Double])
            }
            _ => self.number_type(),
        };
        self.other = match aim {
            Aim::NarrowLanes => narrow(self),
            _ if self.one_in(12) => Scalar::Bool,
            _ => self.number_type(),
        };
        self.has_records =
            self.one_in(if self.aims_at(&[Aim::Inlining, Aim::Aliasing]) { 2 } else { 8 });
        self.has_list =
            self.one_in(if self.aims_at(&[Aim::Aliasing, Aim::BoundsChecks]) { 3 } else { 10 });
        self.risk_rarity = self.pick(&[8, 30, 1000]);

        self.line(format!("// Aims at: {aim:?}"));
        self.globals();
        let helpers = match aim {
            Aim::Inlining => self.random.usize(1..=3),
            _ => usize::from(self.one_in(5)),
        };
        (0..helpers).for_each(|_| self.helper());
        let kernel = self.kernel();
        self.rounds(&kernel);
    }

    fn aims_at(&self, aims: &[Aim]) -> bool {
        aims.contains(&self.aim)
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }

    fn takes_risk(&mut self) -> bool {
        self.one_in(self.risk_rarity)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn weighted<T: Clone>(&mut self, choices: &[(usize, T)]) -> T {
        let mut remaining = self.random.usize(..choices.iter().map(|it| it.0).sum::<usize>());
        for (weight, choice) in choices {
            match remaining.checked_sub(*weight) {
                Some(less) => remaining = less,
                None => return choice.clone(),
            }
        }
        unreachable!("the draw is below the sum of the weights")
    }

    fn integer_type(&mut self) -> Scalar {
        Scalar::Int { bits: self.pick(&[8, 16, 32, 32, 32, 64, 64]), is_unsigned: self.one_in(3) }
    }

    fn number_type(&mut self) -> Scalar {
        let integer = self.integer_type();
        self.weighted(&[(5, integer), (1, Scalar::Float), (1, Scalar::Double)])
    }

    /// A type for a local, a parameter or a result.
    fn local_type(&mut self) -> Scalar {
        let any = self.number_type();
        self.weighted(&[(5, self.element), (1, self.other), (1, Scalar::INT), (1, any)])
    }

    fn new_name(&mut self, stem: &str) -> String {
        self.names_made += 1;
        format!("{stem}{}", self.names_made)
    }

    /// Writes a line, indented by the braces that are open.
    fn line(&mut self, line: impl AsRef<str>) {
        let line = line.as_ref();
        self.indent -= usize::from(line.starts_with('}'));
        writeln!(self.text, "{:width$}{line}", "", width = 4 * self.indent).unwrap();
        self.indent += usize::from(line.ends_with('{'));
    }
}
