//! Puts the nodes into groups that run one after another.
//!
//! What cannot run in vectors gets loops of its own, so that it does not hold back the rest.

use dsvm_compiler::scalar::BinaryOp::{DivU, Mul, Rem, RemU};
use dsvm_compiler::scalar::UnaryOp;

use super::demand::Demand;
use crate::graph::{Audience, Graph, Kind, Native, NodeId, Op};

/// The most nodes in one loop, which bounds the JIT's work on each function.
const LARGEST_GROUP: usize = 256;

/// In the order in which they run. The last three then repeat for as long as the pass needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    OverBatch,
    Request,
    Scalar,
    Vector,
    /// One node, which Rust computes over a column.
    Column,
}

const CYCLE: usize = 3;

pub struct Group {
    pub pass: usize,
    pub style: Style,
    /// Each after its operands.
    pub nodes: Vec<NodeId>,
}

pub struct Schedule {
    pub groups: Vec<Group>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Moment {
    pass: usize,
    turn: usize,
}

/// None for a node that no group computes: a leaf, or a function.
fn style(graph: &Graph, demand: &Demand, id: NodeId) -> Option<Style> {
    let node = &graph[id];
    let is_awkward =
        |&operand: &NodeId| graph[operand].kind == Kind::Text || demand.of(operand).is_function;
    // Of what a script has not computed, only the host's text can be read from Rust.
    let is_column =
        |id: NodeId| graph[id].is_per_item && graph[id].is_leaf() == (graph[id].kind == Kind::Text);
    Some(match node.op {
        _ if node.is_leaf() => return None,
        _ if demand.of(id).is_function => return None,
        _ if node.op.is_over_batch() => Style::OverBatch,
        _ if !node.is_per_item => Style::Request,
        Op::Math(_) | Op::Choice(_) => Style::Column,
        Op::Native(Native::Vectors(..)) => Style::Column,
        Op::Native(Native::Has(_) | Native::Get(_) | Native::Intern)
            if is_column(node.operands[0]) =>
        {
            Style::Column
        }
        Op::Call(_) | Op::Native(_) | Op::Member(_) => Style::Scalar,
        Op::Wrapping(Mul | DivU | Rem | RemU) | Op::Unary(UnaryOp::F64ToI64) => Style::Scalar,
        _ if node.operands.iter().any(is_awkward) => Style::Scalar,
        _ => Style::Vector,
    })
}

impl Schedule {
    pub fn new(graph: &Graph, demand: &Demand) -> Schedule {
        let styles: Vec<_> = graph.ids().map(|id| style(graph, demand, id)).collect();
        let mut moments = earliest(graph, demand, &styles);
        delay(graph, demand, &styles, &mut moments);

        let mut nodes: Vec<_> =
            demand.needed(graph).filter_map(|id| Some((id, styles[id.index()]?))).collect();
        let stages = stages(graph, demand, &moments);
        let of_masks = only_of_masks(graph, demand);
        let key = |&(id, _): &(NodeId, _)| {
            (moments[id.index()], !of_masks[id.index()], stages[id.index()], company(graph, id))
        };
        nodes.sort_by_key(key);
        let mut groups = Vec::new();
        for together in nodes.chunk_by(|a, b| key(a) == key(b)) {
            let (first, style) = together[0];
            for chunk in together.chunks(if style == Style::Column { 1 } else { LARGEST_GROUP }) {
                groups.push(Group {
                    pass: moments[first.index()].pass,
                    style,
                    nodes: chunk.iter().map(|it| it.0).collect(),
                });
            }
        }
        Schedule { groups }
    }
}

/// A version runs all of a group or none of it, and the script makes no choice.
fn company(graph: &Graph, id: NodeId) -> (bool, Audience) {
    (matches!(graph[id].op, Op::Choice(_)), graph[id].audience)
}

/// The nodes that only combine the masks of inputs. In a loop of their own, they run in lanes of one byte.
fn only_of_masks(graph: &Graph, demand: &Demand) -> Vec<bool> {
    let mut of_masks = vec![false; graph.len()];
    for id in demand.needed(graph) {
        let is_ready = |it: &NodeId| of_masks[it.index()] || !graph[*it].is_per_item;
        of_masks[id.index()] = match graph[id].op {
            Op::IsMissing(_) => true,
            Op::Or | Op::And | Op::Not => {
                graph[id].is_per_item && graph[id].operands.iter().all(is_ready)
            }
            _ => false,
        };
    }
    of_masks
}

/// Orders the nodes of one moment that depend on each other and cannot share a group.
fn stages(graph: &Graph, demand: &Demand, moments: &[Moment]) -> Vec<usize> {
    let mut stages = vec![0; graph.len()];
    for id in demand.needed(graph) {
        let is_near =
            |it: &&NodeId| !graph[**it].is_leaf() && moments[it.index()] == moments[id.index()];
        let after = |&it: &NodeId| {
            stages[it.index()] + usize::from(company(graph, it) != company(graph, id))
        };
        stages[id.index()] =
            graph[id].operands.iter().filter(is_near).map(after).max().unwrap_or(0);
    }
    stages
}

fn earliest(graph: &Graph, demand: &Demand, styles: &[Option<Style>]) -> Vec<Moment> {
    let mut moments = vec![Moment::default(); graph.len()];
    for id in demand.needed(graph) {
        let ready =
            graph[id].operands.iter().map(|it| moments[it.index()]).max().unwrap_or_default();
        moments[id.index()] = match styles[id.index()].map(|style| (style, style as usize)) {
            None => ready,
            Some((Style::OverBatch, turn)) => Moment { pass: ready.pass + 1, turn },
            Some((_, first)) => Moment {
                turn: first + ready.turn.saturating_sub(first).next_multiple_of(CYCLE),
                ..ready
            },
        };
    }
    moments
}

/// Moves each node as late in its pass as its users allow, so that fewer values wait in columns.
fn delay(graph: &Graph, demand: &Demand, styles: &[Option<Style>], moments: &mut [Moment]) {
    let mut wanted_by: Vec<Option<Moment>> = vec![None; graph.len()];
    for id in demand.needed(graph).rev() {
        let moment = &mut moments[id.index()];
        match (styles[id.index()], wanted_by[id.index()]) {
            (None, Some(wanted)) => *moment = wanted,
            (Some(Style::Scalar | Style::Vector | Style::Column), Some(wanted))
                if wanted.pass == moment.pass =>
            {
                moment.turn += (wanted.turn - moment.turn) / CYCLE * CYCLE;
            }
            _ => {}
        }
        for operand in &graph[id].operands {
            let wanted = wanted_by[operand.index()].get_or_insert(*moment);
            *wanted = (*wanted).min(*moment);
        }
    }
}
