//! The command line of `score` and `diff`, and what `check` and `dump` share with them.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use dsvm_items::settings::Setting;
use dsvm_items::{Decimal, Dialect, Quotes, Reading, Totals};

use crate::arguments::Jit;

#[derive(Args, Clone)]
pub struct DataOptions {
    /// The items, as CSV or JSON Lines; - is standard input
    #[arg(long, value_name = "FILE")]
    pub items: Option<PathBuf>,
    /// A `param`, or an input that is the same for all items; may be repeated
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = Setting::parse)]
    pub settings: Vec<Setting>,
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

    pub fn reading(&self) -> Reading {
        let decimal = self.decimal.map(|mark| match mark {
            DecimalMark::Point => Decimal::Point,
            DecimalMark::Comma => Decimal::Comma,
        });
        Reading { settings: self.settings.clone(), decimal, missing: self.missing.clone() }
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
    /// How many of the best items to compare, and of the biggest moves to list
    #[arg(long, value_name = "N", default_value = "10", requires = "items")]
    pub top: NonZeroUsize,
    /// Also compare the generated code
    #[arg(long)]
    pub code: bool,
}
