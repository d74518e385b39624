//! Deducing a function template's arguments, by matching each parameter as it is written against the
//! type of its argument. A part that does not match deduces nothing, and may still convert.

use super::Generic;
use crate::check::Checker;
use crate::check::functions::Argument;
use crate::check::tree::Expr;
use crate::check::types::{Qualified, StructKind, Type};
use crate::syntax::ast::{self, BaseKind, ExprKind, TemplateArgument, TemplateParameter};

/// Whether `param` makes its function a template.
pub fn is_auto(param: &ast::Type<'_>) -> bool {
    matches!(param.base.kind, BaseKind::Auto)
}

/// How much `pattern` demands of an argument. Of two templates that fit, the more specific is chosen.
pub fn specificity(pattern: &ast::Type<'_>, parameters: &[TemplateParameter<'_>]) -> usize {
    let of_argument = |argument: &TemplateArgument<'_>| match argument {
        TemplateArgument::Type(ty) => specificity(ty, parameters),
        TemplateArgument::Value(_) | TemplateArgument::Signature(..) => 2,
    };
    let base = match pattern.base.kind {
        BaseKind::Auto => 0,
        BaseKind::Named(name) if parameters.iter().any(|it| it.name.text == name.text) => 0,
        BaseKind::Path([.., last]) => {
            2 + last.arguments.unwrap_or_default().iter().map(of_argument).sum::<usize>()
        }
        _ => 2,
    };
    let ast::Shape { pointer, dimensions, .. } = pattern.shape;
    let is_const_target = pattern.base.is_const && (pointer.is_some() || !dimensions.is_empty());
    base + 2 * (dimensions.len() + usize::from(pointer.is_some())) + usize::from(is_const_target)
}

struct Deduction<'d, 's> {
    parameters: &'s [TemplateParameter<'s>],
    /// One for each of `parameters`, and then for each `auto` parameter of the function.
    found: &'d mut [Option<Generic>],
    /// How many were written at the call.
    written: usize,
    /// The position in `found` of the current parameter's `auto`.
    auto: usize,
    conflict: Option<(usize, [Generic; 2])>,
}

impl Deduction<'_, '_> {
    fn position(&self, name: &str) -> Option<usize> {
        self.parameters.iter().position(|parameter| parameter.name.text == name)
    }

    fn set(&mut self, position: Option<usize>, value: Generic) {
        let Some(position) = position.filter(|&position| position >= self.written) else { return };
        let wants_number = self.parameters.get(position).is_some_and(|it| it.value_type.is_some());
        match (self.found[position], value) {
            _ if wants_number != matches!(value, Generic::Number(_)) => {}
            (None, _) => self.found[position] = Some(value),
            (Some(Generic::Type(earlier)), Generic::Type(ty)) if earlier.ty == ty.ty => {
                let is_const = earlier.is_const || ty.is_const;
                self.found[position] = Some(Generic::Type(Qualified { is_const, ..ty }));
            }
            (Some(earlier), _) if earlier == value => {}
            (Some(earlier), _) => {
                self.conflict = self.conflict.or(Some((position, [earlier, value])))
            }
        }
    }
}

