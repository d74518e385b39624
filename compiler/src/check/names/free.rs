//! The names that a lambda, or a struct in a block, uses and does not declare.
//!
//! This goes by the syntax alone, so a lambda's captures are known before its body has any types.

use foldhash::HashSet;

use super::Scopes;
use crate::syntax::ast::{
    BaseKind, BaseType, Binder, Declaration, Designator, Dimension, Expr, ExprKind, Function, Item,
    Name, Path, Piece, Stmt, StmtKind, TemplateArgument, Type,
};

/// Each is at its first use, in order.
#[derive(Default)]
pub struct FreeNames<'s> {
    pub values: Vec<Name<'s>>,
    pub types: Vec<Name<'s>>,
    seen: HashSet<(&'s str, bool)>,
    declared: Scopes<'s, ()>,
}

impl<'s> FreeNames<'s> {
    pub fn of_function(function: &Function<'s>) -> Self {
        let mut free = FreeNames::default();
        free.function(function);
        free
    }

    pub fn of_type(definition: &BaseType<'s>) -> Self {
        let mut free = FreeNames::default();
        free.base(definition);
        free
    }

    fn name(&mut self, name: Name<'s>, is_type: bool) {
        if (is_type || self.declared.get(name.text).is_none())
            && self.seen.insert((name.text, is_type))
        {
            if is_type { &mut self.types } else { &mut self.values }.push(name);
        }
    }

    fn declare(&mut self, names: impl IntoIterator<Item = Name<'s>>) {
        names.into_iter().for_each(|name| _ = self.declared.bind(name, ()));
    }

    fn scoped(&mut self, inside: impl FnOnce(&mut Self)) {
        self.declared.open();
        inside(self);
        self.declared.close();
    }

    fn function(&mut self, function: &Function<'s>) {
        self.expressions(function.defaults);
        self.scoped(|this| {
            function.params.iter().chain([&function.result]).for_each(|it| this.whole_type(it));
            this.declare(function.params.iter().filter_map(|param| param.name));
            function.body.iter().for_each(|body| this.block(body.statements));
        });
    }

    fn whole_type(&mut self, ty: &Type<'s>) {
        self.base(&ty.base);
        self.dimensions(ty.shape.dimensions);
    }

