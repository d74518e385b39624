//! From files to formulas.

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;

use dsvm::{Engine, Files};
use dsvm_columns::Cell;
use dsvm_formula::{Formulas, Schema, Scope, Shape, Source, Type};
use dsvm_items::settings::{self, Setting};
use dsvm_items::{Inputs, Log, Opening, Reading, files_in};

use super::DataOptions;
use super::progress::Line;
use crate::exit::{Failure, say, warn};
use crate::script;

/// For the functions of imported scripts, as `dsvm run` allows by default.
const MEMORY_LIMIT: usize = 512 << 20;

/// How long an imported function may take over a few thousand items, where there is no `--timeout`.
const PATIENCE: Duration = Duration::from_secs(30);

/// Imported scripts get no input or output, as those carry the items.
pub fn engine(base: &Path) -> Result<Engine, Failure> {
    let mut engine = script::engine_of_project(base)?.unwrap_or_default();
    engine.set_resolver(Files::anywhere()).set_memory_limit(MEMORY_LIMIT);
    Ok(engine)
}

/// The base, for the commands that have no `--timeout`.
pub fn read_patiently(base: &Path) -> Result<Source, Failure> {
    read_base(engine(base)?.set_timeout(Some(PATIENCE)), base)
}

/// The base, and the same with its overlays.
pub fn read_versions(
    base: &Path,
    overlays: &[PathBuf],
    data: &DataOptions,
) -> Result<([Source; 2], Reading), Failure> {
    let base = read_patiently(base)?;
    let overlaid = with_overlays(&base, overlays)?;
    let reading = reading(data, &[&base, &overlaid])?;
    Ok(([base, overlaid], reading))
}

/// Each setting must be for one of the `sources`.
pub fn reading(data: &DataOptions, sources: &[&Source]) -> Result<Reading, Failure> {
    let reading = data.reading()?;
    settings::check(&reading.settings, sources)?.iter().for_each(warn);
    Ok(reading)
}

pub fn read_base(engine: &Engine, path: &Path) -> Result<Source, Failure> {
    Source::parse(engine, &path.display().to_string(), &script::read(path)?)
        .map_err(Failure::Diagnosed)
}

pub fn with_overlays(base: &Source, paths: &[PathBuf]) -> Result<Source, Failure> {
    if paths.is_empty() {
        return Ok(base.clone());
    }
    let read = |path: &PathBuf| Ok((path.display().to_string(), script::read(path)?));
    let files: Vec<_> = paths.iter().map(read).collect::<Result<_, Failure>>()?;
    let layers: Vec<_> = files.iter().map(|(name, text)| (&**name, &**text)).collect();
    base.with_layers(&layers).map_err(Failure::Diagnosed)
}

/// Formulas, and how their items are to be read.
pub struct Wanted<'a> {
    pub sources: &'a [&'a Source],
    pub data: &'a DataOptions,
    pub reading: &'a Reading,
}

impl Wanted<'_> {
    /// Opens the items, whose header is known by the columns that the formulas need, and by the `others`.
    pub fn open(&self, others: &[&str], shows_progress: bool) -> Result<Log, Failure> {
        let Wanted { sources, data, reading } = *self;
        let needs: Vec<_> = sources.iter().flat_map(|source| source.needs()).collect();
        let is_column = |name: &&str| reading.settings.iter().all(|setting| setting.name != *name);
        let wanted =
            needs.iter().map(|need| need.name()).filter(is_column).chain(others.iter().copied());
        let opening = |size| Opening {
            threads: data.workers().threads(),
            advance: Line::new(shows_progress).of_reading(size),
            ..Opening::new(wanted, data.dialect())
        };
        let name = match &data.items[..] {
            [] if io::stdin().is_terminal() => {
                return Err(Failure::Usage(
                    "name the items with --items, or pipe them in".to_owned(),
                ));
            }
            paths if paths.is_empty() || paths == [Path::new("-")] => {
                return Ok(Log::of_stream(
                    "standard input".to_owned(),
                    Box::new(io::stdin()),
                    opening(0),
                )?);
            }
            [only] => only.display().to_string(),
            [first, others @ ..] => format!("{} and {} more", first.display(), others.len()),
            [] => unreachable!("that is standard input"),
        };
        let files = files_in(&data.items)?;
        let size = files.iter().map(|file| file.path.metadata().map_or(0, |it| it.len())).sum();
        Ok(Log::open(name, files, opening(size))?)
    }

    /// Loads each of the formulas, and has `log` read their columns and the `others`.
    pub fn load(
        &self,
        log: &mut Log,
        others: impl IntoIterator<Item = usize>,
    ) -> Result<Vec<Inputs>, Failure> {
        let all = self.sources.iter().map(|source| Inputs::new(source, log, self.reading));
        let mut all: Vec<_> = all.collect::<Result<_, _>>()?;
        log.select(all.iter().flat_map(Inputs::used).chain(others))?;
        all.iter_mut().try_for_each(|inputs| load_inputs(inputs, log))?;
        Ok(all)
    }
}

