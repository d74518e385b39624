//! `dsvm dump`

use crate::arguments::{DumpOptions, Stage};
use crate::exit::{Failure, print};
use crate::{formulas, script};

pub fn dump(options: &DumpOptions) -> Result<(), Failure> {
    let listing =
        if formulas::is_formula_file(&options.file) { of_formulas } else { of_script }(options)?;
    print(&listing)
}

fn of_script(DumpOptions { file, stage, overlays, data }: &DumpOptions) -> Result<String, Failure> {
    formulas::refuse_options_for_script(file, overlays, data)?;
    let stage = stage.of_script().ok_or_else(|| {
        Failure::Usage("the stages of a script are ast, bytecode, ir and asm".to_owned())
    })?;
    let engine = script::engine_of_project(file)?.unwrap_or_else(script::checking_engine);
    Ok(script::load(&engine, file)?.dump(stage))
}

fn of_formulas(options: &DumpOptions) -> Result<String, Failure> {
    let load = || formulas::load(&options.file, &options.overlays, &options.data);
    match (options.stage, options.stage.of_script()) {
        (Stage::Ast, _) => Err(Failure::Usage(
            "the stages of formulas are dag, code, bytecode, ir and asm".to_owned(),
        )),
        (_, Some(stage)) => Ok(load()?.dump(stage)),
        (Stage::Dag, _) => Ok(load()?.source().to_dot()),
        _ => Ok(load()?.code().to_owned()),
    }
}
