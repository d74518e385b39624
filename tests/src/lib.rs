//! What dsvm's tests share: running a script in every tier, running it as C, and making programs.

pub mod differential;
pub mod generator;
pub mod native;
pub mod script_test;
pub mod tiers;
