//! A function's words as they are written: labels, source positions, and no dead code.

use smallvec::SmallVec;

use super::polls::Cost;
use crate::bytecode::{Fields, Instr, Pc, encode, set_target};
use crate::source::Span;

/// A position that can be jumped to before it is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(u32);

enum LabelState {
    Pending {
        /// The distance words that wait for it.
        waiting: SmallVec<[Pc; 2]>,
        /// Whether some instruction can fail to it.
        catches: bool,
        /// The most of any way to it.
        unpolled: Cost,
    },
    Bound(Pc),
}

pub struct Code {
    words: Vec<u32>,
    labels: Vec<LabelState>,
    spans: Vec<(Pc, Span)>,
    span: Span,
    handlers: Vec<(Pc, Option<Label>)>,
    handler: Option<Label>,
    fields: Vec<(Pc, Fields)>,
    /// Instructions are dropped while nothing leads to them.
    is_reachable: bool,
    unpolled: Cost,
}

pub struct Finished {
    pub code: Vec<u32>,
    pub spans: Vec<(Pc, Span)>,
    pub handlers: Vec<(Pc, Option<Pc>)>,
    pub fields: Vec<(Pc, Fields)>,
}

/// Stands in an instruction for the targets that [`Code::jump`] fills in.
pub const UNSET: Pc = Pc(0);

/// Room for most functions, since growing from nothing costs more than writing them.
const USUAL_WORDS: usize = 64;

impl Code {
    pub fn new(span: Span) -> Code {
        Code {
            words: Vec::with_capacity(USUAL_WORDS),
            labels: Vec::with_capacity(USUAL_WORDS / 8),
            spans: Vec::with_capacity(USUAL_WORDS / 2),
            span,
            handlers: Vec::new(),
            handler: None,
            fields: Vec::new(),
            is_reachable: true,
            unpolled: Cost::default(),
        }
    }

    /// Sets the source that the following instructions stand for.
    pub fn set_span(&mut self, span: Span) {
        self.span = span;
    }

    /// Sets where failures of the following instructions are caught, and returns where they were.
    pub fn set_handler(&mut self, handler: Option<Label>) -> Option<Label> {
        std::mem::replace(&mut self.handler, handler)
    }

    /// Notes what the next instruction copies or clears.
    pub fn note_fields(&mut self, fields: Option<Fields>) {
        if let Some(fields) = fields.filter(|_| self.is_reachable) {
            self.fields.push((self.position(), fields));
        }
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
        self.unpolled = self.unpolled.after(instr);
        if instr.can_fail() {
            self.note_handler();
        }
        let first = encode(instr, &mut self.words);
        for (word, label) in (first.0..).map(Pc).zip(labels) {
            match &mut self.labels[label.0 as usize] {
                LabelState::Pending { waiting, unpolled, .. } => {
                    waiting.push(word);
                    *unpolled = self.unpolled.max(*unpolled);
                }
                LabelState::Bound(target) => set_target(&mut self.words, word, *target),
            }
        }
        self.is_reachable = instr.falls_through();
        if self.unpolled.needs_poll_after(instr) {
            self.push(&Instr::Poll);
        }
    }

    fn note_handler(&mut self) {
        if self.handlers.last().and_then(|&(_, last)| last) != self.handler {
            self.handlers.push((self.position(), self.handler));
        }
        if let Some(label) = self.handler
            && let LabelState::Pending { catches, .. } = &mut self.labels[label.0 as usize]
        {
            *catches = true;
        }
    }

    pub fn go_to(&mut self, label: Label) {
        self.jump(&Instr::Jump { target: UNSET }, &[label]);
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push(LabelState::Pending {
            waiting: SmallVec::new(),
            catches: false,
            unpolled: Cost::default(),
        });
        Label(self.labels.len() as u32 - 1)
    }

    /// Puts `label` at the next instruction.
    pub fn bind(&mut self, label: Label) {
        let here = self.position();
        let state = std::mem::replace(&mut self.labels[label.0 as usize], LabelState::Bound(here));
        if let LabelState::Pending { waiting, catches, unpolled } = state {
            self.unpolled = if self.is_reachable { self.unpolled.max(unpolled) } else { unpolled };
            self.is_reachable |= catches || !waiting.is_empty();
            for word in waiting {
                set_target(&mut self.words, word, here);
            }
        }
    }

    pub fn finish(self) -> Finished {
        let position = |label: Option<Label>| match self.labels[label?.0 as usize] {
            LabelState::Bound(pc) => Some(pc),
            LabelState::Pending { .. } => None,
        };
        let handlers =
            self.handlers.iter().map(|&(start, label)| (start, position(label))).collect();
        // The copies have no room to spare, and the allocator reuses the originals.
        let (code, spans) = (self.words.to_vec(), self.spans.to_vec());
        Finished { code, spans, handlers, fields: self.fields }
    }
}
