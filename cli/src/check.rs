//! `dsvm check`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use dsvm::{Files, Interface};

use crate::exit::Failure;
use crate::script;

pub fn check(files: &[PathBuf], host: Option<&Path>) -> Result<ExitCode, Failure> {
    let interface = host.map(read_interface).transpose()?;
    let check_one = |file: &PathBuf| match &interface {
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
    let bytecode =
        interface.compile(&name, &source, Some(&Files::anywhere())).map_err(Failure::Diagnosed)?;
    script::show(bytecode.warnings());
    Ok(())
}
