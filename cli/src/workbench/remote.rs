//! A workbench's HTTP API, as far as the commands use it.

use std::fmt;
use std::time::Duration;

use clap::Args;
use dsvm_follow::Follow;
use dsvm_follow::client::Client;
use dsvm_follow::wire::{MODEL_PART, Published, Release};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use ureq::http::{Response, StatusCode};

use crate::exit::Failure;

/// Longer than a workbench lets a job wait and run.
const PATIENCE: Option<Duration> = Some(Duration::from_secs(300));

#[derive(Args)]
pub struct ServerOptions {
    /// The workbench's address. Its token is read from DSVM_TOKEN
    #[arg(long, value_name = "URL", env = "DSVM_SERVER", default_value = "http://127.0.0.1:7878")]
    server: String,
}

pub struct Remote {
    client: Client,
    url: String,
}

#[derive(Deserialize)]
pub struct Entry {
    pub name: String,
    pub base: Option<String>,
    /// Zero until it is published.
    pub version: u64,
    pub is_withdrawn: bool,
}

#[derive(Deserialize)]
pub struct Version {
    pub version: u64,
    pub author: String,
    pub message: String,
    pub source: String,
    pub checksum: String,
    pub is_withdrawn: bool,
    pub is_damaged: bool,
    pub is_from_file: bool,
}

#[derive(Deserialize)]
pub struct Preview {
    pub diff: String,
    #[serde(default)]
    pub is_unchanged: bool,
    consequences: Vec<Consequence>,
    pub accept: String,
}

#[derive(Deserialize)]
struct Consequence {
    message: String,
}

impl Preview {
    /// Gives the warnings to print, or fails if there are any and they are not accepted.
    pub fn warnings(&self, are_accepted: bool) -> Result<Vec<&str>, Failure> {
        let all: Vec<_> = self.consequences.iter().map(|it| &*it.message).collect();
        match all.is_empty() || are_accepted {
            true => Ok(all),
            false => Err(Failure::Refused(format!(
                "{}\nto go on all the same, add --accept",
                all.join("\n")
            ))),
        }
    }
}

/// What a change has made.
#[derive(Deserialize)]
pub struct Added {
    version: Option<u64>,
    pub proposal: Option<u64>,
}

impl fmt::Display for Added {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.version {
            Some(version) => write!(f, "published as version {version}"),
            None => f.write_str("waits for approval in the workbench"),
        }
    }
}

impl Remote {
    pub fn new(ServerOptions { server }: &ServerOptions) -> Result<Remote, Failure> {
        let token = std::env::var("DSVM_TOKEN").unwrap_or_default();
        if token.trim().is_empty() {
            return Err(Failure::Usage(
                "set DSVM_TOKEN to your token for the workbench".to_owned(),
            ));
        }
        let client =
            Client::new(&Follow::new(server, token.trim(), "", "")).map_err(Failure::Refused)?;
        Ok(Remote { client, url: server.clone() })
    }

    pub fn get<T: DeserializeOwned>(
        &self,
        endpoint: &str,
        query: &[(&str, &str)],
    ) -> Result<T, Failure> {
        let request = self.client.get(endpoint).query_pairs(query.iter().copied());
        self.read(request.config().timeout_global(PATIENCE).build().call())
    }

    pub fn post<T: DeserializeOwned>(&self, endpoint: &str, body: &Value) -> Result<T, Failure> {
        self.read(
            self.client.post(endpoint).config().timeout_global(PATIENCE).build().send_json(body),
        )
    }

    fn read<T: DeserializeOwned>(
        &self,
        outcome: Result<Response<ureq::Body>, ureq::Error>,
    ) -> Result<T, Failure> {
        let url = &self.url;
        let mut response =
            outcome.map_err(|error| Failure::Refused(format!("cannot reach {url}: {error}")))?;
        let (status, body) = (response.status(), response.body_mut().with_config().limit(u64::MAX));
        if status.is_success() {
            return body.read_json().map_err(|error| {
                Failure::Refused(format!("{url} does not answer as a workbench does: {error}"))
            });
        }
        let body: Value = body.read_json().unwrap_or_default();
        Err(Failure::Refused(
            body["error"].as_str().map_or(format!("{url} answered {status}"), str::to_owned),
        ))
    }

    pub fn files(&self) -> Result<Vec<Entry>, Failure> {
        self.get("files", &[])
    }

    /// What a host of the script or the base `name` gets.
    pub fn release(&self, name: &str) -> Result<Vec<Published>, Failure> {
        Ok(self.get::<Release>("release", &[("name", name)])?.published)
    }

    /// The newest comes first. Each page is fetched when it is reached.
    pub fn versions(&self, name: &str) -> impl Iterator<Item = Result<Version, Failure>> {
        let mut from = u64::MAX;
        let pages = std::iter::from_fn(move || {
            let page = (from > 0).then(|| {
                self.get::<Vec<Version>>("versions", &[("name", name), ("from", &from.to_string())])
            })?;
            let oldest = page.as_ref().ok().and_then(|it| it.last()).map_or(0, |it| it.version);
            from = oldest.min(from).saturating_sub(1);
            Some(page.map_or_else(
                |failure| vec![Err(failure)],
                |page| page.into_iter().map(Ok).collect(),
            ))
        });
        pages.flatten()
    }

    pub fn latest(&self, name: &str) -> Result<Version, Failure> {
        let latest = self.versions(name).next();
        latest.ok_or_else(|| Failure::Refused(format!("{name} has not been published")))?
    }

    /// If the answer is lost, it asks what became of the change.
    pub fn change(&self, endpoint: &str, mut body: Value) -> Result<Added, Failure> {
        body["id"] = random_id().into();
        self.post(endpoint, &body).or_else(|failure| {
            let found = self.post::<Added>("cancel", &json!({ "id": body["id"] }));
            found.ok().filter(|it| it.version.or(it.proposal).is_some()).ok_or(failure)
        })
    }

    pub fn has_model(&self, checksum: &str) -> bool {
        let request = self.client.get("model").query("checksum", checksum).query("part", "0");
        request.call().is_ok_and(|it| it.status() == StatusCode::OK)
    }

    pub fn model(&self, checksum: &str) -> Result<Vec<u8>, Failure> {
        self.client.fetch_model(checksum).map_err(Failure::Refused)
    }

    pub fn upload(&self, name: &str, file: &[u8]) -> Result<(), Failure> {
        let (id, size) = (random_id(), file.len().to_string());
        for (number, part) in file.chunks(MODEL_PART).enumerate() {
            let offset = (number * MODEL_PART).to_string();
            let query = [("name", name), ("id", &id), ("offset", &offset), ("size", &size)];
            let request = self.client.post("upload").query_pairs(query);
            self.read::<()>(request.config().timeout_global(PATIENCE).build().send(part))?;
        }
        Ok(())
    }
}

fn random_id() -> String {
    format!("{:032x}", fastrand::u128(..))
}
