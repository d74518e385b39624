//! Functions, the calls that are inlined into them, and their variables.

use std::ops::Range;

use dsvm_compiler::bytecode::{Function, FunctionId};
use dsvm_compiler::source::Span;
use dsvm_compiler::symbols::{Home, Local};
use foldhash::HashMap;
use gimli::DwAt;
use gimli::write::{self, AttributeValue, DwarfUnit, Expression, RangeList, UnitEntryId};

use super::lines::{self, Stretch};
use super::types::Types;
use super::{Dwarf, ENCODING, extent, named, spanning};
use crate::debug::{Notes, Origin, Placed};
use crate::ir::InlinedCall;

/// Each local opens a scope, so that it shows only once it is declared. Past this many inside one
/// another they share the innermost, as debuggers recurse over scopes.
const DEEPEST_SCOPE: usize = 64;

pub struct Describer<'a> {
    pub dwarf: Dwarf,
    origin: Origin<'a>,
    /// The lowest address, from which lists of ranges count.
    base: u64,
    types: Types<'a>,
    /// What the inlined calls of each function refer to.
    inlined: HashMap<FunctionId, UnitEntryId>,
}

impl<'a> Describer<'a> {
    pub fn new(origin: Origin<'a>, text: Range<u64>) -> Describer<'a> {
        let mut dwarf = Dwarf(DwarfUnit::new(ENCODING));
        dwarf.0.unit.line_program = lines::new_table(origin);
        let (root, base) = (dwarf.root(), text.start);
        dwarf.set(root, spanning(text));
        let language = (gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_C11));
        dwarf.set(root, [named(origin.sources.files()[0].name()), language]);
        Describer {
            dwarf,
            origin,
            base,
            types: Types::new(origin.module),
            inlined: HashMap::default(),
        }
    }

    pub fn describe(&mut self, piece @ (code, _): Placed<'_>) {
        let function = self.origin.module.function(code.unit.function);
        let stretches = lines::stretches(piece, self.origin);
        lines::add(&mut self.dwarf.0.unit.line_program, extent(piece), &stretches, self.origin);

        let mut frame_base = Expression::new();
        frame_base.op(gimli::DW_OP_call_frame_cfa);
        let frame_base = (gimli::DW_AT_frame_base, AttributeValue::Exprloc(frame_base));
        let attributes =
            spanning(extent(piece)).into_iter().chain([named(&function.name), frame_base]);
        let entry = self.dwarf.add(self.dwarf.root(), gimli::DW_TAG_subprogram, attributes);
        self.inlined_calls(entry, &code.notes, &stretches);
        if self.origin.is_for_debugging {
            self.variables(entry, function, &code.notes, &stretches);
        }
    }

    fn covering<'s>(
        &mut self,
        stretches: impl Iterator<Item = &'s Stretch>,
    ) -> (DwAt, AttributeValue) {
        let mut ranges: Vec<Range<u64>> = Vec::new();
        for Stretch { addresses, .. } in stretches {
            let joined = ranges.pop_if(|last| last.end == addresses.start);
            ranges.push(joined.map_or(addresses.start, |last| last.start)..addresses.end);
        }
        let offsets = |it: Range<u64>| write::Range::OffsetPair {
            begin: it.start - self.base,
            end: it.end - self.base,
        };
        let list = RangeList(ranges.into_iter().map(offsets).collect());
        (gimli::DW_AT_ranges, AttributeValue::RangeListRef(self.dwarf.0.unit.ranges.add(list)))
    }

    fn inlined_calls(&mut self, function: UnitEntryId, notes: &Notes, stretches: &[Stretch]) {
        let calls = &notes.inlined_calls;
        let mut inside = vec![Vec::new(); calls.len()];
        for stretch in stretches {
            let outer = |call: &InlinedCall| calls[call.0 as usize].caller;
            std::iter::successors(stretch.call, outer)
                .for_each(|it| inside[it.0 as usize].push(stretch));
        }
        // A call comes after the one that it lies within.
        let mut entries = vec![function; calls.len()];
        for (index, (&site, inside)) in calls.iter().zip(inside).enumerate() {
            if inside.is_empty() {
                continue;
            }
            let span = lines::span_of(site, self.origin);
            let (file, line) =
                lines::file_and_line(&mut self.dwarf.0.unit.line_program, span, self.origin);
            let callee = self.origin.module.function(site.function).callee_at(site.pc);
            let attributes = [
                (gimli::DW_AT_abstract_origin, AttributeValue::UnitRef(self.inlined(callee))),
                (gimli::DW_AT_call_file, AttributeValue::FileIndex(Some(file))),
                (gimli::DW_AT_call_line, AttributeValue::Udata(line)),
                self.covering(inside.into_iter()),
            ];
            let parent = site.caller.map_or(function, |outer| entries[outer.0 as usize]);
            entries[index] = self.dwarf.add(parent, gimli::DW_TAG_inlined_subroutine, attributes);
        }
    }

    fn inlined(&mut self, id: FunctionId) -> UnitEntryId {
        *self.inlined.entry(id).or_insert_with(|| {
            let inline = (gimli::DW_AT_inline, AttributeValue::Inline(gimli::DW_INL_inlined));
            let name = named(&self.origin.module.function(id).name);
            self.dwarf.add(self.dwarf.root(), gimli::DW_TAG_subprogram, [name, inline])
        })
    }

    fn variables(
        &mut self,
        entry: UnitEntryId,
        function: &Function,
        notes: &Notes,
        stretches: &[Stretch],
    ) {
        let mut by_source: Vec<_> = stretches.iter().collect();
        by_source.sort_by_key(|stretch| stretch.span.start);
        let mut open: Vec<(Span, UnitEntryId)> = Vec::new();
        for local in &function.locals {
            while open.pop_if(|(scope, _)| scope.end <= local.scope.start).is_some() {}
            let mut parent = open.last().map_or(entry, |innermost| innermost.1);
            if !local.is_parameter && open.len() < DEEPEST_SCOPE {
                let position = |offset| by_source.partition_point(|it| it.span.start < offset);
                let mut within =
                    by_source[position(local.scope.start)..position(local.scope.end)].to_vec();
                within.sort_by_key(|stretch| stretch.addresses.start);
                let ranges = self.covering(within.into_iter());
                parent = self.dwarf.add(parent, gimli::DW_TAG_lexical_block, [ranges]);
                open.push((local.scope, parent));
            }
            let tag = if local.is_parameter {
                gimli::DW_TAG_formal_parameter
            } else {
                gimli::DW_TAG_variable
            };
            let attributes = [
                named(if local.is_this { "this" } else { self.origin.sources.text(local.name) }),
                self.types.attribute(&mut self.dwarf, local.ty),
                (gimli::DW_AT_location, AttributeValue::Exprloc(location(local, function, notes))),
            ];
            self.dwarf.add(parent, tag, attributes);
        }
    }
}

/// The copies of the variable registers follow the function's own objects.
fn location(local: &Local, function: &Function, notes: &Notes) -> Expression {
    let offset = match local.home {
        Home::Memory(offset) => offset,
        Home::Registers(reg) | Home::Indirect(reg) => function.frame_bytes + 8 * reg.0,
    };
    let mut location = Expression::new();
    location.op_fbreg(i64::from(notes.objects) + i64::from(offset));
    if let Home::Indirect(_) = local.home {
        location.op_deref();
    }
    location
}
