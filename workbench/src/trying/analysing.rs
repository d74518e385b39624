//! A draft, as the analysis library sees it.

use std::ops::Range;
use std::sync::Arc;

use dsvm_analysis::{Analysis, Context, File, Host, OpenSamples};
use dsvm_columns::Failure;

use super::samples::{imports_of, open_samples};
use crate::error::{Error, Outcome};
use crate::project::{Draft, Imports, Kind, Project};

/// Offsets as a browser counts them, in UTF-16 code units, for each byte of an analysis's text and for its end.
pub struct Units(Vec<u32>);

impl Units {
    pub fn of(source: &str) -> Units {
        let text = dsvm_analysis::without_mark(source);
        let (mut all, mut units) =
            (Vec::with_capacity(text.len() + 1), u32::from(text.len() < source.len()));
        for character in text.chars() {
            all.extend(std::iter::repeat_n(units, character.len_utf8()));
            units += character.len_utf16() as u32;
        }
        all.push(units);
        Units(all)
    }

    pub fn range(&self, bytes: &Range<usize>) -> [u32; 2] {
        [bytes.start, bytes.end].map(|at| self.0[at.min(self.0.len() - 1)])
    }

    pub fn byte(&self, units: u32) -> usize {
        self.0.partition_point(|&it| it < units).min(self.0.len() - 1)
    }
}

pub fn analyse(project: &Arc<Project>, draft: &Draft) -> Outcome<Analysis> {
    let Draft { name, source, setup, .. } = draft;
    let is_formulas = Kind::of(name)? == Kind::Formulas;
    let host = match &setup.host {
        Some(file) => {
            let host = Host::parse(Some(file), &project.declarations(file)?);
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
