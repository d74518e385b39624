//! Places: variables, fields, elements and the targets of pointers.

use crate::check::Checker;
use crate::check::expressions::convert::convert;
use crate::check::names::suggest::did_you_mean;
use crate::check::names::{Home, Variable};
use crate::check::tree::{Expr, ExprKind, LocalId, Place, Projection, Root};
use crate::check::types::{IntType, Qualified, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::host::HostType;
use crate::source::Span;
use crate::syntax::ast::Name;

impl Place {
    pub fn new(root: Root, Qualified { ty, is_const }: Qualified, span: Span) -> Place {
        Place { root, path: Vec::new(), ty, is_const, may_move: false, valid: None, span }
    }

    fn project(mut self, step: Projection, to: Qualified, span: Span) -> Place {
        self.path.push(step);
        Place { ty: to.ty, is_const: self.is_const || to.is_const, span, ..self }
    }
}

/// The place where a struct or an array value is: its own, or a temporary.
fn place_of_aggregate(value: Expr) -> Place {
    match value.kind {
        ExprKind::Read(place) => place,
        _ => {
            let (ty, span) = (Qualified { ty: value.ty, is_const: true }, value.span);
            Place::new(Root::Temporary(Box::new(value)), ty, span)
        }
    }
}

impl Checker<'_, '_> {
    /// `place`, for a use that may see later writes. The value of `c ? a : b` or of `a = b` is at
    /// first only the address of an operand, so here it is copied.
    pub fn lasting(&self, mut place: Place) -> Place {
        if let Root::Temporary(value) = &mut place.root
            && !matches!(value.kind, ExprKind::Call(..) | ExprKind::Aggregate { .. })
            && self.types.layout(value.ty).is_some_and(|layout| !layout.is_hosts_own)
        {
            let (ty, span) = (value.ty, value.span);
            let parts = vec![(0, std::mem::replace(&mut **value, Expr::error(span)))];
            **value = Expr::new(ExprKind::Aggregate { parts, prepare: None }, ty, span);
        }
        place
    }

    pub fn local_place(&self, local: LocalId, span: Span) -> Place {
        Place::new(Root::Local(local), Qualified::mutable(self.body.locals[local.index()].ty), span)
    }

    pub fn variable_place(&self, variable: Variable, span: Span) -> Place {
        let root = match variable.home {
            Home::Local(local) => Root::Local(local),
            Home::Global(offset) => Root::Global(offset),
            Home::Alias(alias) => return self.aliased_place(alias, span),
            Home::Through(pointer) => {
                Root::Pointer(Box::new(Expr::read(self.local_place(pointer, span))))
            }
        };
        Place::new(root, variable.ty, span)
    }

    /// `*pointer`
    pub fn dereference(&mut self, pointer: Expr, span: Span) -> Expr {
        match self.types.get(pointer.ty) {
            Type::Error => Expr::error(span),
            Type::Ref(_) if let Some(target) = self.types.as_handle(pointer.ty) => {
                let pointer = self.through_handle(pointer, target);
                self.dereference(pointer, span)
            }
            Type::Pointer(target) | Type::Ref(target)
                if self.value_layout(target.ty, span).is_none() =>
            {
                Expr::error(span)
            }
            Type::Pointer(target) | Type::Ref(target) => {
                Expr::read(Place::new(Root::Pointer(Box::new(pointer)), target, span))
            }
            ty => {
                let message = format!("{} is not a pointer", self.quote(pointer.ty));
                let is_sequence = matches!(ty, Type::Array(..) | Type::Span(_) | Type::StringView);
                let help = is_sequence.then(|| "index it: `values[0]`".to_owned());
                self.refuse(Diagnostic::error(pointer.span, message).maybe_help(help))
            }
        }
    }

    /// `&operand`
    pub fn address_of(&mut self, operand: Expr, span: Span) -> Expr {
        let ExprKind::Read(place) = operand.kind else {
            if operand.is_error() {
                return Expr::error(span);
            }
            let error = Diagnostic::error(
                operand.span,
                "only a variable, a field or an element has an address",
            );
            return self.refuse(error.help("store it in a variable first"));
        };
        let ty = self.pointer_to(
            Qualified { ty: place.ty, is_const: place.is_const || place.valid.is_some() },
            span,
        );
        match place.root {
            // As in C, `&*p` is `p` even when that is null.
            Root::Pointer(pointer) if place.path.is_empty() && !place.may_move => {
                pointer.retyped(ty).at(span)
            }
            _ => {
                if let Some(local) = place.as_local().filter(|_| !self.context.is_unevaluated) {
                    self.body.locals[local.index()].address_taken = true;
                }
                self.body.copies.note_borrow(&place);
                Expr::new(ExprKind::AddressOf(self.lasting(place)), ty, span)
            }
        }
    }

    /// An array as a span of all of it. Any other value stays as it is.
    pub fn decay(&mut self, value: Expr) -> Expr {
        let Type::Array(element, _) = self.types.get(value.ty) else { return value };
        let (span, place) = (value.span, self.lasting(place_of_aggregate(value)));
        let ty = self.span_of(Qualified { ty: element, is_const: place.is_const }, span);
        self.body.copies.note_borrow(&place);
        Expr::new(ExprKind::SpanOf(place), ty, span)
    }

    /// `&array[0]`
    pub fn first_element(&mut self, array: Expr) -> Expr {
        let span = array.span;
        let first = self.index(array, Expr::constant(0, TypeId::INT, span), span);
        self.address_of(first, span)
    }

    /// An integer in the form that an index or a bound of a slice takes.
    pub fn position(&mut self, index: Expr) -> Expr {
        match index.ty.int().filter(|_| index.ty.is_integer()) {
            Some(IntType::U32) => convert(index, TypeId::LONG),
            Some(_) => index,
            None if index.is_error() => index,
            None => {
                let message = format!("an index must be an integer, not {}", self.quote(index.ty));
                let help =
                    index.ty.is_scoped_enum().then(|| "write a cast: `(int)value`".to_owned());
                self.refuse(Diagnostic::error(index.span, message).maybe_help(help))
            }
        }
    }

    /// `base[index]`
    pub fn index(&mut self, base: Expr, index: Expr, span: Span) -> Expr {
        let index = self.position(index);
        let (place, element, length) = match (
            self.types.get(base.ty),
            self.types.span_element(base.ty),
        ) {
            (Type::Array(element, length), _) => {
                (self.lasting(place_of_aggregate(base)), element, Some(length))
            }
            (Type::List(element), _) if self.value_layout(element, span).is_none() => {
                return Expr::error(span);
            }
            (Type::List(element), _) => (
                Place::new(Root::List(Box::new(base)), Qualified::mutable(element), span),
                element,
                None,
            ),
            (_, Some(element)) => {
                (Place::new(Root::Span(Box::new(base)), element, span), element.ty, None)
            }
            (Type::Error, _) => return Expr::error(span),
            (ty, None) => {
                let message = format!("{} cannot be indexed", self.quote(base.ty));
                let help = "a pointer is to one value: declare a parameter as `T name[]`, and a \
                            local as `span<T> name`";
                let help = matches!(ty, Type::Pointer(_)).then(|| help.to_owned());
                return self.refuse(Diagnostic::error(base.span, message).maybe_help(help));
            }
        };
        if let (Some(constant), Some(length)) = (index.integer(), length)
            && !(0..length.into()).contains(&constant)
            && !self.context.is_unevaluated
        {
            let message = format!("index {constant} of length {length} is out of range");
            self.report(Diagnostic::warning(span, message).label("this fails if it runs"));
        }
        let step = Projection::Index { index, length, stride: self.types.size(element), span };
        Expr::read(place.project(step, Qualified::mutable(element), span))
    }

    /// The object whose member `object.name` or `object->name` means.
    pub fn owner_of_member(
        &mut self,
        object: Expr,
        name: Name<'_>,
        is_arrow: bool,
        span: Span,
    ) -> Expr {
        self.probe_members(object.ty, is_arrow, name);
        let is_box = self.as_view(object.ty).is_some_and(|it| matches!(it.ty, HostType::Ref(_)));
        if is_box || (is_arrow && self.is_viewed_pointer(&object)) {
            let target = self.viewed_target(object);
            return self.owner_of_member(target, name, false, span);
        }
        let is_viewed_handle =
            self.as_view(object.ty).is_some_and(|it| matches!(it.ty, HostType::Handle(_)));
        let object = match is_viewed_handle || self.types.is_pointer(object.ty) {
            true => self.settle(object),
            false => object,
        };
        self.complete(object.ty);
        let (message, right) = match (self.types.get(object.ty), is_arrow) {
            // A `Ref` takes C++'s `->` and Java's `.` alike.
            (Type::Pointer(_), true) | (Type::Ref(_), _) => return self.dereference(object, span),
            (_, true) if self.types.as_optional(object.ty).is_some() => {
                let value = self.unwrap_optional(object, span);
                return self.owner_of_member(value, name, false, span);
            }
            (Type::Pointer(_), false) => ("is a pointer", "->"),
            (Type::Struct(_), true) => ("is not a pointer", "."),
            _ => return object,
        };
        let error = Diagnostic::error(name.span, format!("{} {message}", self.quote(object.ty)));
        self.refuse(error.help(format!("write `{right}{}`", name.text)))
    }

    /// `object.name`
    pub fn field(&mut self, object: Expr, name: Name<'_>, span: Span) -> Expr {
        let object = if self.as_view(object.ty).is_some() { self.settle(object) } else { object };
        let Some(position) = self.field_index(object.ty, name) else { return Expr::error(span) };
        self.field_at(object.at(span), position)
    }

    /// The field at `position` of the struct `object`.
    pub fn field_at(&mut self, object: Expr, position: usize) -> Expr {
        let span = object.span;
        match self.types.fields(object.ty).get(position) {
            Some(field) if field.ty.ty != TypeId::ERROR => {
                let (step, owner) = (Projection::Field(field.offset), place_of_aggregate(object));
                let (field, is_const) = (field.clone(), owner.is_const);
                self.read_field(owner.project(step, field.ty, span), &field, is_const)
            }
            _ => Expr::error(span),
        }
    }

    /// The error for `optional.name`, where the member of its value was meant.
    pub fn missing_arrow(&self, optional: TypeId, name: Name<'_>) -> Diagnostic {
        Diagnostic::error(
            name.span,
            format!("{} may be empty, and has no member `{}`", self.quote(optional), name.text),
        )
        .help(format!("write `->{}`, which fails if it is empty", name.text))
    }

    /// The error for a method that the struct `owner` lacks.
    pub fn unknown_method(&self, owner: TypeId, name: Name<'_>) -> Diagnostic {
        let members = self.types.as_struct(owner).and_then(|it| it.members);
        let names = members.into_iter().flat_map(|it| self.namespaces[it].level.names.all());
        let names = names.map(|it| it.name.text).filter(|it| !it.starts_with('_'));
        let help = did_you_mean(name.text, names.chain(self.host_method_names(owner)));
        Diagnostic::error(name.span, format!("{} has no method `{}`", self.quote(owner), name.text))
            .maybe_help(help)
    }

    /// The position of `name` among the fields of `owner`. Reports it if there is none.
    pub fn field_index(&mut self, owner: TypeId, name: Name<'_>) -> Option<usize> {
        let help = match self.types.as_struct(owner) {
            Some(own) if own.members.is_some_and(|it| self.is_private(it, name.text)) => None,
            Some(own) if let Some(&position) = own.field_index.get(name.text) => {
                self.note(name, |this| this.field_entity(owner, position));
                return Some(position);
            }
            _ if self.types.as_optional(owner).is_some() => {
                self.report(self.missing_arrow(owner, name));
                return None;
            }
            _ if self.types.as_variant(owner).is_some() => {
                Some("to reach an alternative's fields, `switch` on the variant".to_owned())
            }
            _ if !self.methods(owner, name.text).is_empty()
                || self.host_method(owner, name.text).is_some() =>
            {
                Some(format!("it is a method: write `{}()`", name.text))
            }
            _ if owner == TypeId::ERROR || self.would_drop_error_at(name.span) => return None,
            Some(fields) => did_you_mean(name.text, fields.fields.iter().map(|field| &*field.name)),
            None => ["length", "size", "len"]
                .contains(&name.text)
                .then(|| "write `len(...)`".to_owned()),
        };
        let message = format!("{} has no field `{}`", self.quote(owner), name.text);
        self.report(Diagnostic::error(name.span, message).maybe_help(help));
        None
    }

    /// The place that `target` names, if it may be written.
    pub fn writable(&mut self, target: Expr) -> Option<Place> {
        let (message, help) = match target.kind {
            _ if target.ty == TypeId::ERROR => return None,
            ExprKind::Read(Place { root: Root::Temporary(_), is_const: true, .. }) => {
                ("cannot assign to a temporary value", Some("store it in a variable first"))
            }
            ExprKind::Read(Place { root: Root::Span(text), .. }) if text.ty.is_text() => {
                ("cannot assign to a byte of text, which is `const`", Some("build a new string"))
            }
            ExprKind::Read(place) if place.is_const => (
                "cannot assign to something that is `const`",
                self.why_capture_is_const(self.sources.text(target.span)),
            ),
            ExprKind::Read(_)
                if matches!(self.types.get(target.ty), Type::Array(..))
                    && !self.is_in_library() =>
            {
                ("cannot assign to a whole array", Some("assign its elements in a loop"))
            }
            ExprKind::Read(place) => return Some(place),
            ExprKind::Chain(..) | ExprKind::HostSpan { .. } | ExprKind::Call(..)
                if self.types.is_borrow(target.ty) =>
            {
                (
                    "cannot assign to this",
                    Some(
                        "a pointer, a span or text in a host's struct can be followed, and never changed",
                    ),
                )
            }
            _ => ("only a variable, a field or an element can be assigned to", None),
        };
        self.report(Diagnostic::error(target.span, message).maybe_help(help.map(str::to_owned)));
        None
    }
}
