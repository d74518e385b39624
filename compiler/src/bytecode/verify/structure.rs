//! The shape of control flow: where jumps land and how loops nest.

use std::collections::BTreeMap;

use super::Problem;
use crate::bytecode::{Function, Instr, Pc, decode};

/// The code from the target of a backward jump to the last jump back to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop {
    /// The first instruction.
    pub header: Pc,
    /// The last instruction.
    pub last: Pc,
}

impl Loop {
    /// Whether the instruction at `pc` is part of the loop.
    pub fn contains(self, pc: Pc) -> bool {
        self.header <= pc && pc <= self.last
    }
}

/// The loops of a function's instructions, in the order of their headers.
pub fn loops(body: &[(Pc, Instr)]) -> Vec<Loop> {
    let mut last_jump_to = BTreeMap::new();
    for (pc, instr) in body {
        for &target in instr.targets().iter().filter(|&target| target <= pc) {
            last_jump_to.insert(target, *pc);
        }
    }
    last_jump_to.into_iter().map(|(header, last)| Loop { header, last }).collect()
}

pub(super) fn decode_all(code: &[u32]) -> Result<Vec<(Pc, Instr)>, Problem> {
    let mut body = Vec::with_capacity(code.len() / 2 + 1);
    let mut pc = Pc(0);
    while pc.index() < code.len() {
        let (instr, next) = decode(code, pc).map_err(|error| (pc, error.to_string()))?;
        body.push((pc, instr));
        pc = next;
    }
    Ok(body)
}

pub(super) fn check(function: &Function, body: &[(Pc, Instr)]) -> Result<Vec<Loop>, Problem> {
    let refuse = |pc: Pc, problem: &str| Err((pc, problem.to_owned()));
    match body.last() {
        Some((_, instr)) if !instr.falls_through() => {}
        last => return refuse(last.map_or(Pc(0), |last| last.0), "control runs off the end"),
    }

    let starts_instruction = |pc: &Pc| body.binary_search_by_key(pc, |&(pc, _)| pc).is_ok();
    let starts = function.handlers.iter().map(|&(start, _)| start);
    if !starts.clone().is_sorted() || !starts.clone().all(|start| starts_instruction(&start)) {
        return refuse(Pc(0), "the handlers do not follow the instructions");
    }

    // For each instruction, the header of the innermost loop that holds it *after* its header.
    let loops = loops(body);
    let mut upcoming = loops.iter().peekable();
    let mut open: Vec<Loop> = Vec::new();
    let mut inside = Vec::with_capacity(body.len());
    for &(pc, _) in body {
        while open.pop_if(|innermost| innermost.last < pc).is_some() {}
        inside.push(open.last().map(|innermost| innermost.header));
        if let Some(&next) = upcoming.next_if(|next| next.header == pc) {
            if open.last().is_some_and(|outer| outer.last < next.last) {
                return refuse(pc, "loops overlap");
            }
            open.push(next);
        }
    }

    for (pc, instr) in body {
        let handler = function.handler_at(*pc).filter(|_| instr.can_fail());
        if handler.is_some_and(|handler| handler <= *pc) {
            return refuse(*pc, "a handler comes before the code that it guards");
        }
        for target in instr.targets().iter().chain(&handler) {
            let Ok(index) = body.binary_search_by_key(target, |&(pc, _)| pc) else {
                return refuse(*pc, "a jump misses every instruction");
            };
            if inside[index].is_some_and(|header| *pc < header) {
                return refuse(*pc, "a jump enters a loop past its header");
            }
            if target <= pc && matches!(instr, Instr::Switch { .. }) {
                return refuse(*pc, "a switch jumps backwards");
            }
        }
    }
    Ok(loops)
}
