//! `dsvm check`

use std::path::PathBuf;
use std::process::ExitCode;

use crate::arguments::CheckOptions;
use crate::exit::Failure;
use crate::{formulas, script};

pub fn check(options: &CheckOptions) -> Result<ExitCode, Failure> {
    let CheckOptions { files, host, overlays, data } = options;
    for file in files {
        formulas::refuse_options_for_script(file, overlays, data)?;
        if host.is_some() && formulas::is_formula_file(file) {
            return Err(Failure::Usage("--host is for scripts, not for formulas".to_owned()));
        }
    }
    let interface = script::interface(host.as_deref())?;
    let check_one = |file: &PathBuf| match formulas::is_formula_file(file) {
        true => formulas::check(file, overlays, data),
        false if script::is_bytecode_file(file) && host.is_none() => {
            script::load(&script::checking_engine(), file).map(drop)
        }
        false => script::compile(&interface, file).map(drop),
    };
    // Every file gets its say, whatever became of those before.
    let failures = files.iter().filter_map(|file| check_one(file).err());
    Ok(failures.fold(ExitCode::SUCCESS, |_, failure| failure.report()))
}
