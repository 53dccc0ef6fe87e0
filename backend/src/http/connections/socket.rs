//! A connection that knows how long it has been quiet, and gives up on a client that stops reading.

use std::{
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
    time::{Sleep, sleep},
};

#[derive(Clone, Copy)]
pub enum Phase {
    /// A request is worked on, or it is a websocket.
    Working,
    /// The server has sent nothing since then, and waits for a request or for room to write.
    Quiet(Instant),
    /// The server has waited since then for more of a request's body.
    Receiving(Instant),
}

pub struct Activity(Mutex<Phase>);

impl Activity {
    pub fn phase(&self) -> Phase {
        *self.0.lock()
    }

    pub fn enter(&self, phase: Phase) {
        *self.0.lock() = phase;
    }

    /// Reading does not count, or a header that comes byte by byte would keep its place.
    fn note_write(&self) {
        if let Phase::Quiet(since) = &mut *self.0.lock() {
            *since = Instant::now();
        }
    }
}

pub struct Socket {
    stream: TcpStream,
    pub activity: Arc<Activity>,
    patience: Duration,
    blocked_write: Option<Pin<Box<Sleep>>>,
}

impl Socket {
    pub fn new(stream: TcpStream, patience: Duration) -> Self {
        // An answer's head and body may be written apart, and the second would wait for an acknowledgement.
        let _ = stream.set_nodelay(true);
        let activity = Arc::new(Activity(Mutex::new(Phase::Quiet(Instant::now()))));
        Self { stream, activity, patience, blocked_write: None }
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let Self { stream, activity, patience, blocked_write } = self.get_mut();
        if let Poll::Ready(written) = Pin::new(stream).poll_write(context, bytes) {
            *blocked_write = None;
            activity.note_write();
            return Poll::Ready(written);
        }
        ready!(blocked_write.get_or_insert_with(|| Box::pin(sleep(*patience))).as_mut().poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
