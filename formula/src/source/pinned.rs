//! Reads each imported file, and each model, once.
//!
//! A base is read again for each overlay, and shared code is compiled again as overlays come. Both must
//! find the files as they first were, whatever has become of them.

use std::hash::Hash;
use std::io;
use std::sync::Arc;

use dsvm::Resolver;
use dsvm::background::Lock;
use dsvm_model::{Library, Model};
use foldhash::HashMap;

use super::models;

#[derive(Clone)]
pub struct Pinned {
    host: Arc<dyn Resolver>,
    of_base: Arc<Seen>,
    own: Arc<Seen>,
}

#[derive(Default)]
struct Seen {
    /// By the importer and the path.
    names: Answers<(String, String)>,
    texts: Answers<String>,
    models: Answers<(String, Library), Arc<Model>>,
}

type Answers<Question, Answer = String> = Lock<HashMap<Question, Answer>>;

impl Pinned {
    pub fn new(host: Arc<dyn Resolver>) -> Pinned {
        let own = Arc::<Seen>::default();
        Pinned { host, of_base: Arc::clone(&own), own }
    }

    /// What the base has not read is read anew, so an overlay's own import can be mended.
    pub fn for_overlays(&self) -> Pinned {
        Pinned { own: Arc::default(), ..self.clone() }
    }

    pub fn model(&self, importer: &str, path: &str, library: Library) -> io::Result<Arc<Model>> {
        let name = self.resolve(importer, path)?;
        let read =
            || models::shared(library, &self.host.read_model(&name, dsvm_model::FILE_BYTES + 1)?);
        self.ask_once(|seen| &seen.models, (name.clone(), library), read)
    }

    fn ask_once<Question: Eq + Hash, Answer: Clone>(
        &self,
        answers: fn(&Seen) -> &Answers<Question, Answer>,
        question: Question,
        ask: impl FnOnce() -> io::Result<Answer>,
    ) -> io::Result<Answer> {
        let known = |seen: &Arc<Seen>| answers(seen).lock().get(&question).cloned();
        if let Some(answer) = known(&self.of_base).or_else(|| known(&self.own)) {
            return Ok(answer);
        }
        let answer = ask()?;
        answers(&self.own).lock().insert(question, answer.clone());
        Ok(answer)
    }
}

impl Resolver for Pinned {
    fn resolve(&self, importer: &str, path: &str) -> io::Result<String> {
        let question = (importer.to_owned(), path.to_owned());
        self.ask_once(|seen| &seen.names, question, || self.host.resolve(importer, path))
    }

    fn read(&self, name: &str) -> io::Result<String> {
        self.ask_once(|seen| &seen.texts, name.to_owned(), || self.host.read(name))
    }
}
