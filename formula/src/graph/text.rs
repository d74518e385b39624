//! The functions that take text.

use dsvm_compiler::diagnostic::Diagnostic;

use super::lower::Lowering;
use super::{Interval, Kind, Native, Op, Sort, Term};
use crate::syntax::ExprId;

#[derive(Clone, Copy, PartialEq)]
pub enum OfText {
    Lower,
    Contains,
    StartsWith,
    Time,
    Bucket,
}

impl Lowering<'_> {
    fn text(&mut self, expr: ExprId) -> Option<Term> {
        match self.any_term(expr)? {
            term @ Term { sort: Sort::Text, .. } => Some(term),
            other @ Term { sort: Sort::Collection(_), .. } => {
                self.mismatch(expr, "text", other, Some("to search a list, write `x in list`"))
            }
            other => self.mismatch(expr, "text", other, None),
        }
    }

    pub fn of_text(&mut self, function: OfText, arguments: &[ExprId]) -> Option<Term> {
        let (native, kind, sort) = match function {
            OfText::Time => return self.time(arguments[0]),
            OfText::Bucket => return self.bucket(arguments),
            OfText::Lower => (Native::Lower, Kind::Text, Sort::Text),
            OfText::Contains => (Native::Contains, Kind::Flag, Sort::Condition),
            OfText::StartsWith => (Native::StartsWith, Kind::Flag, Sort::Condition),
        };
        let terms = self.all(arguments, Lowering::text)?;
        let operands: Vec<_> = terms.iter().map(|term| term.value).collect();
        Some(Term {
            value: self.graph.add(Op::Native(native), kind, &operands),
            missing: self.graph.any_missing(&terms),
            sort,
        })
    }

    fn time(&mut self, expr: ExprId) -> Option<Term> {
        const FORM: &str =
            "write it as `time(\"2024-03-01\")` or `time(\"2024-03-01T18:30:00+01:00\")`";
        let term = self.term(expr)?;
        let Op::Literal(text) = &self.graph[term.value].op else {
            let error = Diagnostic::error(self.span(expr), "`time` takes a date in quotes");
            return self
                .refuse(error.help("an input that is a time is already its seconds since 1970"));
        };
        let message =
            match crate::seconds_since_1970(text) {
                Some(Ok((seconds, nanoseconds))) => {
                    let value = self.graph.number(seconds as f64 + f64::from(nanoseconds) / 1e9);
                    return Some(self.graph.present(
                        value,
                        Sort::Literal((nanoseconds == 0).then_some(seconds.into())),
                    ));
                }
                Some(Err(problem)) => format!("this is no time: {problem}"),
                None if text.contains(['/', '.']) => {
                    "this date is ambiguous: the day or the month may come first".to_owned()
                }
                None => "this is no ISO 8601 date".to_owned(),
            };
        self.refuse(Diagnostic::error(self.span(expr), message).help(FORM))
    }

    fn bucket(&mut self, arguments: &[ExprId]) -> Option<Term> {
        let (id, count, salt) =
            (self.key(arguments[0]), self.number(arguments[1]), self.text(arguments[2]));
        let (id, count, salt) = (id?, count?, salt?);
        let Some(count) =
            self.graph.known_integer(count).filter(|it| (1..=u32::MAX.into()).contains(it))
        else {
            let message =
                format!("the number of buckets must be a constant from 1 to {}", u32::MAX);
            return self.refuse(Diagnostic::error(self.span(arguments[1]), message));
        };
        let graph = &mut self.graph;
        let (mut operands, mut missing) =
            (vec![id.value, graph.long(count as i64), salt.value], graph.any_missing(&[id, salt]));
        if id.sort != Sort::Text {
            let integer = graph.integer(id);
            operands[0] = integer.bits;
            operands.push(graph.is_negative(integer));
            if ![Interval::SIGNED, Interval::UNSIGNED].iter().any(|&it| integer.range.is_within(it))
            {
                let fits = graph.has_64_bits(integer);
                let is_too_long = graph.not(fits);
                missing = graph.or(missing, is_too_long);
            }
        }
        Some(graph.counted(Native::Bucket, &operands, count - 1, missing))
    }
}
