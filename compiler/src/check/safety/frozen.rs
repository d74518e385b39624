//! Keeps all that a `const` global reaches from ever changing.
//!
//! Such an object is *frozen*. Lists, maps and `Ref`s are shared by assignment, so this builds a
//! graph of where references flow in the whole program, ignoring the order of statements, and then:
//!
//! - where a frozen value may flow into the heap or a global, or into a variable through which
//!   something is changed or stored, it is *thawed*: replaced by a deep copy, if it really is frozen;
//! - a change that a frozen value can still reach, directly or by a borrow or a `const` variable,
//!   is an error;
//! - all else only reads, and copies nothing.
//!
//! The tree is walked twice in the same order, first to build the graph and then to act on it.

use foldhash::HashMap;

use crate::bytecode::{FunctionId, Import, ImportId};
use crate::check::Checker;
use crate::check::library;
use crate::check::tree::{
    self, CallTarget, Expr, ExprKind, LocalId, Place, Projection, Root, Step, Stmt,
};
use crate::check::types::{Qualified, Type, TypeId};
use crate::diagnostic::Diagnostic;
use crate::service::{MapOp, Service};
use crate::source::Span;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Node(usize);

/// Every place outside a function's own variables. It never holds a frozen value.
const STORED: Node = Node(0);
/// Every value through which something is changed.
const CHANGED: Node = Node(1);

#[derive(Default)]
struct Graph {
    nodes: Vec<NodeData>,
    /// How many nodes the current walk has passed.
    passed: usize,
    is_solved: bool,
}

#[derive(Default)]
struct NodeData {
    into: Vec<Node>,
    from: Vec<Node>,
    /// Whether it is a mutable value, and so may be given a copy.
    can_own: bool,
    /// Whether it leads to [`STORED`] or [`CHANGED`].
    needs_own: bool,
    /// The use of a `const` global whose value it may hold.
    frozen_by: Option<Span>,
}

impl Graph {
    fn node(&mut self, can_own: bool, frozen_by: Option<Span>) -> Node {
        if !self.is_solved {
            self.nodes.push(NodeData { can_own, frozen_by, ..NodeData::default() });
        }
        self.passed += 1;
        Node(self.passed - 1)
    }

    fn connect(&mut self, from: Node, to: Node) {
        if !self.is_solved {
            self.nodes[from.0].into.push(to);
            self.nodes[to.0].from.push(from);
        }
    }

    fn owns(&self, node: Node) -> bool {
        self.nodes[node.0].can_own && self.nodes[node.0].needs_own
    }

    /// Always nothing during the first walk.
    fn frozen_by(&self, node: Option<Node>) -> Option<Span> {
        self.nodes[node?.0].frozen_by.filter(|_| self.is_solved)
    }

    fn solve(&mut self) {
        let mut waiting = vec![STORED, CHANGED];
        while let Some(Node(node)) = waiting.pop() {
            if !std::mem::replace(&mut self.nodes[node].needs_own, true) {
                waiting.extend(&self.nodes[node].from);
            }
        }
        waiting.extend(
            (0..self.nodes.len()).filter(|&it| self.nodes[it].frozen_by.is_some()).map(Node),
        );
        while let Some(Node(node)) = waiting.pop() {
            for next in std::mem::take(&mut self.nodes[node].into) {
                if !self.owns(next) && self.nodes[next.0].frozen_by.is_none() {
                    self.nodes[next.0].frozen_by = self.nodes[node].frozen_by;
                    waiting.push(next);
                }
            }
        }
        self.is_solved = true;
    }
}

/// A function's nodes: one for its result, and then one for each local.
#[derive(Clone, Copy)]
struct FunctionNodes {
    result: Node,
    changes_its_object: bool,
    gives_part_of_its_object: bool,
}

impl FunctionNodes {
    fn local(self, local: LocalId) -> Node {
        Node(self.result.0 + 1 + local.index())
    }
}

struct Walk<'c, 'a, 's> {
    checker: &'c mut Checker<'a, 's>,
    graph: Graph,
    functions: HashMap<FunctionId, FunctionNodes>,
    current: FunctionNodes,
}

