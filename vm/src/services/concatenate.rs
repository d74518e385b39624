//! `a + b + c`, in one step.

use dsvm_compiler::service::TextPart;
use smallvec::SmallVec;

use super::Text;
use crate::host::{Callable, Pair, Window};

/// Every byte, so that a `char` can be a slice like any other part.
static BYTES: [u8; 256] = {
    let mut bytes = [0; _];
    let mut byte = 0;
    while byte < bytes.len() {
        bytes[byte] = byte as u8;
        byte += 1;
    }
    bytes
};

fn as_text(register: u64) -> &'static [u8] {
    std::slice::from_ref(&BYTES[usize::from(register as u8)])
}

pub fn callable(parts: &[TextPart]) -> Callable {
    // A `char` as a string needs no memory of its own.
    if let [TextPart::Byte] = parts {
        return Callable::variadic(|_, window: &mut Window| {
            // SAFETY: the verifier matched the window to `parts`.
            Ok(Text::view(Pair::of(as_text(unsafe { window.take::<u64>() }))))
        });
    }
    let parts = parts.to_vec();
    Callable::variadic(move |machine, window: &mut Window| {
        // SAFETY: the verifier matched the window to `parts`, and it keeps the texts alive.
        let take = |part: &TextPart| unsafe {
            match part {
                TextPart::Text => window.take::<Pair>().as_slice(),
                TextPart::Byte => as_text(window.take::<u64>()),
            }
        };
        let pieces: SmallVec<[&[u8]; 8]> = parts.iter().map(take).collect();
        let (first, others) =
            pieces.split_first().map_or((&[][..], &[][..]), |(first, others)| (*first, others));
        let more = others.iter().map(|piece| piece.len()).sum();
        Text::extend(machine, first, more, |text| others.iter().for_each(|piece| text.put(piece)))
    })
}
