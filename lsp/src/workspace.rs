//! The open documents, and what each is checked against.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

use dsvm::{Engine, Files, Resolver};
use dsvm_analysis::project::{Project, sources_in};
use dsvm_analysis::{Analysis, Context, File, Host, Language, without_mark};

use crate::protocol::{name_of, real_path, uri_of};

#[derive(Clone)]
pub struct Document {
    pub uri: String,
    pub version: Option<i64>,
    pub text: Arc<str>,
}

/// Finds a file in the editor, or else on disk.
#[derive(Clone, Default)]
struct Texts(BTreeMap<String, Document>);

impl Resolver for Texts {
    fn resolve(&self, importer: &str, path: &str) -> io::Result<String> {
        let name = real_path(&Path::new(importer).with_file_name("").join(path));
        if !self.0.contains_key(&name) {
            std::fs::metadata(&name)?;
        }
        Ok(name)
    }

    fn read(&self, name: &str) -> io::Result<String> {
        self.0.get(name).map_or_else(|| Files::anywhere().read(name), |it| Ok(it.text.to_string()))
    }

    fn read_model(&self, name: &str, most: usize) -> io::Result<Vec<u8>> {
        Files::anywhere().read_model(name, most)
    }
}

/// What tells whether a file has changed: the version in the editor, or its time and its length on disk.
type Stamp = (Option<i64>, Option<(SystemTime, u64)>);

pub struct Workspace {
    open: Texts,
    folders: Vec<PathBuf>,
    default_host: Arc<Host>,
    /// A large `.dsi` file takes longer to read than a script takes to check.
    hosts: HashMap<String, (Stamp, Arc<Host>)>,
    analyses: HashMap<String, Rc<Analysis>>,
    /// The documents whose problems are still to be published. The last comes first.
    unchecked: Vec<String>,
}

impl Workspace {
    pub fn new(default_host: Host, folders: Vec<PathBuf>) -> Workspace {
        let (open, hosts, analyses, unchecked) = Default::default();
        Workspace {
            open,
            folders,
            default_host: Arc::new(default_host),
            hosts,
            analyses,
            unchecked,
        }
    }

    pub fn set(&mut self, uri: String, version: Option<i64>, text: String) {
        let document = Document { uri: uri.clone(), version, text: without_mark(&text).into() };
        self.open.0.insert(name_of(&uri), document);
        self.note_change(uri);
    }

    pub fn close(&mut self, uri: String) {
        self.open.0.remove(&name_of(&uri));
        self.note_change(uri);
    }

    /// Any other document may import this one.
    fn note_change(&mut self, uri: String) {
        self.hosts.remove(&name_of(&uri));
        self.forget_analyses();
        self.unchecked.retain(|it| *it != uri);
        self.unchecked.push(uri);
    }

    pub fn forget_analyses(&mut self) {
        self.analyses.clear();
        let others =
            self.open.0.values().map(|it| it.uri.clone()).filter(|it| !self.unchecked.contains(it));
        let others: Vec<_> = others.collect();
        self.unchecked.splice(..0, others);
    }

    pub fn take_unchecked(&mut self) -> Option<String> {
        self.unchecked.pop()
    }

    pub fn document(&self, name: &str) -> Option<&Document> {
        self.open.0.get(name)
    }

    pub fn uri_of(&self, name: &str) -> String {
        self.document(name).map_or_else(|| uri_of(name), |it| it.uri.clone())
    }

    fn read(&self, name: &str) -> Result<String, String> {
        self.open.read(name).map_err(|error| format!("cannot read {name}: {error}"))
    }

    pub fn analysis(&mut self, name: &str) -> Result<Rc<Analysis>, String> {
        if !self.analyses.contains_key(name) {
            let analysis = Analysis::new(name, &self.read(name)?, self.context(name)?);
            self.analyses.insert(name.to_owned(), Rc::new(analysis));
        }
        Ok(Rc::clone(&self.analyses[name]))
    }

    fn context(&mut self, name: &str) -> Result<Context, String> {
        let project = Project::of(Path::new(name))?;
        let host = match &project.host {
            Some(path) => self.host(&real_path(path))?,
            None if Language::of(name) == Some(Language::Formulas) => {
                Arc::new(Host::of(&Engine::new()))
            }
            None => Arc::clone(&self.default_host),
        };
        let base = project.base_of(Path::new(name)).map(|path| real_path(&path));
        let base = base.map(|name| self.read(&name).map(|text| File { name, text })).transpose()?;
        Ok(Context {
            host,
            resolver: Arc::new(self.open.clone()),
            base,
            samples: project.samples(),
        })
    }

    fn host(&mut self, name: &str) -> Result<Arc<Host>, String> {
        let on_disk = std::fs::metadata(name).and_then(|it| Ok((it.modified()?, it.len())));
        let stamp = (self.document(name).and_then(|it| it.version), on_disk.ok());
        if self.hosts.get(name).is_none_or(|known| known.0 != stamp) {
            let host = Host::parse(Some(name), &self.read(name)?)
                .map_err(|(line, problem)| format!("{name}, line {line}: {problem}"))?;
            self.hosts.insert(name.to_owned(), (stamp, Arc::new(host)));
        }
        Ok(Arc::clone(&self.hosts[name].1))
    }

    /// The scripts and the formulas that could have to do with `name`: those of its project, or else of the
    /// editor's folder or its own.
    pub fn files_around(&self, name: Option<&str>) -> Result<Vec<String>, String> {
        let folders = match name.map(Path::new) {
            Some(path) => {
                let around = || self.folders.iter().find(|it| path.starts_with(it)).cloned();
                let own = || path.parent().filter(|it| it.is_dir()).map(Path::to_owned);
                Vec::from_iter(Project::of(path)?.root.or_else(around).or_else(own))
            }
            None => self.folders.clone(),
        };
        let mut names: Vec<_> =
            self.open.0.keys().filter(|it| Language::of(it).is_some()).cloned().collect();
        for folder in folders {
            let found = sources_in(&folder)
                .map_err(|error| format!("cannot read {}: {error}", folder.display()))?;
            names.extend(found.iter().map(|it| it.display().to_string()));
        }
        names.sort_unstable();
        names.dedup();
        Ok(names)
    }

    /// The analysis of `first`, and of each file around it. A file that cannot be read might hold a use, so that is an error.
    pub fn analyses_around(
        &mut self,
        first: &Rc<Analysis>,
        word: &str,
    ) -> Result<Vec<Rc<Analysis>>, String> {
        let mut all = vec![Rc::clone(first)];
        for name in self.files_around(Some(first.name()))?.iter().filter(|it| *it != first.name()) {
            // An importer may be what gives the names of its imports their meanings.
            let text = self.read(name)?;
            if text.contains(word) || text.contains("import") {
                all.push(self.analysis(name)?);
            }
        }
        Ok(all)
    }
}