    fn dimensions(&mut self, dimensions: &[Dimension<'s>]) {
        self.expressions(dimensions.iter().filter_map(|dimension| dimension.length.as_ref()));
    }

    fn base(&mut self, base: &BaseType<'s>) {
        match base.kind {
            BaseKind::Named(name)
            | BaseKind::Struct(Some(name), None)
            | BaseKind::Enum(Some(name), None) => self.name(name, true),
            BaseKind::Path(path) => self.path(path),
            BaseKind::TypeOf(operand) => self.expression(operand),
            BaseKind::Struct(_, members) => self.members(members.unwrap_or_default()),
            BaseKind::Variant(variant) => {
                variant.alternatives.iter().for_each(|it| self.members(it.members));
                self.members(variant.members);
            }
            BaseKind::Enum(_, body) => {
                for constant in body.iter().flat_map(|body| body.constants) {
                    self.expressions(&constant.value);
                    self.declare(body.filter(|body| !body.is_scoped).map(|_| constant.name));
                }
            }
            BaseKind::Void | BaseKind::Bool | BaseKind::Int(_) | BaseKind::Float => {}
            BaseKind::Double | BaseKind::Auto => {}
        }
    }

    fn members(&mut self, members: &[Item<'s>]) {
        self.scoped(|this| {
            for member in members {
                match member {
                    Item::Declaration(declaration) => this.declaration(declaration),
                    Item::Function(method) => this.declare([method.name]),
                    Item::TypeTemplate(template) => this.base(&template.definition),
                    Item::Namespace(..) | Item::Using(_) | Item::Test(_) | Item::ForTests(_) => {}
                }
            }
            this.declare([Name { text: "this", span: Default::default() }]);
            for member in members {
                if let Item::Function(method) = member {
                    this.function(method);
                }
            }
        });
    }

    fn path(&mut self, path: Path<'s>) {
        self.name(path[0].name, true);
        path.iter().for_each(|segment| self.arguments(segment.arguments));
    }

    fn arguments(&mut self, arguments: Option<&[TemplateArgument<'s>]>) {
        for argument in arguments.unwrap_or_default() {
            match argument {
                TemplateArgument::Type(ty) => self.whole_type(ty),
                TemplateArgument::Value(value) => self.expression(value),
                TemplateArgument::Signature(result, params) => {
                    params.iter().chain([result]).for_each(|ty| self.whole_type(ty))
                }
            }
        }
    }

    fn declaration(&mut self, declaration: &Declaration<'s>) {
        self.base(&declaration.base);
        for variable in declaration.variables {
            self.dimensions(variable.shape.dimensions);
            self.declare([variable.name]);
            self.expressions(&variable.value);
        }
    }

    fn binder(&mut self, binder: &Binder<'s>, value: &Expr<'s>) {
        self.base(&binder.base);
        self.expression(value);
        self.declare(binder.names.iter().copied());
    }

    fn block<'b>(&mut self, statements: impl IntoIterator<Item = &'b Stmt<'s>>)
    where
        's: 'b,
    {
        self.scoped(|this| statements.into_iter().for_each(|statement| this.statement(statement)));
    }

    fn statement(&mut self, statement: &Stmt<'s>) {
        match &statement.kind {
            StmtKind::Empty | StmtKind::Break | StmtKind::Continue | StmtKind::Case(None) => {}
            StmtKind::Expr(expr) | StmtKind::Throw(expr) => self.expression(expr),
            StmtKind::Return(value) => self.expressions(value),
            StmtKind::Declaration(declaration) => self.declaration(declaration),
            StmtKind::Unpack(binder, value) => self.binder(binder, value),
            StmtKind::Block(block) => self.block(block.statements),
            StmtKind::Broken(parts) => parts.iter().for_each(|part| self.statement(part)),
            StmtKind::If { arms, otherwise } => self.scoped(|this| {
                for (condition, body) in *arms {
                    condition.setup.iter().for_each(|setup| this.statement(setup));
                    this.expression(&condition.test);
                    this.block([body]);
                }
                this.block(*otherwise);
            }),
            StmtKind::Loop(plain) => self.scoped(|this| {
                plain.start.iter().for_each(|start| this.statement(start));
                this.expressions(plain.condition.iter().chain(&plain.step));
                this.block([&plain.body]);
            }),
            StmtKind::ForEach(each) => self.scoped(|this| {
                this.binder(&each.binder, &each.items);
                this.block([&each.body]);
            }),
            StmtKind::Switch(value, body) => {
                self.expression(value);
                // What a `case` binds is in scope only up to the next label.
                let is_label = |it: &Stmt<'_>| matches!(it.kind, StmtKind::Case(_));
                let binds = |it: &Stmt<'_>| matches!(it.kind, StmtKind::Case(Some(label)) if label.binding.is_some());
                match body.statements.iter().any(binds) {
                    true => body
                        .statements
                        .chunk_by(|_, next| !is_label(next))
                        .for_each(|it| self.block(it)),
                    false => self.block(body.statements),
                }
            }
            StmtKind::Case(Some(label)) => {
                self.expression(&label.value);
                self.declare(label.binding);
            }
            StmtKind::Try(attempt) => {
                self.block([&attempt.body]);
                self.scoped(|this| {
                    this.declare(attempt.caught.and_then(|caught| caught.name));
                    this.statement(&attempt.handler);
                });
            }
        }
    }

    fn expressions<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr<'s>>)
    where
        's: 'e,
    {
        exprs.into_iter().for_each(|expr| self.expression(expr));
    }

    fn expression(&mut self, expr: &Expr<'s>) {
        match expr.kind {
            ExprKind::Literal(_) => {}
            ExprKind::Name(text) => self.name(Name { text, span: expr.span }, false),
            ExprKind::Path(path) => {
                if let [method] = path {
                    self.name(method.name, false);
                }
                self.path(path);
            }
            ExprKind::Lambda(lambda) => self.scoped(|this| {
                for capture in lambda.captures {
                    match &capture.value {
                        Some(value) => this.expression(value),
                        None => this.name(capture.name, false),
                    }
                }
                this.declare(lambda.captures.iter().map(|capture| capture.name));
                this.function(&lambda.function);
            }),
            ExprKind::Interpolated(pieces) => {
                for piece in pieces {
                    if let Piece::Value(value, _) = piece {
                        self.expression(value);
                    }
                }
            }
            ExprKind::Prefix(_, operand)
            | ExprKind::Step { operand, .. }
            | ExprKind::SizeOf(operand) => self.expression(operand),
            ExprKind::Member { object, member, .. } => {
                self.expression(object);
                self.arguments(member.arguments);
            }
            ExprKind::Infix(first, operations) => {
                self.expressions(std::iter::once(first).chain(operations.iter().map(|it| &it.1)))
            }
            ExprKind::Assign { target: first, value: second, .. }
            | ExprKind::Index(first, second) => self.expressions([first, second]),
            ExprKind::Conditional { arms, otherwise } => {
                self.expressions(arms.iter().flat_map(|(test, arm)| [test, arm]).chain([otherwise]))
            }
            ExprKind::Comma(parts) => self.expressions(parts),
            ExprKind::Call(callee, arguments) => {
                self.expressions(std::iter::once(callee).chain(arguments))
            }
            ExprKind::Cast(ty, operand) => {
                self.whole_type(ty);
                self.expression(operand);
            }
            ExprKind::New(ty, values) => {
                self.whole_type(ty);
                self.expressions(values);
            }
            ExprKind::SizeOfType(ty) => self.whole_type(ty),
            ExprKind::List(elements) | ExprKind::RoundList(elements) => {
                for element in elements {
                    for designator in element.designators {
                        if let Designator::Index(index) = designator {
                            self.expression(index);
                        }
                    }
                    self.expression(&element.value);
                }
            }
        }
    }
}
