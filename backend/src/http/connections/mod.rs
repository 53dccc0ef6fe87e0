//! Accepts connections, and keeps those that send or read nothing from using up the process's files.

mod pace;
mod socket;

use std::{
    convert::Infallible,
    io,
    net::SocketAddr,
    pin::pin,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use axum::{
    Router,
    extract::ConnectInfo,
    http::{Request, StatusCode},
};
use hyper::{
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use itertools::Itertools;
use rlimit::Resource;
use tokio::{
    net::{TcpListener, TcpSocket, lookup_host},
    task::JoinHandle,
    time::sleep,
};
use tokio_util::sync::CancellationToken;

pub use self::pace::keep_pace;
use self::socket::{Activity, Phase, Socket};
use super::guard::MOST_REQUESTS;

const MOST_CONNECTIONS: u64 = 4_096;
/// Half of the requests that visitors may have under way, so that unfinished bodies leave places for others.
const MOST_RECEIVING: usize = MOST_REQUESTS / 2;
const BACKLOG: u32 = 1_024;
/// Of a request's line and headers, and so of what a connection can make the server hold.
const BUFFER_BYTES: usize = 64 << 10;
const AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);
/// A client that asks again as soon as it is refused would otherwise keep a core busy with refusals.
const BEFORE_REFUSAL: Duration = Duration::from_millis(250);
/// The system reports room to write only once much of its buffer has been sent, which takes a slow reader a while.
const IDLE_TIMES_FOR_A_WRITE: u32 = 3;

struct Connection {
    /// It lasts as long as the socket, which in a websocket outlasts the task.
    activity: Weak<Activity>,
    task: JoinHandle<()>,
}

pub async fn listen(address: &str) -> io::Result<TcpListener> {
    let bind = |address: SocketAddr| {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    let mut outcome = Err(io::ErrorKind::AddrNotAvailable.into());
    for address in lookup_host(address).await? {
        outcome = outcome.or_else(|_| bind(address));
    }
    outcome
}

/// A quarter of the files is left for the database, the models and child processes.
fn most_connections() -> usize {
    let files = Resource::NOFILE.get_soft().unwrap_or(u64::MAX);
    (files - files / 4).min(MOST_CONNECTIONS) as usize
}

/// Serves until `stop` is cancelled and the requests under way have been answered.
pub async fn serve(listener: TcpListener, router: Router, idle: Duration, stop: CancellationToken) {
    let mut open: Vec<Connection> = Vec::new();
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        let Ok((stream, peer)) = accepted else {
            // The files may have run out for another reason.
            make_room(&mut open, most_connections() / 2).await;
            sleep(AFTER_FAILED_ACCEPT).await;
            continue;
        };
        if make_room(&mut open, most_connections()).await {
            let socket = Socket::new(stream, idle * IDLE_TIMES_FOR_A_WRITE);
            let activity = Arc::downgrade(&socket.activity);
            let task = tokio::spawn(converse(socket, peer, router.clone(), idle, stop.clone()));
            open.push(Connection { activity, task });
        }
    }
    drop(listener);
    for connection in open {
        let _ = connection.task.await;
    }
}

/// Closes those that have kept the server waiting the longest, so that they never keep a newcomer out.
async fn make_room(open: &mut Vec<Connection>, most: usize) -> bool {
    open.retain(|connection| connection.activity.strong_count() > 0);
    let receiving = |phase| if let Phase::Receiving(since) = phase { Some(since) } else { None };
    let waiting = |phase| if let Phase::Quiet(since) = phase { Some(since) } else { receiving(phase) };
    close_oldest(open, receiving, |count| count.saturating_sub(MOST_RECEIVING)).await;
    if let Some(excess) = (open.len() + 1).checked_sub(most) {
        close_oldest(open, waiting, |_| excess).await;
    }
    open.len() < most
}

/// Of the connections to which `since` gives a time. `how_many` is told their number.
async fn close_oldest(
    open: &mut Vec<Connection>,
    since: impl Fn(Phase) -> Option<Instant>,
    how_many: impl Fn(usize) -> usize,
) {
    let found: Vec<(Instant, usize)> = (0..open.len())
        .filter_map(|index| Some((since(open[index].activity.upgrade()?.phase())?, index)))
        .collect();
    let count = how_many(found.len());
    let mut oldest: Vec<usize> = found.into_iter().k_smallest(count).map(|(_, index)| index).collect();
    oldest.sort_unstable();
    // From the end, so that a removal moves none of the others.
    let tasks: Vec<_> = oldest.into_iter().rev().map(|index| open.swap_remove(index).task).collect();
    tasks.iter().for_each(JoinHandle::abort);
    for task in tasks {
        let _ = task.await;
    }
}

async fn converse(socket: Socket, peer: SocketAddr, router: Router, idle: Duration, stop: CancellationToken) {
    let (router, activity) = (TowerToHyperService::new(router), socket.activity.clone());
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        request.extensions_mut().insert(activity.clone());
        activity.enter(Phase::Working);
        let (answer, activity) = (router.call(request), activity.clone());
        async move {
            let response = answer.await?;
            if response.status() != StatusCode::SWITCHING_PROTOCOLS {
                activity.enter(Phase::Quiet(Instant::now()));
            }
            if response.status() == StatusCode::TOO_MANY_REQUESTS {
                sleep(BEFORE_REFUSAL).await;
            }
            Ok::<_, Infallible>(response)
        }
    });
    let mut builder = http1::Builder::new();
    // The wait for a request's head also ends a kept-alive connection that sends no further request.
    builder.timer(TokioTimer::new()).header_read_timeout(idle).max_buf_size(BUFFER_BYTES);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(socket), service).with_upgrades());
    tokio::select! {
        _ = connection.as_mut() => return,
        () = stop.cancelled() => {}
    }
    connection.as_mut().graceful_shutdown();
    let _ = connection.await;
}
