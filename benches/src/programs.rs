//! The table of one folder of `benches/programs`.

use std::path::{Path, PathBuf};

use crate::contenders::{BY_HAND, Contender};
use crate::measure::{self, Cost};
use crate::{Outcome, report};

/// The folder of `set`, and the names of its programs that contain `only`.
pub fn find(set: &str, only: &str) -> Outcome<(PathBuf, Vec<String>)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("programs").join(set);
    let mut names = Vec::new();
    for entry in folder.read_dir()? {
        let file = entry?.file_name().display().to_string();
        let name = file.strip_suffix(".ds").filter(|_| !file.ends_with(BY_HAND));
        names.extend(name.filter(|name| name.contains(only)).map(str::to_owned));
    }
    names.sort();
    Ok((folder, names))
}

pub fn print(set: &str, contenders: &[Contender], only: &str, runs: u32) -> Outcome<()> {
    let (folder, names) = find(set, only)?;
    if names.is_empty() {
        return Ok(());
    }

    let columns = columns(contenders);
    let headings = columns.iter().map(|column| column.heading.clone());
    report::head([format!("Program ({set})"), contenders[0].name()].into_iter().chain(headings));
    let mut ratios = vec![Vec::new(); columns.len()];
    for name in names {
        let source = folder.join(format!("{name}.ds"));
        let expected = std::fs::read_to_string(source.with_extension("out"))?;
        let best = measure::best(contenders, &source, &expected, runs)?;
        let own = best[0].expect("dsvm runs every script");
        let mut cells = vec![name, format!("{:.3} s", own.seconds)];
        for (Column { peers, of, .. }, ratios) in columns.iter().zip(&mut ratios) {
            let least = peers.iter().filter_map(|&peer| best[peer]).map(of).reduce(f64::min);
            let ratio = least.map(|least| of(own) / least);
            ratios.extend(ratio);
            cells.push(ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default());
        }
        report::row(cells);
    }
    let means = ratios.iter().map(|ratios| match geometric_mean(ratios) {
        Some(mean) => format!("**{mean:.2}**"),
        None => String::new(),
    });
    report::row(["**Geometric mean**".to_owned(), String::new()].into_iter().chain(means));
    Ok(())
}

/// dsvm's cost over the least of some peers'.
struct Column {
    heading: String,
    peers: Vec<usize>,
    of: fn(Cost) -> f64,
}

fn columns(contenders: &[Contender]) -> Vec<Column> {
    let mut columns = Vec::new();
    let is_tuned = |contender: &Contender| matches!(contender, Contender::Tuned(_));
    if contenders.iter().any(is_tuned) {
        let is_c = |&at: &usize| matches!(contenders[at], Contender::Gcc | Contender::Tuned(_));
        let peers = (0..contenders.len()).filter(is_c).collect();
        columns.push(Column { heading: "Time / native".to_owned(), peers, of: |it| it.seconds });
    }
    for (peer, contender) in contenders.iter().enumerate().skip(1).filter(|it| !is_tuned(it.1)) {
        let name = contender.name();
        columns.push(Column {
            heading: format!("Time / {name}"),
            peers: vec![peer],
            of: |it| it.seconds,
        });
        if let Contender::LuaJit { .. } = contender {
            columns.push(Column {
                heading: format!("Memory / {name}"),
                peers: vec![peer],
                of: |it| it.mebibytes,
            });
        }
    }
    columns
}

pub fn geometric_mean(ratios: &[f64]) -> Option<f64> {
    let logarithms: f64 = ratios.iter().map(|ratio| ratio.ln()).sum();
    (!ratios.is_empty()).then(|| (logarithms / ratios.len() as f64).exp())
}
