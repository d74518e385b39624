//! Which alternative of a variant, or target of a stored function, each old one becomes.

use std::collections::VecDeque;

use foldhash::HashMap;

use crate::symbols::{TypeOutline, lambda_owner};

/// For each tag of `old`, the tag of `new` that stands for the same, if one does.
///
/// They go by name, which for a lambda is its function and its text. The lambdas that this leaves over in
/// one function count as edited, and go in order, if both versions have as many.
pub fn successors(old: &TypeOutline, new: &TypeOutline) -> Vec<Option<usize>> {
    let mut by_name: HashMap<&str, VecDeque<usize>> = HashMap::default();
    for (tag, (name, _)) in new.variants.iter().enumerate() {
        by_name.entry(name).or_default().push_back(tag);
    }
    let mut successors: Vec<_> =
        old.variants.iter().map(|(name, _)| by_name.get_mut(&**name)?.pop_front()).collect();

    let mut unmatched: Vec<_> = by_name.into_values().flatten().collect();
    unmatched.sort_unstable();
    let added = by_owner(new, unmatched);
    for (owner, gone) in
        by_owner(old, (0..successors.len()).filter(|&tag| successors[tag].is_none()))
    {
        let edited = added.get(owner).filter(|edited| edited.len() == gone.len());
        gone.into_iter()
            .zip(edited.into_iter().flatten())
            .for_each(|(from, &to)| successors[from] = Some(to));
    }
    successors
}

/// The lambdas among the `tags` of `ty`, by the function in which they stand.
fn by_owner(ty: &TypeOutline, tags: impl IntoIterator<Item = usize>) -> HashMap<&str, Vec<usize>> {
    let mut groups: HashMap<&str, Vec<usize>> = HashMap::default();
    for tag in tags {
        lambda_owner(&ty.variants[tag].0)
            .into_iter()
            .for_each(|owner| groups.entry(owner).or_default().push(tag));
    }
    groups
}
