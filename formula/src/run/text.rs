//! Finding an item's text, wherever the batch keeps it.

use dsvm_compiler::host::FieldKind;

use super::binding::Bound;
use crate::schema::Input;
use crate::{Batch, Schema};

/// The text that an input has for one item.
///
/// # Safety
/// `bound` must be what [`bind`](super::binding::bind) made of `batch` for `input`, which is text, and `item` within it.
#[inline]
pub unsafe fn text_at<'a>(
    schema: &Schema,
    input: &Input,
    bound: Bound,
    batch: &Batch<'a>,
    item: usize,
) -> &'a [u8] {
    // SAFETY: the caller's promise is the same, and `bind` has refused null text with a length.
    unsafe {
        match text_place(schema, input, bound, batch, item) {
            (0, _) => &[],
            (address, length) => std::slice::from_raw_parts(at(address), length),
        }
    }
}

fn at(address: usize) -> *const u8 {
    std::ptr::with_exposed_provenance(address)
}

/// The address and the length of that text. A negative length comes out huge.
///
/// # Safety
/// As for [`text_at`].
#[inline]
pub unsafe fn text_place(
    schema: &Schema,
    input: &Input,
    bound: Bound,
    batch: &Batch<'_>,
    item: usize,
) -> (usize, usize) {
    // SAFETY: `bind` checked that the batch's memory is laid out as the schema says.
    unsafe {
        let word = |address: usize| at(address).cast::<usize>().read_unaligned();
        match (bound, &input.field, schema.record.zip(batch.records)) {
            (Bound::Value([address, length]), ..) => (address as usize, length as usize),
            (Bound::Column { address, .. }, ..) => {
                schema.text_cell.map(|offset| word(address + 16 * item + offset as usize)).into()
            }
            (_, Some(field), Some((record, (start, _)))) => {
                let start = start + item * record.size as usize;
                let address = word(start + field.offset as usize);
                let length = match &field.kind {
                    FieldKind::Length { offset, ty } => {
                        let mut length = 0_usize;
                        let size = ty.scalar_size().unwrap_or(0) as usize;
                        (&raw mut length)
                            .cast::<u8>()
                            .copy_from(at(start + *offset as usize), size);
                        ty.normalize(length as u64).map_or(length, |widened| widened as usize)
                    }
                    _ if address == 0 => 0,
                    _ => std::ffi::CStr::from_ptr(at(address).cast()).count_bytes(),
                };
                (address, length)
            }
            _ => (0, 0),
        }
    }
}
