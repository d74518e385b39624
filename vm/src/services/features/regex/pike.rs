//! Pike's VM: it follows every path through the NFA at once, each with the bounds of its groups.

use regex_automata::Input;
use regex_automata::nfa::thompson::{NFA, State};
use regex_automata::util::primitives::StateID;

use crate::machine::Machine;

/// Whether `input` has a match. If so, `bounds` gets as many of its slots as fit.
pub fn search(machine: &Machine, nfa: &NFA, input: &Input<'_>, bounds: &mut [i32]) -> bool {
    let (text, width) = (input.haystack(), bounds.len());
    let mut closure = Closure {
        nfa,
        text,
        visited: vec![0; nfa.states().len()],
        pending: Vec::new(),
        slots: vec![-1; width],
    };
    let (mut current, mut next) = (Threads::default(), Threads::default());
    let is_anchored = input.get_anchored().is_anchored();
    let start = if is_anchored { nfa.start_anchored() } else { nfa.start_unanchored() };
    closure.add(start, input.start(), &mut current);

    let mut has_match = false;
    for at in input.start()..=input.end() {
        if current.states.is_empty() || machine.is_asked_to_stop() {
            break;
        }
        let byte = text[..input.end()].get(at).copied();
        for (position, &id) in current.states.iter().enumerate() {
            let slots = &current.slots[position * width..][..width];
            let target = match (nfa.state(id), byte) {
                (State::Match { .. }, _) if width == 0 => return true,
                (State::Match { .. }, _) => {
                    bounds.copy_from_slice(slots);
                    has_match = true;
                    // The threads that follow have a lower priority.
                    break;
                }
                (State::ByteRange { trans }, Some(byte)) => {
                    trans.matches_byte(byte).then_some(trans.next)
                }
                (State::Sparse(transitions), Some(byte)) => transitions.matches_byte(byte),
                (State::Dense(transitions), Some(byte)) => transitions.matches_byte(byte),
                _ => None,
            };
            if let Some(target) = target {
                closure.slots.copy_from_slice(slots);
                closure.add(target, at + 1, &mut next);
            }
        }
        std::mem::swap(&mut current, &mut next);
        next.states.clear();
        next.slots.clear();
    }
    has_match
}

/// The states that wait for a byte or have matched, the preferred one first.
#[derive(Default)]
struct Threads {
    states: Vec<StateID>,
    /// The slots of each, end to end.
    slots: Vec<i32>,
}

/// Computes epsilon closures, without recursion.
struct Closure<'a> {
    nfa: &'a NFA,
    text: &'a [u8],
    /// For each state, one more than the position at which it was last reached.
    visited: Vec<u32>,
    pending: Vec<Step>,
    /// Those of the path that is being followed.
    slots: Vec<i32>,
}

enum Step {
    Visit(StateID),
    Restore { slot: usize, value: i32 },
}

impl Closure<'_> {
    /// Adds to `threads` all that `start` leads to at position `at`.
    fn add(&mut self, start: StateID, at: usize, threads: &mut Threads) {
        self.pending.push(Step::Visit(start));
        while let Some(step) = self.pending.pop() {
            match step {
                Step::Visit(id) => self.visit(id, at, threads),
                Step::Restore { slot, value } => self.slots[slot] = value,
            }
        }
    }

    fn visit(&mut self, id: StateID, at: usize, threads: &mut Threads) {
        let mark = at as u32 + 1;
        if std::mem::replace(&mut self.visited[id.as_usize()], mark) == mark {
            return;
        }
        match *self.nfa.state(id) {
            State::Look { look, next } => {
                if self.nfa.look_matcher().matches(look, self.text, at) {
                    self.pending.push(Step::Visit(next));
                }
            }
            State::Union { ref alternates } => {
                self.pending.extend(alternates.iter().rev().copied().map(Step::Visit))
            }
            State::BinaryUnion { alt1, alt2 } => self.pending.extend([alt2, alt1].map(Step::Visit)),
            State::Capture { next, slot, .. } => {
                if let Some(bound) = self.slots.get_mut(slot.as_usize()) {
                    let value = std::mem::replace(bound, at as i32);
                    self.pending.push(Step::Restore { slot: slot.as_usize(), value });
                }
                self.pending.push(Step::Visit(next));
            }
            State::Fail => {}
            State::ByteRange { .. } | State::Sparse(_) | State::Dense(_) | State::Match { .. } => {
                threads.states.push(id);
                threads.slots.extend_from_slice(&self.slots);
            }
        }
    }
}
