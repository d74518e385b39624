//! A function's words as they are written: labels, source positions, and no dead code.

use smallvec::SmallVec;

use crate::bytecode::{Instr, Pc, encode, set_target};
use crate::source::Span;

/// A position that can be jumped to before it is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(u32);

enum LabelState {
    /// The distance words that wait for it.
    Pending(SmallVec<[Pc; 2]>),
    Bound(Pc),
}

pub struct Code {
    words: Vec<u32>,
    labels: Vec<LabelState>,
    spans: Vec<(Pc, Span)>,
    span: Span,
    /// Instructions are dropped while nothing leads to them.
    is_reachable: bool,
}

/// Stands in an instruction for the targets that [`Code::jump`] fills in.
pub const UNSET: Pc = Pc(0);

impl Code {
    pub fn new(span: Span) -> Code {
        Code { words: Vec::new(), labels: Vec::new(), spans: Vec::new(), span, is_reachable: true }
    }

    /// Sets the source that the following instructions stand for.
    pub fn set_span(&mut self, span: Span) {
        self.span = span;
    }

    fn position(&self) -> Pc {
        Pc(self.words.len() as u32)
    }

    pub fn push(&mut self, instr: &Instr) {
        self.jump(instr, &[]);
    }

    /// Writes an instruction whose targets are `labels`.
    pub fn jump(&mut self, instr: &Instr, labels: &[Label]) {
        if !self.is_reachable {
            return;
        }
        if self.spans.last().is_none_or(|&(_, last)| last != self.span) {
            self.spans.push((self.position(), self.span));
        }
        let first = encode(instr, &mut self.words);
        for (word, label) in (first.0..).map(Pc).zip(labels) {
            match &mut self.labels[label.0 as usize] {
                LabelState::Pending(waiting) => waiting.push(word),
                LabelState::Bound(target) => set_target(&mut self.words, word, *target),
            }
        }
        self.is_reachable = instr.falls_through();
    }

    pub fn go_to(&mut self, label: Label) {
        self.jump(&Instr::Jump { target: UNSET }, &[label]);
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push(LabelState::Pending(SmallVec::new()));
        Label(self.labels.len() as u32 - 1)
    }

    /// Puts `label` at the next instruction.
    pub fn bind(&mut self, label: Label) {
        let here = self.position();
        let state = std::mem::replace(&mut self.labels[label.0 as usize], LabelState::Bound(here));
        if let LabelState::Pending(waiting) = state {
            self.is_reachable |= !waiting.is_empty();
            for word in waiting {
                set_target(&mut self.words, word, here);
            }
        }
    }

    pub fn finish(self) -> (Vec<u32>, Vec<(Pc, Span)>) {
        (self.words, self.spans)
    }
}
