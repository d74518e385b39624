//! Lambdas, by lambda lifting: the body is a plain function that takes its captures first.
//!
//! A lambda that captures only values is a struct of them. One that captures a reference or a borrow
//! is never in memory at all. Its *parts* travel as so many separate locals and arguments, so the
//! analyses of borrows see each as they see any other, and nothing can point to one.

use std::rc::Rc;

use super::{DeclarationId, Kind};
use crate::check::Checker;
use crate::check::expressions::misplaced_lambda;
use crate::check::names::free::FreeNames;
use crate::check::names::{Found, Home, NamespaceId, Symbol, Variable};
use crate::check::statements::fingerprint::fingerprint_of_text;
use crate::check::tree::{Expr, ExprKind, LocalId, Stmt};
use crate::check::types::{ClosureId, Parameter, Passing, Qualified, StructKind, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::Span;
use crate::symbols::lambda_identity;
use crate::syntax::ast::{self, CaptureMode, Name};

#[derive(Clone, Copy, Debug)]
pub struct PartsId(u32);

/// A lambda, or the name of a function that is used as a value.
#[derive(Clone, Default)]
pub struct Closure<'s> {
    pub overloads: Rc<[DeclarationId]>,
    /// What a reload knows it by.
    pub identity: String,
    /// Each with how the body takes it.
    pub captures: Rc<[(Name<'s>, Parameter)]>,
    parts: Rc<[Part]>,
}

impl Closure<'_> {
    pub fn named(overloads: Rc<[DeclarationId]>, identity: String) -> Self {
        Closure { overloads, identity, ..Closure::default() }
    }
}

#[derive(Clone, Copy)]
struct Part {
    ty: TypeId,
    /// Whether it is a borrow that was captured by reference, and so is read anew at each use.
    is_alias: bool,
}

struct Captured<'s> {
    name: Name<'s>,
    mode: CaptureMode,
    value: Expr,
}

const THIS: &str = "this";

