//! Checking calls: of the user's functions, which hide the built-in ones, and of those.

use dsvm_compiler::diagnostic::Diagnostic;
use dsvm_compiler::scalar::{MathFn, UnaryOp};
use dsvm_compiler::source::Span;

use super::builtins::Builtin;
use super::lower::Lowering;
use super::{Graph, Interval, Kind, NodeId, Op, Sort, Term};
use crate::Type;
use crate::source::Signature;
use crate::syntax::{ExprId, ExprKind};

fn count(arguments: usize) -> String {
    format!("{arguments} argument{}", if arguments == 1 { "" } else { "s" })
}

impl Lowering<'_> {
    pub fn call(&mut self, name: &str, span: Span, arguments: &[ExprId]) -> Option<Term> {
        let parsed = self.parsed;
        let Some(builtin) = parsed.builtin(name) else {
            return match parsed.functions.get(&parsed.engine, name) {
                Some(forms) => self.user_call(name, span, arguments, forms),
                None => self.unknown_function(name, span),
            };
        };
        let (arguments, [by, order]) = self.take_named(name, builtin, arguments)?;
        let arguments = &arguments[..];
        let arity = builtin.arity();
        if !arity.contains(&arguments.len()) {
            let wanted = match (*arity.start(), *arity.end()) {
                (least, usize::MAX) => format!("at least {}", count(least)),
                (least, most) if least < most => format!("{least} or {}", count(most)),
                (only, _) => count(only),
            };
            let error = Diagnostic::error(
                span,
                format!("`{name}` takes {wanted}, not {}", arguments.len()),
            );
            return self.refuse(error.maybe_help(builtin.arity_help().map(str::to_owned)));
        }
        let terms = match (builtin, arguments, order) {
            (Builtin::Piecewise | Builtin::Interpolate, ..) => {
                return self.table(builtin, arguments);
            }
            (Builtin::Text(function), ..) => return self.of_text(function, arguments),
            (Builtin::Collections(function), ..) => {
                return self.of_collections(function, arguments);
            }
            (Builtin::Math(MathFn::Round), &[value, digits], _) => {
                return self.round_to(value, digits);
            }
            (Builtin::Quantile, &[value, fraction], _) => {
                vec![self.number(value)?, self.fraction(fraction)?]
            }
            (_, &[value], Some(order)) => vec![self.term(value)?, self.number(order)?],
            (Builtin::Missing, ..) => self.all(arguments, Lowering::any_term)?,
            (Builtin::Default, ..) => self.alike(arguments)?,
            _ => self.numbers(arguments)?,
        };
        let keys = by.map_or(Some(Vec::new()), |by| self.keys(by))?;
        let groups = self.graph.split_by(&keys);
        Some(self.graph.with_groups(groups, |graph| graph.builtin(builtin, &terms)))
    }

    /// The arguments by position, and the values of `by=` and `order=`.
    fn take_named(
        &mut self,
        name: &str,
        builtin: Builtin,
        arguments: &[ExprId],
    ) -> Option<(Vec<ExprId>, [Option<ExprId>; 2])> {
        let (mut by_position, mut named) = (Vec::new(), [None; 2]);
        for &argument in arguments {
            let ExprKind::Named(keyword, value) = self.parsed.kind(argument) else {
                by_position.push(argument);
                continue;
            };
            let (place, is_taken) = match keyword == "by" {
                true => (&mut named[0], builtin.is_over_batch()),
                false => {
                    (&mut named[1], keyword == "order" && matches!(builtin, Builtin::Neighbour(_)))
                }
            };
            if !is_taken {
                return self.refuse(Diagnostic::error(
                    self.span(argument),
                    format!("`{name}` takes no `{keyword}=`"),
                ));
            }
            if place.replace(*value).is_some() {
                let error =
                    Diagnostic::error(self.span(argument), format!("`{keyword}=` is given twice"));
                return self.refuse(
                    error.maybe_help((keyword == "by").then(|| "write `by=[a, b]`".to_owned())),
                );
            }
        }
        Some((by_position, named))
    }

    fn round_to(&mut self, value: ExprId, digits: ExprId) -> Option<Term> {
        let (term, count) = (self.number(value)?, self.number(digits)?);
        let Some(count) =
            self.graph.known_integer(count).filter(|it| it.abs() <= f64::DIGITS.into())
        else {
            return self.refuse(Diagnostic::error(
                self.span(digits),
                "the digits must be a constant from -15 to 15",
            ));
        };
        Some(self.graph.round_to(term, count as i32))
    }

    fn fraction(&mut self, expr: ExprId) -> Option<Term> {
        let term = self.number(expr)?;
        let value = self.graph.or_nan(term);
        if self.graph[value].is_per_item
            || self.graph.known_number(term).is_some_and(|it| !(0.0..=1.0).contains(&it))
        {
            let error = Diagnostic::error(
                self.span(expr),
                "a quantile is from 0 to 1, and the same for all items",
            );
            return self.refuse(error.help("for the 90th percentile, write 0.9"));
        }
        Some(term)
    }

    fn table(&mut self, builtin: Builtin, arguments: &[ExprId]) -> Option<Term> {
        let (term, bounds, values) =
            (self.number(arguments[0]), self.list(arguments[1])?, self.list(arguments[2])?);
        let (term, xs, ys) = (term?, self.numbers(bounds)?, self.numbers(values)?);
        let mut floor = f64::NEG_INFINITY;
        for (&bound, &expr) in xs.iter().zip(bounds) {
            let value = self.graph.double(bound);
            let problem = match self.graph.bits(value).map(f64::from_bits) {
                Some(value) if value > floor && value.is_finite() => {
                    floor = value;
                    continue;
                }
                Some(_) => "each bound of a table must be finite, and above the one before",
                None => "a bound of a table must be a constant",
            };
            return self.refuse(Diagnostic::error(self.span(expr), problem));
        }
        let is_stepped = builtin == Builtin::Piecewise;
        let (least, wanted) = if is_stepped { (1, xs.len() + 1) } else { (2, xs.len()) };
        if xs.len() < least || ys.len() != wanted {
            let message = match xs.len() < least {
                true => format!("this table needs {least} or more bounds"),
                false => format!("this table needs {wanted} values, not {}", ys.len()),
            };
            let error = Diagnostic::error(self.span(arguments[2]), message);
            return self.refuse(error.maybe_help(builtin.arity_help().map(str::to_owned)));
        }
        Some(if is_stepped {
            self.graph.piecewise(term, &xs, &ys)
        } else {
            self.graph.interpolate(term, &xs, &ys)
        })
    }

    fn user_call(
        &mut self,
        name: &str,
        span: Span,
        arguments: &[ExprId],
        forms: Vec<Signature>,
    ) -> Option<Term> {
        let terms = self.all(arguments, Lowering::term)?;
        let fitting = forms.iter().filter_map(|form| Some((mismatches(form, &terms)?, form)));
        let Some((_, form)) =
            fitting.min_by_key(|&(mismatches, _)| mismatches).filter(|_| !name.starts_with('_'))
        else {
            return self.refuse(unfit_call(name, span, &forms, &terms));
        };
        let passed =
            terms.iter().zip(&form.params).map(|(&term, &ty)| self.graph.argument(term, ty));
        let passed: Vec<_> = passed.collect();
        let callee = Op::Call(Box::new((name.to_owned(), form.clone())));
        let call = self.graph.add(callee, Kind::of(form.result), &passed);
        let missing = self.graph.any_missing(&terms);
        let value = self.graph.unless(missing, call);
        Some(self.graph.typed(form.result, value, missing))
    }
}

