//! Braced initialisers, with C's designators and elided inner braces.

use std::collections::BTreeMap;

use super::misplaced_lambda;
use crate::check::Checker;
use crate::check::tree::{Expr, ValidValues};
use crate::check::types::{Access, IntType, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::Span;
use crate::syntax::INSTEAD_OF_CONSTRUCTOR;
use crate::syntax::ast::{self, Designator, Element, Literal};

/// An aggregate that is being filled, and its member that comes next.
#[derive(Clone, Copy)]
struct Cursor {
    ty: TypeId,
    offset: u32,
    member: u32,
}

/// The parts of an aggregate so far.
#[derive(Default)]
struct Parts {
    values: Vec<(u32, Expr)>,
    /// The end of each part, by its start.
    taken: BTreeMap<u32, u32>,
    /// How many members of the outermost aggregate are reached.
    length: u32,
}

impl<'s> Checker<'_, 's> {
    /// Checks `expr`, which may be a braced list, as a value of type `ty`.
    pub fn value_as(&mut self, expr: &ast::Expr<'s>, ty: TypeId) -> Expr {
        match &expr.kind {
            ast::ExprKind::RoundList(elements)
                if !elements.is_empty() && self.is_collection(ty) =>
            {
                let message = format!("{} takes no values in parentheses", self.quote(ty));
                self.refuse(Diagnostic::error(expr.span, message).help(INSTEAD_OF_CONSTRUCTOR))
            }
            ast::ExprKind::List(elements) | ast::ExprKind::RoundList(elements) => {
                self.braced(elements, ty, expr.span)
            }
            ast::ExprKind::Literal(Literal::Text(text)) if self.is_char_array(ty) => {
                self.char_array(text, ty, expr.span)
            }
            _ => {
                let value = self.value_for(expr, ty);
                self.coerce(value, ty)
            }
        }
    }

    /// Checks the initialiser of `T name[]`, which decides the length.
    pub fn open_array(&mut self, element: TypeId, value: &ast::Expr<'s>) -> Expr {
        let Some(layout) = self.stored_layout(element, "an array", value.span) else {
            return Expr::error(value.span);
        };
        let longest =
            self.array_of(element, (limits::OBJECT_BYTES / layout.size).into(), value.span);
        match &value.kind {
            _ if longest == TypeId::ERROR => Expr::error(value.span),
            ast::ExprKind::Literal(Literal::Text(text)) if self.is_char_array(longest) => {
                let ty = self.array_of(element, text.len() as i128 + 1, value.span);
                self.char_array(text, ty, value.span)
            }
            ast::ExprKind::List(elements) => {
                let parts = self.fill(elements, longest);
                let ty = self.array_of(element, parts.length.into(), value.span);
                self.aggregate(parts.values, ty, value.span)
            }
            _ => self.refuse(
                Diagnostic::error(value.span, "an array is initialised with a list in braces")
                    .help("to refer to another array, write `span<T> name = array;`"),
            ),
        }
    }

    pub fn is_collection(&self, ty: TypeId) -> bool {
        matches!(self.types.get(ty), Type::List(_) | Type::Map(..))
    }

    fn is_char_array(&self, ty: TypeId) -> bool {
        let bytes = [IntType::I8, IntType::U8].map(TypeId::of_int);
        matches!(self.types.get(ty), Type::Array(element, _) if bytes.contains(&element))
    }

    fn char_array(&mut self, text: &[u8], ty: TypeId, span: Span) -> Expr {
        let Type::Array(element, length) = self.types.get(ty) else { return Expr::error(span) };
        if text.len() > length as usize {
            let message = format!("{} bytes of text do not fit {}", text.len(), self.quote(ty));
            return self.refuse(Diagnostic::error(span, message));
        }
        let bits = |byte: u8| if element.is_unsigned() { byte.into() } else { byte as i8 as u64 };
        let parts =
            (0..).zip(text).map(|(at, &byte)| (at, Expr::constant(bits(byte), element, span)));
        self.aggregate(parts.collect(), ty, span)
    }

    fn braced(&mut self, elements: &[Element<'s>], ty: TypeId, span: Span) -> Expr {
        match elements {
            _ if ty == TypeId::ERROR => Expr::error(span),
            _ if matches!(self.types.get(ty), Type::BorrowingLambda(_)) => {
                self.refuse(misplaced_lambda(span))
            }
            [_, ..] if let Some(element) = self.library_element(ty) => {
                self.library_literal(elements, ty, element, span)
            }
            // `{1, 2}` is the optional's value, and `{value}` may be that or the optional itself.
            [Element { designators, .. }, others @ ..]
                if let Some(held) = self.types.as_optional(ty)
                    && (!designators.is_empty() || !others.is_empty()) =>
            {
                let value = self.braced(elements, held, span);
                self.coerce(value, ty)
            }
            _ if self.takes_parts(ty) || (elements.is_empty() && self.types.is_aggregate(ty)) => {
                let parts = self.fill(elements, ty).values;
                self.aggregate(parts, ty, span)
            }
            _ if self.is_collection(ty) => {
                self.collection_literal(elements, ty, span).unwrap_or_else(|| Expr::error(span))
            }
            [] if ty.is_text() => self.text(b"", span).retyped(ty),
            _ if matches!(self.types.get(ty), Type::Span(_)) => self.refuse(
                Diagnostic::error(span, format!("a list in braces is not a {}", self.quote(ty)))
                    .help("name its type, as in `(int[]){1, 2, 3}`"),
            ),
            [] => Expr::constant(0, ty, span),
            [Element { designators: [], value }] => self.value_as(value, ty),
            _ => {
                self.refuse(Diagnostic::error(span, format!("{} takes one value", self.quote(ty))))
            }
        }
    }

    /// Whether braces fill `ty` part by part.
    fn takes_parts(&self, ty: TypeId) -> bool {
        matches!(self.types.get(ty), Type::Array(..))
            || (self.types.has_fields(ty) && self.library_element(ty).is_none())
    }

    fn fill(&mut self, elements: &[Element<'s>], ty: TypeId) -> Parts {
        let mut parts = Parts::default();
        let mut path = vec![Cursor { ty, offset: 0, member: 0 }];
        for Element { designators, value } in elements {
            if !designators.is_empty() {
                path.truncate(1);
                if self.designate(&mut path, designators).is_none() {
                    parts.length = parts.length.max(1);
                    break;
                }
            }
            let Some((offset, part)) = self.next_part(&mut path, value) else {
                let message = format!("too many values for {}", self.quote(ty));
                self.report(Diagnostic::error(value.span, message).label("no room for this one"));
                break;
            };
            let end = offset + self.types.size(part.ty);
            let overlaps = parts.taken.range(..end).next_back().is_some_and(|(_, &to)| to > offset);
            if overlaps && !part.is_error() {
                self.report(Diagnostic::error(value.span, "this part already has a value"));
            }
            parts.taken.insert(offset, end);
            parts.length = parts.length.max(path[0].member + 1);
            parts.values.push((offset, part));

            // Step on, and out of every inner aggregate that is now full.
            while let Some(innermost) = path.last_mut() {
                innermost.member += 1;
                let innermost = *innermost;
                if self.member(innermost).is_some() || path.len() == 1 {
                    break;
                }
                path.pop();
            }
        }
        parts
    }

    /// The type and offset of the member that `cursor` is at.
    fn member(&self, cursor: Cursor) -> Option<(TypeId, u32)> {
        if let Type::Array(element, length) = self.types.get(cursor.ty) {
            let offset = || cursor.offset + cursor.member * self.types.size(element);
            return (cursor.member < length).then(|| (element, offset()));
        }
        let field = self.types.as_struct(cursor.ty)?.fields.get(cursor.member as usize)?;
        Some((field.ty.ty, cursor.offset + field.offset))
    }

    /// The type of the first thing in a `ty` that is neither a struct nor an array.
    fn first_scalar(&self, ty: TypeId) -> TypeId {
        let first =
            self.member(Cursor { ty, offset: 0, member: 0 }).filter(|_| self.takes_parts(ty));
        first.map_or(ty, |(first, _)| self.first_scalar(first))
    }

    /// Checks `value` against the next member, entering aggregates whose braces are left out.
    fn next_part(&mut self, path: &mut Vec<Cursor>, value: &ast::Expr<'s>) -> Option<(u32, Expr)> {
        let is_text = matches!(value.kind, ast::ExprKind::Literal(Literal::Text(_)));
        let is_list = matches!(value.kind, ast::ExprKind::List(_));
        let next = self.member(*path.last()?).map_or(TypeId::VOID, |(next, _)| next);
        let wanted = if self.takes_parts(next) && self.is_wrapper(self.first_scalar(next)) {
            next
        } else {
            self.first_scalar(next)
        };
        let checked = (!is_list && !is_text).then(|| self.value_for(value, wanted));
        // `Point{p}` is a copy of `p`.
        if let [Cursor { ty, member: 0, .. }] = path[..]
            && self.types.has_fields(ty)
            && checked.as_ref().is_some_and(|whole| whole.ty == ty)
        {
            return checked.map(|whole| (0, whole));
        }
        loop {
            let (ty, offset) = self.member(*path.last()?)?;
            let takes_whole = is_list
                || !self.takes_parts(ty)
                || (is_text && self.is_char_array(ty))
                || checked.as_ref().is_some_and(|checked| checked.ty == ty || checked.is_error());
            if takes_whole {
                let wanted = self.as_variable_type(ty);
                let part = match checked {
                    Some(checked) => self.coerce(checked, wanted),
                    None => self.value_as(value, wanted),
                };
                let cursor = path.last()?;
                let field = self
                    .types
                    .as_struct(cursor.ty)
                    .and_then(|owner| owner.fields.get(cursor.member as usize));
                let valid = match field.map(|field| field.access.clone()) {
                    Some(Access::OneOf(name, values)) => Some(ValidValues { name, values }),
                    _ => None,
                };
                return Some((offset, self.validated(part, ty, valid.as_ref())));
            }
            path.push(Cursor { ty, offset, member: 0 });
        }
    }

    /// Moves `path` to the member that `designators` name.
    fn designate(&mut self, path: &mut Vec<Cursor>, designators: &[Designator<'s>]) -> Option<()> {
        for (position, designator) in designators.iter().enumerate() {
            if position > 0 {
                let (ty, offset) = self.member(*path.last()?)?;
                path.push(Cursor { ty, offset, member: 0 });
            }
            let cursor = path.last_mut()?;
            cursor.member = match designator {
                Designator::Field(name) => {
                    self.probe_fields(cursor.ty, *name);
                    self.field_index(cursor.ty, *name)? as u32
                }
                Designator::Index(index) => {
                    let position = self.integer_constant(index, "the index of an initialiser")?;
                    match self.types.get(cursor.ty) {
                        Type::Array(_, length) if (0..length.into()).contains(&position) => {
                            position as u32
                        }
                        _ => {
                            let message = format!("there is no element {position} to initialise");
                            self.report(Diagnostic::error(index.span, message));
                            return None;
                        }
                    }
                }
            };
        }
        Some(())
    }
}
