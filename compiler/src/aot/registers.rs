//! The C variables that stand for registers.
//!
//! A variable register is one C variable, named after its local. A temporary is up to four, by what
//! it holds: `i7`, `f7`, `d7` and `p7`. Both integer widths share the first.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::spelling::identifier;
use crate::bytecode::{Function, Pc, Reg};
use crate::scalar::Class;
use crate::source::SourceMap;
use crate::symbols::Home;

/// What a temporary was last given.
#[derive(Clone, Copy)]
struct Held {
    class: Class,
    target: Target,
}

/// What is known of where an address points.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// It may be null.
    Unknown,
    SomeObject,
    /// Into the global at this position.
    Global(usize),
}

pub struct Registers<'a> {
    function: &'a Function,
    variable_names: Vec<String>,
    temporaries: Vec<Option<Held>>,
    /// The temporaries on one of the ways to each label that lies ahead. The verifier has proved
    /// that all ways agree on those that are read.
    at_labels: HashMap<Pc, Vec<Option<Held>>>,
    /// Every temporary so far, by the `Class` that it is declared with.
    used: [BTreeSet<Reg>; 5],
}

impl<'a> Registers<'a> {
    pub fn new(function: &'a Function, sources: &SourceMap) -> Registers<'a> {
        let mut names = vec![BTreeSet::new(); function.variables.len()];
        for local in &function.locals {
            if let Home::Registers(reg) | Home::Indirect(reg) = local.home {
                names[reg.index()].insert(sources.text(local.name));
            }
        }
        // Locals whose scopes do not meet share a register.
        let name = |(number, names): (usize, BTreeSet<&str>)| {
            format!("v{number}{}", identifier(&Vec::from_iter(names).join("_or_")))
        };
        Registers {
            function,
            variable_names: names.into_iter().enumerate().map(name).collect(),
            temporaries: Vec::new(),
            at_labels: HashMap::default(),
            used: Default::default(),
        }
    }

    pub fn is_variable(&self, reg: Reg) -> bool {
        reg.index() < self.variable_names.len()
    }

    fn held(&self, reg: Reg) -> Option<Held> {
        match self.function.variables.get(reg.index()) {
            Some(&class) => Some(Held { class, target: Target::Unknown }),
            None => *self.temporaries.get(reg.index() - self.variable_names.len())?,
        }
    }

    pub fn class(&self, reg: Reg) -> Class {
        self.held(reg).expect("the verifier saw it written").class
    }

    pub fn target(&self, reg: Reg) -> Target {
        self.held(reg).map_or(Target::Unknown, |held| held.target)
    }

    pub fn name(&self, reg: Reg, class: Class) -> String {
        let letter = match class {
            _ if self.is_variable(reg) => return self.variable_names[reg.index()].clone(),
            Class::I32 | Class::I64 => 'i',
            Class::F32 => 'f',
            Class::F64 => 'd',
            Class::Ptr => 'p',
        };
        format!("{letter}{}", reg.0)
    }

    pub fn read(&self, reg: Reg) -> String {
        self.name(reg, self.class(reg))
    }

    /// Notes what `reg` now holds, and names the variable to assign.
    pub fn write(&mut self, reg: Reg, class: Class, target: Target) -> String {
        if let Some(at) = reg.index().checked_sub(self.variable_names.len()) {
            let class = if class == Class::I32 { Class::I64 } else { class };
            self.temporaries.resize(self.temporaries.len().max(at + 1), None);
            self.temporaries[at] = Some(Held { class, target });
            self.used[class as usize].insert(reg);
        }
        self.name(reg, class)
    }

    /// The temporaries below `end` that have been written.
    pub fn temporaries_below(&self, end: Reg) -> Vec<Reg> {
        let below = (self.variable_names.len() as u32..end.0).map(Reg);
        below.filter(|&reg| self.held(reg).is_some()).collect()
    }

    pub fn leave_for(&mut self, label: Pc) {
        self.at_labels.entry(label).or_insert_with(|| self.temporaries.clone());
    }

    pub fn arrive_at(&mut self, label: Pc) {
        if let Some(temporaries) = self.at_labels.remove(&label) {
            self.temporaries = temporaries;
        }
        self.temporaries.iter_mut().flatten().for_each(|held| held.target = Target::Unknown);
    }

    /// The variables of `class` that need declaring, which leaves out parameters.
    pub fn locals(&self, class: Class) -> Vec<String> {
        let variables = (0..).map(Reg).zip(&self.function.variables);
        let variables = variables.skip(self.function.signature.params.len());
        let variables = variables.filter(|it| *it.1 == class).map(|it| it.0);
        let all = variables.chain(self.used[class as usize].iter().copied());
        all.map(|reg| self.name(reg, class)).collect()
    }
}
