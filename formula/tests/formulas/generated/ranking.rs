//! Random expressions with groups, collections, models, text, time, parameters and functions.

use dsvm_formula::Type;

use super::collections::{self, Declared};
use super::data::{FIELDS, Input};
use super::generator::Generator;
use super::tree::Expr;

fn is_key(ty: Type) -> bool {
    !matches!(ty, Type::F32 | Type::F64)
}

fn twice(value: Expr) -> Expr {
    Expr::Spelled(format!("twice({value})"), Expr::Infix("+", [value.clone(), value].into()).into())
}

impl Generator<'_> {
    fn collection(&mut self, fits: impl Fn(&Declared) -> bool) -> Declared {
        self.pick(&collections::all().filter(fits).collect::<Vec<_>>())
    }

    fn whole_number(&mut self) -> Expr {
        let fields =
            (0..FIELDS.len()).filter(|&it| is_key(FIELDS[it].1) && FIELDS[it].1 != Type::Text);
        let field = self.pick(&fields.collect::<Vec<_>>());
        Expr::Input(Input { field, is_per_item: !self.one_in(8) })
    }

    fn key(&mut self, is_text: bool, depth: u32) -> Expr {
        if is_text {
            return self.text(depth.min(1));
        }
        let [first, second] = [self.whole_number(), self.whole_number()];
        match self.pick(&[0, 0, 1, 2, 3]) {
            0 => first,
            1 => Expr::Infix("%", [first, Expr::Literal(self.pick(&["2", "3"]))].into()),
            2 => Expr::Infix(self.pick(&["-", "%"]), [first, second].into()),
            _ => Expr::Literal(self.pick(&["0", "1", "100"])),
        }
    }

    pub fn groups(&mut self, depth: u32) -> Vec<Expr> {
        let count = self.pick(&[0, 1, 1, 2]);
        self.several(count, |this| {
            let is_text = this.one_in(3);
            this.key(is_text, depth)
        })
    }

    fn lookup(&mut self, gives_text: bool, depth: u32) -> Expr {
        let of = self.collection(|it| (it.2 == Type::Text) == gives_text);
        Expr::Index(of, self.key(of.1 == Some(Type::Text), depth).into())
    }

    fn neighbour(&mut self, value: Expr, depth: u32) -> Expr {
        let arguments = vec![value, self.number(depth)];
        Expr::OverBatch(self.pick(&["next", "previous"]), arguments, self.groups(depth))
    }

    pub fn ranking_text(&mut self, depth: u32) -> Expr {
        match self.pick(&[0, 1, 2]) {
            0 => Expr::Builtin("lower", vec![self.text(depth)]),
            1 => self.lookup(true, depth),
            _ => {
                let value = self.text(depth);
                self.neighbour(value, depth)
            }
        }
    }

    pub fn ranking_number(&mut self, depth: u32) -> Expr {
        match self.rng.u8(..17) {
            0..3 => self.over_batch(depth),
            3 => {
                let count = self.rng.usize(..2);
                Expr::OverBatch(
                    "count",
                    self.several(count, |this| this.condition(depth)),
                    self.groups(depth),
                )
            }
            4 => Expr::OverBatch(
                self.pick(&["median", "stddev"]),
                self.numbers(1, depth),
                self.groups(depth),
            ),
            5 => {
                let arguments =
                    vec![self.number(depth), Expr::Literal(self.pick(&["0", "0.3", "1"]))];
                Expr::OverBatch("quantile", arguments, self.groups(depth))
            }
            6 => {
                let value = self.number(depth);
                self.neighbour(value, depth)
            }
            7 | 8 => self.lookup(false, depth),
            9 => {
                let of = self.collection(|it| is_key(it.1.unwrap_or(it.2)));
                Expr::Search(self.key(of.1.unwrap_or(of.2) == Type::Text, depth).into(), of)
            }
            10 | 11 => self.of_collections(),
            14 => Expr::Builtin("model", self.numbers(4, depth.min(1))),
            12 => Expr::Param(self.pick(&["w_set", "w_kept"])),
            13 => {
                let [a, b] = [self.number(depth), self.number(depth)];
                let otherwise = Expr::Infix("*", [twice(b.clone()), Expr::Param("w_set")].into());
                let text = format!("better({a}, {b})");
                let parts = vec![Expr::Infix(">", [a.clone(), b].into()), a, otherwise];
                Expr::Spelled(text, Expr::If { parts, is_ternary: false }.into())
            }
            _ => self.small_function(depth),
        }
    }

    fn of_collections(&mut self) -> Expr {
        let name = self.pick(&["len", "overlap", "overlap", "dot", "cosine", "distance"]);
        let is_text = self.one_in(2);
        let fits = |it: &Declared| match name {
            "len" => true,
            "overlap" => it.1.is_none() && is_key(it.2) && (it.2 == Type::Text) == is_text,
            _ => it.1.is_none() && !is_key(it.2),
        };
        Expr::OfCollections(
            name,
            (0..if name == "len" { 1 } else { 2 }).map(|_| self.collection(fits)).collect(),
        )
    }

    fn small_function(&mut self, depth: u32) -> Expr {
        let (name, arguments) = match self.rng.u8(..8) {
            0 => ("sign", self.numbers(1, depth)),
            1 => ("round", vec![self.number(depth), Expr::Literal(self.pick(&["0", "2"]))]),
            2 => ("geo_distance", self.numbers(4, depth.min(1))),
            3 | 4 => {
                (self.pick(&["contains", "starts_with"]), self.several(2, |this| this.text(depth)))
            }
            5 | 6 => {
                let date = Expr::Spelled(
                    "time('2024-03-01T01:00+01:00')".into(),
                    Expr::Literal("1709251200").into(),
                );
                let mut arguments = vec![Expr::Infix("+", [self.number(depth), date].into())];
                arguments.extend(self.one_in(2).then(|| self.number(0)));
                (self.pick(&["hour_of_day", "day_of_week"]), arguments)
            }
            _ => {
                let is_text = self.one_in(2);
                ("bucket", vec![self.key(is_text, depth), Expr::Literal("100"), self.text(0)])
            }
        };
        Expr::Builtin(name, arguments)
    }
}
