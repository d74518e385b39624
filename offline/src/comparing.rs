//! What a new version does to the scores and the order of a log's items. It needs no labels.

use std::fmt::Write;
use std::ops::Range;

use dsvm_columns::{Columns, Failure, Places, Workers, spell};
use dsvm_formula::{Effect, RankMove};
use serde_json::{Map, Value, json};

pub struct Comparison {
    /// For each output that both versions have. Each keeps only its furthest moves, after their full count.
    effects: Vec<(String, usize, Effect)>,
    top: usize,
}

impl Comparison {
    /// The `requests` lie end to end. It compares their `top` best items, and keeps as many moves.
    pub fn new(
        [old, new]: [&Columns; 2],
        (requests, top): (&[Range<usize>], usize),
        workers: &Workers,
        places: Places<'_>,
    ) -> Result<Comparison, Failure> {
        let is_shared = |name: &&str| new.formulas.source().outputs().any(|other| other == *name);
        let names: Vec<_> = old.formulas.source().outputs().filter(is_shared).collect();
        if names.is_empty() {
            return Err(Failure::Refused("the two versions have no output in common".to_owned()));
        }
        let shortened = |(count, mut effect): (usize, Effect)| {
            effect.moves.truncate(top);
            (count, effect)
        };
        let total = |parts: Vec<(usize, Effect)>| {
            shortened((parts.iter().map(|it| it.0).sum(), parts.into_iter().map(|it| it.1).sum()))
        };
        let mut parts = workers.map(Workers::tasks(requests), |scorer, requests| {
            let (mut spare, mut effects) = (workers.scorer(), vec![Vec::new(); names.len()]);
            for rows in requests {
                let (before, after) = (
                    old.score(scorer, rows.clone(), places)?,
                    new.score(&mut spare, rows.clone(), places)?,
                );
                for (effects, name) in effects.iter_mut().zip(&names) {
                    let effect = before
                        .output(name)
                        .zip(after.output(name))
                        .map(|(a, b)| Effect::between(a, b, top));
                    effects.extend(effect.map(|effect| shortened((effect.moves.len(), effect))));
                }
            }
            Ok(Vec::from_iter(effects.into_iter().map(total)).into_iter())
        })?;
        let effects = names.iter().map(|&name| {
            let (moves, effect) = total(parts.iter_mut().filter_map(Iterator::next).collect());
            (name.to_owned(), moves, effect)
        });
        Ok(Comparison { effects: effects.collect(), top })
    }

    /// `id_column` is that by which a log was cut into requests.
    pub fn describe(&self, id_column: Option<&str>, places: Places<'_>) -> String {
        let (mut text, top) = (String::new(), self.top);
        for (output, moved, effect) in &self.effects {
            let Effect { requests, changed_winners, items, changed, top_overlap, .. } = effect;
            _ = writeln!(text, "\nEffect on `{output}`:");
            let counts = [
                ("NaN or infinite scores", effect.non_finite),
                ("missing scores", effect.missing),
                ("items dropped", effect.dropped),
            ];
            for (what, [was, is]) in counts.into_iter().filter(|it| it.1 != [0; 2]) {
                _ = writeln!(text, "{what}: {was} before, {is} after");
            }
            _ = writeln!(
                text,
                "scores changed: {changed} of {items}\nranks changed: {moved} of {items}"
            );
            _ = match id_column {
                Some(column) => writeln!(
                    text,
                    "winners changed: {changed_winners} of {requests} requests, by `{column}`\n\
                     still in the top {top}: {top_overlap} of {}",
                    effect.top
                ),
                None => writeln!(text, "still in the top {}: {top_overlap}", effect.top),
            };
            text += if effect.moves.is_empty() { "" } else { "biggest moves:\n" };
            for RankMove { item, ranks: [old_rank, new_rank], scores, dropped, .. } in &effect.moves
            {
                let [old, new] = [0, 1].map(|version| match scores[version] {
                    _ if dropped[version] => "dropped".to_owned(),
                    score @ Some(_) => spell(score, &mut zmij::Buffer::new()).to_owned(),
                    None => "missing".to_owned(),
                });
                _ = writeln!(
                    text,
                    "  {}: rank {old_rank} -> {new_rank}, score {old} -> {new}",
                    places(*item)
                );
            }
        }
        text
    }

    /// By output. `row` gives the number by which the caller knows a row.
    pub fn to_json(&self, row: impl Fn(usize) -> usize) -> Value {
        let of_move = |it: &RankMove| json!({ "row": row(it.item), "ranks": it.ranks, "scores": it.scores, "dropped": it.dropped });
        let effects = self.effects.iter().map(|(output, moved, effect)| {
            let json = json!({
                "requests": effect.requests,
                "items": effect.items,
                "changed_scores": effect.changed,
                "changed_ranks": moved,
                "changed_winners": effect.changed_winners,
                "top": effect.top,
                "top_overlap": effect.top_overlap,
                "missing": effect.missing,
                "non_finite": effect.non_finite,
                "dropped": effect.dropped,
                "moves": Vec::from_iter(effect.moves.iter().map(of_move)),
            });
            (output.clone(), json)
        });
        Value::Object(Map::from_iter(effects))
    }
}
