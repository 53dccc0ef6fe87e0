//! Steps through a list that the server gives page by page.

use leptos::prelude::*;

use super::forms::button;

pub const PAGE_SIZE: usize = 20;

/// It holds where each page after the first starts, up to the one that is shown.
#[derive(Clone, Copy, Default)]
pub struct Pager(RwSignal<Vec<String>>);

impl Pager {
    /// Absent on the first page.
    pub fn start(self) -> Option<String> {
        self.0.read().last().cloned()
    }

    pub fn rewind(self) {
        self.0.set(Vec::new());
    }

    /// `next` is where the page after this one starts. There are no buttons if one page holds all.
    pub fn buttons(self, next: Option<String>) -> Option<AnyView> {
        let number = self.0.read().len() + 1;
        let back = (number > 1).then(|| button("Previous page", move || drop(self.0.write().pop())));
        let forward = next.map(|next| {
            button("Next page", move || {
                // A second click can come before the page does.
                if untrack(|| self.start()).as_ref() != Some(&next) {
                    self.0.write().push(next.clone());
                }
            })
        });
        (back.is_some() || forward.is_some()).then(|| {
            view! { <div class="row pager">{back}<span class="note">{format!("Page {number}")}</span>{forward}</div> }
                .into_any()
        })
    }
}
