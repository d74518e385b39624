//! The graph of formulas, for Graphviz.

use std::fmt::Write;

use foldhash::{HashMap, HashSet};

use super::printable;
use crate::Source;

/// A longer expression is cut short in its box.
const LONGEST_LABEL: usize = 60;

/// Text as a part of a DOT string, in which it means nothing more.
fn escaped(text: &str) -> String {
    printable(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}

impl Source {
    /// The formulas that the outputs need, and their inputs, in Graphviz's DOT language. Inputs are
    /// ovals, outputs have a double border, and an overlay's formulas are filled.
    pub fn to_dot(&self) -> String {
        let mut dot = String::from("digraph formulas {\n  rankdir=LR;\n  node [shape=box];\n");
        let (outputs, mut numbers) = (self.outputs().collect::<HashSet<_>>(), HashMap::default());
        for definition in self.definitions() {
            let uses = definition.uses();
            for &input in &uses {
                let next = numbers.len();
                numbers.entry(input).or_insert_with(|| {
                    _ = writeln!(dot, "  n{next} [shape=oval, label=\"{}\"];", escaped(input));
                    next
                });
            }
            let number = numbers.len();
            numbers.insert(definition.name(), number);
            let mut text = definition.text().split_whitespace().collect::<Vec<_>>().join(" ");
            if let Some((cut, _)) = text.char_indices().nth(LONGEST_LABEL) {
                text.replace_range(cut.., "...");
            }
            if definition.is_drop() {
                text.clear();
            }
            let border = if outputs.contains(definition.name()) { ", peripheries=2" } else { "" };
            let fill =
                if definition.is_overlaid() { ", style=filled, fillcolor=lightyellow" } else { "" };
            _ = writeln!(
                dot,
                "  n{number} [label=\"{}\\n{}\"{border}{fill}];",
                escaped(definition.name()),
                escaped(&text)
            );
            uses.iter().for_each(|used| _ = writeln!(dot, "  n{} -> n{number};", numbers[used]));
        }
        dot + "}\n"
    }
}
