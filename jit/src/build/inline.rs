//! Translating a callee in the place of its call.
//!
//! Every site in it names that call, so a stack trace is as it would have been.

use std::rc::Rc;

use dsvm_compiler::bytecode::{FunctionId, Inlining, Instr, Reg, Region};
use foldhash::HashMap;

use super::{Body, Builder};
use crate::Options;
use crate::ir::{Address, Block, InlinedCall, Inst, Terminator, Values};

// Sizes are counts of bytecode instructions.
const TINY: usize = 20;
const SMALL: usize = 40;
const SMALL_IN_A_LOOP: usize = 200;
/// A call of a function with a loop costs little beside its work.
const SMALL_WITH_A_LOOP: usize = 60;
/// All copies of a function within itself, together.
const RECURSIVE_COPIES: usize = 160;
/// What any unit may grow by. A large one may also double.
const GROWTH: usize = 1000;
/// Once that is spent, there is this much more for a tiny function, whose call costs as much as its work,
/// and for each loop around a call past the first. So the code that comes first does not take it all.
const FURTHER_GROWTH: usize = 1000;
const MOST_FURTHER: usize = 3;

const DEEPEST: usize = 6;
const DEEPEST_TINY: usize = 9;

/// What inlining may add to the frame, on which the depth of recursion depends.
const FRAME_GROWTH: u32 = 2048;

/// The longest instruction that is not a switch, in words.
const LONGEST_INSTRUCTION: usize = 4;

pub struct Inliner {
    instructions_left: usize,
    frame_bytes_left: u32,
    bodies: HashMap<FunctionId, Rc<Body>>,
    /// The functions into which the current one is being inlined.
    callers: Vec<FunctionId>,
}

impl Inliner {
    pub fn new(size: usize, options: Options) -> Inliner {
        Inliner {
            instructions_left: if options.inlines && !options.is_for_debugging {
                GROWTH + MOST_FURTHER * FURTHER_GROWTH + size.min(20 * GROWTH)
            } else {
                0
            },
            frame_bytes_left: FRAME_GROWTH,
            bodies: HashMap::default(),
            callers: Vec::new(),
        }
    }
}

/// An inlined call's ties to its caller.
pub struct Inlined {
    pub call: InlinedCall,
    /// Whether the caller catches what fails.
    pub is_caught: bool,
    loop_depth: usize,
    /// The blocks that return, each with its results.
    pub returns: Vec<(Block, Values)>,
    /// The blocks that go on to the caller's handler.
    pub failures: Vec<Block>,
}

