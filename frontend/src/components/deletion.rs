use leptos::prelude::*;

use super::forms::button;
use crate::{api, app::Session, task::Task};

/// For administrators alone. It asks once more before it deletes `id`, which is one of `kind`.
pub fn deletion(
    verb: &'static str,
    kind: &'static str,
    id: String,
    then: impl Fn() + Clone + Send + Sync + 'static,
) -> AnyView {
    let (session, is_asking, task): (Session, _, _) =
        (expect_context(), RwSignal::new(false), Task::default());
    let buttons = move || {
        if !is_asking.get() {
            return button(verb, move || is_asking.set(true));
        }
        let (id, then) = (id.clone(), then.clone());
        let confirm = move || {
            let then = then.clone();
            task.run("One moment…", api::delete(kind, id.clone()), move |_| then())
        };
        let keep = move || {
            is_asking.set(false);
            task.forget_error();
        };
        view! { <span class="note">"This cannot be undone."</span> {button(format!("Yes, {}", verb.to_lowercase()), confirm)} {button("Keep", keep)} }.into_any()
    };
    let shown = move || {
        session.is_administrator().then(|| view! { <div class="row">{buttons.clone()} {task.status()}</div> })
    };
    shown.into_any()
}
