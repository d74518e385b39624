//! Where each value lies between the step that computes it and those that use it.

use std::collections::BTreeSet;

use dsvm_compiler::host::{FieldKind, HostField, HostStruct, HostType};
use foldhash::{HashMap, HashSet};

use super::demand::Demand;
use super::frame::{Feed, Frame, Word};
use super::schedule::{Schedule, Style};
use crate::graph::{Graph, Kind, NodeId, Op};
use crate::schema::InputId;
use crate::{Schema, Scope, Shape, Type};

/// The script's names for the host's struct, and for one cell of a column of text.
const RECORD: &str = "_Item";
const TEXT_CELL: &str = "_Text";

/// A column in the scorer's own memory.
#[derive(Clone, Copy)]
pub struct Slot {
    pub kind: Kind,
    /// It has room for the whole batch, and not just for a tile.
    pub is_whole: bool,
    word: Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Word(Word),
    /// These are spans in the frame.
    Slot(Word, SlotId),
    Column(Word),
    /// The field `w<offset>` of each element.
    Field(Word, u32),
}

impl Home {
    fn word(self) -> Word {
        let (Home::Word(word) | Home::Slot(word, _) | Home::Column(word) | Home::Field(word, _)) =
            self;
        word
    }
}

pub struct Storage {
    pub frame: Frame,
    pub slots: Vec<Slot>,
    homes: Vec<Option<Home>>,
    /// For each function that remembers, the flag that says whether it has run.
    pub has_run: HashMap<NodeId, Home>,
    records: Option<Word>,
}

/// The last that is seen of a value.
#[derive(Clone, Copy, Default)]
struct Life {
    last_group: usize,
    /// Something other than the loop that computes it reads it.
    is_read_aside: bool,
}

pub fn word_type(kind: Kind) -> HostType {
    match kind {
        Kind::Double => HostType::F64,
        Kind::Long | Kind::Flag => HostType::I64,
        Kind::Text => HostType::StringView,
    }
}

impl Storage {
    pub fn new(graph: &Graph, schema: &Schema, demand: &Demand, schedule: &Schedule) -> Storage {
        let homes = vec![None; graph.len()];
        let mut storage = Storage {
            frame: Frame::new(),
            slots: Vec::new(),
            homes,
            has_run: HashMap::default(),
            records: None,
        };
        for id in demand.needed(graph) {
            let node = &graph[id];
            storage.homes[id.index()] = match node.op {
                Op::Input(input) => Some(storage.input(schema, input, node.kind)),
                Op::Param(position) => Some(Home::Word(
                    storage.frame.value(HostType::F64, Some(Feed::Param(position))),
                )),
                Op::IsMissing(input) => Some(storage.mask(schema, input)),
                _ if demand.of(id).is_remembered => {
                    let has_run = storage.fresh(Kind::Flag, node.is_per_item, true);
                    storage.has_run.insert(id, has_run);
                    Some(storage.fresh(node.kind, node.is_per_item, true))
                }
                _ => None,
            };
        }
        storage.place_results(graph, demand, schedule);
        storage
    }

    pub fn home(&self, node: NodeId) -> Option<Home> {
        self.homes[node.index()]
    }

    /// The spans that must be in the frame while `nodes` are computed: their homes, and those of their
    /// operands and of all that the functions among those reach.
    pub(super) fn feeds_for(
        &self,
        graph: &Graph,
        demand: &Demand,
        nodes: impl Iterator<Item = NodeId>,
    ) -> Vec<(Word, Feed)> {
        let mut pending: Vec<_> = nodes.collect();
        let mut touched: HashSet<_> = pending.iter().copied().collect();
        while let Some(node) = pending.pop() {
            for &operand in &graph[node].operands {
                if touched.insert(operand) && demand.of(operand).is_function {
                    pending.push(operand);
                }
            }
        }
        let homes =
            touched.iter().flat_map(|node| [self.home(*node), self.has_run.get(node).copied()]);
        let words: BTreeSet<_> = homes.flatten().map(Home::word).collect();
        words.into_iter().filter_map(|word| Some((word, *self.frame.spans.get(&word)?))).collect()
    }

    fn input(&mut self, schema: &Schema, id: InputId, kind: Kind) -> Home {
        let input = schema.input(id);
        match (&input.field, input.scope, input.ty) {
            (Some(field), ..) => self.field(field.offset),
            (_, Scope::Request, _) => {
                Home::Word(self.frame.value(word_type(kind), Some(Feed::Value(id))))
            }
            (.., Type::Text) => Home::Field(
                self.frame.span(HostType::Struct(TEXT_CELL.to_owned()), Feed::Column(id)),
                schema.text_cell[0],
            ),
            (.., ty) => Home::Column(self.frame.span(ty.in_memory(), Feed::Column(id))),
        }
    }

