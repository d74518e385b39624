//! `dsvm check`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use dsvm::{Files, Interface};

use crate::arguments::CheckOptions;
use crate::exit::Failure;
use crate::{formulas, script};

pub fn check(options: &CheckOptions) -> Result<ExitCode, Failure> {
    let CheckOptions { files, host, overlay, data } = options;
    for file in files {
        formulas::refuse_options_for_script(file, overlay.as_deref(), data)?;
        if host.is_some() && formulas::is_formula_file(file) {
            return Err(Failure::Usage("--host is for scripts, not for formulas".to_owned()));
        }
    }
    let interface = host.as_deref().map(read_interface).transpose()?;
    let check_one = |file: &PathBuf| match &interface {
        _ if formulas::is_formula_file(file) => formulas::check(file, overlay.as_deref(), data),
        Some(interface) => check_against(interface, file),
        None => script::load(&script::checking_engine(), file).map(drop),
    };
    // Every file gets its say, whatever became of those before.
    let failures = files.iter().filter_map(|file| check_one(file).err());
    Ok(failures.fold(ExitCode::SUCCESS, |_, failure| failure.report()))
}

fn read_interface(path: &Path) -> Result<Interface, Failure> {
    Interface::parse(&script::read(path)?)
        .map_err(|error| Failure::Refused(format!("{}, {error}", path.display())))
}

fn check_against(interface: &Interface, path: &Path) -> Result<(), Failure> {
    let (name, source) = (path.display().to_string(), script::read(path)?);
    let warnings =
        interface.check(&name, &source, Some(&Files::anywhere())).map_err(Failure::Diagnosed)?;
    script::show(&warnings);
    Ok(())
}
