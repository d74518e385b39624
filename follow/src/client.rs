//! The requests that a host makes. The `dsvm` command makes its own through this too.

use std::time::Duration;

use ureq::http::{Response, StatusCode, header};
use ureq::typestate::{WithBody, WithoutBody};
use ureq::{Agent, RequestBuilder};

use crate::Follow;
use crate::wire::{Edition, MODEL_PART, Release, Report};

const TIMEOUT: Duration = Duration::from_secs(5);
const LARGEST_RELEASE: u64 = 256 << 20;
const LARGEST_MODEL: usize = 256 << 20;

/// Well below the time after which a workbench closes an idle connection.
const LONGEST_IDLE: Duration = Duration::from_secs(5);

pub struct Client {
    agent: Agent,
    url: String,
    authorization: String,
    /// That of the latest release, which is not sent again.
    tag: String,
}

impl Client {
    pub fn new(follow: &Follow) -> Result<Client, String> {
        // The token goes to the workbench and to nobody else.
        let config = Agent::config_builder().proxy(None).max_redirects(0);
        let config = config.http_status_as_error(false).timeout_global(Some(TIMEOUT));
        #[cfg(feature = "tls")]
        let config = match follow.url.to_ascii_lowercase().starts_with("https:") {
            true => config.tls_config(super::tls::config(&follow.certificates)?),
            false => config,
        };
        Ok(Client {
            agent: config.max_idle_age(LONGEST_IDLE).build().new_agent(),
            url: follow.url.trim_end_matches('/').to_owned(),
            authorization: format!("Bearer {}", follow.token),
            tag: String::new(),
        })
    }

    pub fn get(&self, endpoint: &str) -> RequestBuilder<WithoutBody> {
        self.signed(self.agent.get(format!("{}/api/{endpoint}", self.url)))
    }

    pub fn post(&self, endpoint: &str) -> RequestBuilder<WithBody> {
        self.signed(self.agent.post(format!("{}/api/{endpoint}", self.url)))
    }

    fn signed<Body>(&self, request: RequestBuilder<Body>) -> RequestBuilder<Body> {
        let request = request.header(header::AUTHORIZATION, &self.authorization);
        request.header(Edition::HEADER, Edition::CURRENT.0)
    }

    /// The release for `name`, unless it is the one that this gave last.
    pub fn fetch(&mut self, name: &str) -> Result<Option<Release>, String> {
        let request = self.get("release").query("name", name);
        let mut response = self.answer(request.header(header::IF_NONE_MATCH, &self.tag).call())?;
        if response.status() == StatusCode::NOT_MODIFIED {
            return Ok(None);
        }
        let release = response.body_mut().with_config().limit(LARGEST_RELEASE).read_json();
        let release = release.map_err(|error| format!("{} sent no release: {error}", self.url))?;
        let tag = response.headers().get(header::ETAG).and_then(|tag| tag.to_str().ok());
        self.tag = tag.unwrap_or_default().to_owned();
        Ok(Some(release))
    }

    /// Has the next fetch give the release, even if that is the same.
    pub fn forget_release(&mut self) {
        self.tag.clear();
    }

    /// Each part has a request, and so a timeout, of its own.
    pub fn fetch_model(&self, checksum: &str) -> Result<Vec<u8>, String> {
        let mut file = Vec::new();
        for part in 0..=LARGEST_MODEL / MODEL_PART {
            let request = self.get("model").query("checksum", checksum);
            let mut response = self.answer(request.query("part", part.to_string()).call())?;
            let bytes =
                response.body_mut().with_config().limit(MODEL_PART as u64 + 1).read_to_vec();
            file.extend(bytes.map_err(|error| format!("{} sent no model: {error}", self.url))?);
            if file.len() != (part + 1) * MODEL_PART {
                break;
            }
        }
        Ok(file)
    }

    pub fn report(&self, report: &Report) -> Result<(), String> {
        let mut response = self.answer(self.post("report").send_json(report))?;
        // A connection is used again only if its answer was read to the end.
        _ = response.body_mut().read_to_vec();
        Ok(())
    }

    fn answer(
        &self,
        outcome: Result<Response<ureq::Body>, ureq::Error>,
    ) -> Result<Response<ureq::Body>, String> {
        let mut response = outcome.map_err(|error| match error {
            ureq::Error::TlsRequired => format!("{} needs dsvm's feature `tls`", self.url),
            _ => format!("cannot reach {}: {error}", self.url),
        })?;
        let status = response.status();
        if status.is_success() || status == StatusCode::NOT_MODIFIED {
            return Ok(response);
        }
        let body: serde_json::Value = response.body_mut().read_json().unwrap_or_default();
        Err(format!("{} answered {status}: {}", self.url, body["error"].as_str().unwrap_or("")))
    }
}
