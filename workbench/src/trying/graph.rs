//! Where the page draws each formula, and each arrow between two.

use dsvm_formula::Source;
use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::{Point, Position};
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

/// A graph within these is drawn whole. Nobody can read more at once, and laying it out takes long.
const WHOLE: Bounds =
    Bounds { columns: 10, height: 24, nodes: 40, edges: 64, has_long_edges: true };
const PART: Bounds = Bounds { columns: 4, height: 10, nodes: 30, edges: 48, has_long_edges: false };

struct Bounds {
    columns: usize,
    /// The nodes that are first reached at one distance from the start.
    height: usize,
    nodes: usize,
    edges: usize,
    /// Whether an edge may pass over columns. Those are what tangles a drawing.
    has_long_edges: bool,
}

const NODE_HEIGHT: f64 = 44.0;
const NODE_WIDTHS: (f64, f64) = (84.0, 200.0);
const CHARACTER_WIDTH: f64 = 8.0;

/// The least room round a node, along and across the arrows.
const HALO: (f64, f64) = (40.0, 10.0);

#[derive(Default, Serialize)]
pub struct Graph {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    /// Whether some formulas or arrows are left out.
    is_partial: bool,
}

#[derive(Serialize)]
struct Node {
    name: String,
    /// Left, top, width and height.
    bounds: [f64; 4],
    /// How many of its arrows from what it uses are left out.
    hidden: usize,
}

#[derive(Serialize)]
struct Edge {
    from: usize,
    to: usize,
    /// Where it passes the columns between its ends.
    via: Vec<[f64; 2]>,
}

/// Lays out all, or else what is nearest to `focus` or to the outputs.
pub fn lay_out(source: &Source, focus: Option<&str>) -> Graph {
    let outputs: Vec<_> = source.outputs().collect();
    let mut selection = Selection::from(source, &outputs, &WHOLE);
    let is_partial = selection.is_partial || selection.longest_path() > WHOLE.columns;
    if is_partial {
        let focus = focus.and_then(|name| {
            let mut names =
                source.definitions().flat_map(|it| [vec![it.name()], it.uses()].concat());
            names.find(|it| *it == name)
        });
        selection =
            Selection::from(source, focus.as_ref().map_or(&outputs, std::slice::from_ref), &PART);
        focus.inspect(|focus| selection.add_users(source, focus));
    }
    let mut graph = Graph { nodes: Vec::new(), edges: selection.edges, is_partial };
    graph.place(&selection.nodes);
    graph
}

struct Selected<'a> {
    name: &'a str,
    distance: usize,
    hidden: usize,
}

struct Selection<'a> {
    nodes: Vec<Selected<'a>>,
    edges: Vec<Edge>,
    is_partial: bool,
}

impl<'a> Selection<'a> {
    /// Goes breadth first through what `roots` use.
    fn from(source: &'a Source, roots: &[&'a str], bounds: &Bounds) -> Selection<'a> {
        let nodes =
            roots.iter().take(bounds.height).map(|name| Selected { name, distance: 0, hidden: 0 });
        let mut it = Selection {
            nodes: nodes.collect(),
            edges: Vec::new(),
            is_partial: roots.len() > bounds.height,
        };
        let mut user = 0;
        while let Some(&Selected { name, distance, .. }) = it.nodes.get(user) {
            for used in source.definition(name).map(|it| it.uses()).unwrap_or_default() {
                match it.admit(used, distance + 1, bounds) {
                    Some(from) => it.edges.push(Edge { from, to: user, via: Vec::new() }),
                    None => it.nodes[user].hidden += 1,
                }
            }
            it.is_partial |= it.nodes[user].hidden > 0;
            user += 1;
        }
        it
    }

    /// The position of `name`, unless an edge from it is out of bounds.
    fn admit(&mut self, name: &'a str, distance: usize, bounds: &Bounds) -> Option<usize> {
        if self.edges.len() == bounds.edges {
            return None;
        }
        if let Some(known) = self.nodes.iter().position(|it| it.name == name) {
            return (bounds.has_long_edges || self.nodes[known].distance == distance)
                .then_some(known);
        }
        let height = self.nodes.iter().filter(|it| it.distance == distance).count();
        if distance == bounds.columns || height == bounds.height || self.nodes.len() == bounds.nodes
        {
            return None;
        }
        self.nodes.push(Selected { name, distance, hidden: 0 });
        Some(self.nodes.len() - 1)
    }

    /// In nodes.
    fn longest_path(&self) -> usize {
        let mut lengths = vec![1; self.nodes.len()];
        for _ in 0..self.nodes.len() {
            self.edges
                .iter()
                .for_each(|it| lengths[it.from] = lengths[it.from].max(lengths[it.to] + 1));
        }
        lengths.into_iter().max().unwrap_or(0)
    }

    /// They lead from `focus`, which is the first node, back towards the outputs.
    fn add_users(&mut self, source: &'a Source, focus: &str) {
        for user in source.definitions().filter(|it| it.uses().contains(&focus)).take(PART.height) {
            self.edges.push(Edge { from: 0, to: self.nodes.len(), via: Vec::new() });
            self.nodes.push(Selected {
                name: user.name(),
                distance: 0,
                hidden: user.uses().len() - 1,
            });
        }
    }
}

impl Graph {
    fn place(&mut self, selected: &[Selected<'_>]) {
        let mut drawing = VisualGraph::new(Orientation::LeftToRight);
        let add = |Selected { name, .. }: &Selected<'_>| {
            let width =
                (CHARACTER_WIDTH * (name.width() + 2) as f64).clamp(NODE_WIDTHS.0, NODE_WIDTHS.1);
            let (shape, size) = (ShapeKind::new_box(""), Point::new(width, NODE_HEIGHT));
            let mut element =
                Element::create(shape, StyleAttr::simple(), Orientation::TopToBottom, size);
            element.pos =
                Position::new(Point::zero(), size, Point::zero(), Point::new(HALO.0, HALO.1));
            drawing.add_node(element)
        };
        let handles: Vec<_> = selected.iter().map(add).collect();
        for (number, edge) in self.edges.iter().enumerate() {
            let arrow = Arrow::simple_with_properties("", number.to_string());
            drawing.add_edge(arrow, handles[edge.from], handles[edge.to]);
        }
        drawing.do_it(false, false, false, self);
        for (Selected { name, hidden, .. }, handle) in selected.iter().zip(handles) {
            let (corner, size) =
                (drawing.pos(handle).bbox(false).0, drawing.pos(handle).size(false));
            self.nodes.push(Node {
                name: (*name).to_owned(),
                bounds: [corner.x, corner.y, size.x, size.y],
                hidden: *hidden,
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
