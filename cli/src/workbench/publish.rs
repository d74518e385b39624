//! `dsvm publish`

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use dsvm_analysis::project::{Project, sources_in};
use dsvm_analysis::{Language, paths_in_formulas};
use dsvm_follow::wire::checksum;
use dsvm_items::settings::Setting;
use dsvm_workbench::{is_model, is_name, path_to_name, uploaded_as};
use serde::Deserialize;
use serde_json::{Value, json};

use super::checkout::{Checkout, FolderOptions};
use super::remote::{Entry, Preview, Remote, ServerOptions};
use crate::exit::{Failure, print, warn};
use crate::{project, script};

#[derive(Args)]
pub struct PublishOptions {
    /// Scripts, formulas or folders; the default is all that have been published before
    paths: Vec<PathBuf>,
    /// What changes, and why
    #[arg(short, long, required_unless_present = "dry_run")]
    message: Option<String>,
    /// Check each file and show what would change, and publish nothing
    #[arg(long)]
    dry_run: bool,
    /// Go on in spite of warnings
    #[arg(long)]
    accept: bool,
    /// Also replace what was edited in the page, rolled back or withdrawn, and not pulled since
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    folder: FolderOptions,
    #[command(flatten)]
    server: ServerOptions,
}

struct Publisher<'a> {
    options: &'a PublishOptions,
    remote: Remote,
    checkout: Checkout,
    settings: Project,
    entries: Vec<Entry>,
    /// The checkout's texts, and the checksums of its models. They stand in for the server's.
    files: BTreeMap<String, String>,
    /// In a dry run, the names that would have a new version by now.
    would_change: BTreeSet<String>,
    /// The names whose new versions wait for approval.
    proposed: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Checked {
    problems: Vec<Problem>,
    used_files: Vec<String>,
}

#[derive(Deserialize)]
struct Problem {
    is_error: bool,
    message: String,
}

pub fn publish(options: &PublishOptions) -> Result<ExitCode, Failure> {
    let (remote, checkout) = (Remote::new(&options.server)?, Checkout::open(&options.folder)?);
    let (settings, entries) = (project::of(&checkout.root)?, remote.files()?);
    let files = files_of(&checkout, &settings)?;
    let mut publisher = Publisher {
        options,
        remote,
        checkout,
        settings,
        entries,
        files,
        would_change: BTreeSet::new(),
        proposed: BTreeSet::new(),
    };
    let mut pending = publisher.wanted()?;
    publisher.warn_of_overlays_left_out();
    // A base that its published overlay holds up may pass once that overlay has changed.
    loop {
        let outcomes =
            pending.iter().filter_map(|name| Some((name.clone(), publisher.publish(name).err()?)));
        let failures: Vec<_> = outcomes.collect();
        if failures.len() == pending.len() || options.dry_run {
            let report = |(name, failure): (String, Failure)| {
                Failure::Refused(format!(
                    "{name}: {}",
                    failure.text().trim_start_matches("error: ")
                ))
                .report()
            };
            return Ok(failures.into_iter().map(report).fold(ExitCode::SUCCESS, |_, code| code));
        }
        pending = failures.into_iter().map(|it| it.0).collect();
    }
}

fn files_of(checkout: &Checkout, settings: &Project) -> Result<BTreeMap<String, String>, Failure> {
    let sources = sources_in(&checkout.root)
        .map_err(|error| script::cannot("read", &checkout.root, error))?;
    let names = sources.iter().chain(&settings.host).filter_map(|path| checkout.name_of(path).ok());
    let mut files = BTreeMap::new();
    for name in names.filter(|name| is_name(name)) {
        let text = checkout.text(&name)?.unwrap_or_default();
        let paths = if Language::of(&name) == Some(Language::Formulas) {
            paths_in_formulas(&text)
        } else {
            Vec::new()
        };
        for model in
            paths.iter().filter_map(|path| path_to_name(&name, path)).filter(|it| is_model(it))
        {
            if !files.contains_key(&model)
                && let Some(file) = checkout.bytes(&model)?
            {
                files.insert(model, checksum([file]));
            }
        }
        files.insert(name, text);
    }
    Ok(files)
}

