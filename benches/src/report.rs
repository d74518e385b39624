//! Results as Markdown.

use crate::contenders::Contender;
use crate::measure::Cost;

/// One program's best costs, for each contender that has a form of it. dsvm's come first.
pub struct Row {
    pub name: String,
    pub best: Vec<Option<Cost>>,
}

pub fn hardware() -> String {
    let processors = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model =
        processors.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!("{}, {cores} cores", model.map_or("an unknown processor", |model| model.1))
}

/// A heading, and dsvm's cost over a peer's for each program.
type Column = (String, Vec<Option<f64>>);

pub fn table(contenders: &[Contender], rows: &[Row]) -> String {
    let ratios = |peer: usize, of: fn(Cost) -> f64| {
        rows.iter().map(|row| Some(of(row.best[0]?) / of(row.best[peer]?))).collect()
    };
    let mut columns: Vec<Column> = Vec::new();
    for (peer, contender) in contenders.iter().enumerate().skip(1) {
        columns.push((format!("Time / {}", contender.name()), ratios(peer, |cost| cost.seconds)));
        if let Contender::LuaJit { .. } = contender {
            columns.push((
                format!("Memory / {}", contender.name()),
                ratios(peer, |cost| cost.mebibytes),
            ));
        }
    }
    columns.retain(|(_, ratios)| ratios.iter().any(Option::is_some));

    let line = |first: &str, own: String, cell: &dyn Fn(&Column) -> String| {
        format!(
            "| {first} | {own} |{}\n",
            columns.iter().map(|column| format!(" {} |", cell(column))).collect::<String>()
        )
    };
    let show = |ratio: Option<f64>| ratio.map(|ratio| format!("{ratio:.2}")).unwrap_or_default();
    let mut text = line("Program", contenders[0].name().to_owned(), &|column| column.0.clone());
    text += &line("---", "---".to_owned(), &|_| "---".to_owned());
    for (at, row) in rows.iter().enumerate() {
        let own =
            row.best[0].map(|cost| format!("{:.3} s, {:.1} MiB", cost.seconds, cost.mebibytes));
        text += &line(&row.name, own.unwrap_or_default(), &|column| show(column.1[at]));
    }
    text + &line("Geometric mean", String::new(), &|column| show(Some(geometric_mean(&column.1))))
}

fn geometric_mean(ratios: &[Option<f64>]) -> f64 {
    let known = ratios.iter().flatten();
    (known.clone().map(|ratio| ratio.ln()).sum::<f64>() / known.count() as f64).exp()
}
