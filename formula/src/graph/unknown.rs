//! Errors for names that mean nothing, with what to write in their place.

use dsvm_compiler::diagnostic::Diagnostic;
use dsvm_compiler::did_you_mean;
use dsvm_compiler::source::Span;
use unicode_ident::is_xid_continue;

use super::Term;
use super::builtins::Builtin;
use super::lower::Lowering;
use crate::source::library_called;

/// The words and signs on each side of a name in which the rest of a column's name is sought.
const REACH: usize = 6;

/// What to do without something that other languages have.
fn instead_of(name: &str) -> Option<&'static str> {
    Some(match &*name.to_lowercase() {
        "now" | "today" | "current_time" | "current_timestamp" | "current_date" => {
            "formulas have no clock: make the time an input of the request, such as `now`"
        }
        "rand" | "random" => "formulas have no random numbers: make one an input of each item",
        "hash" | "md5" | "crc32" | "murmur3" => {
            "put ids in buckets with `bucket(id, 100, \"a salt\")`, or `import` a script that has a hash"
        }
        _ => return None,
    })
}

impl Lowering<'_> {
    pub fn unknown_name(&mut self, name: &str, span: Span) -> Option<Term> {
        if !self.unknown_names.insert(name.to_owned()) {
            return None;
        }
        let formulas = self.parsed.syntax.formulas.iter().map(|it| &*it.name);
        let inputs = self.schema.inputs().iter().map(|it| it.name());
        let known = || formulas.clone().chain(inputs.clone()).chain(["pi", "true", "false"]);
        let advice = match &*name.to_lowercase() {
            "e" => Some("write `exp(x)` for a power of e".to_owned()),
            "null" | "none" | "nan" => {
                Some("write `missing(x)`, `isnan(x)` or `default(x, value)`".to_owned())
            }
            // These are likelier names of columns.
            "count" | "distance" | "time" | "bucket" => None,
            _ if Builtin::named(name).is_some() => {
                Some(format!("to call the function, write `{name}(...)`"))
            }
            _ => None,
        };
        // `now` is no slip for `row`, but it may be one for `Now`.
        let help = match instead_of(name) {
            Some(instead) => did_you_mean(name, known().filter(|it| it.eq_ignore_ascii_case(name)))
                .or(Some(instead.to_owned())),
            None => did_you_mean(name, known()).or(advice),
        };
        self.refuse(match self.is_model_call(span) {
            true => Diagnostic::error(
                span,
                format!("the model needs `{name}`, which is neither a formula nor an input"),
            )
            .help(
                did_you_mean(name, known()).unwrap_or(
                    "define it, or list all the features in their order, as `features=[a, b]`"
                        .to_owned(),
                ),
            ),
            false => Diagnostic::error(span, format!("`{name}` is neither a formula nor an input"))
                .maybe_help(help),
        })
    }

    /// Whether a name at `span` is not written out, but is a feature of the model that is called there.
    pub fn is_model_call(&self, span: Span) -> bool {
        let before_bracket = self.parsed.files.text(span).split_once('(');
        before_bracket.is_some_and(|(name, _)| library_called(name.trim_end()).is_some())
    }

    pub fn unknown_function(&mut self, name: &str, span: Span) -> Option<Term> {
        if name == "if" {
            let error = Diagnostic::error(
                span,
                "`if` takes a condition, a value, and a value for otherwise",
            );
            return self.refuse(
                error.help("write `if(c, a, b)`, or `if(c1, a, c2, b, otherwise)` for a chain"),
            );
        }
        if library_called(name).is_some() {
            let error =
                Diagnostic::error(span, format!("`{name}` takes the path of a model, in quotes"));
            return self.refuse(
                error.help("after that it may have `raw=true`, `class=2` and `features=[a, b]`"),
            );
        }
        self.refuse_if_part_of_input(span, false)?;
        let parsed = self.parsed;
        let builtins = crate::tooling::built_in_names().map(|name| name as &str);
        let is_value = parsed.ids.contains_key(name) || self.schema.id(name).is_some();
        let help = match name {
            _ if is_value && parsed.text_around(span).1.starts_with("()") => {
                Some(format!("write `{name}`, without brackets"))
            }
            _ if is_value => Some("a product needs its `*`".to_owned()),
            _ if let Some(instead) = instead_of(name) => Some(instead.to_owned()),
            "coalesce" | "ifnull" | "fillna" => Some("write `default(x, value)`".to_owned()),
            "avg" | "average" => Some("write `mean(x)`".to_owned()),
            "clip" => Some("write `clamp(x, low, high)`".to_owned()),
            "mod" => Some("write `a % b`".to_owned()),
            _ if let Some((_, bare)) = name.rsplit_once('.')
                && Builtin::named(bare).is_some() =>
            {
                Some(format!("write `{bare}`"))
            }
            "not" => Some("write `!`".to_owned()),
            _ => did_you_mean(
                name,
                builtins
                    .chain(parsed.function_ids.keys().map(String::as_str))
                    .chain(parsed.functions.names(&parsed.engine)),
            ),
        };
        self.refuse(
            Diagnostic::error(span, format!("there is no function `{name}`")).maybe_help(help),
        )
    }

    /// Refuses the name at `span` if it and its neighbours spell an input, as in `click-rate`. That
    /// would otherwise be read as arithmetic, and in silence if `click` and `rate` exist.
    pub fn refuse_if_part_of_input(&mut self, span: Span, is_known: bool) -> Option<()> {
        let text = self.parsed.files.text(span);
        if self.odd_inputs.is_empty() || text.starts_with('`') {
            return Some(());
        }
        let (before, after) = self.parsed.text_around(span);
        let is_sign = |it: char| !is_xid_continue(it);
        let starts = before.rmatch_indices(is_sign).map(|(at, sign)| at + sign.len()).take(REACH);
        let ends = after.match_indices(is_sign).map(|(at, _)| at).chain([after.len()]).take(REACH);
        let spellings = starts.flat_map(|start| {
            ends.clone().map(move |end| [&before[start..], text, &after[..end]].concat())
        });
        let mut inputs =
            spellings.filter_map(|it| self.odd_inputs.get(&it.to_lowercase()).copied());
        // A column may be called `log(price)` because it is that.
        let Some(input) = inputs.find(|input| !is_known || !input.contains('(')) else {
            return Some(());
        };
        if !self.unknown_names.insert(input.to_owned()) {
            return None;
        }
        let message = format!("the input `{input}` has a name that reads as an expression");
        let help = format!(
            "write it between backquotes, as `{input}`; for arithmetic, put spaces round the operator"
        );
        self.refuse(Diagnostic::error(span, message).help(help))
    }
}
