//! What a set of formulas means: one item at a time, and only what that item needs.
//!
//! `None` is a missing value. Nothing here comes from the library but the maths functions, and a model's score of one item.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::collections::HashMap;
use std::sync::LazyLock;

use dsvm_model::{Matrix, Model, Predictor};

use super::data::Data;
use super::tree::{Expr, Set};
use super::value::{Class, Datum, order};
use super::{functions, integers, probes};

pub struct Reference<'a> {
    set: &'a Set,
    data: &'a Data,
    classes: Vec<Class>,
    /// By formula and item.
    known: Vec<Vec<Option<Option<Datum>>>>,
    columns: HashMap<*const Expr, Vec<Option<Datum>>>,
    /// For each item, whether it is dropped before the functions over the batch, and at all.
    pub is_hidden: Vec<bool>,
    pub is_dropped: Vec<bool>,
}

impl<'a> Reference<'a> {
    pub fn new(set: &'a Set, data: &'a Data) -> Reference<'a> {
        let mut classes = Vec::new();
        for formula in &set.formulas {
            classes.push(Class::of(formula, &classes));
        }
        let known = vec![vec![None; data.len()]; classes.len()];
        let (is_hidden, is_dropped) = (vec![false; data.len()], Vec::new());
        Reference { set, data, classes, known, columns: HashMap::new(), is_hidden, is_dropped }
    }

    /// Each output for each item.
    pub fn outputs(&mut self) -> Vec<Vec<Option<Datum>>> {
        let set = self.set;
        let mut early = set.drops.clone();
        early.retain(|&drop| {
            let mut is_late = false;
            set.walk(&[drop], |expr| is_late |= matches!(expr, Expr::OverBatch(..)));
            !is_late
        });
        self.is_hidden = self.any_holds(&early);
        self.is_dropped = self.any_holds(&set.drops);
        // A batch function needs its argument for every item, whichever branch it stands in.
        set.walk(&set.outputs, |expr| {
            if let Expr::OverBatch(..) = expr {
                self.over_batch(expr);
            }
        });
        let output = |&output: &usize| {
            let column = self.column(&Expr::Formula(output)).into_iter().zip(&self.is_dropped);
            column.map(|(value, is_dropped)| value.filter(|_| !is_dropped)).collect()
        };
        set.outputs.iter().map(output).collect()
    }

    fn any_holds(&mut self, formulas: &[usize]) -> Vec<bool> {
        let items = 0..self.data.len();
        let holds =
            |item| formulas.iter().any(|&it| self.formula(it, item).is_some_and(Datum::holds));
        items.map(holds).collect()
    }

    pub fn formula(&mut self, number: usize, item: usize) -> Option<Datum> {
        if self.known[number][item].is_none() {
            self.known[number][item] = Some(self.value(&self.set.formulas[number], item));
        }
        self.known[number][item].flatten()
    }

    fn column(&mut self, expr: &Expr) -> Vec<Option<Datum>> {
        let is_literal = matches!(self.class(expr), Class::Literal(_));
        let plain = |it: Datum| if is_literal { Datum::real(it.double()) } else { it };
        (0..self.data.len()).map(|item| self.value(expr, item).map(plain)).collect()
    }

    /// The items that a function over the batch sees together.
    fn groups(&mut self, keys: &[Expr]) -> Vec<Vec<usize>> {
        let mut groups: HashMap<Result<Vec<String>, usize>, Vec<usize>> = HashMap::new();
        for item in 0..self.data.len() {
            let key: Option<_> = keys.iter().map(|key| self.value(key, item)?.key()).collect();
            if !self.is_hidden[item] {
                groups.entry(key.ok_or(item)).or_default().push(item);
            }
        }
        groups.into_values().collect()
    }

    fn over_batch(&mut self, expr: &Expr) -> &[Option<Datum>] {
        let (key, Expr::OverBatch(name, arguments, keys)) = (std::ptr::from_ref(expr), expr) else {
            unreachable!()
        };
        if self.columns.contains_key(&key) {
            return &self.columns[&key];
        }
        let (first, items) = (arguments.first().unwrap_or(&Expr::Truth(true)), 0..self.data.len());
        let (class, is_neighbour) = (self.class(expr), matches!(*name, "next" | "previous"));
        let columns = match is_neighbour {
            true => vec![
                items.map(|item| Some(class.adopt(self.value(first, item)?))).collect(),
                self.column(&arguments[1]),
            ],
            false => vec![self.column(first)],
        };
        let mut results = vec![None; self.data.len()];
        for members in self.groups(keys) {
            let of = |at: usize| members.iter().map(|&item| columns[at][item]).collect::<Vec<_>>();
            let quantile = |fraction| vec![functions::quantile(&of(0), fraction); members.len()];
            let values = match *name {
                _ if is_neighbour => functions::neighbours(name, &of(0), &of(1)),
                "median" => quantile(0.5),
                "quantile" => quantile(self.value(&arguments[1], 0).unwrap().double()),
                _ => functions::over_batch(name, self.class(first), &of(0)),
            };
            members.iter().zip(values).for_each(|(&item, value)| results[item] = value);
        }
        self.columns.entry(key).or_insert(results)
    }

    fn class(&self, expr: &Expr) -> Class {
        Class::of(expr, &self.classes)
    }

    fn classed(&mut self, expr: &Expr, item: usize) -> Option<(Datum, Class)> {
        Some((self.value(expr, item)?, self.class(expr)))
    }

    fn doubles(&mut self, exprs: &[Expr], item: usize) -> Option<Vec<f64>> {
        Some(self.values(exprs, item)?.into_iter().map(Datum::double).collect())
    }

    /// One that is missing does not stop the others from being computed.
    fn values(&mut self, exprs: &[Expr], item: usize) -> Option<Vec<Datum>> {
        let values: Vec<_> = exprs.iter().map(|expr| self.value(expr, item)).collect();
        values.into_iter().collect()
    }

    /// The double of a quotient, with its dividend and its divisor.
    fn fraction(&mut self, expr: &Expr, item: usize) -> Option<(f64, [Datum; 2])> {
        let [lhs, rhs] = match expr {
            Expr::Formula(number) => return self.fraction(&self.set.formulas[*number], item),
            Expr::Spelled(_, meaning) => return self.fraction(meaning, item),
            Expr::Infix("/", operands) => &**operands,
            _ => unreachable!("{expr} is no quotient"),
        };
        let last = self.value(rhs, item);
        if let Class::Quotient = self.class(lhs) {
            let ((double, [dividend, divisor]), last) = self.fraction(lhs, item).zip(last)?;
            let divisor = integers::calculate("*", &[divisor, last]);
            return Some((double / last.double(), [dividend, divisor]));
        }
        let (dividend, divisor) = self.value(lhs, item).zip(last)?;
        Some((dividend.double() / divisor.double(), [dividend, divisor]))
    }

    fn value(&mut self, expr: &Expr, item: usize) -> Option<Datum> {
        Some(match expr {
            Expr::Literal(text) => Datum::literal(text),
            Expr::Truth(holds) => Datum::truth(*holds),
            Expr::Text(text) => Datum::Text(text),
            Expr::Input(input) => self.data.get(*input, item)?,
            Expr::Formula(number) => self.formula(*number, item)?,
            Expr::Spelled(_, meaning) => self.value(meaning, item)?,
            Expr::Builtin("model", features) => {
                static MODEL: LazyLock<Model> =
                    LazyLock::new(|| Model::lightgbm(probes::MODEL.as_bytes()).unwrap());
                let row: Vec<_> = features
                    .iter()
                    .map(|it| self.value(it, item).map_or(f64::NAN, Datum::double))
                    .collect();
                Datum::real(Predictor::new().predict(&MODEL, &Matrix::new(&row, 4))[0])
            }
            Expr::Param("w_set") => Datum::real(self.data.collections.w_set.unwrap_or(0.25)),
            Expr::Param(_) => Datum::real(2.0),
            Expr::OfCollections(name, of) => self.data.collections.function(name, of, item)?,
            Expr::Index(of, key) => {
                let (entries, key) =
                    (self.data.collections.get(of.0, item)?, self.value(key, item)?.key()?);
                let value = entries.into_iter().find(|it| it.0.key().as_ref() == Some(&key))?.1;
                Some(value).filter(|it| !matches!(it, Datum::Number(it, _) if it.is_nan()))?
            }
            Expr::Search(key, of) => {
                let (entries, key) =
                    (self.data.collections.get(of.0, item)?, self.value(key, item)?.key());
                let searched =
                    entries.into_iter().map(|it| if of.1.is_some() { it.0 } else { it.1 });
                Datum::truth(searched.map(Datum::key).any(|it| it == key))
            }
            Expr::Builtin(
                name @ ("lower" | "contains" | "starts_with" | "bucket" | "hour_of_day"
                | "day_of_week"),
                arguments,
            ) => functions::of_values(name, &self.values(arguments, item)?)?,
            Expr::Builtin("round", both)
                if both.len() == 2 && matches!(self.class(expr), Class::Integer) =>
            {
                self.value(&both[0], item)?
            }
            Expr::Prefix('!', operand) => Datum::truth(!self.value(operand, item)?.holds()),
            Expr::Prefix(_, operand) => match self.classed(operand, item)? {
                (value, Class::Literal(_)) => value.negated_literal(),
                (value, class) if class.is_integer() => integers::calculate("negate", &[value]),
                (value, _) => Datum::real(-value.double()),
            },
            Expr::Infix(operator @ ("&&" | "||"), operands) => {
                self.decide(*operator == "||", &**operands, |this, side| {
                    Some(this.value(side, item)?.holds())
                })?
            }
            Expr::Infix(operator, operands) => {
                let [lhs, rhs] = operands.each_ref().map(|it| self.classed(it, item));
                infix(operator, self.class(expr), lhs?, rhs?)
            }
            Expr::In(sought, list) => {
                let sought = self.classed(sought, item);
                let found = self.decide(true, list, |this, element| {
                    let element = this.classed(element, item)?;
                    Some(order(sought?, element) == Some(Equal))
                });
                sought.and(found)?
            }
            Expr::If { parts, .. } => self.class(expr).adopt(self.choice(parts, item)?),
            Expr::Builtin("missing", of) => Datum::truth(self.value(&of[0], item).is_none()),
            Expr::Builtin("isnan", of) => Datum::truth(self.value(&of[0], item)?.double().is_nan()),
            Expr::Builtin("isinf", of) => {
                Datum::truth(self.value(&of[0], item)?.double().is_infinite())
            }
            Expr::Builtin("isfinite", of) => {
                Datum::truth(self.value(&of[0], item)?.double().is_finite())
            }
            Expr::Builtin("default", all) => self.class(expr).adopt(self.first_usable(all, item)?),
            Expr::Builtin(name @ ("floor" | "ceil" | "trunc"), of)
                if matches!(self.class(&of[0]), Class::Quotient) =>
            {
                let (quotient, operands) = self.fraction(&of[0], item)?;
                integers::whole_quotient(name, quotient, operands)
            }
            Expr::Builtin(name, arguments) if matches!(self.class(expr), Class::Integer) => {
                integers::calculate(name, &self.values(arguments, item)?)
            }
            Expr::Builtin(name, arguments) => {
                Datum::real(functions::of_item(name, &self.doubles(arguments, item)?))
            }
            Expr::OverBatch("reciprocal_rank", arguments, _) => {
                Datum::real(match self.over_batch(expr)[item] {
                    None => 0.0,
                    Some(rank) => {
                        let offset = self.doubles(&arguments[1..], item)?;
                        1.0 / offset.iter().fold(rank.double(), |sum, it| sum + it)
                    }
                })
            }
            Expr::OverBatch(..) => self.over_batch(expr)[item]?,
            Expr::Table { name, of, bounds, values } => {
                let x = self.classed(of, item)?;
                Datum::real(match *name {
                    "piecewise" => self.piecewise(x, bounds, values, item)?,
                    _ => self.interpolate(x, bounds, values, item)?,
                })
            }
            Expr::Probe { name, site, knows_row, argument } => {
                let (value, class) = self.classed(argument, item)?;
                let row = if *knows_row { item as i32 } else { -1 };
                probes::call(name, *site, row, value, matches!(class, Class::Literal(_)))
            }
        })
    }

    /// Three-valued logic: the first side with the deciding value decides.
    fn decide(
        &mut self,
        deciding: bool,
        sides: &[Expr],
        test: impl Fn(&mut Self, &Expr) -> Option<bool>,
    ) -> Option<Datum> {
        let mut is_known = true;
        for side in sides {
            match test(self, side) {
                Some(holds) if holds == deciding => return Some(Datum::truth(deciding)),
                other => is_known &= other.is_some(),
            }
        }
        is_known.then(|| Datum::truth(!deciding))
    }

    fn choice(&mut self, parts: &[Expr], item: usize) -> Option<Datum> {
        for pair in parts.chunks_exact(2) {
            if self.value(&pair[0], item)?.holds() {
                return self.value(&pair[1], item);
            }
        }
        self.value(&parts[parts.len() - 1], item)
    }

    fn first_usable(&mut self, candidates: &[Expr], item: usize) -> Option<Datum> {
        let (last, others) = candidates.split_last().unwrap();
        let is_usable = |value: &Datum| !matches!(value, Datum::Number(it, _) if it.is_nan());
        let usable = others.iter().find_map(|it| self.value(it, item).filter(is_usable));
        usable.or_else(|| self.value(last, item))
    }

    fn against(&mut self, x: (Datum, Class), bound: &Expr) -> Option<Ordering> {
        order(x, self.classed(bound, 0).unwrap())
    }

    fn bounds_reached(&mut self, x: (Datum, Class), bounds: &[Expr]) -> usize {
        bounds.iter().take_while(|bound| self.against(x, bound) != Some(Less)).count()
    }

    fn piecewise(
        &mut self,
        x: (Datum, Class),
        bounds: &[Expr],
        values: &[Expr],
        item: usize,
    ) -> Option<f64> {
        if x.0.double().is_nan() {
            return Some(f64::NAN);
        }
        let part = self.bounds_reached(x, bounds);
        self.value(&values[part], item).map(Datum::double)
    }

    fn interpolate(
        &mut self,
        x: (Datum, Class),
        xs: &[Expr],
        ys: &[Expr],
        item: usize,
    ) -> Option<f64> {
        let last = xs.len() - 1;
        for (end, beyond) in [(0, Less), (last, Greater)] {
            if self.against(x, &xs[end]).is_some_and(|it| it == Equal || it == beyond) {
                return self.value(&ys[end], item).map(Datum::double);
            }
        }
        let left = self.bounds_reached(x, &xs[1..last]);
        let xs = self.doubles(&xs[left..left + 2], item)?;
        let ys = self.doubles(&ys[left..left + 2], item)?;
        Some(ys[0] + (ys[1] - ys[0]) * ((x.0.double() - xs[0]) / (xs[1] - xs[0])))
    }
}

fn infix(operator: &str, result: Class, lhs: (Datum, Class), rhs: (Datum, Class)) -> Datum {
    match (result, operator) {
        (Class::Double | Class::Quotient, _) => {
            Datum::real(functions::of_item(operator, &[lhs.0.double(), rhs.0.double()]))
        }
        (Class::Integer, _) => integers::calculate(operator, &[lhs.0, rhs.0]),
        _ => Datum::truth(match order(lhs, rhs) {
            None => operator == "!=",
            Some(Less) => matches!(operator, "<" | "<=" | "!="),
            Some(Equal) => matches!(operator, "==" | "<=" | ">="),
            Some(Greater) => matches!(operator, ">" | ">=" | "!="),
        }),
    }
}
