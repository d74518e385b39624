//! The premises from which a fact follows, so that a dropped check can be replaced by their proofs.

use crate::ir::{Block, Function, Proof};

/// Something that holds from some point of the program on.
#[derive(Clone, Copy)]
pub enum Premise {
    Guard(Proof),
    /// The test of the branch that leads to the block.
    Edge(Block),
    /// All that holds at the start of the block, which includes every earlier premise.
    Start(Block),
}

/// A position in [`Premises`], doubled, plus one if it includes all before it.
type Step = u32;

/// A few premises, which all dominate one point.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Reason {
    /// From the latest to the earliest, and then zeros.
    steps: [Step; Reason::MOST],
    /// There were too many, so all that holds where it is used must stand in for them.
    is_unknown: bool,
}

impl Reason {
    const MOST: usize = 5;

    /// Whether what it supports holds everywhere.
    pub fn is_empty(self) -> bool {
        self.steps[0] == 0 && !self.is_unknown
    }

    #[inline]
    pub fn and(self, other: Reason) -> Reason {
        match self {
            _ if other.is_empty() || other == self => self,
            _ if self.is_empty() => other,
            _ => self.merged_with(other),
        }
    }

    fn merged_with(self, other: Reason) -> Reason {
        const UNKNOWN: Reason = Reason { steps: [0; Reason::MOST], is_unknown: true };
        if self.is_unknown || other.is_unknown {
            return UNKNOWN;
        }
        let (mut merged, mut ours, mut theirs) = (Reason::default(), 0, 0);
        for slot in 0..=Reason::MOST {
            let step = |of: &Reason, at: usize| of.steps.get(at).copied().unwrap_or(0);
            let (our_step, their_step) = (step(&self, ours), step(&other, theirs));
            let latest = our_step.max(their_step);
            match merged.steps.get_mut(slot) {
                _ if latest == 0 => break,
                Some(free) => *free = latest,
                None => return UNKNOWN,
            }
            // It includes all that is left.
            if latest % 2 == 1 {
                break;
            }
            ours += usize::from(our_step == latest);
            theirs += usize::from(their_step == latest);
        }
        merged
    }
}

/// Every premise so far, in an order that has each after those that dominate it.
#[derive(Default)]
pub struct Premises(Vec<Premise>);

impl Premises {
    pub fn add(&mut self, premise: Premise) -> Reason {
        self.0.push(premise);
        let mut reason = Reason::default();
        reason.steps[0] =
            2 * self.0.len() as Step + Step::from(matches!(premise, Premise::Start(_)));
        reason
    }

    /// The proof of all of `reason`, at the end of `block`.
    pub fn prove(&self, function: &mut Function, block: Block, reason: Reason) -> Proof {
        if reason.is_unknown {
            return function.append_anchor(block);
        }
        // The earliest come first, so that their conjunction can be hoisted by itself.
        reason.steps.into_iter().rev().filter(|&step| step != 0).fold(
            Proof::ALWAYS,
            |earlier, step| {
                let proof = match self.0[step as usize / 2 - 1] {
                    Premise::Guard(guard) => guard,
                    Premise::Edge(target) => function.edge_proof(target),
                    Premise::Start(start) => function.anchor_at_start(start),
                };
                function.append_both(block, earlier, proof)
            },
        )
    }
}
