//! What hosts are to run. Thousands ask each second, so each answer is made once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use axum::body::Bytes;
use dsvm_follow::wire::{Edition, Published, Release};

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
    by_name: HashMap<(String, Edition), Prepared>,
}

impl Releases {
    pub fn get(&self, store: &Store, name: &str, edition: Edition) -> Outcome<Prepared> {
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let all = store.latest_of_all()?;
        if !Arc::ptr_eq(&all, &cache.made_from) {
            *cache = Cache { made_from: all, by_name: HashMap::new() };
        }
        let key = (name.to_owned(), edition);
        if let Some(prepared) = cache.by_name.get(&key) {
            return Ok(prepared.clone());
        }
        let release = release(store, &cache.made_from, name, edition)?;
        let json = serde_json::to_vec(&release).map_err(Error::bug)?.into();
        let prepared = Prepared { json, checksum: release.checksum() };
        cache.by_name.insert(key, prepared.clone());
        Ok(prepared)
    }
}

fn release(store: &Store, all: &[Version], name: &str, edition: Edition) -> Outcome<Release> {
    let main = all.iter().find(|it| it.published.name == name);
    let main = main.ok_or_else(|| Error::NotFound(format!("{name} has not been published")))?;
    if let Some(base) = &main.setup.base {
        return Err(Error::Invalid(format!(
            "{name} is an overlay: follow {base}, which brings it"
        )));
    }
    let Some(main) = readable(store, main, edition)? else { return Ok(Release::default()) };
    let mut published = vec![main];
    for overlay in overlays_of(name, all) {
        published.extend(readable(store, overlay, edition)?);
    }
    Ok(Release { published })
}

/// A host that is too old for the `latest` version stays with the last that it could read, and still gets
/// rollbacks to such versions.
fn readable(store: &Store, latest: &Version, edition: Edition) -> Outcome<Option<Published>> {
    if latest.intact()?.published.edition <= edition {
        return Ok(Some(latest.published.clone()));
    }
    let older = store.latest_in(&latest.published.name, edition)?.filter(|it| !it.is_withdrawn);
    older.map(|it| Ok(it.intact()?.published.clone())).transpose()
}
