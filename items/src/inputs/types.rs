//! The types of inputs whose cells are written as text, by what they have held so far.

use std::collections::HashMap;

use dsvm_formula::{Need, Shape, Type, Usage};

use super::collections::SeenParts;

/// What is known of one input.
#[derive(Clone, Copy)]
pub enum Evidence {
    Written(SeenParts),
    /// Its file has types.
    Typed {
        holds_text: bool,
    },
}

pub fn is_single(need: &Need) -> bool {
    need.assumed().0 == Shape::Single
}

/// The type of each that is written.
///
/// Inputs that are only compared with each other are all integers, or else all text, which keeps
/// long ids exact beside fractions. If one of them has a type, that decides.
pub fn choose(inputs: &[(&Need, Evidence)]) -> Vec<Option<(Shape, Type)>> {
    let (mut written_groups, mut typed_groups) = (HashMap::new(), HashMap::new());
    for &(need, evidence) in inputs {
        let Usage::Either { group } = need.usage() else { continue };
        match evidence {
            Evidence::Typed { holds_text } => *typed_groups.entry(group).or_default() |= holds_text,
            Evidence::Written(seen) if is_single(need) || seen.is_searched(need) => {
                *written_groups.entry(group).or_default() |=
                    matches!(seen.firsts.ty(), Type::F64 | Type::Text)
            }
            Evidence::Written(_) => {}
        }
    }
    let is_text = |group| typed_groups.get(&group).or(written_groups.get(&group)) == Some(&true);
    let choose = |&(need, evidence): &(&Need, Evidence)| {
        let Evidence::Written(seen) = evidence else { return None };
        let ty = match need.usage() {
            Usage::Text => Type::Text,
            Usage::Either { group } if is_text(group) => Type::Text,
            _ => seen.firsts.ty(),
        };
        Some(if is_single(need) { (Shape::Single, ty) } else { seen.ty(need, ty) })
    };
    inputs.iter().map(choose).collect()
}
