//! Formulas through their public API, in every tier.

mod allocation;
mod batches;
mod checks;
mod collections;
mod cookbook;
mod experiments;
mod generated;
mod hostile;
mod integers;
mod language;
mod layers;
mod models;
mod outputs;
mod ranks;
mod samples;
mod sharing;
mod sizes;
mod support;
mod threads;
mod traffic;
mod understanding;
mod work;