    fn mask(&mut self, schema: &Schema, id: InputId) -> Home {
        let input = schema.input(id);
        match (input.field.as_ref().and_then(|field| field.missing), input.scope) {
            (Some(offset), _) => self.field(offset),
            (_, Scope::Request) => {
                Home::Word(self.frame.value(HostType::I64, Some(Feed::ValueIsMissing(id))))
            }
            _ => Home::Column(self.frame.span(HostType::U8, Feed::Mask(id))),
        }
    }

    fn field(&mut self, offset: u32) -> Home {
        let records = || self.frame.span(HostType::Struct(RECORD.to_owned()), Feed::Records);
        Home::Field(*self.records.get_or_insert_with(records), offset)
    }

    fn fresh(&mut self, kind: Kind, is_per_item: bool, is_whole: bool) -> Home {
        if !is_per_item {
            return Home::Word(self.frame.value(word_type(kind), None));
        }
        let (id, element) = (
            SlotId(self.slots.len()),
            if kind == Kind::Flag { HostType::Bool } else { word_type(kind) },
        );
        let word = self.frame.span(element, Feed::Slot(id));
        self.slots.push(Slot { kind, is_whole, word });
        Home::Slot(word, id)
    }

    /// A tile's slot serves another value once its last reader is done. A whole column's does so
    /// from the next pass on, as until then later tiles still need their parts of it.
    fn place_results(&mut self, graph: &Graph, demand: &Demand, schedule: &Schedule) {
        let lives = lives(graph, demand, schedule);
        let mut free: HashMap<(Kind, bool), Vec<SlotId>> = HashMap::default();
        let mut freed_by = vec![Vec::new(); schedule.groups.len()];
        for (at, group) in schedule.groups.iter().enumerate() {
            for &id in &group.nodes {
                let (node, life, is_kept) = (&graph[id], lives[id.index()], demand.of(id).is_kept);
                let last_pass = schedule.groups[life.last_group].pass;
                let is_whole = is_kept || group.style == Style::OverBatch || last_pass > group.pass;
                if !is_whole && life.last_group <= at && !life.is_read_aside {
                    continue;
                }
                let reusable = free.get_mut(&(node.kind, is_whole)).filter(|_| node.is_per_item);
                let home = match reusable.and_then(Vec::pop) {
                    Some(slot) => Home::Slot(self.slots[slot.0].word, slot),
                    None => self.fresh(node.kind, node.is_per_item, is_whole),
                };
                self.homes[id.index()] = Some(home);
                if let (Home::Slot(_, slot), false) = (home, is_kept) {
                    let end_of_pass =
                        || schedule.groups.partition_point(|it| it.pass <= last_pass) - 1;
                    freed_by[if is_whole { end_of_pass() } else { life.last_group }].push(slot);
                }
            }
            for &slot in &freed_by[at] {
                let Slot { kind, is_whole, .. } = self.slots[slot.0];
                free.entry((kind, is_whole)).or_default().push(slot);
            }
        }
    }
}

fn lives(graph: &Graph, demand: &Demand, schedule: &Schedule) -> Vec<Life> {
    let mut groups = vec![None; graph.len()];
    for (at, group) in schedule.groups.iter().enumerate() {
        group.nodes.iter().for_each(|node| groups[node.index()] = Some(at));
    }
    let mut lives = vec![Life::default(); graph.len()];
    for id in demand.needed(graph).rev() {
        // A function reads its operands for as long as anything may call it.
        let read_in = groups[id.index()].unwrap_or(lives[id.index()].last_group);
        for operand in &graph[id].operands {
            let life = &mut lives[operand.index()];
            life.last_group = life.last_group.max(read_in);
            life.is_read_aside |= demand.of(id).is_function;
        }
    }
    lives
}

/// The structs that frames point to, each with its name.
pub fn element_layouts(schema: &Schema) -> Vec<(&'static str, HostStruct)> {
    let field = |offset, ty, kind| HostField { name: format!("w{offset}"), offset, ty, kind };
    let [address, length] = schema.text_cell;
    let text = field(
        address,
        HostType::StringView,
        FieldKind::Length { offset: length, ty: HostType::U64 },
    );
    let mut layouts = vec![(
        TEXT_CELL,
        HostStruct { size: 16, align: 8, is_complete: false, fields: vec![text] },
    )];
    if let Some(record) = schema.record {
        let mut fields = HashMap::default();
        for (input, place) in
            schema.inputs().iter().filter_map(|input| Some((input, input.field.as_ref()?)))
        {
            if input.shape == Shape::Single {
                fields.insert(
                    place.offset,
                    field(place.offset, input.ty.in_memory(), place.kind.clone()),
                );
            }
            fields.extend(
                place
                    .missing
                    .map(|offset| (offset, field(offset, HostType::U8, FieldKind::ReadOnly))),
            );
        }
        let fields = fields.into_values().collect();
        layouts.push((
            RECORD,
            HostStruct { size: record.size, align: record.align, is_complete: false, fields },
        ));
    }
    layouts
}
