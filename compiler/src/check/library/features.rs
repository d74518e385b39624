//! The parts of the library that need a [`Feature`] of the host's.

use crate::check::Checker;
use crate::check::functions::Call;
use crate::check::tree::Expr;
use crate::check::types::{Qualified, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::feature::{Feature, FeatureOp, Operand};
use crate::service::Service;
use crate::source::Span;
use crate::syntax::ast::Name;

pub const JSON: &[&str] = &["Json"];
pub const REGEX: &[&str] = &["Regex", "RegexMatch", "RegexCaptures"];
pub const TIME: &[&str] = &["DateTime", "Duration", "Weekday"];

fn feature_of(name: &str) -> Option<Feature> {
    let parts = [(Feature::Json, JSON), (Feature::Regex, REGEX), (Feature::Time, TIME)];
    parts.into_iter().find(|(_, names)| names.contains(&name)).map(|(feature, _)| feature)
}

impl<'s> Checker<'_, 's> {
    /// Reports the first use of each feature that the host lacks. Its names are declared all the
    /// same, so that no other error follows from this one.
    pub(super) fn require_feature(&mut self, name: Name<'_>) {
        let Some(feature) = feature_of(name.text) else { return };
        if self.host.features.contains(&feature) || self.library.missed.contains(&feature) {
            return;
        }
        self.library.missed.push(feature);
        let message =
            format!("`{}` needs the feature `{feature}`, which this host lacks", name.text);
        let help = format!(
            "build the host with dsvm's Cargo feature `{feature}`; its `.dsi` file then says `{}`",
            feature.declaration()
        );
        self.report(Diagnostic::error(name.span, message).help(help));
    }

    /// `__json_read(...)` and its kind.
    pub(super) fn feature_service(&mut self, op: FeatureOp, call: Call<'_, 's>) -> Option<Expr> {
        let (params, result) = op.operands();
        let params: Vec<_> =
            params.iter().map(|&it| Qualified::mutable(self.operand_type(it, call.span))).collect();
        let arguments = self.arguments(call, &params)?;
        let result = self.operand_type(result, call.span);
        Some(self.service(Service::Feature(op), arguments, result, call.span))
    }

    fn operand_type(&mut self, operand: Operand, span: Span) -> TypeId {
        match operand {
            Operand::Void => TypeId::VOID,
            Operand::Bool => TypeId::BOOL,
            Operand::Int => TypeId::INT,
            Operand::Long => TypeId::LONG,
            Operand::Double => TypeId::DOUBLE,
            Operand::View => TypeId::STRING_VIEW,
            Operand::String => TypeId::STRING,
            Operand::IntSpan => self.span_of(Qualified::mutable(TypeId::INT), span),
            Operand::LongSpan => self.span_of(Qualified::mutable(TypeId::LONG), span),
            Operand::LongList => self.types.intern(Type::List(TypeId::LONG)),
            Operand::StringList => self.types.intern(Type::List(TypeId::STRING)),
        }
    }
}