impl<'s> Checker<'_, 's> {
    /// Adds to `found` what `arguments` say of the template parameters of `function`, or says why not.
    pub fn deduce(
        &mut self,
        function: &ast::Function<'s>,
        arguments: &[Argument<'s>],
        found: &mut [Option<Generic>],
    ) -> Result<(), String> {
        let (parameters, written) = (function.template, found.iter().flatten().count());
        let mut deduction =
            Deduction { parameters, found, written, auto: parameters.len(), conflict: None };
        for (pattern, argument) in function.params.iter().zip(arguments) {
            if let Argument::Checked(value) = argument {
                let actual = self.deduced_from(value, pattern.shape);
                self.match_type(pattern, actual, &mut deduction);
            }
            deduction.auto += usize::from(is_auto(pattern));
        }
        let Some((position, both)) = deduction.conflict else { return Ok(()) };
        let [first, second] = both.map(|it| match it {
            Generic::Type(ty) => self.types.name(ty.ty),
            Generic::Number(value) => value.to_string(),
        });
        Err(format!("`{}` cannot be both `{first}` and `{second}`", parameters[position].name.text))
    }

    /// The type that `value` has for a parameter of this `shape`: a copy is not `const`, and an array decays.
    fn deduced_from(&mut self, value: &Expr, shape: ast::Shape<'s>) -> Qualified {
        let is_const = value.is_const_place();
        let ty = match self.types.get(value.ty) {
            _ if shape.reference.is_some() => return Qualified { ty: value.ty, is_const },
            Type::Array(ty, _) => self.types.intern(Type::Span(Qualified { ty, is_const })),
            _ => self.as_variable_type(value.ty),
        };
        Qualified::mutable(ty)
    }

    /// What an array, a list, a span or text is a run of.
    fn element_of(&self, sequence: Qualified) -> Option<Qualified> {
        match self.types.get(sequence.ty) {
            Type::Array(ty, _) => Some(Qualified { ty, ..sequence }),
            Type::List(ty) => Some(Qualified::mutable(ty)),
            _ => self.types.span_element(sequence.ty),
        }
    }

    fn match_type(
        &self,
        pattern: &ast::Type<'s>,
        mut actual: Qualified,
        deduction: &mut Deduction<'_, 's>,
    ) {
        for dimension in pattern.shape.dimensions {
            if let (Some(ExprKind::Name(name)), Type::Array(_, length)) =
                (dimension.length.map(|it| it.kind), self.types.get(actual.ty))
            {
                deduction.set(deduction.position(name), Generic::Number(length.into()));
            }
            let Some(element) = self.element_of(actual) else { return };
            actual = element;
        }
        if pattern.shape.pointer.is_some() {
            let (Type::Pointer(target) | Type::Ref(target)) = self.types.get(actual.ty) else {
                return;
            };
            actual = target;
        }
        actual.is_const &= !pattern.base.is_const;
        match pattern.base.kind {
            BaseKind::Auto => deduction.set(Some(deduction.auto), Generic::Type(actual)),
            BaseKind::Named(name) => {
                deduction.set(deduction.position(name.text), Generic::Type(actual))
            }
            BaseKind::Path([.., last]) => {
                let patterns = last.arguments.unwrap_or_default();
                self.match_arguments(last.name.text, patterns, actual, deduction);
            }
            _ => {}
        }
    }

    fn match_arguments(
        &self,
        template: &str,
        patterns: &[TemplateArgument<'s>],
        actual: Qualified,
        deduction: &mut Deduction<'_, 's>,
    ) {
        let definition = self.types.as_struct(actual.ty);
        let arguments = match (template, self.types.get(actual.ty), definition.map(|it| &it.kind)) {
            _ if self.template_called(actual.ty, template).is_some() => definition
                .and_then(|it| it.instance.as_ref())
                .map_or(Vec::new(), |it| it.1.to_vec()),
            (_, _, Some(&StructKind::Alternative(variant, _))) => {
                return self.match_arguments(
                    template,
                    patterns,
                    Qualified::mutable(variant),
                    deduction,
                );
            }
            ("span", ..) => self.element_of(actual).map(Generic::Type).into_iter().collect(),
            ("List", Type::List(held), _) | ("optional", _, Some(&StructKind::Optional(held))) => {
                vec![Generic::of(held)]
            }
            ("Ref", Type::Ref(target), _) => vec![Generic::Type(target)],
            ("Map", Type::Map(key, value), _) => vec![Generic::of(key), Generic::of(value)],
            ("function", _, Some(StructKind::Function(signature))) => {
                let [TemplateArgument::Signature(result, params)] = patterns else { return };
                self.match_type(result, signature.result.ty, deduction);
                for (pattern, param) in params.iter().zip(&*signature.params) {
                    self.match_type(pattern, param.ty, deduction);
                }
                return;
            }
            _ => return,
        };
        for pair in patterns.iter().zip(arguments) {
            match pair {
                (TemplateArgument::Type(pattern), Generic::Type(ty)) => {
                    self.match_type(pattern, ty, deduction)
                }
                (TemplateArgument::Type(ast::Type { base, .. }), number)
                    if let BaseKind::Named(name) = base.kind =>
                {
                    deduction.set(deduction.position(name.text), number)
                }
                _ => {}
            }
        }
    }
}
