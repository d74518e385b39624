//! The room that a script's copy of a value takes.

use dsvm_compiler::service::Storage;

use crate::host::Address;

/// How a value lies in a script's memory, and how it travels in a call.
#[derive(Clone, Copy, Debug)]
pub struct CopyLayout {
    pub(crate) size: u32,
    pub(crate) align: u32,
    pub(crate) has_pointers: bool,
    pub(crate) travel: Travel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Travel {
    /// Its bytes are those of one or two registers.
    AsItIs,
    /// The same, with its sign extended.
    Signed,
    ByAddress,
}

impl CopyLayout {
    /// A list, a map, a `Ref` or a `Handle`.
    pub const POINTER: CopyLayout =
        CopyLayout { size: 8, align: 8, has_pointers: true, travel: Travel::AsItIs };
    /// A `string`.
    pub const TEXT: CopyLayout = CopyLayout { size: 16, ..CopyLayout::POINTER };
    /// An enum, or the tag of a variant.
    pub const INT: CopyLayout = CopyLayout::number(4, true);
    /// A stored function.
    pub const FUNCTION: CopyLayout = CopyLayout::of_fields(&[CopyLayout::INT, CopyLayout::POINTER]);

    /// A number or a `bool`.
    pub const fn number(size: usize, is_signed: bool) -> CopyLayout {
        let travel = if is_signed { Travel::Signed } else { Travel::AsItIs };
        CopyLayout { size: size as u32, align: size as u32, has_pointers: false, travel }
    }

    /// A struct that a script keeps as the host does.
    pub const fn plain(size: usize, align: usize) -> CopyLayout {
        let (size, align) = (size as u32, align as u32);
        CopyLayout { size, align, has_pointers: false, travel: Travel::ByAddress }
    }

    /// A struct of `fields`.
    pub const fn of_fields(mut fields: &[CopyLayout]) -> CopyLayout {
        let mut whole = CopyLayout::plain(0, 1);
        while let [field, rest @ ..] = fields {
            whole.size = whole.size.next_multiple_of(field.align) + field.size;
            whole.align = if field.align > whole.align { field.align } else { whole.align };
            whole.has_pointers |= field.has_pointers;
            fields = rest;
        }
        whole.size = if whole.size == 0 { 1 } else { whole.size.next_multiple_of(whole.align) };
        whole
    }

    /// An optional of this. Its flag lies at this one's size.
    pub const fn optional(self) -> CopyLayout {
        CopyLayout::of_fields(&[self, CopyLayout::number(1, false)])
    }

    /// An array of these.
    pub const fn array(self, count: usize) -> CopyLayout {
        CopyLayout {
            size: self.size.saturating_mul(count as u32),
            travel: Travel::ByAddress,
            ..self
        }
    }

    /// Whether a call passes the address of one.
    pub const fn is_aggregate(self) -> bool {
        matches!(self.travel, Travel::ByAddress)
    }

    /// Itself, if a script returns one in memory that its caller gives.
    pub const fn if_aggregate(self) -> Option<CopyLayout> {
        if self.is_aggregate() { Some(self) } else { None }
    }

    /// Whether it is a number that fills at most half a register.
    pub const fn is_narrow(self) -> bool {
        !self.is_aggregate() && self.size < 8
    }

    /// Whether passing one takes memory of the script's.
    pub const fn needs_memory(self) -> bool {
        self.is_aggregate() || self.has_pointers
    }

    pub(crate) fn storage(self) -> Storage {
        Storage { size: self.size, has_pointers: self.has_pointers }
    }
}

/// The places of the fields of a struct, or of the elements of an array, one after another.
pub struct Fields {
    start: Address,
    offset: u32,
}

impl Fields {
    /// Those of the value at `start`.
    #[inline]
    pub fn at(start: Address) -> Fields {
        Fields { start, offset: 0 }
    }

    /// The place of the next, which has this `layout`.
    #[inline]
    pub fn next(&mut self, layout: CopyLayout) -> Address {
        let offset = self.offset.next_multiple_of(layout.align);
        self.offset = offset + layout.size;
        self.start.plus(offset as usize)
    }

    /// Passes over `fields`.
    #[inline]
    pub fn skip(&mut self, fields: &[CopyLayout]) {
        fields.iter().for_each(|&layout| _ = self.next(layout));
    }
}
