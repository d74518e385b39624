//! The generator's own form of a set of formulas, and its text.

use std::fmt::{self, Display, Formatter};

use super::collections::Declared;
use super::data::Input;

#[derive(Clone, Debug)]
pub enum Expr {
    /// As it is written, without a sign.
    Literal(&'static str),
    Truth(bool),
    Text(&'static str),
    Input(Input),
    /// An earlier formula of the set.
    Formula(usize),
    Prefix(char, Box<Expr>),
    Infix(&'static str, Box<[Expr; 2]>),
    In(Box<Expr>, Vec<Expr>),
    /// Conditions and values in turn, then the value if none holds.
    If {
        parts: Vec<Expr>,
        is_ternary: bool,
    },
    Builtin(&'static str, Vec<Expr>),
    /// Its arguments, of which a neighbour's last is `order=`, and the keys of its groups.
    OverBatch(&'static str, Vec<Expr>, Vec<Expr>),
    Param(&'static str),
    Index(Declared, Box<Expr>),
    Search(Box<Expr>, Declared),
    OfCollections(&'static str, Vec<Declared>),
    /// A call of a function, a date or an overlay's own name, and what that means.
    Spelled(String, Box<Expr>),
    Table {
        name: &'static str,
        of: Box<Expr>,
        bounds: Vec<Expr>,
        values: Vec<Expr>,
    },
    /// A function that records its calls. No two share a `site`.
    Probe {
        name: &'static str,
        site: i32,
        knows_row: bool,
        argument: Box<Expr>,
    },
}

const COMPARISON: u8 = 3;
const SIGN: u8 = 6;
const ATOM: u8 = 8;

impl Expr {
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Expr::Prefix(_, operand) | Expr::Probe { argument: operand, .. } => vec![operand],
            Expr::Infix(_, operands) => operands.iter().collect(),
            Expr::In(first, rest) => [&**first].into_iter().chain(rest).collect(),
            Expr::If { parts: all, .. } | Expr::Builtin(_, all) => all.iter().collect(),
            Expr::OverBatch(_, arguments, keys) => arguments.iter().chain(keys).collect(),
            Expr::Index(_, one) | Expr::Search(one, _) | Expr::Spelled(_, one) => vec![one],
            Expr::Table { of, values, .. } => [&**of].into_iter().chain(values).collect(),
            _ => Vec::new(),
        }
    }

    fn binding(&self) -> u8 {
        match self {
            Expr::If { is_ternary: true, .. } => 0,
            Expr::Infix("||", _) => 1,
            Expr::Infix("&&", _) => 2,
            Expr::Infix("+" | "-", _) => 4,
            Expr::Infix("*" | "/" | "%", _) => 5,
            Expr::Infix("^", _) => SIGN + 1,
            Expr::Infix(..) | Expr::In(..) | Expr::Search(..) => COMPARISON,
            Expr::Prefix(..) => SIGN,
            _ => ATOM,
        }
    }

    /// As the left side of a comparison, where a bare `!` is refused.
    fn compared(&self) -> String {
        self.binding_at_least(if matches!(self, Expr::Prefix('!', _)) {
            ATOM
        } else {
            COMPARISON + 1
        })
    }

    /// Only the brackets that it needs are written, so that precedence is tested too.
    fn binding_at_least(&self, binding: u8) -> String {
        if self.binding() < binding { format!("({self})") } else { self.to_string() }
    }
}

fn listed(exprs: &[Expr]) -> String {
    exprs.iter().map(Expr::to_string).collect::<Vec<_>>().join(", ")
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Expr::Literal(text) => f.write_str(text),
            Expr::Truth(value) => value.fmt(f),
            Expr::Text(text) => {
                write!(f, "\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
            }
            Expr::Input(input) => f.write_str(input.name()),
            Expr::Formula(number) => write!(f, "f{number}"),
            Expr::Prefix(sign, operand) => write!(f, "{sign}{}", operand.binding_at_least(SIGN)),
            Expr::Infix(operator, operands) => {
                let [lhs, rhs] = &**operands;
                let (left, right) = match self.binding() {
                    _ if *operator == "^" => (lhs.binding_at_least(ATOM), SIGN),
                    COMPARISON => (lhs.compared(), COMPARISON + 1),
                    binding => (lhs.binding_at_least(binding), binding + 1),
                };
                write!(f, "{left} {operator} {}", rhs.binding_at_least(right))
            }
            Expr::In(sought, list) => {
                write!(f, "{} in [{}]", sought.compared(), listed(list))
            }
            Expr::If { parts, is_ternary: false } => write!(f, "if({})", listed(parts)),
            Expr::If { parts, .. } => {
                for pair in parts.chunks_exact(2) {
                    write!(f, "{} ? {} : ", pair[0].binding_at_least(1), pair[1])?;
                }
                f.write_str(&parts[parts.len() - 1].binding_at_least(1))
            }
            Expr::Builtin(name, arguments) => write!(f, "{name}({})", listed(arguments)),
            Expr::OverBatch(name, arguments, keys) => {
                let mut parts: Vec<_> = arguments.iter().map(Expr::to_string).collect();
                if matches!(*name, "next" | "previous") {
                    parts[1].insert_str(0, "order=");
                }
                parts.extend(match &keys[..] {
                    [] => None,
                    [key] => Some(format!("by={key}")),
                    _ => Some(format!("by=[{}]", listed(keys))),
                });
                write!(f, "{name}({})", parts.join(", "))
            }
            Expr::Param(name) => f.write_str(name),
            Expr::Index(of, key) => write!(f, "{}[{key}]", of.0),
            Expr::Search(key, of) => write!(f, "{} in {}", key.compared(), of.0),
            Expr::OfCollections(name, of) => {
                write!(f, "{name}({})", of.iter().map(|it| it.0).collect::<Vec<_>>().join(", "))
            }
            Expr::Spelled(text, _) => f.write_str(text),
            Expr::Table { name, of, bounds, values } => {
                write!(f, "{name}({of}, [{}], [{}])", listed(bounds), listed(values))
            }
            Expr::Probe { name, site, knows_row, argument } => {
                write!(f, "{name}({site}, {}, {argument})", if *knows_row { "row" } else { "-1" })
            }
        }
    }
}

/// Formulas called `f0`, `f1` and so on, each of which uses only earlier ones.
#[derive(Clone)]
pub struct Set {
    pub formulas: Vec<Expr>,
    pub outputs: Vec<usize>,
    /// The formulas whose items are dropped.
    pub drops: Vec<usize>,
}

/// An overlay.
pub struct Layer {
    /// Each replaces a formula or, with an operator, follows that formula's own name.
    pub lines: Vec<(usize, Option<&'static str>, Expr)>,
    pub drops: Vec<usize>,
}

fn drop_lines(drops: &[usize]) -> String {
    drops.iter().map(|number| format!("drop if f{number}\n")).collect()
}

impl Layer {
    pub fn text(&self, base: &Set) -> String {
        Set { drops: self.drops.clone(), ..base.with(self) }.text(self.lines.iter().map(|it| it.0))
    }
}

impl Set {
    pub fn with(&self, layer: &Layer) -> Set {
        let mut set = self.clone();
        for (number, operator, expr) in layer.lines.iter().cloned() {
            let below = Expr::Spelled(format!("f{number}"), self.formulas[number].clone().into());
            set.formulas[number] = match operator {
                Some(operator) => Expr::Infix(operator, [below, expr].into()),
                None => expr,
            };
        }
        set.drops.extend(&layer.drops);
        set
    }

    pub fn roots(&self) -> Vec<usize> {
        [&self.outputs[..], &self.drops].concat()
    }

    /// Visits each part of each formula that `roots` need. Returns which formulas those are.
    pub fn walk<'a>(&'a self, roots: &[usize], mut visit: impl FnMut(&'a Expr)) -> Vec<bool> {
        let mut is_needed = vec![false; self.formulas.len()];
        let mut pending: Vec<&Expr> = Vec::new();
        roots.iter().for_each(|&root| is_needed[root] = true);
        for number in (0..self.formulas.len()).rev() {
            pending.extend(is_needed[number].then_some(&self.formulas[number]));
            while let Some(expr) = pending.pop() {
                if let Expr::Formula(used) = expr {
                    is_needed[*used] = true;
                }
                visit(expr);
                pending.extend(expr.operands());
            }
        }
        is_needed
    }

    /// A file with the formulas of these numbers.
    pub fn text(&self, numbers: impl IntoIterator<Item = usize>) -> String {
        let line = |number: usize| format!("f{number} = {}\n", self.formulas[number]);
        numbers.into_iter().map(line).collect::<String>() + &drop_lines(&self.drops)
    }
}
