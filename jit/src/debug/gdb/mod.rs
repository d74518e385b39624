//! GDB's JIT interface: each block of code is described by an ELF image, in a list that GDB reads.

mod elf;
mod functions;
mod lines;
mod list;
mod types;
mod unwinding;

use std::error::Error;
use std::ops::Range;

use gimli::write::{Address, AttributeValue, DwarfUnit, EndianVec, Sections, UnitEntryId};
use gimli::{DwAt, DwTag, Encoding, Format, LittleEndian};

use self::functions::Describer;
pub use self::list::Registration;
use super::{Origin, Placed};

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: 8 };

/// Tells GDB of `pieces`, which lie in order in one mapping. They run as well if that fails.
pub fn register(pieces: &[Placed<'_>], origin: Origin<'_>) -> Option<Registration> {
    let image = image(pieces, origin);
    debug_assert!(image.is_ok(), "{image:?}");
    image.ok().map(Registration::new)
}

fn image(pieces: &[Placed<'_>], origin: Origin<'_>) -> Result<Vec<u8>, Box<dyn Error>> {
    let (first, last) = pieces.first().zip(pieces.last()).ok_or("there is no code")?;
    let text = first.1 as u64..(last.1 + last.0.size()) as u64;
    let mut describer = Describer::new(origin, text.clone());
    pieces.iter().for_each(|&piece| describer.describe(piece));

    let mut sections = Sections::new(EndianVec::new(LittleEndian));
    describer.dwarf.0.write(&mut sections)?;
    unwinding::table(pieces).write_debug_frame(&mut sections.debug_frame)?;
    let name = |piece: Placed<'_>| origin.module.function(piece.0.unit.function).name.as_str();
    let symbols = pieces.iter().flat_map(|&piece @ (code, address)| {
        let way_in = extent(piece).end..(address + code.size()) as u64;
        [(name(piece), extent(piece)), ("dsvm_enter", way_in)]
    });
    let symbols = symbols.filter(|(_, addresses)| !addresses.is_empty());
    Ok(elf::image(text, symbols, &sections)?)
}

/// The addresses of a piece's function, without its literals and its way in from the interpreter.
fn extent((code, address): Placed<'_>) -> Range<u64> {
    let end = if code.from_window > code.from_code { code.from_window } else { code.size() };
    (address + code.from_code) as u64..(address + end) as u64
}

/// The tree of descriptions.
struct Dwarf(DwarfUnit);

impl Dwarf {
    fn add(
        &mut self,
        parent: UnitEntryId,
        tag: DwTag,
        attributes: impl IntoIterator<Item = (DwAt, AttributeValue)>,
    ) -> UnitEntryId {
        let entry = self.0.unit.add(parent, tag);
        self.set(entry, attributes);
        entry
    }

    fn set(
        &mut self,
        entry: UnitEntryId,
        attributes: impl IntoIterator<Item = (DwAt, AttributeValue)>,
    ) {
        let entry = self.0.unit.get_mut(entry);
        attributes.into_iter().for_each(|(name, value)| entry.set(name, value));
    }

    fn root(&self) -> UnitEntryId {
        self.0.unit.root()
    }
}

fn named(name: &str) -> (DwAt, AttributeValue) {
    (gimli::DW_AT_name, AttributeValue::String(text(name)))
}

/// DWARF's strings end at a zero, and a file's name cannot be empty.
fn text(name: &str) -> Vec<u8> {
    if name.is_empty() { b"script".into() } else { name.replace('\0', " ").into() }
}

fn spanning(addresses: Range<u64>) -> [(DwAt, AttributeValue); 2] {
    [
        (gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(addresses.start))),
        (gimli::DW_AT_high_pc, AttributeValue::Udata(addresses.end - addresses.start)),
    ]
}