impl Graph {
    /// The node that the script casts to `ty`, to pass `term`.
    fn argument(&mut self, term: Term, ty: Type) -> NodeId {
        match (Kind::of(ty), term.sort) {
            (Kind::Flag, _) => self.condition(term).value,
            (Kind::Double, _) => self.double(term),
            (Kind::Long, Sort::Literal(Some(exact))) if widest(ty).contains(exact) => {
                self.long(exact as i64)
            }
            (Kind::Long, Sort::Integer(integer)) => {
                let double = self.double(term);
                let saturated = self.unary(UnaryOp::F64ToI64, double);
                self.select(integer.is_exact, integer.bits, saturated)
            }
            _ => term.value,
        }
    }
}

/// The range in which an integer of the type `ty` is held.
fn widest(ty: Type) -> Interval {
    if ty == Type::U64 { Interval::UNSIGNED } else { Interval::SIGNED }
}

fn unfit_call(name: &str, span: Span, forms: &[Signature], terms: &[Term]) -> Diagnostic {
    let uncallable = Diagnostic::error(span, format!("formulas cannot call `{name}`"));
    if name.starts_with('_') {
        return uncallable.help("a name that starts with `_` is private to its script");
    }
    if forms.is_empty() {
        return uncallable.help("it must take numbers or text, and give a number or a `bool`");
    }
    let word = |sort: Sort| if sort == Sort::Text { "text" } else { "number" };
    let given: Vec<_> = terms.iter().map(|term| word(term.sort)).collect();
    let listed =
        |form: &Signature| form.params.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
    let taken: Vec<_> = forms.iter().map(listed).collect();
    Diagnostic::error(span, format!("`{name}` cannot be called with ({})", given.join(", ")))
        .help(format!("it takes ({})", taken.join(") or (")))
}

/// The type of a parameter that takes `term` as it is. A literal has none.
fn natural_type(term: &Term) -> Option<Type> {
    Some(match term.sort {
        Sort::Literal(_) => return None,
        Sort::Integer(integer) if integer.range == Interval::UNSIGNED => Type::U64,
        Sort::Integer(integer) if integer.is_typed => Type::I64,
        Sort::Integer(_) | Sort::Number | Sort::Quotient(_) => Type::F64,
        Sort::Float => Type::F32,
        Sort::Condition => Type::Bool,
        Sort::Text => Type::Text,
        Sort::Collection(_) => unreachable!("no argument is one"),
    })
}

/// What it costs to convert `terms` for `form`, if it can take them.
fn mismatches(form: &Signature, terms: &[Term]) -> Option<usize> {
    let cost = |(&wanted, term): (&Type, &Term)| {
        let is_signed = Kind::of(wanted) == Kind::Long && wanted != Type::U64;
        match (if is_signed { Type::I64 } else { wanted }, natural_type(term)) {
            (wanted, given) if given == Some(wanted) => Some(0),
            (Type::Text, _) | (_, Some(Type::Text)) => None,
            (Type::F64, _) => Some(1),
            _ => Some(2),
        }
    };
    let has_all = form.params.len() == terms.len();
    has_all.then(|| form.params.iter().zip(terms).map(cost).sum()).flatten()
}
