//! From files to formulas.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use dsvm::{Engine, Files};
use dsvm_formula::{Formulas, Schema, Scope, Shape, Source, Type};
use dsvm_items::settings::{self, Setting};
use dsvm_items::{Batches, Cell, Inputs, Items, Split};

use super::DataOptions;
use super::progress::Progress;
use crate::exit::{Failure, say, warn};
use crate::script;

/// For the functions of imported scripts, as `dsvm run` allows by default.
const MEMORY_LIMIT: usize = 512 << 20;

/// How long an imported function may take over a few thousand items, where there is no `--timeout`.
const PATIENCE: Duration = Duration::from_secs(30);

/// Imported scripts get no input or output, as those carry the items.
pub fn engine() -> Engine {
    let mut engine = Engine::new();
    engine.set_resolver(Files::anywhere()).set_memory_limit(MEMORY_LIMIT);
    engine
}

/// The base, and the same with its overlay, for the commands that only inspect them.
pub fn read_versions(
    base: &Path,
    overlays: &[PathBuf],
    data: &DataOptions,
) -> Result<[Source; 2], Failure> {
    let base = read_base(engine().set_timeout(Some(PATIENCE)), base)?;
    let overlaid = with_overlays(&base, overlays)?;
    settings::check(&data.settings, &[&base, &overlaid])?;
    Ok([base, overlaid])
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

/// Opens the items, whose header is known by the columns that `sources` need.
pub fn open_items(
    path: &Path,
    sources: &[&Source],
    data: &DataOptions,
    shows_progress: bool,
) -> Result<Items, Failure> {
    let needs: Vec<_> = sources.iter().flat_map(|source| source.needs()).collect();
    let is_column = |name: &&str| data.settings.iter().all(|setting| setting.name != *name);
    let wanted: Vec<_> = needs.iter().map(|need| need.name()).filter(is_column).collect();
    let (name, mut bytes, size): (_, Box<dyn Read>, _) = if path == "-" {
        ("standard input".to_owned(), Box::new(io::stdin()), 0)
    } else {
        let file = File::open(path).map_err(|error| script::cannot("read", path, error))?;
        let size = file.metadata().map_or(0, |it| it.len());
        (path.display().to_string(), Box::new(file), size)
    };
    if shows_progress && io::stderr().is_terminal() {
        bytes = Box::new(Progress::new(bytes, size));
    }
    Ok(Items::open_as(data.dialect(), name, bytes, &wanted)?)
}

/// Loads `source` for `items`. The library cannot know that an unknown name may want a `--set`.
pub fn inputs(source: &Source, items: &Items, data: &DataOptions) -> Result<Inputs, Failure> {
    let errors = match Inputs::new(source, items, &data.reading()) {
        Err(dsvm_items::Failure::Diagnosed(errors)) => errors,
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
        items.name,
        names.join("` or `"),
        options.join(" ")
    )))
}

/// Compiles for the types of the items, all of which it reads. Without items, types are assumed.
pub fn load(base: &Path, overlays: &[PathBuf], data: &DataOptions) -> Result<Formulas, Failure> {
    let [base, source] = read_versions(base, overlays, data)?;
    let Some(path) = &data.items else {
        return load_without_items(&source, &[&base], &data.settings);
    };
    let items = open_items(path, &[&source], data, true)?;
    let mut inputs = inputs(&source, &items, data)?;
    let mut batches = Batches::new(items, Split::Anywhere, None);
    while let Some(batch) = batches.next_batch()? {
        inputs.with_batch(batch.rows, |_, _| ())?;
    }
    batches.finish().iter().chain(inputs.warnings()).for_each(warn);
    Ok(inputs.formulas().clone())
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