impl Builder<'_> {
    /// How many are open, in this call and those around it.
    fn loop_depth(&self) -> usize {
        self.open_loops.len() + self.inlined.as_ref().map_or(0, |it| it.loop_depth)
    }

    /// The body of `callee`, if this call of it is worth inlining.
    pub fn body_to_inline(&mut self, callee: FunctionId) -> Option<Rc<Body>> {
        let (source, loops) = (self.module.function(callee), self.loop_depth());
        let inliner = &mut *self.inliner;
        if source.code.len() > SMALL_IN_A_LOOP * LONGEST_INSTRUCTION
            || source.frame_bytes > inliner.frame_bytes_left
            || inliner.callers.len() == DEEPEST_TINY
            || inliner.instructions_left == 0
        {
            return None;
        }
        let body = inliner.bodies.entry(callee).or_insert_with(|| Body::decode(source));
        let is_recursive_call =
            |instr: &Instr| matches!(*instr, Instr::Call { function, .. } if function == callee);
        let branching = body.instrs.iter().filter(|(_, instr)| is_recursive_call(instr)).count();
        let depth = inliner.callers.iter().chain([&self.id]).filter(|&&it| it == callee).count();
        let most = match (depth + branching > 0, body.loops.is_empty(), loops > 0) {
            // Recursion is unrolled within itself, level by level.
            (true, true, _) if depth > 0 => {
                let copies = (1..=depth).map(|level| branching.max(1).pow(level as u32));
                SMALL.min(RECURSIVE_COPIES / copies.sum::<usize>())
            }
            (false, ..) if source.inlining == Inlining::Eager => SMALL_IN_A_LOOP,
            (true, ..) | (_, false, false) => 0,
            (_, false, true) => SMALL_WITH_A_LOOP,
            (_, true, true) => SMALL_IN_A_LOOP,
            (_, true, false) => SMALL,
        };
        let is_tiny = body.instrs.len() <= TINY && depth == 0;
        let merit = loops.saturating_sub(1) + usize::from(is_tiny);
        let reserved = MOST_FURTHER.saturating_sub(merit) * FURTHER_GROWTH;
        let is_too_deep = !is_tiny && inliner.callers.len() >= DEEPEST;
        let allowed =
            if is_too_deep { 0 } else { inliner.instructions_left.saturating_sub(reserved) };
        if body.instrs.len() > most.min(allowed) {
            return None;
        }
        inliner.instructions_left -= body.instrs.len();
        inliner.frame_bytes_left -= source.frame_bytes;
        Some(Rc::clone(body))
    }

    pub fn inline(&mut self, callee: FunctionId, body: Rc<Body>, window: Reg) {
        let source = self.module.function(callee);
        let mut arguments = self.read_all(window, &source.signature.params);
        if source.inlining == Inlining::Anchored
            && let Some(pointer) = arguments.first_mut()
        {
            let here = self.function.append_anchor(self.current_block());
            *pointer = self.add(Inst::Offset(Address::new(*pointer, 0, here)));
        }
        self.registers.clobber_from(window);
        let inlined = Inlined {
            call: InlinedCall(self.function.inlined_calls.len() as u32),
            is_caught: self.is_caught(),
            loop_depth: self.loop_depth(),
            returns: Vec::new(),
            failures: Vec::new(),
        };
        self.function.inlined_calls.push(self.site());

        self.inliner.callers.push(self.id);
        let mut inner = Builder::new(
            (self.module, self.imports),
            callee,
            body,
            self.function,
            self.inliner,
            self.jump_arguments,
        );
        (inner.block, inner.inlined) = (self.block.take(), Some(inlined));
        for (reg, argument) in (0..).map(Reg).zip(arguments) {
            inner.registers.set(reg, argument);
        }
        inner.translate_stretch(0..inner.body.instrs.len());
        let frame_start = inner.frame_start;
        let Inlined { returns, failures, .. } = inner.inlined.expect("it was set above");
        self.inliner.callers.pop();

        for block in failures {
            self.block = Some(block);
            self.clear_roots(callee, frame_start);
            self.go_to_handler();
        }
        self.join_returns(returns, window);
        if self.block.is_some() {
            self.clear_roots(callee, frame_start);
        }
    }

    /// The callee's objects are part of this frame, where they would keep what they refer to alive.
    fn clear_roots(&mut self, callee: FunctionId, frame_start: u32) {
        for root in &self.module.function(callee).frame_roots {
            let to = self.function.region(Region::Frame, frame_start + root.start);
            self.add(Inst::Zero { to, size: root.end - root.start });
        }
    }

    fn join_returns(&mut self, mut returns: Vec<(Block, Values)>, window: Reg) {
        let Some((last, mut results)) = returns.pop() else { return };
        // A single return needs no new block, so that its constants stay in plain view.
        let is_at_the_end = returns.is_empty() && self.function.order.last() == Some(&last);
        self.block = Some(last);
        if !is_at_the_end {
            let after = *self.block.insert(self.function.append_block());
            for (block, results) in returns.into_iter().chain([(last, results.clone())]) {
                self.function[block].terminator = Terminator::Jump(after, results);
            }
            for result in &mut results {
                *result = self.function.append_param(after, self.function.class(*result));
            }
        }
        for (at, result) in results.into_iter().enumerate() {
            self.write(window.plus(at), result);
        }
    }
}
