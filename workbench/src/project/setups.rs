//! What a draft is tried with, until its author says otherwise.

use std::collections::BTreeMap;
use std::fs::File;

use dsvm_analysis::project::likely_bases;
use dsvm_items::settings::Setting;

use super::folder::REQUEST;
use super::{Kind, Project, Setup};
use crate::error::{Error, Outcome};

/// As the folder's `dsvm.toml` says, or else as the name suggests.
pub fn likely_base(project: &Project, name: &str, names: &[String]) -> Option<String> {
    let (folder, settings) = (&project.folder, project.folder.settings().unwrap_or_default());
    let listed = settings
        .overlays
        .iter()
        .find(|(overlay, _)| folder.name_of(overlay).as_deref() == Some(name));
    let by_name = || likely_bases(name).into_iter().find(|base| names.binary_search(base).is_ok());
    listed.and_then(|(_, base)| folder.name_of(base)).or_else(by_name)
}

/// What the folder offers, with the reason if its settings or its request cannot be read.
pub fn default_setup(
    project: &Project,
    kind: Kind,
    base: Option<String>,
) -> (Setup, Option<String>) {
    let (folder, names) = (&project.folder, project.folder.names());
    let (settings, problem) = match folder.settings() {
        Ok(settings) => (settings, None),
        Err(error) => (Default::default(), Some(error.to_string())),
    };
    let first = |kind| names.iter().find(|name| Kind::of(name).is_ok_and(|it| it == kind)).cloned();
    let [host, items] =
        [&settings.host, &settings.items].map(|it| it.as_ref().and_then(|it| folder.name_of(it)));
    if kind != Kind::Formulas {
        let host = host.or_else(|| first(Kind::Declarations)).filter(|_| kind == Kind::Script);
        return (Setup { host, ..Setup::default() }, problem);
    }
    let request = match &settings.request {
        Some(path) => {
            let name = folder.name_of(path).unwrap_or(REQUEST.to_owned());
            let file = File::open(path)
                .map_err(|error| Error::Refused(format!("cannot read {name}: {error}")));
            file.and_then(|file| inputs_in(&name, file))
        }
        None => {
            folder.open_file(REQUEST).map_or(Ok(BTreeMap::new()), |file| inputs_in(REQUEST, file))
        }
    };
    let problem = problem.or(request.as_ref().err().map(Error::to_string));
    let (items, inputs) = (items.or_else(|| first(Kind::Items)), request.unwrap_or_default());
    (
        Setup { base, host, items, inputs, request_id: settings.request_id, ..Setup::default() },
        problem,
    )
}

fn inputs_in(name: &str, file: File) -> Outcome<BTreeMap<String, String>> {
    Ok(Setting::all_in(name, file)?.into_iter().map(|it| (it.name, it.value)).collect())
}
