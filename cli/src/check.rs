//! `dsvm check`

use std::path::Path;
use std::process::ExitCode;

use crate::arguments::CheckOptions;
use crate::exit::Failure;
use crate::project::{self, Hosts};
use crate::{formulas, script};

pub fn check(options: &CheckOptions) -> Result<ExitCode, Failure> {
    let CheckOptions { files, host, overlays, data } = options;
    for file in files.iter().filter(|it| !it.is_dir()) {
        formulas::refuse_options_for_script(file, overlays, data)?;
        if host.is_some() && formulas::is_formula_file(file) {
            return Err(Failure::Usage("--host is for scripts, not for formulas".to_owned()));
        }
    }
    let mut hosts = Hosts::new(host.as_deref());
    if host.is_some() {
        hosts.of(Path::new("."))?;
    }
    let mut check_one = |file: &Path| match formulas::is_formula_file(file) {
        true => check_formulas(file, options),
        false if script::has_extension(file, "dsi") => script::interface(Some(file)).map(drop),
        false if script::is_bytecode_file(file) && host.is_none() => {
            script::load(&script::checking_engine(), file).map(drop)
        }
        false => script::compile(&*hosts.of(file)?, file).map(drop),
    };
    // Every file gets its say, whatever became of those before.
    let failures = project::files(files)?.into_iter().filter_map(|file| check_one(&file).err());
    Ok(failures.fold(ExitCode::SUCCESS, |_, failure| failure.report()))
}

/// In a project, an overlay is checked on its base.
fn check_formulas(file: &Path, options: &CheckOptions) -> Result<(), Failure> {
    let (project, mut data) = (project::of(file)?, options.data.clone());
    data.complete_from(&project);
    let is_named = options.files.iter().any(|it| it == file);
    match project
        .base_of(file)
        .filter(|_| options.overlays.is_empty() && (project.root.is_some() || !is_named))
    {
        Some(base) => formulas::check(&base, &[file.to_owned()], &data),
        None => formulas::check(file, &options.overlays, &data),
    }
}
