//! What is known about the registers at one point of a function.

use smallvec::SmallVec;

use super::variable_set::VariableSet;
use crate::bytecode::{Function, Reg};
use crate::scalar::Class;

/// Which variables have been written, and the class of each temporary that holds a value.
///
/// Variables keep one class and temporaries do not survive a loop header, so what holds on
/// entering a loop holds on every iteration, and one pass over the code is enough.
#[derive(Clone)]
pub(super) struct Registers<'a> {
    function: &'a Function,
    written: VariableSet,
    temporaries: SmallVec<[Option<Class>; 16]>,
}

/// An `I32` is kept sign-extended, so it is also an `I64`.
fn is_a(found: Class, wanted: Class) -> bool {
    found == wanted || (found, wanted) == (Class::I32, Class::I64)
}

impl<'a> Registers<'a> {
    pub fn at_entry(function: &'a Function) -> Self {
        let mut written = VariableSet::default();
        (0..function.signature.params.len()).for_each(|param| written.insert(Reg(param as u32)));
        Registers { function, written, temporaries: SmallVec::new() }
    }

    pub fn class(&self, reg: Reg) -> Result<Class, String> {
        let index = reg.index();
        let class = match self.function.variables.get(index) {
            Some(&class) => self.written.contains(reg).then_some(class),
            None => self.temporaries.get(index - self.function.variables.len()).copied().flatten(),
        };
        class.ok_or_else(|| format!("{reg} may hold no value"))
    }

    pub fn read(&self, reg: Reg, wanted: Class) -> Result<(), String> {
        match self.class(reg)? {
            found if is_a(found, wanted) => Ok(()),
            found => Err(format!("{reg} holds {found}, not {wanted}")),
        }
    }

    pub fn read_all(&self, first: Reg, classes: &[Class]) -> Result<(), String> {
        classes.iter().enumerate().try_for_each(|(at, &class)| self.read(first.plus(at), class))
    }

    pub fn write(&mut self, reg: Reg, class: Class) -> Result<(), String> {
        let index = reg.index();
        match self.function.variables.get(index) {
            Some(&declared) if is_a(class, declared) => self.written.insert(reg),
            Some(declared) => return Err(format!("{reg} is for {declared}, not {class}")),
            None if reg.0 >= self.function.register_count => {
                return Err(format!("{reg} is outside the frame"));
            }
            None => {
                let at = index - self.function.variables.len();
                if at >= self.temporaries.len() {
                    self.temporaries.resize(at + 1, None);
                }
                self.temporaries[at] = Some(class);
            }
        }
        Ok(())
    }

    pub fn write_all(&mut self, first: Reg, classes: &[Class]) -> Result<(), String> {
        classes.iter().enumerate().try_for_each(|(at, &class)| self.write(first.plus(at), class))
    }

    /// Forgets `first` and every register above it, as a call does.
    pub fn clobber_from(&mut self, first: Reg) -> Result<(), String> {
        match first.index().checked_sub(self.function.variables.len()) {
            Some(kept) if first.0 <= self.function.register_count => {
                self.temporaries.truncate(kept)
            }
            _ => return Err(format!("a call's window at {first} is not among the temporaries")),
        }
        Ok(())
    }

    pub fn forget_temporaries(&mut self) {
        self.temporaries.clear();
    }

    /// Keeps only what also holds on the path `other`.
    pub fn merge(&mut self, other: &Registers<'_>) {
        self.written.intersect(&other.written);
        self.temporaries.truncate(other.temporaries.len());
        for (ours, &theirs) in self.temporaries.iter_mut().zip(&other.temporaries) {
            *ours = match (*ours, theirs) {
                (Some(a), Some(b)) if is_a(a, b) => Some(b),
                (Some(a), Some(b)) if is_a(b, a) => Some(a),
                _ => None,
            };
        }
    }
}
