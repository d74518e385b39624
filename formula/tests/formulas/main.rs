//! Formulas through their public API, in every tier.

mod allocation;
mod batches;
mod checks;
mod experiments;
mod generated;
mod hostile;
mod integers;
mod language;
mod outputs;
mod ranks;
mod samples;
mod sizes;
mod support;
mod threads;
mod understanding;
mod work;
