//! The analysis library, as an editor uses it. In each text, `$` marks the cursor.

mod completing;
mod formatting;
mod formulas;
mod mangled;
mod navigating;
mod problems;
mod renaming;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dsvm::{Files, Resolver};
use dsvm_analysis::project::{Project, sources_in};
use dsvm_analysis::{Analysis, Context, Host, Location};

const HOST: &str = "\
output;
feature json;
feature regex;
feature time;
enum Tier : int { Basic = 0, Gold = 1 };
/// Who pays.
struct Customer : size 24, align 8, partial {
    /// In whole years.
    int age @ 0;
    Tier tier @ 4;
    List<string> tags @ 8, on_demand;
};
struct Order : size 32, align 8, partial {
    long cents @ 0;
    const Customer* customer @ 8;
    optional<Customer> payer @ 16, on_demand;
};
/// Whether the shop knows them.
bool Customer::is_known(const Customer* self, int days);
/// From 0 to 1.
double risk(string_view address);
double risk(string_view address, int port);
const int MOST_CENTS = 500;
";

/// Files by name.
struct Texts(Vec<(String, String)>);

impl Resolver for Texts {
    fn resolve(&self, _: &str, path: &str) -> io::Result<String> {
        self.read(path).map(|_| path.to_owned())
    }

    fn read(&self, name: &str) -> io::Result<String> {
        let found = self.0.iter().find(|it| it.0 == name).ok_or(io::ErrorKind::NotFound)?;
        Ok(found.1.clone())
    }
}

fn context(files: &[(&str, &str)]) -> Context {
    let texts = files.iter().map(|(name, text)| (name.to_string(), text.replace('$', "")));
    let host = Arc::new(Host::parse(Some("host.dsi"), HOST).unwrap());
    Context { host, resolver: Arc::new(Texts(texts.collect())), base: None, samples: None }
}

fn marked(name: &str, text: &str, context: Context) -> (Analysis, usize) {
    (Analysis::new(name, &text.replace('$', ""), context), text.find('$').unwrap_or(0))
}

fn script(text: &str) -> (Analysis, usize) {
    marked("a.ds", text, context(&[]))
}

fn offered((analysis, offset): (Analysis, usize)) -> Vec<String> {
    analysis.completions(offset).items.into_iter().map(|it| it.text).collect()
}

/// `file:line:text`
fn shown(analysis: &Analysis, Location { file, range }: &Location) -> String {
    let text = analysis.text_of(file).unwrap();
    format!("{file}:{}:{}", text[..range.start].matches('\n').count() + 1, &text[range.clone()])
}

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().to_owned()
}

/// Each script and each file of formulas, with its text and what it is checked against.
fn files_of_the_repository() -> Vec<(String, String, Context)> {
    let host =
        Arc::new(Host::parse(None, "output; feature json; feature regex; feature time;").unwrap());
    let paths = sources_in(&repository()).unwrap();
    let paths = paths.into_iter().filter(|it| !it.starts_with(repository().join("fuzz")));
    let file = |path: PathBuf| {
        let (name, text) = (path.display().to_string(), std::fs::read_to_string(&path).unwrap());
        let project = Project::of(&path).unwrap();
        let base = project.base_of(&path).map(|it| dsvm_analysis::File {
            name: it.display().to_string(),
            text: std::fs::read_to_string(it).unwrap(),
        });
        let (host, resolver) = (Arc::clone(&host), Arc::new(Files::anywhere()));
        (name, text, Context { host, resolver, base, samples: project.samples() })
    };
    let all: Vec<_> = paths.map(file).collect();
    assert!(all.len() > 200, "{}", all.len());
    all
}
