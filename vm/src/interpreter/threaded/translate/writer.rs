//! Laying operations out in memory.

use std::mem::MaybeUninit;

use dsvm_compiler::bytecode::{Function, Instr, Pc};

use crate::interpreter::threaded::dispatch::{LONGEST_RUN, Operation, Position, Threaded};
use crate::interpreter::threaded::operations::jumps::{Checkpoint, Target};

/// Every operation takes a whole number of these. The first is its handler.
type Word = MaybeUninit<Aligned>;

#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Aligned(u64);

/// The position of a word in a function's threaded code.
#[derive(Clone, Copy, Default)]
struct Offset(u32);

impl Offset {
    fn index(self) -> usize {
        self.0 as usize
    }
}

/// One function's operations. They point at each other, and so never move.
pub struct ThreadedCode {
    words: Vec<Word>,
    /// Where each of the bytecode's handlers and loops starts, in order.
    entries: Box<[(Pc, Offset)]>,
}

impl ThreadedCode {
    pub fn start(&self) -> Position {
        self.at(Offset(0))
    }

    /// The place of the handler or the loop header at `pc`.
    pub fn entry_at(&self, pc: Pc) -> Position {
        self.at(self.entries[self.entries.partition_point(|&(at, _)| at < pc)].1)
    }

    fn at(&self, offset: Offset) -> Position {
        Position(self.words.as_ptr().wrapping_add(offset.index()).cast())
    }
}

/// What is known of one position in the bytecode.
#[derive(Clone, Copy, Default)]
struct Label {
    is_target: bool,
    is_header: bool,
    /// The longest [`Writer::run`] with which a jump arrives.
    run: u8,
    offset: Offset,
}

pub struct Writer {
    words: Vec<Word>,
    /// Where the last operation starts.
    last: Offset,
    labels: Vec<Label>,
    /// The words that are to hold targets.
    targets: Vec<(Offset, Pc)>,
    /// The most operations that can have run since one looked at the stack pointer.
    run: u8,
}

fn handlers(function: &Function) -> impl Iterator<Item = Pc> {
    function.handlers.iter().filter_map(|&(_, handler)| handler)
}

impl Writer {
    pub fn new(function: &Function, body: &[(Pc, Instr)]) -> Writer {
        let mut labels = vec![Label::default(); function.code.len()];
        let headers =
            body.iter().flat_map(|(pc, instr)| instr.targets().iter().filter(move |&to| to <= pc));
        for header in headers {
            labels[header.index()] = Label { is_target: true, is_header: true, ..Label::default() };
        }
        for handler in handlers(function) {
            labels[handler.index()].is_target = true;
        }
        Writer {
            words: Vec::with_capacity(4 * body.len()),
            last: Offset(0),
            labels,
            targets: Vec::new(),
            run: 0,
        }
    }

    fn end(&self) -> Offset {
        Offset(u32::try_from(self.words.len()).expect("the limit on source text bounds the code"))
    }

    #[inline]
    pub fn push<O: Operation>(&mut self, operation: O) {
        const { assert!(align_of::<Threaded<O>>() == size_of::<Word>()) };
        let room = self.make_room(size_of::<Threaded<O>>() / size_of::<Word>());
        // SAFETY: the room is of its size, and aligned as the assertion shows.
        unsafe { room.cast::<Threaded<O>>().write(Threaded::new(operation)) };
    }

    #[inline(never)]
    fn make_room(&mut self, words: usize) -> *mut Word {
        if self.run >= LONGEST_RUN {
            self.push_checkpoint();
        }
        self.run += 1;
        self.last = self.end();
        self.words.resize(self.last.index() + words, Word::uninit());
        self.words[self.last.index()..].as_mut_ptr()
    }

    fn push_checkpoint(&mut self) {
        self.run = 0;
        self.push(Checkpoint);
    }

    /// Says that the last operation always looks at the stack pointer.
    pub fn note_stack_check(&mut self) {
        self.run = 0;
    }

    /// Whether a jump so far, a loop or a failure leads to `pc`.
    pub fn is_target(&self, pc: Pc) -> bool {
        self.labels[pc.index()].is_target
    }

    /// Makes jumps to `pc` go to the next operation.
    pub fn bind(&mut self, pc: Pc) {
        if self.labels[pc.index()].is_header && self.run > LONGEST_RUN / 3 {
            // Better once before the loop than in every iteration.
            self.push_checkpoint();
        }
        self.labels[pc.index()].offset = self.end();
        self.run = self.run.max(self.labels[pc.index()].run);
    }

    /// Fills in the [`Target`] with which the last operation begins.
    pub fn aim_last_at(&mut self, target: Pc) {
        self.aim(Offset(self.last.0 + 1), target);
    }

    /// Adds a [`Target`] for each of `targets`.
    pub fn push_table(&mut self, targets: &[Pc]) {
        for &target in targets {
            self.aim(self.end(), target);
            self.words.push(Word::uninit());
        }
    }

    fn aim(&mut self, word: Offset, target: Pc) {
        self.targets.push((word, target));
        let label = &mut self.labels[target.index()];
        (label.is_target, label.run) = (true, label.run.max(self.run));
    }

    pub fn finish(self, function: &Function) -> ThreadedCode {
        let offset = |pc: Pc| self.labels[pc.index()].offset;
        let labels = (0..).map(Pc).zip(&self.labels);
        let headers = labels.filter_map(|(pc, label)| label.is_header.then_some(pc));
        let mut entries: Box<[_]> =
            handlers(function).chain(headers).map(|pc| (pc, offset(pc))).collect();
        entries.sort_unstable_by_key(|&(pc, _)| pc);
        let mut code = ThreadedCode { words: self.words, entries };
        code.words.shrink_to_fit();

        let words = code.words.as_mut_ptr();
        for &(word, pc) in &self.targets {
            let target = Target(code.at(offset(pc)));
            // SAFETY: `aim` was given a word of this code.
            unsafe { words.add(word.index()).cast::<Target>().write(target) };
        }
        code
    }
}
