//! An editor's questions about any text get answers, and formatting changes only white space.

use std::sync::Arc;

use dsvm_analysis::{Analysis, Context, Host};

pub fn ask(name: &str, text: &str) {
    let host = Host::parse(None, "output; feature json; feature regex; feature time;").unwrap();
    let resolver = Arc::new(dsvm_follow::wire::Enclosed::default());
    let context = Context { host: Arc::new(host), resolver, base: None, samples: None };
    let analysis = Analysis::new(name, text, context.clone());
    let middle = analysis.text().floor_char_boundary(text.len() / 2);
    analysis.completions(middle);
    analysis.hover(middle);
    analysis.signatures(middle);
    analysis.problems();
    assert!(analysis.colours().is_sorted_by(|a, b| a.0.end <= b.0.start));

    let Ok(formatted) = analysis.formatted() else { return };
    let visible =
        |text: &str| String::from_iter(dsvm_analysis::without_mark(text).split_whitespace());
    assert_eq!(visible(&formatted), visible(analysis.text()));
    assert_eq!(Analysis::new(name, &formatted, context).formatted().unwrap(), formatted);
}
