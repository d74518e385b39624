//! `dsvm build` and `dsvm aot`

use std::io;
use std::path::Path;

use dsvm::{Bytecode, Phase, Timings};

use crate::arguments::BuildOptions;
use crate::exit::Failure;
use crate::project::Hosts;
use crate::script;

pub fn bytecode(options: &BuildOptions) -> Result<(), Failure> {
    if !script::is_bytecode_file(&options.output) {
        return Err(Failure::Usage("the name of the output must end in .dsb".to_owned()));
    }
    build(options, |bytecode| bytecode.save(&options.output).map(|()| bytecode.timings()))
}

pub fn ahead_of_time(options: &BuildOptions) -> Result<(), Failure> {
    let output = &options.output;
    let is_c = script::has_extension(output, "c");
    if !is_c && !["so", "dylib"].iter().any(|it| script::has_extension(output, it)) {
        return Err(Failure::Usage("the name of the output must end in .c or .so".to_owned()));
    }
    build(options, |bytecode| {
        let mut c = bytecode.to_c();
        script::show(c.warnings());
        if is_c { c.save(output) } else { c.build_library(output) }.map(|()| c.timings())
    })
}

fn build(
    options: &BuildOptions,
    write: impl FnOnce(&Bytecode<'_>) -> io::Result<Timings>,
) -> Result<(), Failure> {
    let BuildOptions { file, output, host, .. } = options;
    if is_same_file(file, output) {
        return Err(Failure::Usage("the output would replace the script".to_owned()));
    }
    let mut timings = Timings::default();
    let interface = timings.time(Phase::Read, || Hosts::new(host.as_deref()).of(file))?;
    let bytecode = script::compile(&interface, file)?;
    timings += write(&bytecode).map_err(|error| Failure::File(output.clone(), error))?;
    options.timings.show(timings, &[]);
    Ok(())
}

pub fn is_same_file(first: &Path, second: &Path) -> bool {
    first.canonicalize().is_ok_and(|first| second.canonicalize().is_ok_and(|it| it == first))
}
