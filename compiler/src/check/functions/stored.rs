//! `function<R(A...)>`, by defunctionalisation.
//!
//! The whole program is known, so a stored function is a tag and the address of its captures. A call
//! goes to the type's *dispatcher*, which switches on the tag. Each arm calls a *thunk*, which converts
//! the arguments and calls the target. So every call is direct, and no tier or analysis needs more.

use foldhash::HashMap;

use super::Argument;
use super::call::count;
use super::synthetic::Head;
use crate::bytecode::{Failure, FunctionId, Inlining};
use crate::check::Checker;
use crate::check::tree::{Expr, ExprKind, LocalId, Stmt, Switch};
use crate::check::types::{
    Parameter, Passing, Qualified, Signature, StructKind, Type, TypeId, abridged,
};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, BaseKind, Name, TemplateArgument};

/// The positions of a stored function's fields.
const TAG: usize = 0;
const CAPTURES: usize = 1;

#[derive(Default)]
pub struct StoredFunctions {
    types: HashMap<Signature, TypeId>,
    /// The tag of each type of target, in each type of function. Zero is for an empty one.
    tags: HashMap<(TypeId, TypeId), u32>,
    targets: HashMap<TypeId, Vec<Target>>,
    dispatchers: HashMap<TypeId, (FunctionId, Span)>,
}

#[derive(Clone, Copy)]
struct Target {
    thunk: FunctionId,
    /// The `Ref` to what it holds, if it holds anything.
    captures: Option<TypeId>,
}

