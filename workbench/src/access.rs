//! Who is asking, and the endpoints that make and revoke tokens.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use serde::{Deserialize, Serialize};

use crate::Workbench;
use crate::error::{Error, Outcome};
use crate::http::{Named, NoParameters};
use crate::store::{ProposalId, Role, Store, Token, hash_of};

#[derive(Clone, Serialize)]
pub struct Caller {
    pub name: String,
    pub role: Role,
}

impl Caller {
    /// Names differ by more than letter case.
    pub fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name.trim())
    }

    pub fn require(&self, role: Role) -> Outcome<()> {
        let reason = match role {
            _ if self.role >= role => return Ok(()),
            Role::Admin => "only an admin's token manages tokens",
            Role::Person => "a CI job's token cannot approve or decline",
            _ => "this token is read-only: it is for hosts",
        };
        Err(Error::Forbidden(reason.to_owned()))
    }
}

/// The tokens as the database last had them, so that no request waits for that to be let in.
#[derive(Default)]
pub struct Keyring {
    keys: RwLock<Keys>,
    /// An earlier reading must not replace a later one.
    refreshing: Mutex<()>,
    /// Requests with unknown tokens take turns, so that they occupy one thread at most.
    asking: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Keys {
    folder_key: String,
    by_hash: HashMap<String, Token>,
}

impl Keyring {
    pub fn refresh(&self, store: &Store) -> Outcome<()> {
        let _turn = self.refreshing.lock().unwrap_or_else(PoisonError::into_inner);
        let by_hash = store.tokens()?.into_iter().map(|it| (it.hash.clone(), it)).collect();
        let keys = Keys { folder_key: store.folder_key()?, by_hash };
        *self.keys.write().unwrap_or_else(PoisonError::into_inner) = keys;
        Ok(())
    }

    fn may_be_new(&self, secret: &str) -> bool {
        let keys = self.keys.read().unwrap_or_else(PoisonError::into_inner);
        secret.starts_with(&keys.folder_key) && !keys.by_hash.contains_key(&hash_of(secret))
    }

    fn identify(&self, secret: &str) -> Result<Caller, String> {
        let keys = self.keys.read().unwrap_or_else(PoisonError::into_inner);
        let problem = match keys.by_hash.get(&hash_of(secret)) {
            Some(Token { revoked_by: None, name, role, .. }) => {
                return Ok(Caller { name: name.clone(), role: *role });
            }
            Some(Token { revoked_by: Some(by), name, .. }) => {
                return Err(format!("the token of {name} was revoked by {by}; ask for a new one"));
            }
            None if secret.is_empty() => {
                "this needs a token; an admin of the workbench can make one"
            }
            None if !secret.bytes().all(|it| it.is_ascii_hexdigit()) => {
                "this is not a token, which has only digits and the letters a to f"
            }
            None if secret.starts_with(&keys.folder_key) => {
                "this token is not known; was all of it copied?"
            }
            None => "this token is for the workbench of another folder",
        };
        Err(problem.to_owned())
    }
}

/// Or else what is wrong with `secret`.
pub async fn identify(workbench: &Arc<Workbench>, secret: &str) -> Result<Caller, String> {
    let keyring = &workbench.keyring;
    let caller = keyring.identify(secret);
    if caller.is_ok() || !keyring.may_be_new(secret) {
        return caller;
    }
    // `dsvm token` may have made it a moment ago.
    let _turn = keyring.asking.lock().await;
    _ = workbench.blocking(|it| it.keyring.refresh(&it.project.store)).await;
    keyring.identify(secret)
}

#[derive(Serialize)]
pub struct Session {
    #[serde(flatten)]
    caller: Caller,
    requires_approval: bool,
    proposals: Vec<ProposalId>,
}

pub fn session(
    Workbench { project, .. }: &Workbench,
    caller: Caller,
    _: NoParameters,
) -> Outcome<Session> {
    // A change reports settings that cannot be read.
    let requires_approval = project.folder.settings().is_ok_and(|it| it.require_approval);
    Ok(Session { caller, requires_approval, proposals: project.store.proposals()? })
}

pub fn tokens(workbench: &Workbench, caller: Caller, _: NoParameters) -> Outcome<Vec<Token>> {
    caller.require(Role::Admin)?;
    workbench.project.store.tokens()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    name: String,
    role: Role,
}

#[derive(Serialize)]
pub struct Secret {
    token: String,
}

pub async fn add_token(
    workbench: Arc<Workbench>,
    caller: Caller,
    new: NewToken,
) -> Outcome<Secret> {
    caller.require(Role::Admin)?;
    let add = move |Workbench { project, keyring, .. }: &Workbench| {
        let token = project.store.add_token(&new.name, new.role, &caller.name)?;
        keyring.refresh(&project.store).map(|()| Secret { token })
    };
    workbench.blocking(add).await
}

pub async fn revoke_token(
    workbench: Arc<Workbench>,
    caller: Caller,
    Named { name }: Named,
) -> Outcome<()> {
    caller.require(Role::Admin)?;
    if caller.is(&name) {
        return Err(Error::Refused(
            "this would lock you out; another admin can revoke your token".to_owned(),
        ));
    }
    let revoke = move |Workbench { project, keyring, .. }: &Workbench| {
        project.store.revoke_token(&name, &caller.name)?;
        keyring.refresh(&project.store)
    };
    workbench.blocking(revoke).await
}
