//! The routes.

mod bodies;
mod connections;
mod guard;
mod page;

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, Query, RawQuery, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{self, MethodRouter};
use axum::{Extension, Json, Router};
use dsvm_follow::wire::Edition;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::Semaphore;

pub use self::connections::serve;
pub use self::guard::AllowedHost;
use crate::access::Caller;
use crate::error::{Error, Outcome};
use crate::work::Job;
use crate::{Workbench, access, monitoring, project, publishing};

type Shared = Arc<Workbench>;

/// The page's reads can be large, and must leave threads for hosts and rollbacks.
static READS: Semaphore = Semaphore::const_new(4);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Named {
    pub name: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoParameters {}

pub fn router(workbench: Shared, allowed: Vec<AllowedHost>) -> Router {
    let api = Router::new()
        .route("/api/session", get_as(access::session))
        .route("/api/files", get(project::list))
        .route("/api/file", get(project::open))
        .route("/api/upload", routing::post(upload))
        .route("/api/upload/remove", post(project::remove_upload))
        .route("/api/setup", job(Job::Setup))
        .route("/api/check", job(Job::Check))
        .route("/api/assist", job(Job::Assist))
        .route("/api/run", job(Job::Run))
        .route("/api/try", job(Job::Try))
        .route("/api/diff", job(Job::Diff))
        .route("/api/merge", job(Job::Merge))
        .route("/api/promotion", job(Job::Promotion))
        .route("/api/publish/preview", post(publishing::preview))
        .route("/api/publish", post_as(publishing::publish))
        .route("/api/share", post_as(publishing::set_share))
        .route("/api/rollback/preview", post(publishing::preview_rollback))
        .route("/api/rollback", post_as(publishing::roll_back))
        .route("/api/withdraw", post_as(publishing::withdraw))
        .route("/api/cancel", post(publishing::cancel))
        .route("/api/proposals", get(publishing::proposals))
        .route("/api/approve/preview", post(publishing::preview_approval))
        .route("/api/approve", post_as(publishing::approve))
        .route("/api/decline", post_as(publishing::decline))
        .route("/api/versions", get(publishing::versions))
        .route("/api/history", get(publishing::history))
        .route("/api/hosts", get(monitoring::hosts))
        .route("/api/traffic", get(monitoring::traffic))
        .route("/api/tokens", get_as(access::tokens))
        .route("/api/tokens/add", post_as(access::add_token))
        .route("/api/tokens/revoke", post_as(access::revoke_token))
        .route("/api/release", routing::get(release))
        .route("/api/model", routing::get(model_part))
        .route("/api/report", post(monitoring::report))
        .route("/metrics", routing::get(metrics))
        .fallback(async || refuse(StatusCode::NOT_FOUND, "there is no such endpoint"))
        .layer(DefaultBodyLimit::disable())
        .layer(from_fn_with_state(Arc::new(Semaphore::new(bodies::BUDGET)), bodies::receive))
        .layer(from_fn_with_state(Arc::clone(&workbench), guard::token))
        .with_state(workbench);
    page::router().merge(api).layer(from_fn_with_state(Arc::new(allowed), guard::same_site))
}

fn parameters<T>(query: Result<Query<T>, QueryRejection>) -> Outcome<T> {
    query.map(|Query(input)| input).map_err(|rejection| Error::Invalid(rejection.body_text()))
}

fn get<In, Out>(action: fn(&Workbench, In) -> Outcome<Out>) -> MethodRouter<Shared>
where
    In: DeserializeOwned + Send + 'static,
    Out: Serialize + 'static,
{
    get_as(move |workbench, _, input| action(workbench, input))
}

/// The same for an action that needs to know who is asking.
fn get_as<In, Out>(
    action: impl Fn(&Workbench, Caller, In) -> Outcome<Out> + Copy + Send + Sync + 'static,
) -> MethodRouter<Shared>
where
    In: DeserializeOwned + Send + 'static,
    Out: Serialize + 'static,
{
    routing::get(move |State(workbench): State<Shared>, Extension(caller), query| async move {
        let (input, turn) = (parameters(query)?, READS.acquire().await);
        let read = move |workbench: &Workbench| {
            let _turn = turn;
            Ok(Json(action(workbench, caller, input)?).into_response())
        };
        workbench.blocking(read).await
    })
}

fn post<In, Out, Action, Answer>(action: Action) -> MethodRouter<Shared>
where
    In: DeserializeOwned + Send + 'static,
    Out: Serialize + 'static,
    Action: Fn(Shared, In) -> Answer + Clone + Send + Sync + 'static,
    Answer: Future<Output = Outcome<Out>> + Send,
{
    post_as(move |workbench, _, input| action(workbench, input))
}

fn post_as<In, Out, Action, Answer>(action: Action) -> MethodRouter<Shared>
where
    In: DeserializeOwned + Send + 'static,
    Out: Serialize + 'static,
    Action: Fn(Shared, Caller, In) -> Answer + Clone + Send + Sync + 'static,
    Answer: Future<Output = Outcome<Out>> + Send,
{
    routing::post(
        move |State(workbench),
              Extension(caller),
              RawQuery(query),
              body: Result<Json<In>, JsonRejection>| async move {
            if let Some(query) = query.filter(|query| !query.is_empty()) {
                let reason = format!("this endpoint takes no parameters, and was given `{query}`");
                return refuse(StatusCode::BAD_REQUEST, &reason);
            }
            match body {
                Ok(Json(input)) => action(workbench, caller, input).await.map(Json).into_response(),
                // Its own status is the one that we keep for what does not pass.
                Err(JsonRejection::JsonDataError(it)) => {
                    refuse(StatusCode::BAD_REQUEST, &it.body_text())
                }
                Err(rejection) => refuse(rejection.status(), &rejection.body_text()),
            }
        },
    )
}

/// An endpoint that passes on a worker's answer.
fn job<In: DeserializeOwned + Send + 'static>(job: fn(In) -> Job) -> MethodRouter<Shared> {
    post(move |workbench: Shared, input| async move {
        workbench.workers.perform::<Box<RawValue>>(job(input)).await
    })
}

