//! Operations on any number of bytes, in steps between which they check for a request to stop.
//!
//! Once there is one, those that only compute give up with any answer. `Machine::guard_host` then
//! fails the call, so no script sees it.

use std::cmp::Ordering;

use bstr::{ByteSlice, Finder};

use super::Outcome;
use crate::host::Address;
use crate::machine::Machine;

/// How many bytes one step takes: a few milliseconds for the slowest operation.
pub const STEP: usize = 1 << 18;

pub trait UntilStopped: Iterator + Sized {
    /// Ends early once `machine` is asked to stop.
    #[inline]
    fn until_stopped(
        self,
        machine: &Machine,
    ) -> std::iter::TakeWhile<Self, impl FnMut(&Self::Item) -> bool + Clone> {
        self.take_while(|_| !machine.is_asked_to_stop())
    }
}

impl<I: Iterator> UntilStopped for I {}

/// The offset and the size of each step through `size` bytes.
fn steps(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).step_by(STEP).map(move |offset| (offset, STEP.min(size - offset)))
}

/// # Safety
/// Both must lead to `size` bytes, which do not overlap.
#[inline]
pub unsafe fn copy(machine: &Machine, to: Address, from: Address, size: usize) -> Outcome<()> {
    steps(size).try_for_each(|(offset, size)| {
        // SAFETY: the caller vouches for the bytes.
        unsafe {
            to.pointer::<u8>()
                .add(offset)
                .copy_from_nonoverlapping(from.pointer::<u8>().add(offset), size)
        };
        machine.check_for_stop()
    })
}

/// # Safety
/// `start` must lead to `size` bytes, which are not read again if this fails.
#[inline]
pub unsafe fn clear(machine: &Machine, start: Address, size: usize) -> Outcome<()> {
    steps(size).try_for_each(|(offset, size)| {
        // SAFETY: the caller vouches for the bytes.
        unsafe { start.pointer::<u8>().add(offset).write_bytes(0, size) };
        machine.check_for_stop()
    })
}

#[inline]
pub fn compare(machine: &Machine, a: &[u8], b: &[u8]) -> Ordering {
    if a.len() <= STEP {
        return a.cmp(b);
    }
    let mut orders =
        a.chunks(STEP).zip(b.chunks(STEP)).until_stopped(machine).map(|(a, b)| a.cmp(b));
    orders.find(|order| order.is_ne()).unwrap_or(a.len().cmp(&b.len()))
}

#[inline]
pub fn equal(machine: &Machine, a: &[u8], b: &[u8]) -> bool {
    // Most keys and names are so short that a call of `memcmp` would cost more than they do.
    match a.len() {
        length if length != b.len() => false,
        4..8 => have_same_ends::<4>(a, b),
        8..=16 => have_same_ends::<8>(a, b),
        length if length <= STEP => a == b,
        _ => compare(machine, a, b).is_eq(),
    }
}

#[inline]
fn have_same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
    a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
}

/// Looks for one text in others.
#[derive(Clone)]
pub struct Search<'a> {
    machine: &'a Machine,
    wanted: &'a [u8],
    /// Missing for a long text, as making one is a single step.
    finder: Option<Finder<'a>>,
}

impl<'a> Search<'a> {
    pub fn new(machine: &'a Machine, wanted: &'a [u8]) -> Search<'a> {
        Search { machine, wanted, finder: (wanted.len() <= STEP).then(|| Finder::new(wanted)) }
    }

    pub fn first_in(&self, text: &[u8]) -> Option<usize> {
        let Some(finder) = &self.finder else {
            return rolling_search(self.machine, text, self.wanted, Direction::Forwards);
        };
        let mut windows = windows(text, self.wanted).until_stopped(self.machine);
        windows.find_map(|(start, window)| Some(start + finder.find(window)?))
    }

    /// The parts of `text` between the places where it is found. It must not be empty.
    pub fn split(self, text: &'a [u8]) -> impl Iterator<Item = &'a [u8]> + Clone {
        let mut rest = Some(text);
        std::iter::from_fn(move || {
            let text = rest?;
            let found = self.first_in(text);
            rest = found.map(|at| &text[at + self.wanted.len()..]);
            Some(&text[..found.unwrap_or(text.len())])
        })
    }
}

#[inline]
pub fn find(machine: &Machine, text: &[u8], wanted: &[u8]) -> Option<usize> {
    match wanted {
        _ if text.len().max(wanted.len()) > STEP => Search::new(machine, wanted).first_in(text),
        &[byte] => text.find_byte(byte),
        _ => text.find(wanted),
    }
}

pub fn find_last(machine: &Machine, text: &[u8], wanted: &[u8]) -> Option<usize> {
    if wanted.len() > STEP {
        return rolling_search(machine, text, wanted, Direction::Backwards);
    }
    let mut windows = windows(text, wanted).rev().until_stopped(machine);
    windows.find_map(|(start, window)| Some(start + window.rfind(wanted)?))
}

/// Parts of `text`, with their positions, that overlap enough for `wanted` to lie whole in one.
fn windows<'a>(
    text: &'a [u8],
    wanted: &[u8],
) -> impl DoubleEndedIterator<Item = (usize, &'a [u8])> {
    let length = STEP + wanted.len();
    (0..text.len() / STEP + 1)
        .map(move |step| (step * STEP, &text[step * STEP..text.len().min(step * STEP + length)]))
}

#[derive(Clone, Copy)]
enum Direction {
    Forwards,
    Backwards,
}

/// The Rabin-Karp algorithm, which can be stopped at any byte.
#[cold]
fn rolling_search(
    machine: &Machine,
    text: &[u8],
    wanted: &[u8],
    direction: Direction,
) -> Option<usize> {
    const BASE: u64 = 0x9e37_79b9_7f4a_7c15;
    let last_start = text.len().checked_sub(wanted.len())?;
    let position = |count: usize, last: usize| match direction {
        Direction::Forwards => count,
        Direction::Backwards => last - count,
    };
    let byte = |of: &[u8], count| u64::from(of[position(count, of.len() - 1)]);
    let append = |hash: u64, byte: u64| hash.wrapping_mul(BASE).wrapping_add(byte);
    let hash_of_start =
        |of| (0..wanted.len()).until_stopped(machine).map(|count| byte(of, count)).fold(0, append);

    let (target, mut hash) = (hash_of_start(wanted), hash_of_start(text));
    let weight_of_dropped = BASE.wrapping_pow(wanted.len() as u32);
    for count in (0..=last_start).until_stopped(machine) {
        let start = position(count, last_start);
        if hash == target && equal(machine, &text[start..][..wanted.len()], wanted) {
            return Some(start);
        }
        if count < last_start {
            let dropped = byte(text, count).wrapping_mul(weight_of_dropped);
            hash = append(hash, byte(text, count + wanted.len())).wrapping_sub(dropped);
        }
    }
    None
}
