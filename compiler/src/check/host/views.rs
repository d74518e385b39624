//! Fields that only the host's code can read: text, optionals, containers and the like.
//!
//! Such a field is a place whose type is a *view*, which no script can name. Indexing, `len`, loops,
//! tests and a few methods read it where it lies, by one call of the runtime for each step. Any other
//! use first [settles](Checker::settle) it, which makes a value of the script's own. So the rest of the
//! checker never meets a view.

use std::rc::Rc;

use crate::check::Checker;
use crate::check::functions::{Argument, Call};
use crate::check::library::viewed;
use crate::check::names::NamespaceId;
use crate::check::tree::{Expr, ExprKind, Place, Root};
use crate::check::types::{Layout, Qualified, StructKind, TypeId};
use crate::diagnostic::Diagnostic;
use crate::host::{HostField, HostItem, HostType, Writes};
use crate::service::{LentOp, LentSite, Service};
use crate::syntax::ast;

#[derive(Debug, PartialEq, Eq)]
pub struct View {
    pub site: LentSite,
    /// The type of a copy.
    pub ty: HostType,
    /// Missing if it stays as it is during a call.
    pub writes: Option<Writes>,
}

/// The methods that would change only a copy.
const CHANGING_METHODS: [&str; 13] = [
    "push", "pop", "insert", "remove", "extend", "clear", "resize", "reserve", "sort", "reverse",
    "entry", "set", "reset",
];

