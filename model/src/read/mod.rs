//! The libraries' files, as forests.

mod document;
mod json;
mod lightgbm;
mod ubjson;
mod xgboost;

use std::str::FromStr;

use crate::forest::Forest;
use crate::link::Link;
use crate::{Feature, Library, limits};

type Read = Result<(Vec<Feature>, Forest, Link), String>;

pub fn model(library: Library, file: &[u8]) -> Read {
    if file.len() > limits::FILE_BYTES {
        return Err(format!("it is longer than {} MiB", limits::FILE_BYTES >> 20));
    }
    let file = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file).trim_ascii_start();
    let (is_text, is_document) = (file.starts_with(b"tree"), file.starts_with(b"{"));
    let problem = match library {
        Library::LightGbm if is_text => return lightgbm::read(file),
        Library::XgBoost if is_document => return xgboost::read(file),
        _ if file.is_empty() => "it is empty",
        _ if file.starts_with(b"\x80") => {
            "it is a Python pickle; write the model with `save_model`"
        }
        _ if file.starts_with(b"\xff\xfe") => {
            "it is in UTF-16; use the file as `save_model` wrote it"
        }
        _ if file.starts_with(b"version https://git-lfs") => {
            "it is only a Git LFS pointer; fetch the file itself"
        }
        Library::LightGbm if is_document => {
            "it is JSON, which is XGBoost's or a dump; LightGBM's `save_model` writes text"
        }
        Library::LightGbm => "it is not the text that LightGBM's `save_model` writes",
        Library::XgBoost if is_text => "it is LightGBM's",
        Library::XgBoost => {
            "it is neither JSON nor UBJSON from XGBoost's `save_model`; a dump is no model, and the old binary form must be saved again"
        }
    };
    Err(problem.to_owned())
}

/// The number that `what` is.
fn number<T: FromStr>(what: &str, text: &str) -> Result<T, String> {
    text.parse()
        .map_err(|_| format!("`{what}` cannot be {:?}", &text[..text.floor_char_boundary(24)]))
}

fn at_most(what: &str, count: usize, most: usize) -> Result<usize, String> {
    (count <= most)
        .then_some(count)
        .ok_or_else(|| format!("it has {count} {what}, and the most is {most}"))
}

/// `all`, which is called `what`, if it has `count` values.
fn counted<T>(what: &str, all: Vec<T>, count: usize) -> Result<Vec<T>, String> {
    match all.len() == count {
        true => Ok(all),
        false => Err(format!("`{what}` has {} values in place of {count}", all.len())),
    }
}

/// The categories that a node lists are copied, so a damaged file must not list the same ones many times over.
struct Allowance(usize);

impl Allowance {
    fn take<'a, T>(&mut self, all: &'a [T], start: usize, len: usize) -> Result<&'a [T], String> {
        let part = all.get(start..).and_then(|rest| rest.get(..len)).filter(|_| len <= self.0);
        part.inspect(|_| self.0 -= len)
            .ok_or_else(|| "a split's categories are out of range".to_owned())
    }
}