/// Closes `log`, which clears its line of progress, and gives each warning once.
pub fn close(log: Log, inputs: &[Inputs]) -> Vec<String> {
    let mut seen = HashSet::new();
    let all = inputs.iter().flat_map(Inputs::warnings).cloned().chain(log.warnings());
    all.filter(|warning| seen.insert(warning.clone())).collect()
}

/// The library cannot know that an unknown name may want a `--set`.
fn load_inputs(inputs: &mut Inputs, log: &Log) -> Result<(), Failure> {
    let errors = match inputs.load(log) {
        Err(dsvm_columns::Failure::Diagnosed(errors)) => errors,
        other => return Ok(other?),
    };
    let unknown = errors.iter().filter_map(|error| {
        error.message().strip_prefix('`')?.strip_suffix("` is neither a formula nor an input")
    });
    let names: Vec<_> = unknown.collect();
    if names.is_empty() {
        return Err(Failure::Diagnosed(errors));
    }
    say(format_args!("{errors:#}"));
    let options: Vec<_> = names.iter().map(|name| format!("--set {name}=VALUE")).collect();
    Err(Failure::Refused(format!(
        "{} has no column `{}`; for an input that is the same for all items, pass {}",
        log.name,
        names.join("` or `"),
        options.join(" ")
    )))
}

/// Compiles for the types of the items, all of which it reads. Without items, types are assumed.
pub fn load(base: &Path, overlays: &[PathBuf], data: &DataOptions) -> Result<Formulas, Failure> {
    let ([base, source], reading) = read_versions(base, overlays, data)?;
    if data.items.is_empty() {
        return load_without_items(&source, &[&base], &reading.settings);
    }
    let wanted = Wanted { sources: &[&source], data, reading: &reading };
    let mut log = wanted.open(&[], true)?;
    let mut inputs = wanted.load(&mut log, [])?;
    while let Some(table) = log.read()? {
        inputs[0].columns(&table)?;
    }
    close(log, &inputs).iter().for_each(warn);
    Ok(inputs[0].formulas().clone())
}

/// The inputs of the other `versions` come first, so that the code of all numbers them alike.
pub fn load_without_items(
    source: &Source,
    versions: &[&Source],
    settings: &[Setting],
) -> Result<Formulas, Failure> {
    let needs = source.needs();
    let mut text_usages = Vec::new();
    for need in &needs {
        if let Some(setting) = settings.iter().find(|setting| setting.name == need.name())
            && need.assumed().0 == Shape::Single
            && let Cell::Text(_) = setting.cell(need.usage())?
        {
            text_usages.push(need.usage());
        }
    }
    let mut schema = Schema::new();
    for assumed in versions.iter().chain([&source]).map(|version| version.assumed_schema()) {
        schema = assumed
            .inputs()
            .iter()
            .fold(schema, |all, it| all.input_of(it.name(), Scope::Item, it.shape(), it.ty()));
    }
    for need in &needs {
        // What is compared with a setting that is text must be text too.
        let (shape, ty) = match (need.assumed(), text_usages.contains(&need.usage())) {
            ((Shape::Map { .. }, ty), true) => (Shape::Map { key: Type::Text }, ty),
            ((shape, _), true) => (shape, Type::Text),
            (assumed, false) => assumed,
        };
        let is_set = settings.iter().any(|setting| setting.name == need.name());
        schema = schema.input_of(
            need.name(),
            if is_set { Scope::Request } else { Scope::Item },
            shape,
            ty,
        );
    }
    Formulas::load(source, &schema).map_err(Failure::Diagnosed)
}
