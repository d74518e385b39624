//! Reads each imported file once.
//!
//! A base is read again for each overlay, and shared code is compiled again as overlays come. Both must
//! find the files as they first were, whatever has become of them.

use std::hash::Hash;
use std::io;
use std::sync::Arc;

use dsvm::Resolver;
use dsvm::background::Lock;
use foldhash::HashMap;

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
}

type Answers<Question> = Lock<HashMap<Question, String>>;

impl Pinned {
    pub fn new(host: Arc<dyn Resolver>) -> Pinned {
        let own = Arc::<Seen>::default();
        Pinned { host, of_base: Arc::clone(&own), own }
    }

    /// What the base has not read is read anew, so an overlay's own import can be mended.
    pub fn for_overlays(&self) -> Pinned {
        Pinned { own: Arc::default(), ..self.clone() }
    }

    fn ask_once<Question: Eq + Hash>(
        &self,
        answers: fn(&Seen) -> &Answers<Question>,
        question: Question,
        ask: impl FnOnce() -> io::Result<String>,
    ) -> io::Result<String> {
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
