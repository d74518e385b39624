//! `dsvm rollback`

use clap::Args;
use serde_json::json;

use super::remote::{Preview, Remote, ServerOptions, Version};
use crate::exit::{Failure, print, warn};

#[derive(Args)]
pub struct RollbackOptions {
    /// The script or the formulas, as the workbench names them
    name: String,
    /// The version to bring back; the default is the one before the present text was first published
    #[arg(long, value_name = "VERSION")]
    to: Option<u64>,
    /// Why, for the history
    #[arg(short, long, default_value = "", hide_default_value = true)]
    message: String,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Go on in spite of warnings
    #[arg(long)]
    accept: bool,
    #[command(flatten)]
    server: ServerOptions,
}

pub fn roll_back(options: &RollbackOptions) -> Result<(), Failure> {
    let (name, remote) = (&options.name, Remote::new(&options.server)?);
    let latest = remote.latest(name)?;
    let to = match options.to {
        Some(to) => to,
        None => version_before(&latest, &remote.versions(name).collect::<Result<Vec<_>, _>>()?)
            .ok_or_else(|| nothing_earlier(&remote, name, &latest))?,
    };

    let mut request =
        json!({ "name": name, "to": to, "parent": latest.version, "message": options.message });
    let preview: Preview = remote.post("rollback/preview", &request)?;
    // Whether anyone still reads this must not decide whether hosts are rolled back.
    _ = print(&preview.diff);
    preview.warnings(options.accept)?.into_iter().for_each(warn);
    request["accept"] = preview.accept.into();
    let outcome = if options.dry_run {
        "would be published again".to_owned()
    } else {
        remote.change("rollback", request)?.to_string()
    };
    print(&format!("{name}: version {to} {}{outcome}\n", if options.dry_run { "" } else { "is " }))
}

/// So a second rollback goes further back, and does not return to what the first has left.
fn version_before(latest: &Version, all: &[Version]) -> Option<u64> {
    let first = all.iter().rposition(|it| it.checksum == latest.checksum).map_or(0, |at| at + 1);
    all[first..].iter().find(|it| !it.is_withdrawn && !it.is_damaged).map(|it| it.version)
}

fn nothing_earlier(remote: &Remote, name: &str, latest: &Version) -> Failure {
    let entries = remote.files().unwrap_or_default();
    let is_running_overlay =
        entries.iter().any(|it| it.name == name && it.base.is_some() && !it.is_withdrawn);
    let advice = match is_running_overlay {
        true => format!("to stop it, run `dsvm withdraw {name}`"),
        false => format!("give --to VERSION, from 1 to {}", latest.version),
    };
    Failure::Refused(format!("{name} had no other text before this; {advice}"))
}
