//! The steps that see every item: statistics, ranks and neighbours, each perhaps within groups.

use foldhash::HashMap;

use super::ranking::{self, Keys, Order};
use super::scratch::Buffer;
use super::statistics::statistic;
use crate::graph::{Kind, NodeId, Op, Statistic};
use crate::plan::{Home, Plan};

/// The memory for these steps.
#[derive(Default)]
pub struct Workspace {
    order: Order,
    values: Vec<f64>,
    of_group: Vec<f64>,
    members: Members,
    numbers: HashMap<(i64, i64), i64>,
}

/// The items, group by group.
#[derive(Default)]
struct Members {
    items: Vec<u32>,
    /// Where each group ends there.
    ends: Vec<u32>,
}

impl Members {
    /// The items of each group, in their order. Groups are numbered below the number of items, so this is a counting sort.
    fn of(&mut self, groups: Option<&[i64]>, len: usize) -> impl Iterator<Item = &[u32]> {
        self.items.clear();
        self.ends.clear();
        let Some(groups) = groups else {
            self.items.extend(0..len as u32);
            self.ends.push(len as u32);
            return self.slices();
        };
        self.items.resize(len, 0);
        self.ends.resize(len + 1, 0);
        let grouped = || {
            groups
                .iter()
                .zip(0..)
                .filter_map(|(&group, item)| Some((usize::try_from(group).ok()?, item)))
        };
        let mut count = 0;
        for (group, _) in grouped() {
            self.ends[group + 1] += 1;
            count = count.max(group + 1);
        }
        self.ends.truncate(count);
        (1..count).for_each(|group| self.ends[group] += self.ends[group - 1]);
        for (group, item) in grouped() {
            self.items[self.ends[group] as usize] = item;
            self.ends[group] += 1;
        }
        self.slices()
    }

    fn slices(&self) -> impl Iterator<Item = &[u32]> {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        starts.zip(&self.ends).map(|(start, &end)| &self.items[start as usize..end as usize])
    }
}

impl Workspace {
    /// Computes `node` for `len` items.
    pub fn run(
        &mut self,
        plan: &Plan,
        node: NodeId,
        len: usize,
        buffers: &mut [Buffer],
        frame: &mut [u64],
    ) {
        let (op, operands) = (&plan.graph[node].op, &plan.graph[node].operands);
        let slot = match plan.storage.home(node) {
            Some(Home::Slot(_, slot)) => Some(slot.0),
            _ => None,
        };
        let mut result = slot.map(|slot| std::mem::take(&mut buffers[slot])).unwrap_or_default();
        let operand = |at: usize| &buffers[plan.slot(operands[at]).0];
        let further = |kind| {
            (1..operands.len()).find(|&at| plan.graph[operands[at]].kind == kind).map(operand)
        };
        let groups = further(Kind::Long).map(|buffer| &buffer.longs[..len]);
        let second_doubles = || further(Kind::Double).map(|buffer| &buffer.doubles[..len]);
        let keys = || Keys {
            values: &operand(0).doubles[..len],
            missing: further(Kind::Flag).map(|buffer| &buffer.flags[..len]),
            residuals: second_doubles(),
        };
        match *op {
            Op::Statistic(kind) => {
                let (values, fraction) =
                    (&operand(0).doubles[..len], second_doubles().map(|all| all[0]));
                match groups {
                    None => {
                        frame[plan.word(node).0] =
                            statistic(kind, values, fraction, &mut self.values).to_bits()
                    }
                    Some(_) => self.statistic_of_groups(
                        kind,
                        (values, fraction),
                        groups,
                        &mut result.doubles[..len],
                    ),
                }
            }
            Op::Rank(ties) => {
                let (keys, places) = (keys(), &mut result.doubles[..len]);
                places.fill(f64::NAN);
                for members in self.members.of(groups, len) {
                    keys.sort(members.iter().copied(), &mut self.order);
                    ranking::write_places(&self.order, ties, places);
                }
            }
            Op::Neighbour(side) => {
                let (keys, positions) = (keys(), &mut result.longs[..len]);
                positions.fill(-1);
                for members in self.members.of(groups, len) {
                    keys.sort(
                        members.iter().copied().filter(|&item| !keys.is_missing(item as usize)),
                        &mut self.order,
                    );
                    ranking::write_neighbours(&self.order, side, positions);
                }
            }
            Op::IsFalseTie => {
                let (keys, marks) = (Keys { residuals: None, ..keys() }, &mut result.flags[..len]);
                marks.fill(false);
                if let Some(bounds) =
                    second_doubles().filter(|all| all.iter().any(|&bound| bound > 0.0))
                {
                    for members in self.members.of(groups, len) {
                        keys.sort(members.iter().copied(), &mut self.order);
                        ranking::mark_false_ties(&self.order, keys.values, bounds, marks);
                    }
                }
            }
            Op::Groups => self.split(
                [0, 1].map(|at| &operand(at).longs[..len]),
                &operand(2).flags[..len],
                &mut result.longs[..len],
            ),
            _ => {
                let (values, positions) = (operand(0), &operand(1).longs[..len]);
                match plan.graph[node].kind {
                    Kind::Double => gather(&values.doubles, positions, &mut result.doubles),
                    Kind::Long => gather(&values.longs, positions, &mut result.longs),
                    Kind::Flag | Kind::Text => gather(&values.flags, positions, &mut result.flags),
                }
            }
        }
        if let Some(slot) = slot {
            buffers[slot] = result;
        }
    }

    fn statistic_of_groups(
        &mut self,
        kind: Statistic,
        (values, fraction): (&[f64], Option<f64>),
        groups: Option<&[i64]>,
        results: &mut [f64],
    ) {
        results.fill(f64::NAN);
        for members in self.members.of(groups, values.len()) {
            self.of_group.clear();
            self.of_group.extend(members.iter().map(|&item| values[item as usize]));
            let result = statistic(kind, &self.of_group, fraction, &mut self.values);
            members.iter().for_each(|&item| results[item as usize] = result);
        }
    }

    fn split(&mut self, [groups, keys]: [&[i64]; 2], is_alone: &[bool], parts: &mut [i64]) {
        self.numbers.clear();
        self.numbers.reserve(parts.len());
        let mut numbers = 0..;
        let mut fresh = || numbers.next().unwrap_or_default();
        for (item, part) in parts.iter_mut().enumerate() {
            *part = match groups[item] {
                ..0 => -1,
                _ if is_alone[item] => fresh(),
                group => *self.numbers.entry((group, keys[item])).or_insert_with(&mut fresh),
            };
        }
    }

    /// Makes room for any groups of `len` items, so that a batch of other groups allocates nothing.
    pub fn reserve(&mut self, len: usize) {
        fn room<T>(all: &mut Vec<T>, len: usize) {
            all.clear();
            all.reserve(len + 1);
        }
        room(&mut self.order, len);
        room(&mut self.values, len);
        room(&mut self.of_group, len);
    }
}

fn gather<T: Copy + Default>(values: &[T], positions: &[i64], results: &mut [T]) {
    for (result, &position) in results.iter_mut().zip(positions) {
        *result = usize::try_from(position).map_or(T::default(), |at| values[at]);
    }
}