impl Publisher<'_> {
    fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|it| it.name == name)
    }

    fn base_of(&self, name: &str) -> Option<String> {
        match self.entry(name).filter(|it| it.version > 0) {
            Some(published) => published.base.clone(),
            None => {
                self.checkout.name_of(&self.settings.base_of(&self.checkout.root.join(name))?).ok()
            }
        }
    }

    /// Scripts come first, as formulas import them, and overlays last.
    fn wanted(&self) -> Result<Vec<String>, Failure> {
        let mut names: Vec<_> = match &self.options.paths[..] {
            [] => self
                .files
                .keys()
                .filter(|name| self.entry(name).is_some_and(|it| it.version > 0))
                .cloned()
                .collect(),
            paths => project::files(paths)?
                .iter()
                .map(|it| self.checkout.name_of(it))
                .collect::<Result<_, _>>()?,
        };
        if names.is_empty() {
            return Err(Failure::Refused(
                "no file of this folder has been published yet; name those to publish".to_owned(),
            ));
        }
        names.sort_by_cached_key(|name| {
            (Language::of(name) == Some(Language::Formulas), self.base_of(name), name.clone())
        });
        names.dedup();
        Ok(names)
    }

    /// Adding or deleting an overlay's file does not start or stop it, which is easy to miss.
    fn warn_of_overlays_left_out(&self) {
        let is_published = |name: &str| self.entry(name).is_some_and(|it| it.version > 0);
        let paths = &self.options.paths;
        if paths.is_empty() {
            let new =
                self.files.keys().filter(|it| !is_published(it) && self.base_of(it).is_some());
            for name in new {
                warn(format!(
                    "{name} is new, and is left out; name it or its folder to publish it"
                ));
            }
        }
        if paths.iter().all(|path| path.is_dir()) {
            let running = self
                .entries
                .iter()
                .filter(|it| it.version > 0 && it.base.is_some() && !it.is_withdrawn);
            for Entry { name, .. } in running.filter(|it| !self.files.contains_key(&it.name)) {
                warn(format!(
                    "hosts run {name}, which this folder lacks; run `dsvm pull`, or `dsvm withdraw {name}`"
                ));
            }
        }
    }

    fn publish(&mut self, name: &str) -> Result<(), Failure> {
        let waiting_base = self.base_of(name).filter(|base| self.proposed.contains(base));
        let outcome = self.outcome(name).map_err(|failure| match waiting_base {
            Some(base) => Failure::Refused(format!(
                "{}\nthe new {base} waits for approval; run this again once it is approved",
                failure.text().trim_end()
            )),
            None => failure,
        })?;
        // Whether anyone still reads this must not decide what is published.
        _ = print(&format!("{name}: {outcome}\n"));
        Ok(())
    }

    fn outcome(&mut self, name: &str) -> Result<String, Failure> {
        let PublishOptions { message, dry_run, accept, overwrite, .. } = self.options;
        let latest = self.remote.versions(name).next().transpose()?;
        if latest.as_ref().is_some_and(|it| it.is_withdrawn) && !overwrite {
            return Ok(
                "stays withdrawn; delete its file, or publish it again with --overwrite".to_owned()
            );
        }
        let mut request = self.draft(name)?;
        let checked: Checked = self.remote.post("check", &request)?;
        let has_models = self.upload_models(&checked.used_files)?;
        if self.base_of(name).is_some_and(|base| self.would_change.contains(&base)) {
            let checked = if has_models { self.remote.post("check", &request)? } else { checked };
            let error = checked.problems.into_iter().find(|it| it.is_error);
            return error.map_or(
                Ok("loads on its new base, and is tried once that is published".to_owned()),
                |it| Err(Failure::Refused(it.message)),
            );
        }

        request["parent"] = latest.as_ref().map_or(0, |it| it.version).into();
        request["is_from_file"] = true.into();
        let preview: Preview = self.remote.post("publish/preview", &request)?;
        if preview.is_unchanged {
            return Ok("unchanged".to_owned());
        }
        if let Some(it) = latest.filter(|it| !it.is_from_file && !it.is_damaged && !overwrite)
            && !self.checkout.has_pulled(&self.remote, name)?
        {
            let by =
                if it.author.is_empty() { String::new() } else { format!(" by {}", it.author) };
            return Err(Failure::Refused(format!(
                "this would undo version {}{by} ({:?}), which the folder does not have; run `dsvm pull`, or add --overwrite",
                it.version, it.message
            )));
        }
        preview.warnings(*accept)?.into_iter().for_each(|it| warn(format!("{name}: {it}")));
        if *dry_run {
            self.would_change.insert(name.to_owned());
            return Ok(format!("would change\n{}", preview.diff.trim_end()));
        }
        request["accept"] = preview.accept.into();
        request["message"] = json!(message);
        let added = self.remote.change("publish", request)?;
        self.proposed.extend(added.proposal.map(|_| name.to_owned()));
        Ok(added.to_string())
    }

    /// It is tried as its latest version was, or else as the workbench suggests, with the checkout's host and request.
    fn draft(&self, name: &str) -> Result<Value, Failure> {
        let source = self.files.get(name).filter(|_| Language::of(name).is_some());
        let source = source.ok_or_else(|| {
            Failure::Refused("it is neither a script nor formulas of this folder".to_owned())
        })?;
        let mut draft = json!({ "name": name, "source": source, "setup": { "base": self.base_of(name) }, "files": self.files });
        draft["setup"] = match self.entry(name).is_some_and(|it| it.version > 0) {
            true => self.remote.get::<Value>("file", &[("name", name)])?["setup"].take(),
            false => {
                draft["setup"]["items"] = json!(self.upload_sample(name)?);
                self.remote.post("setup", &draft)?
            }
        };
        let setup = &mut draft["setup"];
        setup["file_checksum"] = Value::Null;
        if let Some(host) = &self.settings.host {
            setup["host"] = self.checkout.name_of(host)?.into();
        }
        let request =
            self.settings.request.clone().unwrap_or(self.checkout.root.join("request.json"));
        if let Ok(file) = std::fs::File::open(&request) {
            for Setting { name, value, .. } in
                Setting::all_in(&request.display().to_string(), file)?
            {
                let input = &mut setup["inputs"][name];
                *input = input.as_str().map_or(value, str::to_owned).into();
            }
        }
        Ok(draft)
    }

    /// Gives the name of the sample of `dsvm.toml`, if formulas need it and the workbench lacked it.
    fn upload_sample(&self, name: &str) -> Result<Option<String>, Failure> {
        let items =
            self.settings.items.as_ref().filter(|_| Language::of(name) == Some(Language::Formulas));
        let items = items
            .and_then(|it| self.checkout.name_of(it).ok())
            .filter(|it| is_name(it) && self.entry(it).is_none());
        if let Some(items) = &items {
            self.remote.upload(items, &self.checkout.bytes(items)?.unwrap_or_default())?;
        }
        Ok(items)
    }

    /// Says whether there were any among `names` that the workbench lacked.
    fn upload_models(&self, names: &[String]) -> Result<bool, Failure> {
        let models = names
            .iter()
            .filter(|name| is_model(name))
            .filter_map(|name| self.files.get_key_value(name));
        let lacking: Vec<_> =
            models.filter(|(_, checksum)| !self.remote.has_model(checksum)).collect();
        for (name, checksum) in &lacking {
            self.remote
                .upload(&uploaded_as(checksum), &self.checkout.bytes(name)?.unwrap_or_default())?;
        }
        Ok(!lacking.is_empty())
    }
}
