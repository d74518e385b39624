//! The command line of `score`, `diff`, `eval` and `tune`, and what `check` and `dump` share with them.

use std::fs::File;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use dsvm_analysis::project::Project;
use dsvm_columns::Workers;
use dsvm_items::settings::Setting;
use dsvm_items::{Decimal, Dialect, Quotes, Reading, Totals};
use dsvm_offline::{Conventions, Gain, Metric, NoPositives, Ties};
use strum::VariantNames;

use crate::arguments::Jit;
use crate::exit::Failure;
use crate::script;

#[derive(Args, Clone)]
pub struct DataOptions {
    /// The items: CSV, JSON Lines, Parquet or Arrow, perhaps compressed, or a folder of parts. Several may follow; - is standard input
    #[arg(long, value_name = "FILE")]
    pub items: Vec<PathBuf>,
    /// A `param`, or an input that is the same for all items; may be repeated
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = Setting::parse)]
    pub settings: Vec<Setting>,
    /// A JSON object with such values; --set and the items' columns come before it
    #[arg(long, value_name = "FILE")]
    pub request: Option<PathBuf>,
    /// The column that says which request each item is of; items compete only within a request
    #[arg(long, value_name = "COLUMN")]
    pub request_id: Option<String>,
    /// The decimal mark of the items, if their first rows do not show it
    #[arg(long, value_enum, value_name = "MARK")]
    decimal: Option<DecimalMark>,
    /// One more word that stands for a missing value in the items; may be repeated
    #[arg(long, value_name = "WORD", allow_negative_numbers = true)]
    pub missing: Vec<String>,
    /// How the cells of CSV are quoted, if the file leaves that in doubt
    #[arg(long, value_enum, value_name = "STYLE")]
    quotes: Option<QuoteStyle>,
    /// What to do with rows that start with "Total"
    #[arg(long, value_enum, value_name = "ACTION")]
    totals: Option<TotalsAction>,
    /// How many threads read and score; the default is one for each core
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum QuoteStyle {
    /// "27"" wide", and a quoted cell may have any lines
    Standard,
    /// "27\" wide", as Spark writes
    Backslash,
    /// A quote is a character like any other
    None,
}

#[derive(Clone, Copy, ValueEnum)]
enum TotalsAction {
    /// Leave them out
    Skip,
    /// They are items
    Keep,
}

#[derive(Clone, Copy, ValueEnum)]
enum DecimalMark {
    /// 0.25
    Point,
    /// 0,25
    Comma,
}

impl DataOptions {
    /// Takes from `project` what the command line does not give.
    pub fn complete_from(&mut self, project: &Project) {
        self.items.extend(project.items.clone().filter(|_| self.items.is_empty()));
        self.request = self.request.take().or(project.request.clone());
        self.request_id = self.request_id.take().or(project.request_id.clone());
    }

    pub fn dialect(&self) -> Dialect {
        let quotes = self.quotes.map(|style| match style {
            QuoteStyle::Standard => Quotes::Standard,
            QuoteStyle::Backslash => Quotes::Backslash,
            QuoteStyle::None => Quotes::None,
        });
        let totals = self.totals.map(|action| match action {
            TotalsAction::Skip => Totals::Skip,
            TotalsAction::Keep => Totals::Keep,
        });
        Dialect { quotes, totals }
    }

    pub fn workers(&self) -> Workers {
        Workers::new(self.threads)
    }

    pub fn reading(&self) -> Result<Reading, Failure> {
        let decimal = self.decimal.map(|mark| match mark {
            DecimalMark::Point => Decimal::Point,
            DecimalMark::Comma => Decimal::Comma,
        });
        let mut settings = self.settings.clone();
        if let Some(path) = &self.request {
            let file = File::open(path).map_err(|error| script::cannot("read", path, error))?;
            let of_file = Setting::all_in(&path.display().to_string(), file)?;
            let is_typed = |it: &Setting| self.settings.iter().any(|typed| typed.name == it.name);
            settings.extend(of_file.into_iter().filter(|it| !is_typed(it)));
        }
        Ok(Reading { settings, decimal, missing: self.missing.clone() })
    }
}

