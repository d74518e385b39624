//! Which items of a ranking the page gets.

use dsvm_formula::Output;
use dsvm_items::{Samples, ScoredRequest, Table};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::number;

/// How many items are listed at once, and at least how many of each request of a log.
const LISTED: usize = 200;
const LISTED_OF_REQUEST: usize = 5;

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// The id of one request of a log.
    pub request: Option<String>,
    /// An item's id, or else a part of any cell.
    find: Option<String>,
    /// The first rank to list.
    rank: Option<usize>,
    only: Option<Unranked>,
    /// How many of the matches to pass over.
    skip: usize,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Unranked {
    Missing,
    NonFinite,
    Dropped,
}

#[derive(Serialize)]
pub struct Ranked {
    pub item: usize,
    /// Within its request, which has `of` items.
    rank: usize,
    of: usize,
    is_dropped: bool,
    scores: Vec<Value>,
    cells: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct Listing {
    ranking: Vec<Ranked>,
    /// How many items pass the filter.
    matches: usize,
    /// How many of the scores that rank are NaN or infinite, how many are missing, and how many items are dropped.
    non_finite: usize,
    missing: usize,
    dropped: usize,
    pub chosen: Option<Ranked>,
}

pub struct Lister<'a> {
    filter: &'a Filter,
    /// The position of the item to explain.
    wanted: Option<usize>,
    /// For each row, if the filter has something to find.
    is_found: Option<Vec<bool>>,
    most_of_request: usize,
    pub listing: Listing,
}

/// The first column that is called an id and is not the request's, or else the first other one.
pub fn id_column(samples: &Samples) -> usize {
    let names = samples.log.header.names.iter().enumerate();
    let mut others = names.filter(|(_, name)| Some(*name) != samples.request_id.as_ref());
    let is_id = |name: &str| {
        ["id", "itemid", "docid", "productid", "sku"]
            .contains(&&*name.to_lowercase().replace('_', ""))
    };
    others.clone().find(|it| is_id(it.1)).or(others.next()).map_or(0, |it| it.0)
}

fn find(table: &Table, id_column: usize, text: &str) -> Vec<bool> {
    let text = text.trim().to_lowercase();
    let cell = |row, column| table.shown(row, column).to_lowercase();
    let by_id: Vec<_> =
        (0..table.len()).map(|row| table.width() > 0 && cell(row, id_column) == text).collect();
    match by_id.contains(&true) {
        true => by_id,
        false => (0..table.len())
            .map(|row| (0..table.width()).any(|column| cell(row, column).contains(&text)))
            .collect(),
    }
}

impl<'a> Lister<'a> {
    pub fn new(samples: &Samples, filter: &'a Filter, wanted: Option<usize>) -> Lister<'a> {
        let is_overview = samples.requests.len() > 1
            && filter.request.is_none()
            && filter.find.is_none()
            && filter.only.is_none();
        Lister {
            filter,
            wanted,
            is_found: filter
                .find
                .as_ref()
                .map(|text| find(&samples.table, id_column(samples), text)),
            most_of_request: if is_overview {
                (LISTED / samples.requests.len()).max(LISTED_OF_REQUEST)
            } else {
                usize::MAX
            },
            listing: Listing::default(),
        }
    }

    pub fn add(&mut self, request: &ScoredRequest<'_>) {
        let (output, start) = (request.scores.first(), request.rows.start);
        let mut order = output.ranking();
        order.extend((0..request.rows.len()).filter(|&item| output.is_dropped(item)));
        let kinds = unranked_kinds(output);
        let is_match = |&(place, &item): &(usize, &usize)| {
            let is_of_kind = match self.filter.only {
                Some(kind) => kinds[kind as usize][item],
                None => self.is_found.is_some() || !output.is_dropped(item),
            };
            is_of_kind
                && place + 1 >= self.filter.rank.unwrap_or(0)
                && self.is_found.as_ref().is_none_or(|it| it[start + item])
        };

        let listing = &mut self.listing;
        for (place, _) in order.iter().enumerate().filter(is_match).take(self.most_of_request) {
            if listing.matches >= self.filter.skip && listing.ranking.len() < LISTED {
                listing.ranking.push(ranked(request, &order, place));
            }
            listing.matches += 1;
        }
        let asked_for = order.iter().position(|it| Some(start + it) == self.wanted);
        if let Some(place) = asked_for.or(listing.chosen.is_none().then_some(0)) {
            listing.chosen = Some(ranked(request, &order, place));
        }
        let [missing, non_finite, dropped] =
            kinds.map(|kind| kind.into_iter().filter(|&it| it).count());
        listing.missing += missing;
        listing.non_finite += non_finite;
        listing.dropped += dropped;
    }
}

/// For each kind of [`Unranked`], whether each item is of it.
fn unranked_kinds(output: Output<'_>) -> [Vec<bool>; 3] {
    let mut kinds = [(); 3].map(|()| vec![false; output.values().len()]);
    output.missing_items().for_each(|item| kinds[Unranked::Missing as usize][item] = true);
    output.non_finite().for_each(|item| kinds[Unranked::NonFinite as usize][item] = true);
    if let Some(dropped) = output.dropped() {
        kinds[Unranked::Dropped as usize] = dropped.to_vec();
    }
    kinds
}

/// The item at `place` in the `order` of its request.
fn ranked(
    ScoredRequest { rows, table, scores, .. }: &ScoredRequest<'_>,
    order: &[usize],
    place: usize,
) -> Ranked {
    let item = order[place];
    Ranked {
        item: rows.start + item,
        rank: place + 1,
        of: order.len(),
        is_dropped: scores.first().is_dropped(item),
        scores: scores.outputs().map(|output| number(output.get(item))).collect(),
        cells: (0..table.width()).map(|column| table.shown(rows.start + item, column)).collect(),
    }
}
