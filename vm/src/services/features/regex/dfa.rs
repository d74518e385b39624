//! The bounds of a match: one lazy DFA reads forwards to its end, and another back to its start.

use std::ops::Range;

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::NFA;
use regex_automata::{Anchored, Input, MatchKind};

use crate::machine::Machine;

/// A DFA whose states outgrow this forgets them, and goes on.
const CACHE_BYTES: usize = 512 << 10;

/// The search was stopped, or it met text beyond ASCII where a DFA cannot tell a word boundary.
pub struct GaveUp;

pub struct Dfas {
    forwards: Lazy,
    backwards: Lazy,
}

impl Dfas {
    pub fn new(forwards: NFA, backwards: NFA) -> Option<Dfas> {
        Some(Dfas {
            forwards: Lazy::new(forwards, MatchKind::LeftmostFirst)?,
            backwards: Lazy::new(backwards, MatchKind::All)?,
        })
    }

    /// Without the forward NFA, which the pattern has too.
    pub fn memory_usage(&self) -> usize {
        let caches = self.forwards.cache.memory_usage() + self.backwards.cache.memory_usage();
        size_of::<Dfas>() + caches + self.backwards.dfa.get_nfa().memory_usage()
    }

    pub fn has_match(&mut self, machine: &Machine, input: &Input<'_>) -> Result<bool, GaveUp> {
        Ok(self.end(machine, &input.clone().earliest(true))?.is_some())
    }

    pub fn find(
        &mut self,
        machine: &Machine,
        input: &Input<'_>,
    ) -> Result<Option<Range<usize>>, GaveUp> {
        let Some(end) = self.end(machine, input)? else { return Ok(None) };
        let input = input.clone().range(input.start()..end).anchored(Anchored::Yes);
        let text = input.haystack();
        let steps = (input.start()..=end)
            .rev()
            .map(|at| (at, at.checked_sub(1).map(|before| text[before])));
        Ok(self.backwards.last_match(machine, &input, steps)?.map(|start| start..end))
    }

    fn end(&mut self, machine: &Machine, input: &Input<'_>) -> Result<Option<usize>, GaveUp> {
        let steps =
            (input.start()..input.end() + 1).map(|at| (at, input.haystack().get(at).copied()));
        self.forwards.last_match(machine, input, steps)
    }
}

struct Lazy {
    dfa: DFA,
    cache: Cache,
}

impl Lazy {
    fn new(nfa: NFA, kind: MatchKind) -> Option<Lazy> {
        let config =
            DFA::config().match_kind(kind).cache_capacity(CACHE_BYTES).unicode_word_boundary(true);
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa).ok()?;
        Some(Lazy { cache: dfa.create_cache(), dfa })
    }

    /// Each step is a position with the byte beyond it, as a DFA reports a match one byte late.
    fn last_match(
        &mut self,
        machine: &Machine,
        input: &Input<'_>,
        steps: impl Iterator<Item = (usize, Option<u8>)>,
    ) -> Result<Option<usize>, GaveUp> {
        let Lazy { dfa, cache } = self;
        let start = match dfa.get_nfa().is_reverse() {
            true => dfa.start_state_reverse(cache, input),
            false => dfa.start_state_forward(cache, input),
        };
        let (mut state, mut found) = (start.map_err(|_| GaveUp)?, None);
        for (at, byte) in steps {
            let next = match byte {
                Some(byte) => dfa.next_state(cache, state, byte),
                None => dfa.next_eoi_state(cache, state),
            };
            state = next.map_err(|_| GaveUp)?;
            if state.is_quit() || machine.is_asked_to_stop() {
                return Err(GaveUp);
            }
            if state.is_match() {
                found = Some(at);
            }
            if state.is_dead() || (found.is_some() && input.get_earliest()) {
                break;
            }
        }
        Ok(found)
    }
}