impl<'s> Checker<'_, 's> {
    /// `function<arguments>`
    pub fn written_function_type(
        &mut self,
        name: Name<'s>,
        arguments: &[TemplateArgument<'s>],
    ) -> TypeId {
        let [TemplateArgument::Signature(result, params)] = arguments else {
            let error = Diagnostic::error(name.span, "`function` takes a result and parameters");
            self.report(error.help("write them as in `function<int(int, double)>`"));
            return TypeId::ERROR;
        };
        let is_void = |it: &ast::Type<'_>| {
            matches!(it.base.kind, BaseKind::Void) && it.shape.pointer.is_none()
        };
        let params = if matches!(params, [only] if is_void(only)) { &[] } else { *params };
        let result = self.result_type(result);
        let mut parameter = |param: &ast::Type<'s>| {
            let base = self.base_type(&param.base);
            self.parameter(base, param)
        };
        let signature = Signature { params: params.iter().map(&mut parameter).collect(), result };
        if signature
            .params
            .iter()
            .any(|it| matches!(self.types.get(it.ty.ty), Type::BorrowingLambda(_)))
        {
            self.report(Diagnostic::error(
                name.span,
                "a `function` cannot take a lambda that borrows",
            ));
            return TypeId::ERROR;
        }
        self.function_type(&signature)
    }

    pub fn function_type(&mut self, signature: &Signature) -> TypeId {
        let signature = signature.normalized();
        if signature.has_error() {
            return TypeId::ERROR;
        }
        if let Some(&known) = self.functions.stored.types.get(&signature) {
            return known;
        }
        let [result, params] =
            [&[signature.result], &signature.params[..]].map(|it| self.types.parameter_list(it));
        let name = abridged("function", &format!("{result}({params})"));
        let field = |text, ty| (Name { text, span: Span::default() }, ty);
        // With no type, the address is beyond the reach of `const`, as it is in C++.
        let fields = [field("tag", TypeId::INT), field("captures", TypeId::NULL)];
        let ty = self.hidden_struct(&name, StructKind::Function(signature.clone()), &fields);
        self.types.add_choice(ty, "empty", Vec::new());
        self.functions.stored.types.insert(signature, ty);
        ty
    }

    /// Whether a stored function may lead to an object on the heap.
    pub fn has_stored_captures(&self) -> bool {
        self.functions.stored.targets.values().flatten().any(|target| target.captures.is_some())
    }

    /// Converts `value`, which is not one already, to the function type `to`.
    pub fn store_function(&mut self, value: Expr, to: TypeId, signature: &Signature) -> Expr {
        let (from, span) = (value.ty, value.span);
        let stored = |parts| Expr::new(ExprKind::Aggregate { parts, prepare: None }, to, span);
        if from == TypeId::NULL {
            return stored(Vec::new());
        }
        if let Type::BorrowingLambda(closure) = self.types.get(from) {
            let message = format!(
                "a lambda that borrows cannot be kept in a {}, which may outlive what it borrows",
                self.quote(to)
            );
            let is_borrow = |taken: Parameter| {
                taken.passing == Passing::Reference || self.types.is_borrow(taken.ty.ty)
            };
            let borrowed = self
                .closure(closure)
                .captures
                .iter()
                .find(|it| is_borrow(it.1))
                .map_or("", |it| it.0.text);
            let help = match borrowed {
                "this" => {
                    "capture a copy with `[*this]`, or give the method a `Ref` to its object and capture that"
                }
                _ => {
                    "capture only values, and a `Ref` for what must be shared; or pass the lambda to an `auto` parameter"
                }
            };
            return self.refuse(
                Diagnostic::error(span, message)
                    .label(format!("it borrows `{borrowed}`"))
                    .help(help),
            );
        }
        if !self.may_be_called_as(from, signature) {
            let mut error = self.mismatch(&value, to);
            if let Some(own) = self.fixed_signature(from, span) {
                error =
                    error.label(format!("this takes ({})", self.types.parameter_list(&own.params)));
            }
            return self.refuse(error);
        }
        let tag = self.tag_of(from, to, signature, span);
        let tag_part = (0, Expr::constant(tag.into(), TypeId::INT, span));
        match self.functions.stored.targets[&to][tag as usize - 1].captures {
            Some(_) => {
                let object = self.allocate(Qualified::mutable(from), Some(value), span);
                stored(vec![tag_part, (self.types.fields(to)[CAPTURES].offset, object)])
            }
            None => self.after(value, stored(vec![tag_part])),
        }
    }

    /// The tag under which a function of type `to` holds a `target`. The first use makes the thunk.
    fn tag_of(&mut self, target: TypeId, to: TypeId, signature: &Signature, span: Span) -> u32 {
        if let Some(&known) = self.functions.stored.tags.get(&(to, target)) {
            return known;
        }
        let holds_anything = !self.types.fields(target).is_empty();
        let captures =
            holds_anything.then(|| self.types.intern(Type::Ref(Qualified::mutable(target))));
        let id = self.functions.reserve();
        let targets = self.functions.stored.targets.entry(to).or_default();
        targets.push(Target { thunk: id, captures });
        let tag = targets.len() as u32;
        self.functions.stored.tags.insert((to, target), tag);

        let identity = self
            .as_closure(target)
            .map_or_else(|| self.types.name(target), |it| self.closure(it).identity.clone());
        let field = captures.map(|ty| self.types.fields(to)[CAPTURES].with_type(ty));
        self.types.add_choice(to, &identity, field.into_iter().collect());

        let params: Vec<_> = captures
            .into_iter()
            .chain(signature.params.iter().map(|&it| self.carrier(it)))
            .collect();
        // What the address points to depends on the tag.
        let inlining = if holds_anything { Inlining::Anchored } else { Inlining::Usual };
        let (name, result) = (format!("{}::<thunk>", self.types.name(to)), signature.result);
        self.synthesize(
            Head { id, name, params: &params, result, inlining, for_host: None, span },
            |this, locals| {
                let (held, locals) = locals.split_at(holds_anything.into());
                let callee = match *held {
                    [held] => this.dereference(this.read_local(held, span), span),
                    _ => this.aggregate(Vec::new(), target, span),
                };
                let arguments = this.forwarded(locals, &signature.params, span);
                let answer = this.call_value(callee, arguments, span);
                let answer = match result.ty.ty {
                    TypeId::VOID => this.cast(answer, TypeId::VOID),
                    _ => this.pass(Argument::Checked(answer), result),
                };
                this.note_return(&answer);
                vec![Stmt::Return(Some(answer), span)]
            },
        );
        tag
    }

    pub fn call_stored(
        &mut self,
        callee: Expr,
        signature: &Signature,
        arguments: Vec<Argument<'s>>,
        span: Span,
    ) -> Expr {
        if arguments.len() != signature.params.len() {
            let expected = count(signature.params.len(), "argument");
            let message =
                format!("{} takes {expected}, not {}", self.quote(callee.ty), arguments.len());
            return self.refuse(Diagnostic::error(span, message));
        }
        let ty = callee.ty;
        let mut values = vec![self.bind_reference(callee, by_address(ty))];
        values.extend(
            arguments
                .into_iter()
                .zip(&*signature.params)
                .map(|(argument, &param)| self.pass(argument, param)),
        );
        let dispatcher = self.functions.stored.dispatchers.get(&ty).copied();
        let dispatcher = dispatcher.unwrap_or_else(|| (self.functions.reserve(), span));
        self.functions.stored.dispatchers.insert(ty, dispatcher);
        self.note_run_time(span);
        self.call_with_result(dispatcher.0, values, signature.result, span)
    }

    /// Adds the dispatcher of each type of function that is called. Every target is known by now.
    pub fn add_dispatchers(&mut self) {
        let mut dispatchers: Vec<_> = self.functions.stored.dispatchers.drain().collect();
        dispatchers.sort_by_key(|&(_, (id, _))| id);
        for (ty, (id, span)) in dispatchers {
            let Some(Signature { params, result }) = self.types.as_function(ty).cloned() else {
                continue;
            };
            let params: Vec<_> =
                [by_address(ty)].iter().chain(&*params).map(|&it| self.carrier(it)).collect();
            let name = format!("{}::operator()", self.types.name(ty));
            let head = Head {
                id,
                name,
                params: &params,
                result,
                inlining: Inlining::Usual,
                for_host: None,
                span,
            };
            self.synthesize(head, |this, locals| this.dispatch(ty, locals, span));
        }
    }

    fn dispatch(&mut self, ty: TypeId, locals: &[LocalId], span: Span) -> Vec<Stmt> {
        let (function, result) = (locals[0], self.carrier(self.body.result));
        let targets = self.functions.stored.targets.get(&ty).cloned().unwrap_or_default();
        let mut section = |&Target { thunk, captures }: &Target| {
            let held = captures.map(|ty| self.field_through(function, CAPTURES, span).retyped(ty));
            let values = held
                .into_iter()
                .chain(locals[1..].iter().map(|&it| self.read_local(it, span)))
                .collect();
            vec![Stmt::Return(Some(self.script_call(thunk, values, result, span)), span)]
        };
        let sections = targets.iter().map(&mut section).collect();
        let cases = (1..).zip(0..targets.len()).collect();
        let value = self.field_through(function, TAG, span);
        let message = Box::new(self.text(b"the function is empty", span));
        vec![
            Stmt::Switch(Box::new(Switch {
                value,
                cases,
                default: None,
                sections,
                defaults: Vec::new(),
            })),
            Stmt::Expr(Expr::new(ExprKind::Fail(Failure::Throw, message), TypeId::VOID, span)),
        ]
    }
}

fn by_address(ty: TypeId) -> Parameter {
    Parameter { ty: Qualified { ty, is_const: true }, passing: Passing::Reference }
}