impl<'s> Checker<'_, 's> {
    pub fn as_view(&self, ty: TypeId) -> Option<Rc<View>> {
        match &self.types.as_struct(ty)?.kind {
            StructKind::View(view) => Some(Rc::clone(view)),
            _ => None,
        }
    }

    pub(super) fn field_view(
        &mut self,
        owner: &str,
        field: &HostField,
        writes: Option<Writes>,
    ) -> TypeId {
        let site = LentSite { owner: owner.to_owned(), field: Some(field.name.clone()), depth: 0 };
        self.view_type(View { site, ty: field.ty.clone(), writes })
    }

    fn view_type(&mut self, view: View) -> TypeId {
        if let Some(&known) = self.bindings.views.get(&view.site) {
            return known;
        }
        let ty = self.types.declare_struct(&view.ty.to_string(), NamespaceId::ROOT);
        self.types.define_struct(ty, Layout { size: 1, is_hosts_own: true, ..Layout::EMPTY });
        self.bindings.views.insert(view.site.clone(), ty);
        if let Some(own) = self.types.as_struct_mut(ty) {
            own.kind = StructKind::View(Rc::new(view));
        }
        ty
    }

    /// Whether `value` is a view, or a place that may move.
    fn is_unsettled(&self, value: &Expr) -> bool {
        matches!(&value.kind, ExprKind::Read(place) if place.may_move || self.as_view(place.ty).is_some())
    }

    /// `value`, unless it is a view or a place that may move. Those give what they hold now.
    #[inline]
    pub fn settle(&mut self, value: Expr) -> Expr {
        if self.bindings.views.is_empty() || !self.is_unsettled(&value) {
            return value;
        }
        let span = value.span;
        let Some(view) = self.as_view(value.ty) else { return self.settle_moving(value) };
        if view.ty == HostType::String && view.writes.is_none() {
            return self.on_view(LentOp::Text, None, value, TypeId::STRING_VIEW);
        }
        let is_function = |ty: &&HostType| matches!(ty, HostType::Function(_));
        let problem = match view.ty.all_parts().iter().any(is_function) {
            true => Err("a function that the host holds can only be assigned".to_owned()),
            false => self.host.check_copyable(&view.ty),
        };
        if let Err(problem) = problem {
            let error = Diagnostic::error(span, format!("cannot copy this `{}`", view.ty));
            return self.refuse(error.label(problem).help("use its parts where they lie"));
        }
        let (ty, address) = (self.script_type(&view.ty), self.address_of(value, span));
        self.copy_from_host(view.site.clone(), address, ty, span)
    }

    /// Calls the runtime for the view `value`.
    pub(super) fn on_view(
        &mut self,
        op: LentOp,
        operand: Option<Expr>,
        value: Expr,
        result: TypeId,
    ) -> Expr {
        let span = value.span;
        let Some(view) = self.as_view(value.ty) else { return Expr::error(span) };
        if operand.as_ref().is_some_and(Expr::is_error) || result == TypeId::ERROR {
            return Expr::error(span);
        }
        let arguments = operand.into_iter().chain([self.address_of(value, span)]).collect();
        self.service(Service::Lent(op, view.site.clone()), arguments, result, span)
    }

    /// The place of the part of the view `whole` that `op` finds.
    fn part_of_view(&mut self, op: LentOp, operand: Option<Expr>, whole: Expr) -> Expr {
        let span = whole.span;
        let Some(view) = self.as_view(whole.ty) else { return Expr::error(span) };
        // The parts of JSON are JSON.
        let ty = match view.ty.parts().pop().unwrap_or(&view.ty) {
            part if self.lies_in_place(part) => self.type_in_place(part),
            part => {
                let site = LentSite { depth: view.site.depth + 1, ..view.site.clone() };
                self.view_type(View { site, ty: part.clone(), writes: view.writes })
            }
        };
        let is_const = whole.is_const_place() || view.writes != Some(Writes::Parts);
        let target = Qualified { ty, is_const: is_const || self.types.is_borrow(ty) };
        let pointer = match self.types.is_borrow(ty) {
            true => TypeId::NULL,
            false => self.pointer_to(target, span),
        };
        let address = self.on_view(op, operand, whole, pointer);
        if address.is_error() {
            return address;
        }
        let place = Place::new(Root::Pointer(Box::new(address)), target, span);
        Expr::read(Place { may_move: view.writes.is_some(), ..place })
    }

    fn lies_in_place(&self, ty: &HostType) -> bool {
        match ty {
            HostType::Struct(name) => !matches!(self.host.get(name), Some(HostItem::Union(_))),
            HostType::Array(..) | HostType::Pointer { .. } => true,
            _ => ty.scalar_size().is_some(),
        }
    }

    /// Whether `value` is a view of an optional or of a box.
    pub fn is_viewed_pointer(&self, value: &Expr) -> bool {
        self.as_view(value.ty)
            .is_some_and(|it| matches!(it.ty, HostType::Optional(_) | HostType::Ref(_)))
    }

    /// `*value`, for such a view.
    pub fn viewed_target(&mut self, value: Expr) -> Expr {
        self.part_of_view(LentOp::Target, None, value)
    }

    /// Whether `value` holds anything, if it is such a view. Any other value is settled.
    pub fn settle_for_test(&mut self, value: Expr) -> Expr {
        if !self.is_viewed_pointer(&value) {
            return self.settle(value);
        }
        let target = self.on_view(LentOp::FindTarget, None, value, TypeId::NULL);
        self.truth(target)
    }

    /// `len(value)`, if it is a view that has elements. Otherwise `value`, settled.
    pub fn viewed_length(&mut self, value: Expr) -> Result<Expr, Expr> {
        use HostType::{Json, List, Map, String};
        match self.as_view(value.ty).as_deref().map(|view| &view.ty) {
            Some(List(_) | Map(..) | Json | String) => {
                Ok(self.on_view(LentOp::Length, None, value, TypeId::INT))
            }
            _ => Err(self.settle(value)),
        }
    }

    /// The element at `position` of the list that `list` views.
    pub fn viewed_element(&mut self, list: Expr, position: Expr) -> Expr {
        let position = self.position(position);
        let position = self.cast(position, TypeId::LONG);
        self.part_of_view(LentOp::Element, Some(position), list)
    }

    /// The part of `container` under `key`, which is an error if it is missing unless that `may_be`.
    fn viewed_part(&mut self, container: Expr, key: &ast::Expr<'s>, may_be_missing: bool) -> Expr {
        let Some(view) = self.as_view(container.ty) else { return Expr::error(key.span) };
        let (op, key) = match &view.ty {
            HostType::Map(ty, _) => {
                let ty = viewed(self.script_type(ty));
                (LentOp::Value, self.value_as(key, ty))
            }
            ty => match self.value(key) {
                key if *ty == HostType::Json && key.ty.is_text() => (LentOp::Value, key),
                position => {
                    let position = self.position(position);
                    (LentOp::Element, self.cast(position, TypeId::LONG))
                }
            },
        };
        let key = if op == LentOp::Value && !key.is_error() { spilled(key) } else { key };
        let op = match (op, may_be_missing) {
            (LentOp::Value, true) => LentOp::FindValue,
            (LentOp::Element, true) => LentOp::FindElement,
            _ => op,
        };
        self.part_of_view(op, Some(key), container)
    }

    /// `base[index]`, if `base` is a view that has elements.
    pub fn viewed_subscript(&mut self, base: Expr, index: &ast::Expr<'s>) -> Result<Expr, Expr> {
        use HostType::{Json, List, Map};
        match self.as_view(base.ty).as_deref().map(|view| &view.ty) {
            Some(List(_) | Map(..) | Json) => Ok(self.viewed_part(base, index, false)),
            Some(_) => Err(self.settle(base)),
            None => Err(base),
        }
    }

    /// `object.name(...)`, if that can be done where the view `object` lies. Otherwise `object`, settled.
    pub fn viewed_method(&mut self, object: Expr, call: Call<'_, 's>) -> Result<Expr, Expr> {
        use HostType::{Json, List, Map, Optional, String};
        let Some(view) = self.as_view(object.ty) else { return Err(object) };
        Ok(match (&view.ty, call.name.text, call.arguments) {
            (Optional(_), "has_value", []) => self.settle_for_test(object),
            (Optional(_), "value", []) => self.viewed_target(object),
            (Optional(_), "reset", []) | (List(_) | Map(..), "clear", []) => {
                let empty = ast::Expr { kind: ast::ExprKind::List(&[]), span: call.span };
                self.assign(object, &empty, call.span)
            }
            (List(element), "push", [value]) if view.writes == Some(Writes::Parts) => {
                self.store_in_view(LentOp::Append, object, element, Argument::Written(*value))
            }
            (List(element), "contains", [wanted]) if !element.is_copied() => {
                let ty = viewed(self.script_type(element));
                let arguments = vec![self.value_as(wanted, ty), object];
                self.call_library_overloads("is_among", arguments, call.span)
            }
            (Json, "size", []) => self.on_view(LentOp::Length, None, object, TypeId::INT),
            (Json, "get", [key]) => self.viewed_part(object, key, true),
            (Map(..) | Json, "contains", [key]) => {
                let address = address_of_part(self.viewed_part(object, key, true));
                self.truth(address)
            }
            (Map(_, value), "get", [key, fallback]) => {
                let ty = self.script_type(value);
                let ty = if view.writes.is_none() { viewed(ty) } else { ty };
                self.viewed_value_or(object, key, |this, found| {
                    (this.coerce(found, ty), this.value_as(fallback, ty))
                })
            }
            (Map(_, value), "find", [key]) => self.viewed_value_or(object, key, |this, found| {
                let found = match found.is_lvalue() {
                    true => this.address_of(found, call.span),
                    false => {
                        let ty = this.script_type(value);
                        let copy = this.coerce(found, ty);
                        this.call_library_overloads("boxed", vec![copy], call.span)
                    }
                };
                let none = Expr::constant(0, found.ty, call.span);
                (found, none)
            }),
            (ty, name, _) if *ty != String && CHANGING_METHODS.contains(&name) => {
                let message = format!("`{name}` cannot change the host's `{ty}`");
                let help = match view.writes {
                    None | Some(Writes::Nothing) => "copy it into a variable first",
                    Some(_) => "copy it into a variable, change that, and assign it back",
                };
                self.refuse(Diagnostic::error(call.name.span, message).help(help))
            }
            _ => return Err(self.settle(object)),
        })
    }

    /// One of the two values that `arms` makes of the value for `key`: the second if there is none.
    fn viewed_value_or(
        &mut self,
        map: Expr,
        key: &ast::Expr<'s>,
        arms: impl FnOnce(&mut Self, Expr) -> (Expr, Expr),
    ) -> Expr {
        let span = map.span;
        let part = self.viewed_part(map, key, true);
        let ExprKind::Read(place) = part.kind else { return part };
        let Root::Pointer(address) = place.root else { unreachable!("a part lies behind a call") };
        self.with_local(*address, |this, address| {
            let root = Root::Pointer(Box::new(this.read_local(address, span)));
            let found = this.settle(Expr::read(Place { root, ..place }));
            let (found, otherwise) = arms(this, found);
            if found.is_error() || otherwise.is_error() {
                return Expr::error(span);
            }
            let (is_found, ty) = (this.truth(this.read_local(address, span)), found.ty);
            let (arms, otherwise) = (vec![(is_found, found)], Box::new(otherwise));
            Expr::new(ExprKind::Conditional { arms, otherwise }, ty, span)
        })
    }

    /// Has the runtime put `value`, as a `ty`, into the view `target`.
    pub(super) fn store_in_view(
        &mut self,
        op: LentOp,
        target: Expr,
        ty: &HostType,
        value: Argument<'s>,
    ) -> Expr {
        let span = target.span;
        if let Err(problem) = self.host.check_copyable(ty) {
            return self.refuse(Diagnostic::error(span, "cannot assign to this").label(problem));
        }
        let Some(place) = self.writable(target) else { return Expr::error(span) };
        let ty = viewed(self.script_type(ty));
        let value = match value {
            Argument::Written(written) => self.value_as(&written, ty),
            Argument::Checked(value) => self.coerce(value, ty),
        };
        let value = if value.is_error() { value } else { spilled(value) };
        self.on_view(op, Some(value), Expr::read(place), TypeId::VOID)
    }
}

/// The address of a copy of `value`, which is how the runtime takes values of every type.
fn spilled(value: Expr) -> Expr {
    let span = value.span;
    Expr::new(ExprKind::Spill(Box::new(value)), TypeId::NULL, span)
}

/// The call that finds `part`, which may give null.
fn address_of_part(part: Expr) -> Expr {
    match part.kind {
        ExprKind::Read(Place { root: Root::Pointer(address), .. }) => *address,
        _ => part,
    }
}