/// Hosts ask again and again, and mostly hear that nothing has changed.
async fn release(
    State(workbench): State<Shared>,
    headers: HeaderMap,
    query: Result<Query<Named>, QueryRejection>,
) -> Outcome<Response> {
    let Named { name } = parameters(query)?;
    let edition = headers.get(Edition::HEADER).and_then(|it| it.to_str().ok()?.parse().ok());
    let edition = edition
        .map_or(Edition::default(), |it| Edition(it).clamp(Edition::default(), Edition::CURRENT));
    let release =
        workbench.blocking(move |it| it.releases.get(&it.project.store, &name, edition)).await?;
    let tag = format!("\"{}\"", release.checksum);
    if is_known(&headers, &tag) {
        return Ok((StatusCode::NOT_MODIFIED, [(header::ETAG, tag)]).into_response());
    }
    let headers = [(header::ETAG, &*tag), (header::CONTENT_TYPE, "application/json")];
    Ok((headers, release.json).into_response())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ModelPart {
    checksum: String,
    part: u32,
}

async fn model_part(
    State(workbench): State<Shared>,
    query: Result<Query<ModelPart>, QueryRejection>,
) -> Outcome<Vec<u8>> {
    let (ModelPart { checksum, part }, _turn) = (parameters(query)?, READS.acquire().await);
    let found = workbench.blocking(move |it| it.project.store.model_part(&checksum, part)).await?;
    found.ok_or_else(|| Error::NotFound("no published model has such a part".to_owned()))
}

async fn upload(
    State(workbench): State<Shared>,
    query: Result<Query<project::UploadPart>, QueryRejection>,
    bytes: Bytes,
) -> Outcome<Json<()>> {
    let (part, _turn) = (parameters(query)?, READS.acquire().await);
    workbench.blocking(move |it| it.project.folder.receive(&part, &bytes)).await.map(Json)
}

async fn metrics(State(workbench): State<Shared>) -> Outcome<Response> {
    let _turn = READS.acquire().await;
    let text = workbench.blocking(monitoring::metrics).await?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response())
}

/// The weak comparison of RFC 9110, section 13.1.2. A proxy that compresses makes our tags weak.
fn is_known(headers: &HeaderMap, tag: &str) -> bool {
    let lists = headers.get_all(header::IF_NONE_MATCH).iter().filter_map(|it| it.to_str().ok());
    let mut known = lists.flat_map(|list| list.split(',')).map(str::trim);
    known.any(|known| known == "*" || known.strip_prefix("W/").unwrap_or(known) == tag)
}

fn refuse(status: StatusCode, reason: &str) -> Response {
    (status, Json(json!({ "error": reason }))).into_response()
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = match &self {
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::Forbidden(_) => StatusCode::FORBIDDEN,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Refused(_) | Error::Diagnosed(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Error::Unconfirmed(found) => {
                let mut body = json!(found);
                body["error"] = self.to_string().into();
                return (StatusCode::UNPROCESSABLE_ENTITY, Json(body)).into_response();
            }
            Error::Conflict { .. } => StatusCode::CONFLICT,
            Error::Busy(_) => StatusCode::TOO_MANY_REQUESTS,
            Error::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        refuse(status, &self.to_string())
    }
}
