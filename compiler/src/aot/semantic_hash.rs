//! The hash under which a function's C is registered.
//!
//! It covers the function's name and instructions, what its links stand for, and the same of every
//! function that it leads to. It leaves out source positions and all numbering. Running the wrong
//! code would corrupt the host, and scripts are not trusted, so the hash is a cryptographic one.

use std::fmt;

use foldhash::HashMap;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::links::{self, Link, link_at};
use crate::bytecode::{
    CallGraph, Function, FunctionId, Import, Instr, Instructions, Module, Pc, VERSION,
};
use crate::service::{ListOp, Service, Shape, ShapeId};
use crate::stored::encode;

/// The hash of all that a function's code depends on. Displaying it gives 32 hexadecimal digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct SemanticHash(u128);

impl SemanticHash {
    fn of(value: &impl Serialize) -> SemanticHash {
        let digest = Sha256::digest(encode(value));
        SemanticHash(u128::from_be_bytes(*digest.first_chunk().expect("a digest has 32 bytes")))
    }
}

impl fmt::Display for SemanticHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

#[derive(Serialize)]
enum Callee {
    /// At this position in the caller's own group.
    InGroup(usize),
    Outside(SemanticHash),
}

/// The meaning of each function.
pub fn semantic_hashes(module: &Module) -> Vec<SemanticHash> {
    let parts = Parts::new(module);
    let own: Vec<_> = module.function_ids().map(|id| parts.function(id)).collect();
    let CallGraph { callees, groups } = CallGraph::new(module);
    let mut meanings = vec![SemanticHash::default(); own.len()];
    for mut group in groups {
        group.sort_by_key(|id| own[id.index()]);
        let positions: HashMap<FunctionId, usize> = group.iter().copied().zip(0..).collect();
        let callee = |id: &FunctionId| match positions.get(id) {
            Some(&position) => Callee::InGroup(position),
            None => Callee::Outside(meanings[id.index()]),
        };
        let member = |id: &FunctionId| {
            (own[id.index()], callees[id.index()].iter().map(callee).collect::<Vec<_>>())
        };
        let whole = SemanticHash::of(&(VERSION, group.iter().map(member).collect::<Vec<_>>()));
        for (position, id) in group.iter().enumerate() {
            meanings[id.index()] = SemanticHash::of(&(whole, position));
        }
    }
    meanings
}

/// The meanings of what functions share, each worked out once.
struct Parts<'a> {
    module: &'a Module,
    globals: Vec<SemanticHash>,
    imports: Vec<SemanticHash>,
}

impl<'a> Parts<'a> {
    fn new(module: &'a Module) -> Parts<'a> {
        let mut shapes = Vec::with_capacity(module.shapes.len());
        for shape in &module.shapes {
            shapes.push(shape_meaning(shape, &shapes));
        }
        let imports = module.imports.iter().map(|import| import_meaning(module, import, &shapes));
        Parts { module, globals: global_meanings(module), imports: imports.collect() }
    }

    /// The meaning of function `id`, apart from whom it calls.
    fn function(&self, id: FunctionId) -> SemanticHash {
        let Function {
            name,
            signature,
            variables,
            frame_bytes,
            frame_objects,
            frame_roots,
            handlers,
            code,
            ..
        } = self.module.function(id);
        let links = links::links(self.module, id);
        let positions: HashMap<Link, usize> = links.iter().copied().zip(0..).collect();
        let (mut words, mut uses) = (code.clone(), Vec::new());
        let mut instructions = Instructions::new(code, Pc(0));
        while let Some((pc, instr)) = instructions.next() {
            let link = link_at(self.module, code, pc);
            uses.extend(link.map(|(link, offset)| (positions[&link], offset)));
            if link.is_some() || matches!(instr, Instr::Call { .. }) {
                // The last word is the number of what it refers to.
                words[instructions.position().index() - 1] = 0;
            }
        }
        let links: Vec<_> = links.into_iter().map(|link| self.link(link)).collect();
        let frame = (signature, variables, frame_bytes, frame_objects, frame_roots);
        SemanticHash::of(&(name, frame, handlers, words, uses, links))
    }

    fn link(&self, link: Link) -> SemanticHash {
        match link {
            Link::Function(_) => SemanticHash::default(),
            Link::Global(index) => self.globals[index],
            Link::Text { offset, length } => {
                SemanticHash::of(&links::text(self.module, offset, length))
            }
            Link::Import(id) => self.imports[id.index()],
            Link::Math(function) => SemanticHash::of(&function.to_string()),
        }
    }
}

/// A global means its name and its type. A constant one also means its value.
fn global_meanings(module: &Module) -> Vec<SemanticHash> {
    let mut values = vec![Vec::new(); module.globals.len()];
    for (start, run) in &module.initial_globals {
        let end = start + run.len() as u32;
        let first = module.globals.partition_point(|global| global.offset <= *start) - 1;
        let reached = module.globals[first..].iter().take_while(|global| global.offset < end);
        for (global, value) in reached.zip(&mut values[first..]).filter(|it| it.0.is_const) {
            let from = global.offset.max(*start);
            let to = end.min(global.offset + module.outline(global.ty).size);
            value
                .push((from - global.offset, &run[(from - start) as usize..(to - start) as usize]));
        }
    }
    let meanings = module.globals.iter().zip(values).map(|(global, value)| {
        let ty = module.outline(global.ty);
        SemanticHash::of(&(&global.name, &ty.name, ty.size, value))
    });
    meanings.collect()
}

fn shape_meaning(shape: &Shape, earlier: &[SemanticHash]) -> SemanticHash {
    let inner = |id: ShapeId| earlier[id.0 as usize];
    match *shape {
        Shape::Handle(size) => SemanticHash::of(&("handle", size)),
        Shape::Array { element, count, stride } => {
            SemanticHash::of(&("array", inner(element), count, stride))
        }
        Shape::Struct(ref fields) => {
            let fields: Vec<_> = fields.iter().map(|&(offset, id)| (offset, inner(id))).collect();
            SemanticHash::of(&("struct", fields))
        }
    }
}

fn import_meaning(module: &Module, import: &Import, shapes: &[SemanticHash]) -> SemanticHash {
    match import {
        Import::Host { name, declared, copied, .. } => {
            SemanticHash::of(&("host", name, declared, copied))
        }
        Import::Service(Service::Prepare(shape)) => {
            SemanticHash::of(&("prepare", shapes[shape.0 as usize]))
        }
        Import::Service(Service::List(ListOp::Resize(Some(shape)), storage)) => {
            SemanticHash::of(&("resize", shapes[shape.0 as usize], storage))
        }
        // The runtime links this to the type that the running program has.
        Import::Service(Service::Thaw(ty)) => {
            SemanticHash::of(&("thaw", &module.outline(*ty).name))
        }
        Import::Service(Service::Freeze { ty, may_be_shared }) => {
            SemanticHash::of(&("freeze", &module.outline(*ty).name, may_be_shared))
        }
        Import::Service(service) => SemanticHash::of(&("service", service)),
    }
}
