//! The defaults of fields, and the values that they give a new struct or array.

use std::collections::BTreeMap;

use super::{Parameter, StructKind, Type, TypeId, Types};
use crate::check::Checker;
use crate::check::generics::Generic;
use crate::check::tree::Expr;
use crate::source::Span;
use crate::syntax::ast;

/// A part that needs more default values than this gets them from a call, so that code stays small.
const MOST_INLINE: u32 = 16;

impl Types {
    /// See [`Struct::default_parts`](super::Struct::default_parts).
    pub fn default_parts(&self, id: TypeId) -> u32 {
        match self.get(id) {
            Type::Array(element, length) => self.default_parts(element).saturating_mul(length),
            _ => self.as_struct(id).map_or(0, |it| it.default_parts),
        }
    }
}

/// The parts of a new value so far.
struct Filling<'p> {
    parts: &'p mut Vec<(u32, Expr)>,
    /// The end of each part that was given, by its start.
    given: BTreeMap<u32, u32>,
    span: Span,
}

impl Filling<'_> {
    /// The start of the first given part within `start..end`.
    fn first_given(&self, start: u32, end: u32) -> Option<u32> {
        self.given.range(start..end).next().map(|(&offset, _)| offset)
    }
}

impl<'s> Checker<'_, 's> {
    pub(super) fn count_default_parts(&mut self, ty: TypeId) {
        let of_field = |field: &super::Field| {
            if field.default.is_some() { 1 } else { self.types.default_parts(field.ty.ty) }
        };
        let count = match self.types.as_struct(ty).map(|it| &it.kind) {
            Some(StructKind::Variant(alternatives)) => self.types.default_parts(alternatives[0]),
            Some(StructKind::Optional(_)) => 0,
            _ => self.types.fields(ty).iter().map(of_field).fold(0, u32::saturating_add),
        };
        self.types.as_struct_mut(ty).into_iter().for_each(|own| own.default_parts = count);
    }

    /// `fields` are those of `owner` as they are written.
    pub(super) fn check_defaults(
        &mut self,
        owner: TypeId,
        fields: impl Iterator<Item = &'s ast::Variable<'s>>,
    ) {
        for (position, field) in fields.enumerate() {
            let Some(written) = &field.value else { continue };
            let wanted = Parameter::by_value(self.types.fields(owner)[position].ty.ty);
            let default = self.default_value(&self.qualified(field.name.text), written, wanted);
            self.types
                .as_struct_mut(owner)
                .into_iter()
                .for_each(|own| own.fields[position].default = Some(default.clone()));
        }
    }

    /// Adds to the `parts` of a `ty` the default of each field that they leave out.
    pub(super) fn add_defaults(&mut self, parts: &mut Vec<(u32, Expr)>, ty: TypeId, span: Span) {
        if self.types.default_parts(ty) > 0 {
            let given = parts
                .iter()
                .map(|(offset, part)| (*offset, offset + self.types.size(part.ty)))
                .collect();
            self.fill_parts(&mut Filling { parts, given, span }, ty, 0);
        }
    }

    /// Fills the `ty` at `offset`, unless it is given whole.
    fn fill_parts(&mut self, filling: &mut Filling<'_>, ty: TypeId, offset: u32) {
        let (span, end) = (filling.span, offset + self.types.size(ty));
        if filling.given.get(&offset).is_some_and(|&given_end| given_end >= end) {
            return;
        }
        if let Type::Array(element, _) = self.types.get(ty) {
            return self.fill_elements(filling, element, offset..end);
        }
        if let Some(alternatives) = self.types.as_variant(ty) {
            let first = self.aggregate(Vec::new(), alternatives[0], span);
            return filling.parts.push((offset, self.coerce(first, ty)));
        }
        for field in self.types.fields(ty).to_vec() {
            let (start, ty) = (offset + field.offset, field.ty.ty);
            let is_left_out = filling.first_given(start, start + self.types.size(ty)).is_none();
            match (&field.default, self.types.default_parts(ty)) {
                (Some(default), _) if is_left_out => {
                    filling.parts.push((start, self.use_default(default, span)))
                }
                (_, 0) => {}
                (_, count)
                    if is_left_out && count > MOST_INLINE && self.types.as_struct(ty).is_some() =>
                {
                    self.fill_by_call(filling, ty, 1, start)
                }
                _ => self.fill_parts(filling, ty, start),
            }
        }
    }

    fn fill_elements(
        &mut self,
        filling: &mut Filling<'_>,
        element: TypeId,
        mut left: std::ops::Range<u32>,
    ) {
        let stride = self.types.size(element);
        while !left.is_empty() {
            let count = (filling.first_given(left.start, left.end).unwrap_or(left.end)
                - left.start)
                / stride;
            if count.saturating_mul(self.types.default_parts(element)) > MOST_INLINE {
                self.fill_by_call(filling, element, count, left.start);
                left.start += count * stride;
            } else {
                self.fill_parts(filling, element, left.start);
                left.start += stride;
            }
        }
    }

    /// A result in memory is passed as a pointer, so a function that takes one fills the elements in place.
    fn fill_by_call(
        &mut self,
        filling: &mut Filling<'_>,
        element: TypeId,
        count: u32,
        offset: u32,
    ) {
        let arguments = [Generic::of(element), Generic::Number(count.into())];
        let Some(id) = self.library_function_id("fill_with_defaults", &arguments, filling.span)
        else {
            return;
        };
        let ty = self.types.intern(Type::Array(element, count));
        filling.parts.push((offset, self.script_call(id, Vec::new(), ty, filling.span)));
    }
}
