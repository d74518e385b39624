//! `dsvm fmt`

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;
use dsvm::{Engine, Files};
use dsvm_analysis::{Analysis, Context, Host, Language, without_mark};

use crate::exit::{Failure, print};
use crate::{project, script};

#[derive(Args)]
pub struct FormatOptions {
    /// Scripts, formulas or folders; the default is the whole project
    paths: Vec<PathBuf>,
    /// Change nothing: list the files that would change, and exit with 1 if there are any
    #[arg(long)]
    check: bool,
}

pub fn format(options: &FormatOptions) -> Result<ExitCode, Failure> {
    // The layout must not depend on whether a host's declarations are at hand.
    let (host, resolver) = (Arc::new(Host::of(&Engine::new())), Arc::new(Files::anywhere()));
    let (context, mut changed, mut refused) =
        (Context { host, resolver, base: None, samples: None }, false, None);
    for path in project::files(&options.paths)? {
        match format_file(&path, context.clone(), options.check) {
            Ok(is_changed) => changed |= is_changed,
            Err(failure) => refused = Some(failure.report()),
        }
    }
    Ok(refused.unwrap_or(ExitCode::from(u8::from(changed && options.check))))
}

/// Says whether it differs from its formatted text.
fn format_file(path: &Path, context: Context, only_checks: bool) -> Result<bool, Failure> {
    let name = path.display().to_string();
    if Language::of(&name).is_none() {
        return Err(script::cannot("format", path, "its name ends in neither .ds nor .dsf"));
    }
    let text = script::read(path)?;
    let formatted = Analysis::new(&name, &text, context).formatted().map_err(Failure::Diagnosed)?;
    let formatted = [&text[..text.len() - without_mark(&text).len()], &formatted].concat();
    if formatted == text {
        return Ok(false);
    }
    if !only_checks {
        replace(path, &formatted).map_err(|error| Failure::File(path.to_owned(), error))?;
    }
    print(&format!("{} {name}\n", if only_checks { "would format" } else { "formatted" }))?;
    Ok(true)
}

fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    // Moving a new file into its place would get round that.
    if path.metadata()?.permissions().readonly() {
        return Err(std::io::ErrorKind::PermissionDenied.into());
    }
    dsvm::__private::replace_file(path, |file| file.write_all(text.as_bytes()))
}
