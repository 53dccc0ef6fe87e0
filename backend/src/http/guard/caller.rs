//! What the queue of checks knows of the request that it works for.

use std::cell::RefCell;

use super::Client;

tokio::task_local! {
    static CURRENT: RefCell<Caller>;
}

#[derive(Clone)]
pub struct Caller {
    pub client: Client,
    /// No limit on requests applies to it: the server is private, or the client is exempt.
    pub is_trusted: bool,
    pub route: String,
    /// Of its JSON.
    pub bytes: usize,
}

impl Caller {
    /// Outside a request, it is the server itself.
    pub fn current() -> Self {
        let own = |_| Self { client: Client::Local, is_trusted: true, route: String::new(), bytes: 0 };
        CURRENT.try_with(|caller| caller.borrow().clone()).unwrap_or_else(own)
    }

    pub(super) fn during<F: Future>(self, request: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(RefCell::new(self), request)
    }

    pub(super) fn note_bytes(bytes: usize) {
        let _ = CURRENT.try_with(|caller| caller.borrow_mut().bytes = bytes);
    }
}