impl<'s> Checker<'_, 's> {
    pub fn closure(&self, id: ClosureId) -> &Closure<'s> {
        &self.functions.closures[id.index()]
    }

    pub fn add_closure(&mut self, closure: Closure<'s>) -> ClosureId {
        self.functions.closures.push(closure);
        ClosureId(self.functions.closures.len() as u32 - 1)
    }

    pub fn lambda(&mut self, lambda: &'s ast::Lambda<'s>, span: Span) -> Expr {
        self.probe_around_lambda(span);
        let free = FreeNames::of_function(&lambda.function);
        let Some(captured) = self.captured_values(lambda, &free) else { return Expr::error(span) };
        let owner = self
            .context
            .initializing
            .as_ref()
            .map_or(&self.body.name, |global| &global.name)
            .clone();
        let namespace = self.surroundings(&free);
        self.namespaces[namespace].prefix = format!("{owner}::");
        let identity = lambda_identity(&owner, fingerprint_of_text(self.sources.text(span)));
        let id = self.add_closure(Closure { identity, ..Closure::default() });
        let declaration = self.add_declaration(&lambda.function, Kind::Lambda(id), namespace, None);
        self.functions.closures[id.index()].overloads = Rc::new([declaration]);

        let borrows = |it: &Captured<'_>| {
            it.mode == CaptureMode::Reference || self.types.is_borrow(it.value.ty)
        };
        let value = match captured.iter().any(borrows) {
            true => self.borrowing_lambda(id, captured, lambda.function.is_const, span),
            false => self.owning_lambda(id, captured, lambda.function.is_const, span),
        };
        if !value.is_error() {
            self.schedule(declaration);
        }
        value
    }

    /// A namespace for code that is checked later, with what it names of the open blocks, variables aside.
    pub fn surroundings(&mut self, free: &FreeNames<'s>) -> NamespaceId {
        let namespace = self.namespaces.add_inside(self.context.namespace);
        let (blocks, level) = (&self.context.blocks, &mut self.namespaces[namespace].level);
        for name in free.values.iter().chain(&free.types) {
            if let Some(tag) = blocks.tags.get(name.text) {
                level.tags.bind(tag.name, tag.meaning);
            }
            let Some(binding) = blocks.names.get(name.text) else { continue };
            let symbol = match binding.meaning {
                Symbol::Variable(Variable { known: Some(bits), ty, .. }) => {
                    Symbol::Number(bits, ty.ty)
                }
                symbol if is_in_frame(symbol) => Symbol::OutOfReach,
                symbol => symbol,
            };
            level.names.bind(binding.name, symbol);
        }
        namespace
    }

    /// What `lambda` captures: those that it lists, and then those that its body names.
    fn captured_values(
        &mut self,
        lambda: &ast::Lambda<'s>,
        free: &FreeNames<'s>,
    ) -> Option<Vec<Captured<'s>>> {
        let mut wanted = lambda.captures.to_vec();
        for &name in &free.values {
            let name = match self.lookup(name).map(|found| found.symbol) {
                Some(Symbol::Variable(Variable { known: Some(_), .. })) => continue,
                Some(symbol) if is_in_frame(symbol) => name,
                Some(symbol)
                    if self.needs_object(symbol)
                        && self.context.blocks.names.get(THIS).is_some() =>
                {
                    Name { text: THIS, ..name }
                }
                _ => continue,
            };
            if wanted.len() > limits::CAPTURES {
                break;
            }
            if wanted.iter().any(|capture: &ast::Capture<'s>| capture.name.text == name.text) {
                continue;
            }
            let Some(mode) = lambda.default else {
                let error = Diagnostic::error(
                    name.span,
                    format!("the lambda does not capture `{}`", name.text),
                );
                self.report(
                    error.help("write `[=]` to copy what it uses, or `[&]` to refer to that"),
                );
                return None;
            };
            let mode = if name.text == THIS { CaptureMode::Reference } else { mode };
            wanted.push(ast::Capture { name, mode, value: None });
        }
        let captured: Vec<Captured<'s>> =
            wanted.iter().map(|capture| self.captured_value(capture)).collect();
        let size = |it: &Captured<'_>| match self.types.get(it.value.ty) {
            Type::BorrowingLambda(inner) => self.closure(inner).parts.len(),
            _ => 1,
        };
        if captured.iter().map(size).sum::<usize>() > limits::CAPTURES {
            let message = format!(
                "a lambda may capture at most {} variables, with those of the lambdas that it captures",
                limits::CAPTURES
            );
            self.report(
                Diagnostic::error(lambda.function.name.span, message)
                    .help("gather them in a struct"),
            );
            return None;
        }
        (!captured.iter().any(|it| it.value.is_error())).then_some(captured)
    }

    fn needs_object(&self, symbol: Symbol) -> bool {
        let is_method = |declaration: DeclarationId| {
            matches!(self.functions[declaration].kind, Kind::Method(_))
        };
        match symbol {
            Symbol::Function(last) => self.functions.overloads(last).any(is_method),
            _ => matches!(symbol, Symbol::Field(_)),
        }
    }

    fn captured_value(
        &mut self,
        &ast::Capture { name, mode, value }: &ast::Capture<'s>,
    ) -> Captured<'s> {
        let itself = ast::Expr { kind: ast::ExprKind::Name(name.text), span: name.span };
        let found = value.is_none().then(|| self.lookup(name)).flatten();
        let value = match found {
            Some(Found { symbol: Symbol::Uninitialized(_), .. }) => self.refuse(
                Diagnostic::error(name.span, format!("a lambda cannot capture `{}` while that is being initialised", name.text))
                    .help("for recursion, write a function, or pass the lambda to itself: `[&](auto &self, int n) -> int { ... }`"),
            ),
            _ => self.lent_operand(&value.unwrap_or(itself)),
        };
        let value = match mode == CaptureMode::Reference && value.may_move() {
            true => self.refuse(
                Diagnostic::error(name.span, format!("a lambda cannot refer to `{}`", name.text))
                    .label("a call of the host could move it")
                    .help("capture a copy, or its owner and its index"),
            ),
            false => self.settle(value),
        };
        let value = match mode {
            CaptureMode::Value if name.text == THIS && self.types.is_pointer(value.ty) => {
                self.dereference(value, name.span)
            }
            CaptureMode::Value => self.kept(value),
            _ => value,
        };
        let is_copied = mode == CaptureMode::Value && !self.types.is_borrow(value.ty);
        let is_valid = !is_copied || self.variable_layout(value.ty, value.span).is_some();
        Captured { name, mode, value: if is_valid { value } else { Expr::error(name.span) } }
    }

    /// How the body takes a copy of type `ty`: where it lies, if it may change it or it is large.
    fn taken_as(&self, ty: TypeId, is_const: bool) -> Parameter {
        let in_place = !is_const || self.types.is_aggregate(ty);
        Parameter {
            ty: Qualified { ty, is_const },
            passing: if in_place { Passing::Forwarding } else { Passing::Value },
        }
    }

    fn owning_lambda(
        &mut self,
        id: ClosureId,
        captured: Vec<Captured<'s>>,
        is_const: bool,
        span: Span,
    ) -> Expr {
        let fields: Vec<_> = captured.iter().map(|it| (it.name, it.value.ty)).collect();
        let captures =
            fields.iter().map(|&(name, ty)| (name, self.taken_as(ty, is_const))).collect();
        self.functions.closures[id.index()].captures = captures;
        let ty = self.hidden_struct("lambda", StructKind::Closure(id), &fields);
        let offsets: Vec<_> = self.types.fields(ty).iter().map(|field| field.offset).collect();
        let parts = offsets.into_iter().zip(captured.into_iter().map(|it| it.value)).collect();
        Expr::new(ExprKind::Aggregate { parts, prepare: None }, ty, span)
    }

    fn borrowing_lambda(
        &mut self,
        id: ClosureId,
        captured: Vec<Captured<'s>>,
        is_const: bool,
        span: Span,
    ) -> Expr {
        let (mut captures, mut parts, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for Captured { name, mode, value } in captured {
            let (ty, by_reference) = (value.ty, mode == CaptureMode::Reference);
            let taken = match by_reference {
                _ if self.types.is_borrow(ty) => {
                    Parameter { ty: Qualified { ty, is_const: true }, passing: Passing::Value }
                }
                true => Parameter {
                    ty: Qualified { ty, is_const: value.is_const_place() },
                    passing: Passing::Reference,
                },
                false if is_const => self.taken_as(ty, true),
                false => {
                    let error =
                        Diagnostic::error(name.span, "a lambda that borrows cannot be `mutable`");
                    return self.refuse(error.help(format!(
                        "capture a variable by reference in its place: `&{}`",
                        name.text
                    )));
                }
            };
            let value = match (taken.is_reference(), by_reference) {
                (true, true) => self.bind_reference(value, taken),
                (true, false) => self.address_of_copy(value, true),
                (false, _) => value,
            };
            match self.types.get(ty) {
                Type::BorrowingLambda(inner) => parts.extend(&*self.closure(inner).parts),
                _ => parts
                    .push(Part { ty: value.ty, is_alias: by_reference && !taken.is_reference() }),
            }
            self.add_flattened(value, &mut values);
            captures.push((name, taken));
        }
        if values.iter().any(Expr::is_error) {
            return Expr::error(span);
        }
        let closure = &mut self.functions.closures[id.index()];
        (closure.captures, closure.parts) = (captures.into(), parts.into());
        Expr::new(ExprKind::Sequence(values), self.types.intern(Type::BorrowingLambda(id)), span)
    }

    /// Adds `value` to `all` or, if it is a lambda that borrows, its parts.
    pub fn add_flattened(&mut self, value: Expr, all: &mut Vec<Expr>) {
        match (self.types.get(value.ty), value) {
            (Type::BorrowingLambda(_), Expr { kind: ExprKind::Sequence(parts), .. }) => {
                all.extend(parts)
            }
            (Type::BorrowingLambda(_), value) => self.report(misplaced_lambda(value.span)),
            (_, value) => all.push(value),
        }
    }

    fn add_parts(&mut self, locals: Rc<[LocalId]>) -> PartsId {
        self.functions.parts.push(locals);
        PartsId(self.functions.parts.len() as u32 - 1)
    }

    /// The parameters in which a lambda that borrows arrives.
    pub fn locals_for_parts(&mut self, closure: ClosureId) -> PartsId {
        let parts = Rc::clone(&self.closure(closure).parts);
        let locals = parts.iter().map(|part| self.new_local(part.ty)).collect();
        self.add_parts(locals)
    }

    /// Keeps the parts of `value`, which is such a lambda, for a variable.
    pub fn declare_parts(
        &mut self,
        closure: ClosureId,
        value: Expr,
        out: &mut Vec<Stmt>,
    ) -> PartsId {
        let (parts, mut values) = (Rc::clone(&self.closure(closure).parts), Vec::new());
        self.add_flattened(value, &mut values);
        let keep = |(part, value): (&Part, Expr)| match &value.kind {
            ExprKind::Read(place)
                if let (true, Some(local)) = (part.is_alias, place.as_local()) =>
            {
                local
            }
            _ => self.declare_hidden(value, out),
        };
        let locals = parts.iter().zip(values).map(keep).collect();
        self.add_parts(locals)
    }

    /// The value of such a variable.
    pub fn read_parts(&mut self, ty: TypeId, parts: PartsId, span: Span) -> Expr {
        let locals = self.functions.parts[parts.0 as usize].iter();
        Expr::new(
            ExprKind::Sequence(locals.map(|&local| self.read_local(local, span)).collect()),
            ty,
            span,
        )
    }

    pub fn is_captured(&self, closure: ClosureId, name: &str) -> bool {
        self.closure(closure).captures.iter().any(|(captured, _)| captured.text == name)
    }

    /// Starts the body of a lambda.
    pub fn bind_captures(&mut self, closure: ClosureId) {
        for &(name, taken) in &*Rc::clone(&self.closure(closure).captures) {
            if let Type::BorrowingLambda(inner) = self.types.get(taken.ty.ty) {
                let parts = self.locals_for_parts(inner);
                self.bind(name, Symbol::BorrowingLambda(taken.ty.ty, parts));
                continue;
            }
            let ty = self.carrier(taken);
            let local = self.new_local(ty);
            if name.text == THIS && self.types.is_pointer(ty) {
                self.bind_this(local, name.span);
            } else {
                self.bind_local(local, name, taken);
            }
        }
    }

    /// What to add to the error for assigning to `name`, if the current lambda has captured that.
    pub fn why_capture_is_const(&self, name: &str) -> Option<&'static str> {
        let Kind::Lambda(closure) =
            self.functions[self.functions[self.body.instance?].declaration].kind
        else {
            return None;
        };
        let &(_, taken) = self.closure(closure).captures.iter().find(|it| it.0.text == name)?;
        match taken.passing {
            _ if self.types.is_borrow(taken.ty.ty) => Some(
                "a lambda cannot assign a borrow that it captured: return the new one, or keep an index",
            ),
            Passing::Reference => None,
            _ => Some(
                "the lambda has only a copy: capture it by reference, with `[&]`, or write `mutable`",
            ),
        }
    }
}

/// Whether `symbol` lives in the frame of the function that declares it.
fn is_in_frame(symbol: Symbol) -> bool {
    match symbol {
        Symbol::Variable(variable) => !matches!(variable.home, Home::Global(_)),
        _ => matches!(symbol, Symbol::BorrowingLambda(..) | Symbol::Uninitialized(_)),
    }
}
