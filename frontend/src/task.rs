//! Something that the user set off, with its wait and its error.

use leptos::{prelude::*, task::spawn_local};

use crate::api::Reply;

#[derive(Clone, Copy, Default)]
pub struct Task {
    /// What is being waited for.
    waiting: RwSignal<Option<&'static str>>,
    error: RwSignal<Option<String>>,
}

impl Task {
    /// The request goes on if the page is left, but `then` does not.
    pub fn run<T>(
        self,
        waiting: &'static str,
        request: impl Future<Output = Reply<T>> + 'static,
        then: impl FnOnce(T) + 'static,
    ) {
        if self.waiting.get_untracked().is_some() {
            return;
        }
        self.waiting.set(Some(waiting));
        self.error.set(None);
        spawn_local(async move {
            let reply = request.await;
            if self.waiting.try_set(None).is_none() {
                reply.map_or_else(|message| self.error.set(Some(message)), then);
            }
        });
    }

    pub fn forget_error(self) {
        self.error.set(None);
    }

    pub fn status(self) -> AnyView {
        let status = move || match (self.waiting.get(), self.error.get()) {
            (Some(what), _) => Some(view! { <p class="waiting" role="status">{what}</p> }.into_any()),
            (None, error) => {
                error.map(|message| view! { <p class="problem" role="alert">{message}</p> }.into_any())
            }
        };
        status.into_any()
    }
}
