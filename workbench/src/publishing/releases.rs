//! What hosts are to run. Thousands ask each second, so each answer is made once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use axum::body::Bytes;
use dsvm_follow::wire::Release;

use super::overlays_of;
use crate::error::{Error, Outcome};
use crate::store::{Store, Version};

#[derive(Clone)]
pub struct Prepared {
    pub json: Bytes,
    pub checksum: String,
}

#[derive(Default)]
pub struct Releases(Mutex<Cache>);

#[derive(Default)]
struct Cache {
    made_from: Arc<[Version]>,
    by_name: HashMap<String, Prepared>,
}

impl Releases {
    pub fn get(&self, store: &Store, name: &str) -> Outcome<Prepared> {
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let all = store.latest_of_all()?;
        if !Arc::ptr_eq(&all, &cache.made_from) {
            *cache = Cache { made_from: all, by_name: HashMap::new() };
        }
        if let Some(prepared) = cache.by_name.get(name) {
            return Ok(prepared.clone());
        }
        let release = release(&cache.made_from, name)?;
        let json = serde_json::to_vec(&release).map_err(Error::bug)?.into();
        let prepared = Prepared { json, checksum: release.checksum() };
        cache.by_name.insert(name.to_owned(), prepared.clone());
        Ok(prepared)
    }
}

fn release(all: &[Version], name: &str) -> Outcome<Release> {
    let main = all.iter().find(|it| it.published.name == name);
    let main = main.ok_or_else(|| Error::NotFound(format!("{name} has not been published")))?;
    if let Some(base) = &main.setup.base {
        return Err(Error::Invalid(format!(
            "{name} is an overlay: follow {base}, which brings it"
        )));
    }
    let versions = [main].into_iter().chain(overlays_of(name, all));
    let intact = versions.map(|version| Ok(version.intact()?.published.clone()));
    Ok(Release { published: intact.collect::<Outcome<_>>()? })
}
