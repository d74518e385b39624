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
    let mut versions = remote.versions(name);
    let latest = versions
        .next()
        .ok_or_else(|| Failure::Refused(format!("{name} has not been published")))??;
    let to = match options.to {
        Some(to) => Some(to),
        None => version_before(&latest, &versions.collect::<Result<Vec<_>, _>>()?),
    };
    let to = to.ok_or_else(|| {
        Failure::Refused(format!("{name} had no other text before this; give --to VERSION"))
    })?;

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
        remote.change("rollback", request)?
    };
    print(&format!("{name}: version {to} {}{outcome}\n", if options.dry_run { "" } else { "is " }))
}

/// So a second rollback goes further back, and does not return to what the first has left.
fn version_before(latest: &Version, older: &[Version]) -> Option<u64> {
    let first = older.iter().rposition(|it| it.checksum == latest.checksum).map_or(0, |at| at + 1);
    older[first..].iter().find(|it| !it.is_withdrawn && !it.is_damaged).map(|it| it.version)
}