impl Checker<'_, '_> {
    /// `functions` must be all those that handle references.
    pub fn protect_const_globals(&mut self, functions: &mut [(FunctionId, tree::Function)]) {
        if self.program.frozen_globals.is_empty() {
            return;
        }
        let mut graph = Graph::default();
        let builtin = [graph.node(true, None), graph.node(false, None)];
        debug_assert!(builtin == [STORED, CHANGED]);
        let mut nodes = HashMap::default();
        for (id, function) in functions.iter() {
            let (result, changes_its_object) =
                (graph.node(false, None), function.changes_its_object);
            let gives_part_of_its_object =
                function.is_library && library::gives_part_of_its_object(&function.name);
            nodes.insert(
                *id,
                FunctionNodes { result, changes_its_object, gives_part_of_its_object },
            );
            for (position, local) in function.locals.iter().enumerate() {
                // A hidden local, and the object of a method, stand for the original.
                let is_alias = local.name.is_none() || (function.is_library && position == 0);
                graph.node(!(is_alias || local.is_const || self.types.is_borrow(local.ty)), None);
            }
        }
        let start = graph.passed;
        let mut walk = Walk {
            checker: self,
            graph,
            functions: nodes,
            current: FunctionNodes {
                result: STORED,
                changes_its_object: false,
                gives_part_of_its_object: false,
            },
        };
        walk.program(functions);
        walk.graph.solve();
        walk.graph.passed = start;
        walk.program(functions);
    }
}

