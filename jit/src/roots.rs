//! Shows the collector the addresses that machine code holds.
//!
//! Before each call in which the collector may run, the addresses that are live across it are
//! stored into slots at the end of the frame. A [`Roots`] record covers those slots, and the frame's
//! objects that hold pointers. Objects never move, so nothing is loaded back.
//!
//! This comes after every optimisation, as those change what is live.

use std::collections::BTreeSet;
use std::mem::offset_of;

use dsvm_compiler::abi::Roots;
use dsvm_compiler::bytecode::{MemKind, Region};
use dsvm_compiler::scalar::Class;
use foldhash::HashMap;

use crate::Error;
use crate::abi::Linkage;
use crate::ir::{self, Address, Block, Callee, Function, Inst, RootRecord, Value};

const WORD: u32 = size_of::<u64>() as u32;

/// The most addresses that may be live across calls, summed over all calls of a function.
const MOST_LIVE_ADDRESSES: usize = 2_000_000;

/// For each call in which the collector may run, the addresses that it must keep alive.
type LiveAtCalls = HashMap<Value, Vec<Value>>;

pub fn insert(function: &mut Function, linkage: Linkage<'_>) -> Result<(), Error> {
    let may_collect = |value: Value| match &function[value] {
        Inst::Call(call) => match call.callee {
            Callee::Script(id) => linkage.may_collect[id.index()],
            Callee::Import(id) => linkage.imports[id.index()].may_collect,
            Callee::Raise(_) => false,
        },
        _ => false,
    };
    if !function.insts_of(&function.order).any(may_collect) {
        return Ok(());
    }
    let live = live_at_calls(function, may_collect)?;
    let slot_count = live.values().map(Vec::len).max().unwrap_or(0) as u32;
    let first_object = first_object_with_pointers(function);
    if slot_count == 0 && first_object.is_none() {
        return Ok(());
    }
    let first_slot = function.frame.add_object(slot_count * WORD);
    let record = function.frame.add_object(size_of::<Roots>() as u32);
    let record = RootRecord { record, start: first_object.unwrap_or(first_slot) };
    function.frame.root_record = Some(record);
    fill_slots(function, &live, record, first_slot);
    Ok(())
}

/// Where the first such object starts, among those that are still in memory and are this frame's.
fn first_object_with_pointers(function: &Function) -> Option<u32> {
    let frame = &function.frame;
    let mut used = BTreeSet::new();
    let mut note = |operand| {
        if let Inst::Region(Region::Frame, offset) = function[operand] {
            used.insert(frame.object_at(offset).start);
        }
    };
    for &block in &function.order {
        function[block].insts.iter().for_each(|&it| function[it].for_each_operand(&mut note));
        function[block].terminator.for_each_operand(&mut note);
    }
    let mut starts = frame.roots.iter().map(|root| root.start);
    starts.find(|start| *start >= frame.borrowed_bytes() && used.contains(start))
}

fn live_at_calls(
    function: &Function,
    may_collect: impl Fn(Value) -> bool,
) -> Result<LiveAtCalls, Error> {
    let is_address = |value: Value| {
        function[value].class() == Some(Class::Ptr) && !function[value].is_floating()
    };
    let mut live_out: HashMap<Block, BTreeSet<Value>> = HashMap::default();
    for &block in function.order.iter().filter(|&&it| function.insts_of(&[it]).any(&may_collect)) {
        live_out.insert(block, BTreeSet::new());
    }
    ir::for_each_live_out(function, is_address, |value, block| {
        live_out.entry(block).and_modify(|live| _ = live.insert(value));
    })?;

    let (mut at_calls, mut total) = (LiveAtCalls::default(), 0);
    for (block, mut live) in live_out {
        function[block].terminator.for_each_operand(|it| live.extend(is_address(it).then_some(it)));
        for &value in function[block].insts.iter().rev() {
            live.remove(&value);
            // A script function keeps its own arguments alive, and an import does not.
            let is_script = matches!(&function[value], Inst::Call(call) if matches!(call.callee, Callee::Script(_)));
            let mut note = |live: &BTreeSet<Value>| {
                total += live.len();
                at_calls.insert(value, live.iter().copied().collect());
            };
            if may_collect(value) && is_script {
                note(&live);
            }
            function[value].for_each_operand(|it| live.extend(is_address(it).then_some(it)));
            if may_collect(value) && !is_script {
                note(&live);
            }
            if total > MOST_LIVE_ADDRESSES {
                return Err(Error::TooLarge);
            }
        }
    }
    Ok(at_calls)
}

/// Adds the stores before each call, apart from those that an earlier call on every path has made.
fn fill_slots(function: &mut Function, live: &LiveAtCalls, record: RootRecord, first_slot: u32) {
    let predecessors = function.predecessors();
    let mut at_ends: HashMap<Block, Option<Vec<Value>>> = HashMap::default();
    for block in function.order.clone() {
        let mut slots = match predecessors[block] {
            [only] => at_ends.get(&only).cloned().flatten(),
            _ => None,
        };
        for value in std::mem::take(&mut function[block].insts) {
            if let Some(live) = live.get(&value) {
                let known = slots.as_deref().unwrap_or_default();
                let wanted = assign_slots(known, live);
                for (slot, &address) in wanted.iter().enumerate() {
                    if known.get(slot) != Some(&address) {
                        store(
                            function,
                            block,
                            MemKind::Ptr,
                            first_slot + slot as u32 * WORD,
                            address,
                        );
                    }
                }
                if slots.as_ref().is_none_or(|known| known.len() != wanted.len()) {
                    let words = (first_slot - record.start) / WORD + wanted.len() as u32;
                    let words = function.constant(Class::I32, words.into());
                    let field = record.record + offset_of!(Roots, extent) as u32;
                    store(function, block, MemKind::I32, field, words);
                }
                slots = Some(wanted);
            }
            function[block].insts.push(value);
        }
        at_ends.insert(block, slots);
    }
}

/// The sorted `live` in an order that leaves as many as can be where they are `known` to be.
fn assign_slots(known: &[Value], live: &[Value]) -> Vec<Value> {
    let stays = |slot: usize| known.get(slot).copied().filter(|it| live.binary_search(it).is_ok());
    let staying: BTreeSet<Value> = (0..live.len()).filter_map(stays).collect();
    let mut others = live.iter().copied().filter(|it| !staying.contains(it));
    (0..live.len()).filter_map(|slot| stays(slot).or_else(|| others.next())).collect()
}

fn store(function: &mut Function, block: Block, kind: MemKind, offset: u32, value: Value) {
    let at = Address::of(function.region(Region::Frame, offset));
    function.append(block, Inst::Store(kind, at, value));
}
