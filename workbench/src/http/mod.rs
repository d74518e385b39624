//! The routes. Each action is a plain function, which runs on a thread where it may take its time.

mod guard;
mod page;

use std::sync::Arc;

use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{self, MethodRouter};
use axum::{Json, Router};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::error::{Error, Outcome};
use crate::project::{self, LARGEST_TEXT};
use crate::{Workbench, publishing, trying};

type Shared = Arc<Workbench>;
type Action<In, Out> = fn(&Workbench, In) -> Outcome<Out>;

#[derive(Deserialize)]
pub struct Named {
    pub name: String,
}

pub fn router(workbench: Workbench, host_names: Vec<String>) -> Router {
    let workbench = Arc::new(workbench);
    let api = Router::new()
        .route("/api/files", routing::get(|State(it)| perform(it, project::list, ())))
        .route("/api/file", get(project::open))
        .route("/api/check", post(trying::check))
        .route("/api/run", post(trying::run))
        .route("/api/try", post(trying::score))
        .route("/api/diff", post(publishing::diff))
        .route("/api/publish", post(publishing::publish))
        .route("/api/rollback", post(publishing::roll_back))
        .route("/api/withdraw", post(publishing::withdraw))
        .route("/api/versions", get(publishing::versions))
        .route("/api/hosts", routing::get(|State(it)| perform(it, publishing::hosts, ())))
        .route("/api/release", routing::get(release))
        .route("/api/report", post(publishing::report))
        .fallback(async || refuse(StatusCode::NOT_FOUND, "there is no such endpoint"))
        .layer(DefaultBodyLimit::max(LARGEST_TEXT))
        .layer(from_fn_with_state(Arc::clone(&workbench), guard::token))
        .with_state(workbench);
    page::router().merge(api).layer(from_fn_with_state(Arc::new(host_names), guard::same_site))
}

fn get<In, Out>(action: Action<In, Out>) -> MethodRouter<Shared>
where
    In: DeserializeOwned + Send + 'static,
    Out: Serialize + 'static,
{
    routing::get(move |State(workbench), query: Result<Query<In>, QueryRejection>| async move {
        match query {
            Ok(Query(input)) => perform(workbench, action, input).await,
            Err(rejection) => refuse(rejection.status(), &rejection.body_text()),
        }
    })
}

fn post<In, Out>(action: Action<In, Out>) -> MethodRouter<Shared>
where
    In: DeserializeOwned + Send + 'static,
    Out: Serialize + 'static,
{
    routing::post(move |State(workbench), body: Result<Json<In>, JsonRejection>| async move {
        match body {
            Ok(Json(input)) => perform(workbench, action, input).await,
            // Its own status is the one that we keep for what does not pass.
            Err(JsonRejection::JsonDataError(it)) => {
                refuse(StatusCode::BAD_REQUEST, &it.body_text())
            }
            Err(rejection) => refuse(rejection.status(), &rejection.body_text()),
        }
    })
}

async fn perform<In, Out>(workbench: Shared, action: Action<In, Out>, input: In) -> Response
where
    In: Send + 'static,
    Out: Serialize + 'static,
{
    on_own_thread(move || Ok(Json(action(&workbench, input)?).into_response())).await
}

async fn on_own_thread(work: impl FnOnce() -> Outcome<Response> + Send + 'static) -> Response {
    match tokio::task::spawn_blocking(|| work().into_response()).await {
        Ok(response) => response,
        Err(_) => {
            refuse(StatusCode::INTERNAL_SERVER_ERROR, "the workbench has a bug; please report it")
        }
    }
}

/// Hosts ask again and again, and mostly hear that nothing has changed.
async fn release(
    State(workbench): State<Shared>,
    headers: HeaderMap,
    query: Result<Query<Named>, QueryRejection>,
) -> Response {
    on_own_thread(move || {
        let Query(Named { name }) = query.map_err(|it| Error::Invalid(it.body_text()))?;
        // The token tells one database from another.
        let tag =
            format!("\"{}-{}\"", &workbench.tokens.host[..4], workbench.project.store.count()?);
        if headers.get(header::IF_NONE_MATCH).is_some_and(|known| *known == tag) {
            return Ok(StatusCode::NOT_MODIFIED.into_response());
        }
        Ok(([(header::ETAG, tag)], Json(publishing::release(&workbench, &name)?)).into_response())
    })
    .await
}

fn refuse(status: StatusCode, reason: &str) -> Response {
    (status, Json(json!({ "error": reason }))).into_response()
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = match self {
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Refused(_) | Error::Diagnosed(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Error::Conflict { .. } => StatusCode::CONFLICT,
            Error::Busy => StatusCode::TOO_MANY_REQUESTS,
            Error::Database(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        refuse(status, &self.to_string())
    }
}
