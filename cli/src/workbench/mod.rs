//! The commands that run a workbench, and those that talk to one.

mod checkout;
mod publish;
mod pull;
mod remote;
mod rollback;
mod serve;
mod withdraw;

pub use self::publish::{PublishOptions, publish};
pub use self::pull::{PullOptions, pull};
pub use self::rollback::{RollbackOptions, roll_back};
pub use self::serve::{ServeOptions, TokenOptions, serve, token};
pub use self::withdraw::{WithdrawOptions, withdraw};
