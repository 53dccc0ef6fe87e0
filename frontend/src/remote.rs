//! A value from the server that follows its inputs.
//!
//! Unlike a `LocalResource`, it drops a request as soon as its inputs change, which matters when
//! a slider moves faster than the encoder.

use leptos::{prelude::*, task::spawn_local_scoped_with_cancellation};

use crate::api::Reply;

pub struct Remote<T: 'static> {
    /// Stays while the next value loads, so that the page does not jump. It also outlasts a failed reload,
    /// so that a form that is built on it keeps what was typed.
    value: RwSignal<Option<T>>,
    error: RwSignal<Option<String>>,
    is_loading: RwSignal<bool>,
    retry: Trigger,
    is_reloading: StoredValue<bool>,
}

impl<T> Clone for Remote<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Remote<T> {}

impl<T: Clone + Send + Sync> Remote<T> {
    /// `request` runs again when a signal that it reads changes. `None` means that there is nothing to ask.
    pub fn new<F: Future<Output = Reply<T>> + 'static>(request: impl Fn() -> Option<F> + 'static) -> Self {
        let remote = Self {
            value: RwSignal::new(None),
            error: RwSignal::new(None),
            is_loading: RwSignal::new(false),
            retry: Trigger::new(),
            is_reloading: StoredValue::new(false),
        };
        let is_for_other_inputs = StoredValue::new(false);
        Effect::new(move || {
            remote.retry.track();
            if !remote.is_reloading.get_value() {
                is_for_other_inputs.set_value(true);
            }
            remote.is_reloading.set_value(false);
            let request = request();
            remote.error.set(None);
            remote.is_loading.set(request.is_some());
            let Some(request) = request else { return remote.value.set(None) };
            spawn_local_scoped_with_cancellation(async move {
                let reply = request.await;
                remote.error.set(reply.as_ref().err().cloned());
                if reply.is_ok() || is_for_other_inputs.get_value() {
                    remote.value.set(reply.ok());
                }
                is_for_other_inputs.set_value(false);
                remote.is_loading.set(false);
            });
        });
        remote
    }

    pub fn value(self) -> Option<T> {
        self.value.get()
    }

    /// For a value that the answer to another request has brought.
    pub fn set(self, value: T) {
        self.value.set(Some(value));
    }

    pub fn reload(self) {
        self.is_reloading.try_set_value(true);
        self.retry.notify();
    }

    pub fn is_loading(self) -> bool {
        self.is_loading.get()
    }

    /// The error, if there is one, with a button to try again.
    pub fn problem(self) -> impl IntoView {
        let SharedRetry(clicked) = use_context().unwrap_or_default();
        move || {
            self.error.get().map(|message| {
                Effect::watch(move || clicked.track(), move |_, _, _| self.reload(), false);
                view! {
                    <p class="problem" role="alert">
                        {message} <button type="button" class="chip" on:click=move |_| clicked.notify()>"Try again"</button>
                    </p>
                }
            })
        }
    }
}

#[derive(Clone, Copy, Default)]
struct SharedRetry(Trigger);

/// One cause, such as a lost connection, fails several requests. Below the caller, any "Try again" retries them all.
pub fn retry_together() {
    provide_context(SharedRetry::default());
}

/// Waits out a burst of typing or dragging before a request is sent.
pub async fn settle() {
    gloo_timers::future::TimeoutFuture::new(250).await;
}
