//! A service's own types. They need nothing for scripts but `Expose`.

use std::collections::HashMap;

use dsvm::Expose;
use serde::{Deserialize, Serialize};

#[derive(Expose, Serialize, Deserialize)]
pub struct UserId(pub u64);

#[derive(Expose, Serialize, Deserialize)]
pub enum Payment {
    Card { bin: u32 },
    Wallet(String),
    Cash,
}

/// An order, as the shop's front end sends it.
#[derive(Expose, Serialize, Deserialize)]
pub struct Request {
    pub user: UserId,
    /// In years, if the user has said.
    pub age: Option<u32>,
    pub tags: Vec<String>,
    pub headers: HashMap<String, String>,
    pub payment: Payment,
    pub meta: serde_json::Value,
}

#[derive(Expose, Serialize, Deserialize, Debug, PartialEq)]
pub enum Verdict {
    Allow,
    Review,
    Deny,
}

#[derive(Expose, Serialize, Deserialize, Debug, PartialEq)]
pub struct Decision {
    pub verdict: Verdict,
    pub reason: String,
    pub tags: Vec<String>,
}

#[derive(Expose, Serialize)]
pub struct Geo {
    pub country: String,
    pub is_proxy: bool,
}

/// Stands in for a database of addresses.
pub fn geo(ip: &str) -> Option<Geo> {
    let (country, is_proxy) = match ip.rsplit_once('.')?.0 {
        "192.0.2" => ("NZ", false),
        "198.51.100" => ("DE", true),
        _ => return None,
    };
    Some(Geo { country: country.into(), is_proxy })
}
