//! The page when things go wrong around it: other tabs, other people, and a server that fails.

mod changes;
mod drafts;
mod editing;
mod experiments;
mod freshness;
mod numbers;
mod team;
mod understanding;

use super::browser::open;
use super::webdriver::{Browser, EDITOR};
use super::*;

const TAB: &str = "\u{e004}";
const ENTER: &str = "\u{e007}";
const SHIFT: &str = "\u{e008}";
const CONTROL: &str = "\u{e009}";
const ESCAPE: &str = "\u{e00c}";
const MARKUP: &str = "<img src=x onerror=alert(1)>";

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
    fn comes_to_lack(&self, selector: &str) {
        eventually(&format!("the end of {selector}"), || (!self.has(selector)).then_some(()));
    }

    fn sees_as_text(&self, selector: &str) {
        self.sees(selector, MARKUP);
        assert_eq!(self.evaluate("document.querySelectorAll('img').length"), 1, "only the logo");
    }

    fn assert_no_errors(&self) {
        assert_eq!(self.errors(), Vec::<Value>::new());
    }
}
