//! Keeps connections from using up the process's file descriptors.
//!
//! A connection waits either for the workbench or for its peer. One that waits for its peer has a
//! deadline, and gives way before that when there is no room for a new one.

use std::convert::Infallible;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::HttpBody;
use axum::http::{HeaderValue, Request, header};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;

/// How long a peer may take to send a request, and the rate at which a body earns it more time.
const PATIENCE: Duration = Duration::from_secs(10);
const BYTES_PER_SECOND: f64 = 32_000.0;

/// A connection that has waited for less does not give way: it may be a host's, between two polls.
const GRACE: Duration = Duration::from_secs(2);
const SWEEP_INTERVAL: Duration = Duration::from_millis(100);

const MOST_CONNECTIONS: u64 = 8192;
const BACKLOG: i32 = 4096;
const LARGEST_HEAD: usize = 64 << 10;

/// Kept for the database, the folder's files and the workers' pipes.
const RESERVED_DESCRIPTORS: u64 = 128;

#[derive(Clone, Copy)]
struct Wait {
    since: Instant,
    until: Instant,
}

/// The other end of a connection, and how long it is waited for.
#[derive(Clone, Default)]
pub struct Peer(Arc<Mutex<Option<Wait>>>);

impl Peer {
    fn wait(&self) -> MutexGuard<'_, Option<Wait>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn start_waiting(&self) {
        let now = Instant::now();
        *self.wait() = Some(Wait { since: now, until: now + PATIENCE });
    }

    pub fn allow_time_for(&self, bytes: u64) {
        if let Some(wait) = &mut *self.wait() {
            wait.until += Duration::from_secs_f64(bytes as f64 / BYTES_PER_SECOND);
        }
    }

    pub fn stop_waiting(&self) {
        *self.wait() = None;
    }
}

struct Connection {
    peer: Peer,
    task: JoinHandle<()>,
}

pub async fn serve(listener: std::net::TcpListener, router: Router) -> io::Result<()> {
    let descriptors = rlimit::increase_nofile_limit(MOST_CONNECTIONS + RESERVED_DESCRIPTORS)?;
    let capacity = descriptors - RESERVED_DESCRIPTORS.min(descriptors / 2);
    let capacity = capacity.min(MOST_CONNECTIONS) as usize;
    socket2::SockRef::from(&listener).listen(BACKLOG)?;
    listener.set_nonblocking(true)?;
    let listener = TcpListener::from_std(listener)?;

    let (room, mut open) = (Arc::new(Semaphore::new(capacity)), Vec::new());
    let mut sweeps = tokio::time::interval(SWEEP_INTERVAL);
    loop {
        let next = async { (Arc::clone(&room).acquire_owned().await, listener.accept().await) };
        tokio::select! {
            (permit, accepted) = next => match accepted {
                Ok((stream, _)) => {
                    let peer = Peer::default();
                    peer.start_waiting();
                    // Hosts that come back each second could otherwise hold all the room.
                    let may_stay = room.available_permits() > capacity / 2;
                    let conversation = converse(stream, peer.clone(), router.clone(), may_stay);
                    let task = tokio::spawn(async move {
                        conversation.await;
                        drop(permit);
                    });
                    open.push(Connection { peer, task });
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                // The system itself may be out of descriptors.
                Err(_) => {
                    make_room(&open);
                    tokio::time::sleep(SWEEP_INTERVAL).await;
                }
            },
            _ = sweeps.tick() => {
                open.retain(|connection| !connection.task.is_finished());
                close_overdue(&open);
                if room.available_permits() == 0 {
                    make_room(&open);
                }
            }
        }
    }
}

fn close_overdue(open: &[Connection]) {
    let now = Instant::now();
    let overdue = open.iter().filter(|it| it.peer.wait().is_some_and(|wait| wait.until < now));
    overdue.for_each(|connection| connection.task.abort());
}

/// Closes up to a quarter of the connections: those that have waited longest for their peers.
fn make_room(open: &[Connection]) {
    let waiting = open.iter().filter_map(|it| Some((it.peer.wait().as_ref()?.since, &it.task)));
    let mut waiting: Vec<_> = waiting.filter(|(since, _)| since.elapsed() > GRACE).collect();
    waiting.sort_by_key(|&(since, _)| since);
    waiting.iter().take(open.len().div_ceil(4)).for_each(|(_, task)| task.abort());
}

async fn converse(stream: TcpStream, peer: Peer, router: Router, may_stay: bool) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(|mut request: Request<Incoming>| {
        let peer = peer.clone();
        peer.start_waiting();
        request.extensions_mut().insert(peer.clone());
        let response = router.call(request);
        async move {
            let Ok(mut response) = response.await;
            if !may_stay {
                response
                    .headers_mut()
                    .insert(header::CONNECTION, HeaderValue::from_static("close"));
            }
            peer.start_waiting();
            peer.allow_time_for(response.body().size_hint().lower());
            Ok::<_, Infallible>(response)
        }
    });
    let mut builder = http1::Builder::new();
    builder.max_buf_size(LARGEST_HEAD).header_read_timeout(None);
    // A peer that breaks off or speaks no HTTP concerns nobody else.
    _ = builder.serve_connection(TokioIo::new(stream), service).await;
}
