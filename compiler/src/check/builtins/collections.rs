//! Operations on lists, maps and spans: indexing, literals and methods.

use std::mem::offset_of;

use super::text;
use crate::check::Checker;
use crate::check::functions::Argument;
use crate::check::functions::call::Call;
use crate::check::library::{self, viewed};
use crate::check::names::suggest::did_you_mean;
use crate::check::tree::{Expr, ExprKind, Place, Projection, Root};
use crate::check::types::{Qualified, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::service::{LENGTH_OFFSET, ListOp, MapHeader, MapOp, Service};
use crate::source::Span;
use crate::syntax::ast::{self, Element, InfixOp, Name};

pub const SPAN_METHODS: [&str; 7] =
    ["slice", "sort", "reverse", "find", "contains", "copy", "join"];
pub const LIST_METHODS: [&str; 8] =
    ["push", "pop", "insert", "remove", "extend", "clear", "resize", "reserve"];
pub const MAP_METHODS: [&str; 9] =
    ["get", "entry", "find", "contains", "remove", "clear", "keys", "values", "copy"];

/// What other languages call our methods.
const SYNONYMS: [(&[&str], &str); 12] = [
    (&["push_back", "add", "append", "emplace_back"], "push"),
    (&["pop_back"], "pop"),
    (&["erase", "delete"], "remove"),
    (&["has", "count", "containsKey", "includes"], "contains"),
    (&["index_of", "indexOf", "index"], "find"),
    (&["rfind", "lastIndexOf"], "find_last"),
    (&["getOrDefault", "get_or"], "get"),
    (&["substr", "substring"], "slice"),
    (&["strip"], "trim"),
    (&["lower", "toLowerCase"], "to_lower"),
    (&["upper", "toUpperCase"], "to_upper"),
    (&["clone"], "copy"),
];

/// The value of type `ty` at `offset` in the header that `handle` points to.
pub fn header_field(handle: Expr, offset: usize, ty: TypeId) -> Expr {
    let span = handle.span;
    let mut place = Place::new(Root::Pointer(Box::new(handle)), Qualified::mutable(ty), span);
    place.path.push(Projection::Field(offset as u32));
    Expr::read(place).retyped(ty)
}

impl<'s> Checker<'_, 's> {
    /// An array or a list as a span of all of it. Any other value stays as it is.
    pub fn as_span(&mut self, value: Expr) -> Expr {
        match self.types.get(value.ty) {
            Type::List(element) => {
                // A change to a copy of the host's list would be lost.
                let element = Qualified { ty: element, is_const: self.is_fresh_copy(&value) };
                let ty = self.span_of(element, value.span);
                header_field(value, 0, ty)
            }
            _ => self.decay(value),
        }
    }

    /// `len` of a list or a map.
    pub fn collection_length(&self, collection: Expr) -> Expr {
        let is_map = matches!(self.types.get(collection.ty), Type::Map(..));
        header_field(
            collection,
            if is_map { offset_of!(MapHeader, count) } else { LENGTH_OFFSET as usize },
            TypeId::INT,
        )
    }

    /// `map[key]`. To `insert` is to add the key if it is missing.
    pub fn map_value(
        &mut self,
        map: Expr,
        key: &ast::Expr<'s>,
        insert: bool,
        span: Span,
    ) -> Option<Place> {
        let Type::Map(key_type, value_type) = self.types.get(map.ty) else { return None };
        let layout = self.map_layout(key_type, value_type, span)?;
        if insert {
            self.note_growth(&map, value_type);
        }
        let key = self.key_address(key, if insert { key_type } else { viewed(key_type) });
        let lookup =
            self.service_id(Service::Map(if insert { MapOp::Insert } else { MapOp::Get }, layout));
        let root = Root::Entry { lookup, map: Box::new(map), key: Box::new(key) };
        Some(Place::new(root, Qualified::mutable(value_type), span))
    }

    /// The address of a copy of `key`, which is how the runtime takes keys of every type.
    fn key_address(&mut self, key: &ast::Expr<'s>, ty: TypeId) -> Expr {
        Expr::new(ExprKind::Spill(Box::new(self.value_as(key, ty))), TypeId::NULL, key.span)
    }

    /// `list.push(value)`
    fn push(
        &mut self,
        list: Expr,
        element: TypeId,
        value: &ast::Expr<'s>,
        span: Span,
    ) -> Option<Expr> {
        let storage = self.storage(element, span)?;
        self.note_growth(&list, element);
        let root = Root::Append {
            grow: self.service_id(Service::List(ListOp::Grow, storage)),
            list: Box::new(list),
        };
        let place = Box::new(Place::new(root, Qualified::mutable(element), span));
        Some(Expr::new(
            ExprKind::Assign(place, Box::new(self.value_as(value, element))),
            element,
            span,
        ))
    }

    /// `{a, b}` as a list, or `{{key, value}, ...}` as a map.
    pub fn collection_literal(
        &mut self,
        elements: &[Element<'s>],
        ty: TypeId,
        span: Span,
    ) -> Option<Expr> {
        let empty = self.fresh_value(ty, span)?;
        let mut additions = Vec::with_capacity(elements.len());
        for Element { designators, value } in elements {
            let collection = Expr::new(ExprKind::Current, ty, value.span);
            let pair = match &value.kind {
                ast::ExprKind::List(pair)
                    if pair.iter().all(|part| part.designators.is_empty()) =>
                {
                    &pair[..]
                }
                _ => &[],
            };
            additions.push(match (self.types.get(ty), pair) {
                _ if !designators.is_empty() => self
                    .refuse(Diagnostic::error(value.span, "a list or a map takes no designators")),
                (Type::List(element), _) => self.push(collection, element, value, value.span)?,
                (_, [key, value]) => {
                    let place = self.map_value(collection, &key.value, true, key.value.span)?;
                    let (ty, value) = (place.ty, self.value_as(&value.value, place.ty));
                    Expr::new(ExprKind::Assign(Box::new(place), Box::new(value)), ty, span)
                }
                _ => self.refuse(Diagnostic::error(
                    value.span,
                    "an entry of a map is written `{key, value}`",
                )),
            });
        }
        Some(Expr::new(ExprKind::With(Box::new(empty), additions), ty, span))
    }

    pub fn built_in_method(&mut self, object: Expr, call: Call<'_, 's>) -> Expr {
        let result = match self.types.get(object.ty) {
            Type::Error => None,
            Type::String | Type::StringView => self.text_method(object, call),
            Type::List(element) if LIST_METHODS.contains(&call.name.text) => {
                self.list_method(object, element, call)
            }
            Type::List(_) | Type::Array(..) | Type::Span(_) => self.span_method(object, call),
            Type::Map(key, value) => self.map_method(object, key, value, call),
            _ => Some(self.no_such_method(object.ty, call.name, std::iter::empty())),
        };
        self.body.last_built_in_method = call.span;
        result.unwrap_or_else(|| Expr::error(call.span))
    }

    fn list_method(&mut self, list: Expr, element: TypeId, call: Call<'_, 's>) -> Option<Expr> {
        let storage = self.storage(element, call.span)?;
        let size = [Qualified::mutable(TypeId::LONG)];
        let (op, size) = match call.name.text {
            "push" => {
                let [value] = self.written(call)?;
                let pushed = self.push(list, element, value, call.span)?;
                return Some(self.cast(pushed, TypeId::VOID));
            }
            "clear" => (
                ListOp::Resize(None),
                self.written::<0>(call).map(|_| Expr::constant(0, TypeId::LONG, call.span))?,
            ),
            "resize" if self.types.default_parts(element) > 0 && !self.is_in_library() => {
                return self.call_library("resize_with_defaults", &[element], list, call);
            }
            "resize" => (ListOp::Resize(self.shape(element)), self.arguments(call, &size)?.pop()?),
            "reserve" => (ListOp::Reserve, self.arguments(call, &size)?.pop()?),
            name => {
                let name = LIST_METHODS.into_iter().find(|known| *known == name)?;
                return self.call_library(name, &[element], list, call);
            }
        };
        if call.name.text != "clear" {
            self.note_growth(&list, element);
        }
        Some(self.service(Service::List(op, storage), vec![list, size], TypeId::VOID, call.span))
    }

    fn span_method(&mut self, object: Expr, call: Call<'_, 's>) -> Option<Expr> {
        let (ty, span) = (object.ty, call.span);
        let values = self.as_span(object);
        let element = self.types.span_element(values.ty)?.ty;
        match call.name.text {
            "slice" => {
                let [start, end] = self.exactly(call)?;
                let (ty, parts) = (values.ty, [values, self.position(start), self.position(end)]);
                Some(Expr::new(ExprKind::Slice(Box::new(parts)), ty, span))
            }
            "sort" => self.sort(values, call),
            "join" => self.join(values, call),
            "reverse" => self.call_library("reverse", &[element], values, call),
            "copy" | "find" | "contains" if matches!(self.types.get(element), Type::Array(..)) => {
                Some(self.refuse(Diagnostic::error(
                    call.name.span,
                    "this does not apply to an array of arrays",
                )))
            }
            "copy" => self.call_library("copy", &[element], values, call),
            "find" => self.call_library("find", &[element, viewed(element)], values, call),
            "contains" => {
                let position =
                    self.call_library("find", &[element, viewed(element)], values, call)?;
                Some(self.infix(InfixOp::Ge, position, Expr::constant(0, TypeId::INT, span)))
            }
            name if library::ALGORITHMS.contains(&name) => {
                let arguments = Argument::list(Some(values), call.arguments);
                Some(self.call_public_overloads(call.name, arguments, span))
            }
            _ => {
                let own = LIST_METHODS
                    .into_iter()
                    .filter(|_| matches!(self.types.get(ty), Type::List(_)));
                let names: Vec<_> = own.chain(SPAN_METHODS).chain(library::ALGORITHMS).collect();
                Some(self.no_such_method(ty, call.name, names.into_iter()))
            }
        }
    }

    fn map_method(
        &mut self,
        map: Expr,
        key: TypeId,
        value: TypeId,
        call: Call<'_, 's>,
    ) -> Option<Expr> {
        let layout = self.map_layout(key, value, call.span)?;
        let (op, result) = match call.name.text {
            "get" => return self.call_library("get", &[key, value, viewed(key)], map, call),
            "entry" => return self.call_library("entry", &[key, value, viewed(key)], map, call),
            "keys" => return self.call_library("keys", &[key, value], map, call),
            "values" => return self.call_library("values", &[key, value], map, call),
            "copy" => return self.call_library("copy_map", &[key, value], map, call),
            "clear" => {
                self.written::<0>(call)?;
                self.note_growth(&map, value);
                return Some(self.service(
                    Service::Map(MapOp::Clear, layout),
                    vec![map],
                    TypeId::VOID,
                    call.span,
                ));
            }
            "find" | "contains" => {
                (MapOp::Find, self.pointer_to(Qualified::mutable(value), call.span))
            }
            "remove" => (MapOp::Remove, TypeId::BOOL),
            _ => return Some(self.no_such_method(map.ty, call.name, MAP_METHODS.into_iter())),
        };
        let [written] = self.written(call)?;
        let arguments = vec![map, self.key_address(written, viewed(key))];
        let answer = self.service(Service::Map(op, layout), arguments, result, call.span);
        Some(if call.name.text == "contains" { self.truth(answer) } else { answer })
    }

    pub fn no_such_method(
        &mut self,
        ty: TypeId,
        name: Name<'_>,
        methods: impl Iterator<Item = &'static str>,
    ) -> Expr {
        let methods: Vec<_> = methods.collect();
        let synonym = SYNONYMS
            .iter()
            .find(|(others, ours)| others.contains(&name.text) && methods.contains(ours));
        let help = match (name.text, synonym) {
            ("size" | "length" | "len", _) => Some("write `len(...)`".to_owned()),
            ("empty" | "isEmpty", _) => Some("write `len(...) == 0`".to_owned()),
            ("front" | "back", _) => {
                Some("write `values[0]` or `values[len(values) - 1]`".to_owned())
            }
            ("begin" | "end", _) => {
                Some("pass the whole, as in `sort(values)`, or a `slice`".to_owned())
            }
            ("put" | "insert" | "set", _) if methods == MAP_METHODS => {
                Some("write `map[key] = value`".to_owned())
            }
            (_, Some((_, ours))) => Some(format!("did you mean `{ours}`?")),
            _ => did_you_mean(name.text, methods.iter().copied()),
        };
        let is_text_method =
            text::method_names().any(|known| known == name.text) && ty == TypeId::CHAR;
        let help =
            help.or_else(|| is_text_method.then(|| "make it text first: `string(c)`".to_owned()));
        let message = format!("{} has no method `{}`", self.quote(ty), name.text);
        self.refuse(Diagnostic::error(name.span, message).maybe_help(help))
    }
}
