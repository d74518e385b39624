//! A draft, as the analysis library sees it.

use std::sync::Arc;

use dsvm_analysis::{Analysis, Context, File, Host, OpenSamples};
use dsvm_columns::Failure;

use super::samples::{imports_of, open_samples};
use crate::error::{Error, Outcome};
use crate::project::{Draft, Imports, Kind, Project};

pub fn analyse(project: &Arc<Project>, draft: &Draft) -> Outcome<Analysis> {
    let Draft { name, source, setup } = draft;
    let is_formulas = Kind::of(name)? == Kind::Formulas;
    let host = match &setup.host {
        Some(file) => {
            Kind::Declarations.require(file)?;
            let host = Host::parse(Some(file), &project.folder.read(file)?);
            host.map_err(|(line, problem)| {
                Error::Refused(format!("{file}, line {line}: {problem}"))
            })?
        }
        None if is_formulas => Host::of(&project.engine(setup)?),
        None => Host::of(&project.script_engine(setup)?),
    };
    let host = Arc::new(host);
    if !is_formulas {
        Kind::Script.require(name)?;
        let resolver = Arc::new(Imports::new(project, &[]));
        return Ok(Analysis::new(
            name,
            source,
            Context { host, resolver, base: None, samples: None },
        ));
    }
    let resolver = Arc::new(imports_of(project, draft)?);
    let base =
        setup.base.clone().map(|name| project.current(&name).map(|text| File { name, text }));
    let (base, project, setup) = (base.transpose()?, Arc::clone(project), setup.clone());
    let samples: OpenSamples = Arc::new(move |sources| {
        open_samples(&project, &setup, sources).map_err(|error| Failure::Refused(error.to_string()))
    });
    Ok(Analysis::new(name, source, Context { host, resolver, base, samples: Some(samples) }))
}
