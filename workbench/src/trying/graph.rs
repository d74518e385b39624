//! Where the page draws each formula, and each arrow between two.

use std::collections::HashMap;

use dsvm_formula::Source;
use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::{Point, Position};
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

/// Nobody can read more at once, and laying them out takes long.
const MOST_NODES: usize = 60;
const MOST_EDGES: usize = 150;

const NODE_HEIGHT: f64 = 44.0;
const NODE_WIDTHS: (f64, f64) = (84.0, 200.0);
const CHARACTER_WIDTH: f64 = 8.0;

/// The least room round a node, along and across the arrows.
const HALO: (f64, f64) = (40.0, 10.0);

#[derive(Default, Serialize)]
pub struct Graph {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    /// Whether some of what the drawn formulas use is left out.
    is_partial: bool,
}

#[derive(Serialize)]
struct Node {
    name: String,
    /// Left, top, width and height.
    bounds: [f64; 4],
}

#[derive(Serialize)]
struct Edge {
    from: usize,
    to: usize,
    /// Where it passes the columns between its ends.
    via: Vec<[f64; 2]>,
}

/// Lays out what is nearest to `focus`, or else to the outputs.
pub fn lay_out(source: &Source, focus: Option<&str>) -> Graph {
    let mut names: Vec<&str> = match focus.and_then(|name| source.definition(name)) {
        Some(definition) => vec![definition.name()],
        None => source.outputs().take(MOST_NODES).collect(),
    };
    let mut numbers: HashMap<&str, usize> = names.iter().copied().zip(0..).collect();
    let mut graph = Graph::default();
    let mut user = 0;
    while let Some(&name) = names.get(user) {
        for used in source.definition(name).map(|it| it.uses()).unwrap_or_default() {
            if graph.edges.len() == MOST_EDGES
                || names.len() == MOST_NODES && !numbers.contains_key(used)
            {
                graph.is_partial = true;
                continue;
            }
            let from = *numbers.entry(used).or_insert_with(|| {
                names.push(used);
                names.len() - 1
            });
            graph.edges.push(Edge { from, to: user, via: Vec::new() });
        }
        user += 1;
    }
    graph.place(&names);
    graph
}

impl Graph {
    fn place(&mut self, names: &[&str]) {
        let mut drawing = VisualGraph::new(Orientation::LeftToRight);
        let add = |name: &&str| {
            let width =
                (CHARACTER_WIDTH * (name.width() + 2) as f64).clamp(NODE_WIDTHS.0, NODE_WIDTHS.1);
            let (shape, size) = (ShapeKind::new_box(""), Point::new(width, NODE_HEIGHT));
            let mut element =
                Element::create(shape, StyleAttr::simple(), Orientation::TopToBottom, size);
            element.pos =
                Position::new(Point::zero(), size, Point::zero(), Point::new(HALO.0, HALO.1));
            drawing.add_node(element)
        };
        let handles: Vec<_> = names.iter().map(add).collect();
        for (number, edge) in self.edges.iter().enumerate() {
            let arrow = Arrow::simple_with_properties("", number.to_string());
            drawing.add_edge(arrow, handles[edge.from], handles[edge.to]);
        }
        drawing.do_it(false, false, false, self);
        for (name, handle) in names.iter().zip(handles) {
            let (corner, size) =
                (drawing.pos(handle).bbox(false).0, drawing.pos(handle).size(false));
            self.nodes.push(Node {
                name: (*name).to_owned(),
                bounds: [corner.x, corner.y, size.x, size.y],
            });
        }
    }
}

/// It takes only points. No name passes through the library, so none can become markup.
impl RenderBackend for Graph {
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        _: (bool, bool),
        _: &StyleAttr,
        number: Option<String>,
        _: &str,
    ) {
        let edge = number.and_then(|number| self.edges.get_mut(number.parse::<usize>().ok()?));
        if let (Some(edge), [_, between @ .., _]) = (edge, path) {
            edge.via = between.iter().map(|(_, point)| [point.x, point.y]).collect();
        }
    }

    fn draw_rect(
        &mut self,
        _: Point,
        _: Point,
        _: &StyleAttr,
        _: Option<String>,
        _: Option<ClipHandle>,
    ) {
    }

    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_text(&mut self, _: Point, _: &str, _: &StyleAttr) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
