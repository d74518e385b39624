//! The `test` blocks that bear on a version: its own, those of what it imports, and those of files that import it.

use std::collections::BTreeSet;
use std::sync::Arc;

use dsvm::{Engine, ErrorKind, TestFailure, TestRun};
use dsvm_analysis::may_have_tests;
use dsvm_follow::wire::Published;

use super::consequences::Consequence;
use crate::error::{Error, Outcome};
use crate::project::{Imports, Kind, Project};
use crate::store::Version;

pub fn run_tests(engine: &Engine, name: &str, source: &str) -> Outcome<Vec<TestRun>> {
    match may_have_tests(source) {
        true => Ok(engine.tests(name, source)?.iter().map(dsvm::Test::run).collect()),
        false => Ok(Vec::new()),
    }
}

/// Gives how many have passed, and the failures that the author may accept.
pub fn pass(
    project: &Arc<Project>,
    Version { published, setup, .. }: &Version,
) -> Outcome<(usize, Vec<Consequence>)> {
    let mut engine = project.script_engine(setup)?;
    let imports = Imports::new(project, &published.imports);
    engine.set_resolver(imports.clone());
    let (mut passed, mut consequences) = (0, Vec::new());

    let own = own_scripts(published);
    for &(name, source) in &own {
        for run in run_tests(&engine, name, source)? {
            match &run.failure {
                None => passed += 1,
                Some(TestFailure::Run(error)) if error.kind() == ErrorKind::Host => {
                    consequences.push(
                        format!("a test of {name} cannot run without the host:\n{run}").into(),
                    );
                }
                Some(_) => return Err(Error::Refused(format!("a test of {name} fails:\n{run}"))),
            }
        }
    }

    // Such a file may have to change too, and can do so only afterwards, so it cannot refuse.
    let names: BTreeSet<_> =
        project.folder.names().into_iter().chain(project.stand_ins.keys().cloned()).collect();
    let is_other = |name: &&String| {
        is_script(&published.name) && is_script(name) && own.iter().all(|it| it.0 != *name)
    };
    for name in names.iter().filter(is_other) {
        let Some(source) = project.current(name).ok().filter(|it| may_have_tests(it)) else {
            continue;
        };
        let tests = engine.tests(name, &source);
        if imports.of(name).iter().all(|it| it.name != published.name) {
            continue;
        }
        let fails = |report: String| {
            format!("a test of {name}, which imports this, fails:\n{report}").into()
        };
        consequences.extend(tests.as_ref().err().map(|errors| fails(errors.to_string())));
        for run in tests.iter().flatten().map(dsvm::Test::run) {
            match run.failure {
                None => passed += 1,
                Some(_) => consequences.push(fails(run.to_string())),
            }
        }
    }
    Ok((passed, consequences))
}

fn is_script(name: &str) -> bool {
    Kind::Script.require(name).is_ok()
}

fn own_scripts(published: &Published) -> BTreeSet<(&str, &str)> {
    let imported = published.imports.iter().map(|it| (&*it.name, &*it.source));
    imported.chain([(&*published.name, &*published.source)]).filter(|it| is_script(it.0)).collect()
}
