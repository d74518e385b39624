//! Receives a request's body, within limits on its size and on that of all bodies together.

use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http_body_util::BodyExt;
use tokio::sync::Semaphore;

use super::connections::Peer;
use super::refuse;
use crate::error::Error;
use crate::project::LARGEST_TEXT;

/// The bytes of the large bodies that are held at once.
pub const BUDGET: usize = 128 << 20;

/// A smaller body, such as a rollback's or a host's report, needs no share of the budget.
const LARGE: usize = 64 << 10;

pub async fn receive(
    State(budget): State<Arc<Semaphore>>,
    Extension(peer): Extension<Peer>,
    request: Request,
    next: Next,
) -> Response {
    let (head, mut body) = request.into_parts();
    let (mut bytes, mut shares) = (Vec::new(), Vec::new());
    while let Some(frame) = body.frame().await {
        let data = match frame {
            Ok(frame) => frame.into_data().unwrap_or_default(),
            Err(error) => {
                return Error::Invalid(format!("cannot read the body: {error}")).into_response();
            }
        };
        bytes.extend_from_slice(&data);
        if bytes.len() > LARGEST_TEXT {
            let reason = format!("the body is past the limit of {} MiB", LARGEST_TEXT >> 20);
            return refuse(StatusCode::PAYLOAD_TOO_LARGE, &reason);
        }
        while bytes.len() > LARGE * (shares.len() + 1) {
            let Ok(share) = budget.try_acquire_many(LARGE as u32) else {
                return Error::Busy("too many large requests are under way".into()).into_response();
            };
            shares.push(share);
        }
        peer.allow_time_for(data.len() as u64);
    }
    peer.stop_waiting();
    next.run(Request::from_parts(head, Body::from(bytes))).await
}
