//! Values that are to give way to others.

use foldhash::HashMap;

use super::{Function, Value};

#[derive(Default)]
pub struct Replacements(HashMap<Value, Value>);

impl Replacements {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn insert(&mut self, old: Value, new: Value) {
        self.0.insert(old, self.resolve(new));
    }

    /// What stands for `value` now.
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(&newer) = self.0.get(&value) {
            value = newer;
        }
        value
    }

    pub fn apply(&self, function: &mut Function) {
        for at in (0..function.order.len()).filter(|_| !self.0.is_empty()) {
            function.map_operands(function.order[at], |operand| self.resolve(operand));
        }
    }
}
