//! Structs, lists, maps, optionals, variants and enums as text. `library/text.ds` walks the value, and
//! comes back here for each struct, whose fields only the checker knows.

use crate::check::Checker;
use crate::check::functions::Call;
use crate::check::tree::{Expr, ExprKind, LocalId};
use crate::check::types::{Qualified, StructKind, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::source::Span;

impl<'s> Checker<'_, 's> {
    /// `value`, which is neither a number nor text, as a `string`.
    pub fn text_of(&mut self, value: Expr) -> Expr {
        let span = value.span;
        let help = match self.types.get(value.ty) {
            Type::Error => return value,
            _ if value.ty.is_scoped_enum() => {
                return self.call_library_overloads("name_of", vec![value], span);
            }
            Type::Pointer(_) => Some("follow the pointer with `*`"),
            Type::Void | Type::Null => None,
            _ if self.as_closure(value.ty).is_some()
                || self.types.as_function(value.ty).is_some() =>
            {
                Some("call it")
            }
            _ => return self.call_library_overloads("to_text", vec![value], span),
        };
        let message = format!("cannot write {} as text", self.quote(value.ty));
        self.refuse(Diagnostic::error(span, message).maybe_help(help.map(str::to_owned)))
    }

    /// `__variant_name(value)`: the name of an `enum class`, or its number if it has none.
    pub fn variant_name(&mut self, call: Call<'_, 's>) -> Option<Expr> {
        let ([value], span) = (self.exactly(call)?, call.span);
        let (ty, mut variants) =
            (value.ty.underlying().promoted(), self.types[value.ty.as_enum()?].variants.clone());
        variants.sort_by_key(|&(_, number)| number);
        variants.dedup_by_key(|&mut (_, number)| number);
        let entry = |(name, number): (String, i32)| {
            (Expr::constant(number as u64, ty, span), self.text(name.as_bytes(), span))
        };
        let entries = variants.into_iter().map(entry).collect();
        Some(self.with_local(value.retyped(ty), |this, number| {
            let digits = |this: &mut Self| {
                this.written_as_text(this.read_local(number, span))
                    .unwrap_or_else(|| Expr::error(span))
            };
            this.binary_search(number, entries, &digits, span)
        }))
    }

    /// `__identity(object)`: a `Ref` under another type, which is only ever compared.
    pub fn identity(&mut self, call: Call<'_, 's>) -> Option<Expr> {
        let [object] = self.exactly(call)?;
        let ty = self.types.intern(Type::Ref(Qualified::mutable(TypeId::CHAR)));
        // With no type in between, it would count as a use of what a `const` global holds.
        let untyped = Expr::new(
            ExprKind::Sequence(vec![object.retyped(TypeId::NULL)]),
            TypeId::NULL,
            call.span,
        );
        Some(untyped.retyped(ty))
    }

    /// `__write_parts(out, value)`, for a `value` that `text.ds` has no overload for.
    pub fn write_parts(&mut self, call: Call<'_, 's>) -> Option<Expr> {
        let ([out, value], span) = (self.exactly(call)?, call.span);
        let kind = self.types.as_struct(value.ty).map(|it| it.kind.clone());
        let is_library = self
            .types
            .as_struct(value.ty)
            .is_some_and(|it| self.namespaces[it.namespace].is_library);
        let has = |name| !self.methods(value.ty, name).is_empty();
        let (function, value) = match kind {
            _ if has("to_string") => {
                ("append", self.call_method(value, "to_string", Vec::new()).ok()?)
            }
            _ if is_library && has("size") => ("write_elements", value),
            None if matches!(self.types.get(value.ty), Type::Array(ty, _) | Type::Span(Qualified { ty, .. }) if ty != TypeId::CHAR) => {
                ("write_elements", value)
            }
            Some(StructKind::Function(_) | StructKind::Closure(_)) => {
                ("append", self.text(b"<function>", span))
            }
            None if self.types.is_pointer(value.ty) => ("append", self.text(b"<pointer>", span)),
            None if value.ty == TypeId::NULLOPT => ("append", self.text(b"nullopt", span)),
            None => ("append", self.written_as_text(value)?),
            Some(_) => {
                return Some(self.with_address(out, |this, out| {
                    this.with_address(value, |this, value| this.write_struct(out, value, span))
                }));
            }
        };
        Some(self.call_library_overloads(function, vec![out, value], span))
    }

    /// Writes the struct or the variant that the local `value` points to.
    fn write_struct(&mut self, out: LocalId, value: LocalId, span: Span) -> Expr {
        let call = |this: &mut Self, function, argument| {
            let out = this.dereference(this.read_local(out, span), span);
            this.call_library_overloads(function, vec![out, argument], span)
        };
        let append = |this: &mut Self, text: String| {
            let text = this.text(text.as_bytes(), span);
            call(this, "append", text)
        };
        let ty = self
            .types
            .borrowed(self.body.locals[value.index()].ty)
            .map_or(TypeId::ERROR, |it| it.ty);
        if self.types.as_variant(ty).is_some() {
            return self.by_alternative(value, ty, span, |this, alternative| {
                let payload = this.payload_through(value, alternative, span);
                call(this, "write", payload)
            });
        }
        let (full_name, fields) = (self.types.name(ty), self.types.fields(ty).to_vec());
        let is_alternative = self.types.as_struct(ty).is_some_and(|it| it.variant().is_some());
        let name = full_name
            .rsplit_once("::")
            .filter(|_| is_alternative)
            .map_or(&*full_name, |(_, own)| own);
        if is_alternative && fields.is_empty() {
            return append(self, name.to_owned());
        }
        let mut steps = vec![append(self, format!("{name}{{"))];
        for (position, field) in fields.iter().enumerate() {
            steps.push(append(
                self,
                format!("{}{}: ", if position > 0 { ", " } else { "" }, field.name),
            ));
            let whole = self.dereference(self.read_local(value, span), span);
            let field = self.field_at(whole, position);
            let field = self.settle(field);
            steps.push(call(self, "write", field));
        }
        steps.push(append(self, "}".to_owned()));
        Expr::new(ExprKind::Sequence(steps), TypeId::VOID, span)
    }
}
