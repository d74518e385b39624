//! `dsvm withdraw`

use clap::Args;
use serde_json::json;

use super::remote::{Remote, ServerOptions};
use crate::exit::{Failure, print};

#[derive(Args)]
pub struct WithdrawOptions {
    /// The overlay, as the workbench names it
    name: String,
    /// Why, for the history
    #[arg(short, long, default_value = "", hide_default_value = true)]
    message: String,
    #[command(flatten)]
    server: ServerOptions,
}

pub fn withdraw(
    WithdrawOptions { name, message, server }: &WithdrawOptions,
) -> Result<(), Failure> {
    let remote = Remote::new(server)?;
    let latest = remote.latest(name)?;
    if !latest.is_withdrawn {
        let request = json!({ "name": name, "parent": latest.version, "message": message });
        remote.change("withdraw", request)?;
    }
    print(&format!("{name} is withdrawn: its base scores its requests\n"))
}
