//! Checking calls: of the user's functions, which hide the built-in ones, and of those.

use dsvm_compiler::diagnostic::Diagnostic;
use dsvm_compiler::did_you_mean;
use dsvm_compiler::scalar::MathFn;
use dsvm_compiler::source::Span;
use strum::VariantArray;

use super::builtins::{self, Builtin};
use super::lower::Lowering;
use super::{Kind, Op, Sort, Term};
use crate::Type;
use crate::source::Signature;
use crate::syntax::ExprId;

fn count(arguments: usize) -> String {
    format!("{arguments} argument{}", if arguments == 1 { "" } else { "s" })
}

impl Lowering<'_> {
    pub fn call(&mut self, name: &str, span: Span, arguments: &[ExprId]) -> Option<Term> {
        let parsed = self.parsed;
        if let Some(forms) = parsed.functions.get(&parsed.engine, name) {
            return self.user_call(name, span, arguments, forms);
        }
        let Some(builtin) = Builtin::named(name) else { return self.unknown_function(name, span) };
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
        let terms = match builtin {
            Builtin::Piecewise | Builtin::Interpolate => return self.table(builtin, arguments),
            Builtin::Missing | Builtin::Default => self.alike(arguments)?,
            _ => self.numbers(arguments)?,
        };
        Some(self.graph.builtin(builtin, &terms))
    }

    fn unknown_function(&mut self, name: &str, span: Span) -> Option<Term> {
        if name == "if" {
            let error = Diagnostic::error(
                span,
                "`if` takes a condition, a value, and a value for otherwise",
            );
            return self.refuse(
                error.help("write `if(c, a, b)`, or `if(c1, a, c2, b, otherwise)` for a chain"),
            );
        }
        let parsed = self.parsed;
        let builtins = builtins::NAMED
            .iter()
            .map(|entry| entry.0)
            .chain(MathFn::VARIANTS.iter().map(|&it| it.into()));
        let help = match name {
            _ if parsed.ids.contains_key(name) || self.schema.id(name).is_some() => {
                Some("a product needs its `*`".to_owned())
            }
            "coalesce" | "ifnull" | "fillna" => Some("write `default(x, value)`".to_owned()),
            "avg" | "average" => Some("write `mean(x)`".to_owned()),
            "clip" => Some("write `clamp(x, low, high)`".to_owned()),
            _ if let Some((_, bare)) = name.rsplit_once('.')
                && Builtin::named(bare).is_some() =>
            {
                Some(format!("write `{bare}`"))
            }
            "not" => Some("write `!`".to_owned()),
            _ => did_you_mean(
                name,
                builtins.chain(["if"]).chain(parsed.functions.names(&parsed.engine)),
            ),
        };
        self.refuse(
            Diagnostic::error(span, format!("there is no function `{name}`")).maybe_help(help),
        )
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
        let passed = terms.iter().zip(&form.params).map(|(&term, &ty)| {
            match (term.sort, Sort::of(ty).kind()) {
                (_, Kind::Flag) => self.graph.condition(term).value,
                (Sort::Literal(Some(exact)), _) if Sort::of(ty).holds(exact) => {
                    self.graph.constant(Kind::Long, exact as u64)
                }
                (_, Kind::Double) => self.graph.double(term),
                _ => term.value,
            }
        });
        let (passed, sort): (Vec<_>, _) = (passed.collect(), Sort::of(form.result));
        let call = self.graph.add(
            Op::Call(Box::new((name.to_owned(), form.clone()))),
            sort.kind(),
            &passed,
        );
        let missing = self.graph.any_missing(&terms);
        Some(Term { value: self.graph.unless(missing, call), missing, sort })
    }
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

/// How many of `terms` must be converted for `form`, if it can take them.
fn mismatches(form: &Signature, terms: &[Term]) -> Option<usize> {
    let pairs = || form.params.iter().zip(terms).map(|(&ty, term)| (Sort::of(ty), term.sort));
    let fits = form.params.len() == terms.len()
        && pairs().all(|(wanted, given)| (wanted == Sort::Text) == (given == Sort::Text));
    fits.then(|| {
        pairs()
            .filter(|&(wanted, given)| wanted != given)
            .map(|(wanted, _)| if wanted == Sort::Number { 1 } else { 2 })
            .sum()
    })
}