#[derive(Args, Clone)]
pub struct ScoreOptions {
    /// The formulas
    pub base: PathBuf,
    #[command(flatten)]
    pub data: DataOptions,
    /// Formulas that replace or add to those of the base; several apply in order
    #[arg(long = "overlay", value_name = "FILE")]
    pub overlays: Vec<PathBuf>,
    /// A formula to print, in place of `score` and those that nothing uses; may be repeated
    #[arg(long = "output", value_name = "NAME")]
    pub outputs: Vec<String>,
    /// The columns of the items to keep beside the scores, in this order; the default is all
    #[arg(long, value_name = "NAMES", value_delimiter = ',', conflicts_with = "explain")]
    pub columns: Option<Vec<String>>,
    /// Save to a .parquet, .arrow, .csv or .jsonl file, the last two perhaps with .gz or .zst
    #[arg(short = 'o', long = "save", value_name = "FILE", conflicts_with = "explain")]
    pub file: Option<PathBuf>,
    /// Print only the best N, by `score` or by the first --output
    #[arg(long, value_name = "N")]
    pub top: Option<NonZeroUsize>,
    /// Show every value on the way to one item's scores; the first item is row 1
    #[arg(long, value_name = "ROW", conflicts_with = "top")]
    pub explain: Option<NonZeroU64>,
    /// Give the explanation as JSON
    #[arg(long, requires = "explain")]
    pub json: bool,
    /// When to compile to machine code
    #[arg(long, value_enum, default_value_t = Jit::Auto)]
    pub jit: Jit,
    /// Fail once scoring has taken this long, as in 250ms or 2s
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub timeout: Option<Duration>,
}

#[derive(Args)]
pub struct DiffOptions {
    /// The formulas
    pub base: PathBuf,
    /// Formulas that replace or add to those of the base; several apply in order
    #[arg(required = true, value_name = "OVERLAY")]
    pub overlays: Vec<PathBuf>,
    #[command(flatten)]
    pub data: DataOptions,
    /// How many of the best items to compare, and of the biggest moves to list [default: 10]
    #[arg(long, value_name = "N")]
    pub top: Option<NonZeroUsize>,
    /// Also compare the generated code
    #[arg(long)]
    pub code: bool,
}

/// What `eval` and `tune` share.
#[derive(Args)]
pub struct JudgingOptions {
    /// The formulas
    pub base: PathBuf,
    #[command(flatten)]
    pub data: DataOptions,
    /// The column that says how good each item was; above 0 is positive
    #[arg(long, value_name = "COLUMN")]
    pub label: String,
    /// The formula to rank by, in place of `score`
    #[arg(long, value_name = "NAME")]
    pub output: Option<String>,
    /// The gain of an item in NDCG: 2^label - 1, or the label
    #[arg(long, default_value_t, value_parser = one_of::<Gain>())]
    gain: Gain,
    /// Whether equal scores count as the mean of all their orders, or keep the order of the rows
    #[arg(long, default_value_t, value_parser = one_of::<Ties>())]
    ties: Ties,
    /// What a request counts as if no label of it is above 0
    #[arg(long, value_name = "VALUE", default_value_t, value_parser = one_of::<NoPositives>())]
    no_positives: NoPositives,
    /// Give the report as JSON
    #[arg(long)]
    pub json: bool,
}

fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}

impl JudgingOptions {
    pub fn conventions(&self) -> Conventions {
        Conventions { gain: self.gain, ties: self.ties, no_positives: self.no_positives }
    }
}

#[derive(Args)]
pub struct EvalOptions {
    #[command(flatten)]
    pub judging: JudgingOptions,
    /// Formulas to compare with the base; each is a version of its own
    #[arg(long = "overlay", value_name = "FILE")]
    pub overlays: Vec<PathBuf>,
    /// ndcg, mrr or map, perhaps with @K; precision@K, recall@K, auc or gauc; may be repeated
    #[arg(long = "metric", value_name = "METRIC", value_delimiter = ',', default_value = Metric::DEFAULT)]
    pub metrics: Vec<Metric>,
    /// How many of the requests that lost most to list
    #[arg(long, value_name = "N", default_value_t = 3)]
    pub worst: usize,
}

#[derive(Args)]
pub struct TuneOptions {
    #[command(flatten)]
    pub judging: JudgingOptions,
    /// The overlay to write
    #[arg(short = 'o', long = "save", value_name = "FILE")]
    pub file: PathBuf,
    /// What to make greatest: any metric of `eval` but auc
    #[arg(long, default_value = Metric::DEFAULT)]
    pub metric: Metric,
    /// It decides which requests are held out, and which candidates are tried
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// The share of the requests that only judge the result
    #[arg(long, value_name = "SHARE", default_value_t = 0.25)]
    pub holdout: f64,
    /// Search about this many times as long
    #[arg(long, value_name = "N", default_value = "1")]
    pub effort: NonZeroUsize,
}
