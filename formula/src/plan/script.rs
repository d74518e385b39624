//! Writes the DScript that computes a schedule's groups.

use std::fmt::Write;

use dsvm_compiler::host::HostStruct;
use foldhash::{HashMap, HashSet};

use super::demand::Demand;
use super::frame::Word;
use super::names::Names;
use super::schedule::{Group, Schedule, Style};
use super::spelling::{self, type_name};
use super::storage::{Home, Storage};
use crate::Schema;
use crate::graph::{Graph, Kind, NodeId, Op, Ties};

/// The start of every function's name.
pub const PREFIX: &str = "_formulas_";

/// A part of an expression that is nested more deeply gets a variable.
const DEEPEST: usize = 6;

pub struct Script {
    pub text: String,
    /// The names of the functions that the scorer calls, in the order of their groups.
    pub entries: Vec<String>,
    pub frame: (String, HostStruct),
}

struct Writer<'a> {
    graph: &'a Graph,
    demand: &'a Demand,
    storage: &'a Storage,
    names: Names<'a>,
    variant: &'a str,
    frame_type: String,
    text: String,
}

/// The function that is being written.
#[derive(Default)]
struct Body {
    /// What goes ahead of its loop, and the statements in it.
    ahead: String,
    statements: String,
    indent: &'static str,
    /// The text for each node that it has computed or read, and how deeply that is nested.
    values: HashMap<NodeId, (String, usize)>,
    spans: HashSet<Word>,
    /// Whether it has a loop, which reads each value and span of the frame once, ahead of itself.
    is_loop: bool,
}

impl Body {
    fn statement(&mut self, text: std::fmt::Arguments<'_>) {
        _ = writeln!(self.statements, "{}{text};", self.indent);
    }
}

impl Script {
    pub(super) fn write(
        schema: &Schema,
        graph: &Graph,
        demand: &Demand,
        schedule: &Schedule,
        storage: &Storage,
        variant: &str,
    ) -> Script {
        let (names, frame_type) = (Names::new(schema, graph), format!("{PREFIX}{variant}"));
        let mut writer =
            Writer { graph, demand, storage, names, variant, frame_type, text: String::new() };
        let mut entries = Vec::new();
        for group in &schedule.groups {
            match group.style {
                _ if matches!(graph[group.nodes[0]].op, Op::Choice(_)) => {}
                Style::OverBatch | Style::Column => writer.describe(group),
                _ => entries.push(writer.entry(group, entries.len())),
            }
        }
        for id in demand.needed(graph) {
            if let Op::Member(constants) = &graph[id].op {
                let name = writer.function_name(id) + "__search";
                writer.text +=
                    &spelling::search(&name, graph[graph[id].operands[0]].kind, constants);
            }
            if demand.of(id).is_function {
                writer.function(id);
            }
        }
        Script { text: writer.text, entries, frame: (writer.frame_type, storage.frame.layout()) }
    }
}

