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
    /// In order, and then zeros.
    steps: [Step; Reason::MOST],
    /// There were too many, so all that holds where it is used must stand in for them.
    is_unknown: bool,
}

impl Reason {
    const MOST: usize = 5;

    /// Whether what it supports holds everywhere.
    pub fn is_empty(self) -> bool {
        self == Reason::default()
    }

    fn steps(self) -> impl Iterator<Item = Step> {
        self.steps.into_iter().take_while(|&step| step != 0)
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
        let mut all: smallvec::SmallVec<[Step; 2 * Reason::MOST]> =
            self.steps().chain(other.steps()).collect();
        all.sort_unstable();
        all.dedup();
        let needed = &all[all.iter().rposition(|step| step % 2 == 1).unwrap_or(0)..];
        let is_unknown = self.is_unknown || other.is_unknown || needed.len() > Reason::MOST;
        let mut steps = [0; Reason::MOST];
        if !is_unknown {
            steps[..needed.len()].copy_from_slice(needed);
        }
        Reason { steps, is_unknown }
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
        reason.steps().fold(Proof::ALWAYS, |earlier, step| {
            let proof = match self.0[step as usize / 2 - 1] {
                Premise::Guard(guard) => guard,
                Premise::Edge(target) => function.edge_proof(target),
                Premise::Start(start) => function.anchor_at_start(start),
            };
            function.append_both(block, earlier, proof)
        })
    }
}
