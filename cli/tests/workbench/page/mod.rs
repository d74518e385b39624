//! The page when things go wrong around it: other tabs, other people, and a server that fails.

mod changes;
mod drafts;
mod freshness;
mod numbers;

use super::browser::open;
use super::webdriver::Browser;
use super::*;

const FEED: &str = "score = ctr * hour\n";

fn feed_folder() -> TempDir {
    folder(&[("feed.dsf", FEED), ("request.json", "{\"hour\": 1}")])
}

impl Server {
    /// `SIGSTOP` stalls it, and `SIGCONT` lets it go on.
    fn signal(&self, signal: i32) {
        // SAFETY: the process is our own child, which has not been waited for.
        assert_eq!(unsafe { libc::kill(self.process.0.id() as i32, signal) }, 0);
    }
}

impl Browser {
    fn text(&self) -> Value {
        self.sees("#heading h2", "");
        self.evaluate("document.querySelector('textarea').value")
    }

    fn comes_to_lack(&self, selector: &str) {
        eventually(&format!("the end of {selector}"), || (!self.has(selector)).then_some(()));
    }

    fn assert_no_errors(&self) {
        assert_eq!(self.errors(), Vec::<Value>::new());
    }
}
