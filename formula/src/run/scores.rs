//! The results of one batch.

use std::fmt;

use super::ranking::Keys;
use super::{Running, Standing, Work};
use crate::Formulas;
use crate::graph::Interval;

/// The outputs for one batch. They lie in the [`Scorer`](crate::Scorer), until its next use.
pub struct Scores<'a> {
    running: Running,
    work: &'a Work,
}

/// One output, for every item in the order of the batch.
#[derive(Clone, Copy, Debug)]
pub struct Output<'a> {
    name: &'a str,
    keys: Keys<'a>,
    dropped: Option<&'a [bool]>,
}

impl<'a> Scores<'a> {
    /// `work` must have run `running` last.
    pub(crate) fn new(running: Running, work: &'a Work) -> Scores<'a> {
        Scores { running, work }
    }

    pub(crate) fn into_running(self) -> Running {
        self.running
    }

    /// The formulas that gave them. Their name says which version that was.
    pub fn formulas(&self) -> &Formulas {
        &self.running.formulas
    }

    /// Every output, in the order of [`Source::outputs`](crate::Source::outputs).
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = Output<'_>> {
        let (Work { scratch, len, kernel, .. }, route) = (self.work, &self.running.route);
        let results = &route.paths[*kernel].results;
        let buffer = |node| scratch.buffer(&route.compiled.plans[*kernel], node);
        self.formulas().source().outputs().zip(&results.outputs).map(move |(name, columns)| {
            let keys = Keys {
                values: &buffer(columns.values).doubles[..*len],
                missing: columns.missing.map(|node| &buffer(node).flags[..*len]),
                residuals: columns.residuals.map(|node| &buffer(node).doubles[..*len]),
            };
            Output { name, keys, dropped: results.dropped.map(|node| &buffer(node).flags[..*len]) }
        })
    }

    /// The output called `name`.
    pub fn output(&self, name: &str) -> Option<Output<'_>> {
        self.outputs().find(|output| output.name == name)
    }

    /// The first output. It is the one that [ranks](crate::Source::ranked_by), if any does.
    pub fn first(&self) -> Output<'_> {
        self.outputs().next().expect("formulas with no output are refused")
    }
}

impl fmt::Debug for Scores<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.outputs()).finish()
    }
}

impl<'a> Output<'a> {
    /// The name of its formula.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// Which items are dropped, unless the formulas can drop none. Such an item has no value, and is
    /// among neither the [ranking](Output::ranking) nor the [missing items](Output::missing_items).
    pub fn dropped(&self) -> Option<&'a [bool]> {
        self.dropped
    }

    /// Whether `item` is dropped.
    ///
    /// # Panics
    /// Perhaps, if the batch has no such item.
    pub fn is_dropped(&self, item: usize) -> bool {
        self.dropped.is_some_and(|dropped| dropped[item])
    }

    /// Its values. One that is missing is NaN here.
    pub fn values(&self) -> &'a [f64] {
        self.keys.values
    }

    /// Which items it is missing for, the dropped too, unless it is sure to be missing for none.
    pub fn missing(&self) -> Option<&'a [bool]> {
        self.keys.missing
    }

    /// The value for `item`, unless that is missing.
    ///
    /// # Panics
    /// If the batch has no such item.
    pub fn get(&self, item: usize) -> Option<f64> {
        Some(self.keys.values[item])
            .filter(|_| self.keys.missing.is_none_or(|missing| !missing[item]))
    }

    /// The exact value for `item`, if that is an integer beyond 2^53, of which [`Output::get`] gives
    /// only the nearest double.
    ///
    /// # Panics
    /// If the batch has no such item.
    pub fn long_integer(&self, item: usize) -> Option<i128> {
        let (value, residual) = (self.keys.values[item], self.keys.residuals?[item]);
        let exact = (!residual.is_nan()).then(|| value as i128 + residual as i128);
        exact.filter(|&it| !Interval::OF_DOUBLE.contains(it))
    }

    /// Each item that has a [long integer](Output::long_integer), with that.
    #[doc(hidden)]
    pub fn long_integers(&self) -> impl Iterator<Item = (usize, i128)> + use<'a> {
        let (output, len) = (*self, self.keys.residuals.map_or(0, <[_]>::len));
        (0..len).filter_map(move |item| Some((item, output.long_integer(item)?)))
    }

    /// The items whose value is missing.
    pub fn missing_items(&self) -> impl Iterator<Item = usize> + use<'a> {
        let (output, flags) = (*self, self.keys.missing.unwrap_or_default());
        (0..flags.len()).filter(move |&item| flags[item] && !output.is_dropped(item))
    }

    /// The items whose value is infinite or NaN, the missing aside.
    pub fn non_finite(&self) -> impl Iterator<Item = usize> + use<'a> {
        let output = *self;
        (0..self.keys.values.len())
            .filter(move |&item| output.get(item).is_some_and(|value| !value.is_finite()))
    }

    /// The items from the greatest value down, then NaN, then the missing. Ties keep their order.
    pub fn ranking(&self) -> Vec<usize> {
        let mut order = Vec::new();
        self.keys.sort(
            (0..self.keys.values.len() as u32).filter(|&item| !self.is_dropped(item as usize)),
            &mut order,
        );
        order.into_iter().map(|(_, item)| item as usize).collect()
    }

    /// The key by which [`Output::ranking`] sorts `item`, for keeping the best of many batches.
    ///
    /// # Panics
    /// If the batch has no such item.
    #[inline]
    pub fn standing(&self, item: usize) -> Standing {
        self.keys.standing(item)
    }
}