impl Walk<'_, '_, '_> {
    fn program(&mut self, functions: &mut [(FunctionId, tree::Function)]) {
        for (id, function) in functions {
            self.current = self.functions[id];
            self.statements(&mut function.body);
        }
    }

    fn statements(&mut self, statements: &mut [Stmt]) {
        statements.iter_mut().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &mut Stmt) {
        match statement {
            Stmt::Expr(expr) => _ = self.value(expr),
            Stmt::Declare(local, Some(value), _) => self.flow(value, self.current.local(*local)),
            Stmt::Return(Some(value), _) => self.flow(value, self.current.result),
            Stmt::If { arms, otherwise } => {
                for tree::Arm { setup, condition, body } in arms {
                    self.statements(setup);
                    self.value(condition);
                    self.statements(body);
                }
                self.statements(otherwise);
            }
            Stmt::Loop(plain) => {
                self.read_all([&mut plain.condition].into_iter().chain(&mut plain.step));
                self.statements(&mut plain.body);
            }
            Stmt::Switch(switch) => {
                self.value(&mut switch.value);
                switch.sections.iter_mut().for_each(|section| self.statements(section));
            }
            Stmt::Try { body, handler } => {
                self.statements(body);
                self.statements(handler);
            }
            // It is a literal or, if the global is `const`, it is copied when it is frozen.
            Stmt::Initialize(_, value) => _ = self.value(value),
            Stmt::Declare(_, None, _)
            | Stmt::Return(None, _)
            | Stmt::Break(_)
            | Stmt::Continue(_) => {}
        }
    }

    /// Walks `value`, which is then copied into `node`.
    fn flow(&mut self, value: &mut Expr, node: Node) {
        let origin = self.value(value);
        self.flow_from(origin, value, node);
    }

    fn flow_from(&mut self, origin: Option<Node>, value: &mut Expr, node: Node) {
        origin.inspect(|&origin| self.graph.connect(origin, node));
        if self.graph.frozen_by(origin).is_some() && self.graph.owns(node) {
            self.thaw(value);
        }
    }

    /// `*thaw(&copy_of_value)`
    fn thaw(&mut self, value: &mut Expr) {
        let (ty, span) = (value.ty, value.span);
        let copy = ExprKind::Spill(Box::new(std::mem::replace(value, Expr::error(span))));
        let service = Service::Thaw(self.checker.types.position(ty));
        let thawed = self.checker.service(
            service,
            vec![Expr::new(copy, TypeId::NULL, span)],
            TypeId::NULL,
            span,
        );
        *value =
            Expr::read(Place::new(Root::Pointer(Box::new(thawed)), Qualified::mutable(ty), span));
    }

    /// Notes that what `origin` refers to is changed at `span`.
    fn change(&mut self, origin: Option<Node>, span: Span) {
        origin.inspect(|&origin| self.graph.connect(origin, CHANGED));
        if let Some(global) = self.graph.frozen_by(origin) {
            let span = if self.checker.sources.is_in_library(span) { global } else { span };
            let error = Diagnostic::error(span, "cannot change what a `const` global holds")
                .related(global, "this is `const`, and so is all that it reaches")
                .help("copy it into a variable that is not `const`, or remove `const` from the global");
            self.checker.report(error);
        }
    }

    fn read_all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e mut Expr>) {
        exprs.into_iter().for_each(|expr| _ = self.value(expr));
    }

    /// Walks `expr`, and gives the node for the references in its value, if it has any.
    fn value(&mut self, expr: &mut Expr) -> Option<Node> {
        let types = &self.checker.types;
        let has_references = types.has_handles(expr.ty) || types.borrowed(expr.ty).is_some();
        let origin = match &mut expr.kind {
            ExprKind::Constant(_) | ExprKind::Text { .. } | ExprKind::Current => None,
            ExprKind::Read(place) | ExprKind::AddressOf(place) | ExprKind::SpanOf(place) => {
                self.place(place)
            }
            ExprKind::HostSpan { place, .. } => self.place(place).and(None),
            ExprKind::Length(inner)
            | ExprKind::Not(inner)
            | ExprKind::Fail(_, inner)
            | ExprKind::Spill(inner) => self.value(inner),
            ExprKind::Slice(parts) => {
                self.read_all(&mut parts[1..]);
                self.value(&mut parts[0])
            }
            ExprKind::Chain(first, steps) => self.chain(first, steps),
            ExprKind::Logical { operands: parts, .. } | ExprKind::Sequence(parts) => {
                parts.iter_mut().fold(None, |_, part| self.value(part))
            }
            ExprKind::Conditional { arms, otherwise } => {
                let either = self.graph.node(false, None);
                for (test, arm) in arms {
                    self.value(test);
                    self.flow(arm, either);
                }
                self.flow(otherwise, either);
                Some(either)
            }
            ExprKind::Assign(place, value) | ExprKind::Update { place, value, .. } => {
                self.assignment(place, value, expr.span)
            }
            ExprKind::Let(local, parts) => {
                self.flow(&mut parts[0], self.current.local(*local));
                self.value(&mut parts[1])
            }
            ExprKind::With(first, effects) => {
                self.read_all(effects);
                self.value(first)
            }
            ExprKind::New(_, value) => {
                value.iter_mut().for_each(|value| self.flow(value, STORED));
                None
            }
            // A `case` gathers its payload this way, and must copy nothing if it only reads.
            ExprKind::Aggregate { parts, .. }
                if types.as_struct(expr.ty).is_some_and(|it| it.variant().is_some()) =>
            {
                let payload = self.graph.node(false, None);
                parts.iter_mut().for_each(|(_, part)| self.flow(part, payload));
                Some(payload)
            }
            ExprKind::Aggregate { parts, .. } => {
                parts.iter_mut().for_each(|(_, part)| self.flow(part, STORED));
                None
            }
            ExprKind::Call(CallTarget::Import(import), arguments) => {
                self.import_call(*import, arguments, expr.span)
            }
            ExprKind::Call(CallTarget::Script(callee), arguments) => {
                let result = self.script_call(*callee, arguments, expr.span);
                // A result that is not a borrow is a mutable value of its own.
                let own = self.graph.node(self.checker.types.has_handles(expr.ty), None);
                self.flow_from(result.filter(|_| has_references), expr, own);
                Some(own)
            }
        };
        origin.filter(|_| has_references)
    }

    /// Walks `place`, and gives the node for the variable or the object that it is part of.
    fn place(&mut self, place: &mut Place) -> Option<Node> {
        for projection in &mut place.path {
            if let Projection::Index { index, .. } = projection {
                self.value(index);
            }
        }
        match &mut place.root {
            Root::Local(local) => Some(self.current.local(*local)),
            Root::Global(offset) => self
                .checker
                .program
                .frozen_globals
                .contains(offset)
                .then(|| self.graph.node(false, Some(place.span))),
            Root::Pointer(base) | Root::Span(base) | Root::Temporary(base) => self.value(base),
            Root::List(list) | Root::Append { list, .. } => self.value(list),
            Root::Entry { map, key, lookup } => {
                let import = &self.checker.program.imports[lookup.index()];
                match (import, &mut key.kind) {
                    (Import::Service(Service::Map(MapOp::Insert, _)), ExprKind::Spill(key)) => {
                        self.flow(key, STORED)
                    }
                    _ => _ = self.value(key),
                }
                self.value(map)
            }
        }
    }

    fn assignment(&mut self, place: &mut Place, value: &mut Expr, span: Span) -> Option<Node> {
        let object = self.place(place);
        if !matches!(place.root, Root::Local(_)) {
            self.change(object, span);
        }
        let local = place.as_local().map(|local| self.current.local(local));
        self.flow(value, local.unwrap_or(STORED));
        local
    }

    /// A frozen `Ref` is not equal to any copy of it, so it cannot serve as a sentinel.
    fn chain(&mut self, first: &mut Expr, steps: &mut [Step]) -> Option<Node> {
        let origin = self.value(first);
        for step in steps {
            let (Step::Binary(_, _, operand, _)
            | Step::Compare(_, _, operand)
            | Step::Math(_, Some(operand))) = step
            else {
                continue;
            };
            let other = self.value(operand);
            for (global, other, origin) in
                [(&*first, &*operand, other), (&*operand, &*first, origin)]
            {
                let is_global = matches!(&global.kind, ExprKind::Read(Place { root: Root::Global(offset), .. })
                    if self.checker.program.frozen_globals.contains(offset));
                let is_ref = matches!(self.checker.types.get(global.ty), Type::Ref(_));
                if is_global
                    && is_ref
                    && self.graph.is_solved
                    && other.bits().is_none()
                    && self.graph.frozen_by(origin).is_none()
                {
                    let message = "only a copy of this `const` global's object can be kept, so these are never equal";
                    self.checker.report(
                        Diagnostic::error(global.span, message)
                            .help("remove `const` from the global"),
                    );
                }
            }
        }
        origin
    }

    fn import_call(
        &mut self,
        import: ImportId,
        arguments: &mut [Expr],
        span: Span,
    ) -> Option<Node> {
        let (is_host, changes_first) = match &self.checker.program.imports[import.index()] {
            Import::Host { .. } => (true, false),
            Import::Service(Service::List(..) | Service::Map(MapOp::Remove | MapOp::Clear, _)) => {
                (false, true)
            }
            Import::Service(_) => (false, false),
        };
        let mut first = None;
        for (position, argument) in arguments.iter_mut().enumerate() {
            let origin = self.value(argument);
            let is_writable =
                self.checker.types.borrowed(argument.ty).is_some_and(|it| !it.is_const);
            if (is_host && is_writable) || (changes_first && position == 0) {
                self.change(origin, span);
            }
            // `find` gives a pointer into its map. What `split` gives is new, but text has no node.
            first = first.or(origin.filter(|_| position == 0 && !is_host));
        }
        first
    }

    /// Gives the node for the callee's result.
    fn script_call(
        &mut self,
        callee: FunctionId,
        arguments: &mut [Expr],
        span: Span,
    ) -> Option<Node> {
        let Some(&nodes) = self.functions.get(&callee) else {
            self.read_all(arguments);
            return None;
        };
        // If all calls shared its nodes, one whose result is stored would make every other copy.
        if nodes.gives_part_of_its_object {
            let object = self.value(&mut arguments[0]);
            self.read_all(&mut arguments[1..]);
            return object;
        }
        for (parameter, argument) in (0..).map(LocalId).zip(arguments) {
            if parameter == LocalId(0) && nodes.changes_its_object {
                let object = self.value(argument);
                self.change(object, span);
            } else {
                self.flow(argument, nodes.local(parameter));
            }
        }
        Some(nodes.result)
    }
}