impl Writer<'_> {
    /// A comment, for a step that the scorer does itself.
    fn describe(&mut self, group: &Group) {
        for &id in &group.nodes {
            let node = &self.graph[id];
            let operands = node
                .operands
                .iter()
                .map(|&it| self.constant(it).unwrap_or_else(|| self.names.of(it)));
            let operands = operands.collect::<Vec<_>>().join(", ");
            let function = match node.op {
                Op::Math(function) => function.to_string(),
                Op::Statistic(statistic) => format!("{statistic:?}").to_lowercase(),
                Op::Rank(Ties::Shared) => "rank".to_owned(),
                Op::Rank(Ties::ByPosition) => "row_number".to_owned(),
                Op::Native(native) => native.name().to_owned(),
                Op::Neighbour(side) => format!("position_of_{side:?}").to_lowercase(),
                Op::Model(_) => "model".to_owned(),
                Op::Groups => "groups".to_owned(),
                Op::Gather => "gather".to_owned(),
                _ => "is_false_tie".to_owned(),
            };
            _ = writeln!(
                self.text,
                "// Over a column: {} = {function}({operands})\n",
                self.names.of(id)
            );
        }
    }

    fn constant(&self, id: NodeId) -> Option<String> {
        spelling::constant(&self.graph[id].op, self.graph[id].kind)
    }

    fn function_name(&mut self, id: NodeId) -> String {
        format!("{PREFIX}{}_{}", self.variant, self.names.of(id))
    }

    /// Writes the function for a group, and gives its prototype.
    fn entry(&mut self, group: &Group, number: usize) -> String {
        let is_loop = group.style != Style::Request;
        let mut body =
            Body { is_loop, indent: if is_loop { "        " } else { "    " }, ..Body::default() };
        for &id in &group.nodes {
            let mut value = self.compute(&mut body, id, is_loop);
            let is_a_formula = |user: &NodeId| self.graph[*user].origin != self.graph[id].origin;
            let (home, need) = (self.storage.home(id), self.demand.of(id));
            let is_last_of_formula = self.graph.next(id).as_ref().is_none_or(is_a_formula);
            if need.uses > 1
                || home.is_some()
                || value.1 > DEEPEST
                || is_last_of_formula
                || matches!(self.graph[id].op, Op::Call(_) | Op::Native(_))
            {
                value = (self.declare(&mut body, id, &value.0), 0);
            }
            if let Some(home) = home {
                let place = self.place(&mut body, id, home);
                body.statement(format_args!("{place} = {}", value.0));
            }
            body.values.insert(id, value);
        }
        let name = format!("{PREFIX}{}_{number}", self.variant);
        let prototype = format!("void {name}({} *_frame)", self.frame_type);
        let Body { ahead, statements, .. } = body;
        _ = match is_loop {
            true => writeln!(
                self.text,
                "{prototype} {{\n    int _i__end = _frame->count;\n{ahead}    for (int _i = 0; _i < _i__end; _i++) {{\n{statements}    }}\n}}\n"
            ),
            false => writeln!(self.text, "{prototype} {{\n    int _i = 0;\n{statements}}}\n"),
        };
        name
    }

    /// Writes the function that computes a node for one item, when that is asked for.
    fn function(&mut self, id: NodeId) {
        let mut body = Body { indent: "    ", ..Body::default() };
        let memory = self.storage.has_run.get(&id).copied().zip(self.storage.home(id));
        let memory = memory
            .map(|homes| <[Home; 2]>::from(homes).map(|home| self.place(&mut body, id, home)));
        if let Some([has_run, place]) = &memory {
            body.statement(format_args!(
                "if ({has_run}) return ({}){place}",
                type_name(self.graph[id].kind)
            ));
        }
        let (value, _) = self.compute(&mut body, id, false);
        let value = self.declare(&mut body, id, &value);
        if let Some([has_run, place]) = &memory {
            body.statement(format_args!("{place} = {value}"));
            body.statement(format_args!("{has_run} = true"));
        }
        let (ty, name) = (type_name(self.graph[id].kind), self.function_name(id));
        _ = writeln!(
            self.text,
            "{ty} {name}({} *_frame, int _i) {{\n{}    return {value};\n}}\n",
            self.frame_type, body.statements
        );
    }

    fn declare(&mut self, body: &mut Body, id: NodeId, value: &str) -> String {
        let name = self.names.of(id);
        body.statement(format_args!("{} {name} = {value}", type_name(self.graph[id].kind)));
        body.values.insert(id, (name.clone(), 0));
        name
    }

    /// The expression for `id`, and how deeply it is nested. `is_branchless` if a choice is to have
    /// nothing left to do in its arms, which is what lets a loop run in vectors.
    fn compute(&mut self, body: &mut Body, id: NodeId, is_branchless: bool) -> (String, usize) {
        let node = &self.graph[id];
        let (is_call, mut operands, mut depth) = (matches!(node.op, Op::Call(_)), Vec::new(), 0);
        for (position, &operand) in node.operands.iter().enumerate() {
            let (text, nesting) = self.value(body, operand);
            let is_arm = node.op == Op::Select && position > 0;
            // Arguments are ready before a call is noted, as they may make calls of their own.
            let is_named = (nesting > 0 && is_arm && is_branchless)
                || (is_call && (nesting > 0 || self.demand.of(operand).is_function));
            operands.push(
                match (is_named && body.values.get(&operand).is_none_or(|it| it.1 > 0), nesting) {
                    (true, _) => self.declare(body, operand, &text),
                    (_, 0) => text,
                    _ => format!("({text})"),
                },
            );
            depth = depth.max(nesting);
        }
        if is_call {
            body.statement(format_args!("_frame->call = {}, _frame->item = _i", id.index() + 1));
        }
        let text = match node.op {
            Op::Member(_) => format!("{}__search({})", self.function_name(id), operands[0]),
            _ => spelling::operation(self.graph, id, &operands),
        };
        (text, depth + 1)
    }

    /// The text for an operand, and how deeply it is nested.
    fn value(&mut self, body: &mut Body, id: NodeId) -> (String, usize) {
        if let Some(known) = body.values.get(&id).cloned().or_else(|| Some((self.constant(id)?, 0)))
        {
            return known;
        }
        if self.demand.of(id).is_function {
            return (format!("{}(_frame, _i)", self.function_name(id)), 0);
        }
        let home = self.storage.home(id).expect("what one step hands another has a home");
        let (place, kind) = (self.place(body, id, home), self.graph[id].kind);
        // Only the host's columns and fields have other types than the script computes in.
        let is_own = matches!(home, Home::Word(_) | Home::Slot(..));
        let read = match kind {
            Kind::Flag => format!("({place} != 0)"),
            _ if is_own => place,
            Kind::Long => format!("(long){place}"),
            Kind::Double => format!("(double){place}"),
            Kind::Text => place,
        };
        match (body.is_loop, home) {
            (false, _) => (read, 0),
            (true, Home::Word(_)) => {
                let name = self.names.of(id);
                _ = writeln!(body.ahead, "    {} {name} = {read};", type_name(kind));
                body.values.insert(id, (name.clone(), 0));
                (name, 0)
            }
            (true, _) => (self.declare(body, id, &read), 0),
        }
    }

    /// The text with which the value of `id` at `home` is read or written.
    fn place(&mut self, body: &mut Body, id: NodeId, home: Home) -> String {
        let (word, field) = match home {
            Home::Word(word) => return format!("_frame->{}", word.name()),
            Home::Slot(word, _) | Home::Column(word) => (word, String::new()),
            Home::Field(word, offset) => (word, format!(".w{offset}")),
        };
        if !body.is_loop {
            return format!("_frame->{}[_i]{field}", word.name());
        }
        let span = if field.is_empty() {
            self.names.of(id) + "__all"
        } else {
            format!("_i__{}", word.name())
        };
        if body.spans.insert(word) {
            _ = writeln!(body.ahead, "    auto {span} = _frame->{};", word.name());
        }
        format!("{span}[_i]{field}")
    }
}
