//! Which detector answers readers, and the button that rolls it back.

use leptos::{ev::MouseEvent, prelude::*};
use wolfcheck_shared::team::{Live, LiveFault};

use crate::{api, app::Session, task::Task};

pub fn live_notice(live: Memo<Option<Live>>) -> AnyView {
    let (session, task): (Session, _) = (expect_context(), Task::default());
    let roll_back = move |from: String, to: String| {
        // A refusal means that the page is out of date.
        let request = async move { api::roll_back(from, to).await.inspect_err(|_| session.server.reload()) };
        task.run("Rolling back…", request, move |_| session.server.reload())
    };
    let notice = move || {
        let Live { detector, previous, fault } = live.get()?;
        let button = previous.filter(|_| session.is_administrator()).map(|to| {
            let (words, from) = (format!("Roll back to {to}"), detector.clone());
            // The second half of a double click could land on the button for the next rollback.
            let click = move |event: MouseEvent| {
                if event.detail() < 2 {
                    roll_back(from.clone(), to.clone());
                }
            };
            view! { <button type="button" on:click=click>{words}</button> }
        });
        let answering = fault.as_ref().map_or(&detector, |fault| &fault.stand_in).clone();
        let fault = fault.map(|LiveFault { cause, stand_in }| {
            let words = format!(
                "{cause}. Until you roll back or promote another, {stand_in} answers in place of {detector}."
            );
            view! { <p id="live-fault" class="problem" role="alert">{words}</p> }
        });
        Some(view! {
            <div id="live" class="row apart"><p>"Journalists get their verdicts from " <strong>{answering}</strong> "."</p>{button}</div>
            {fault}
        })
    };
    view! { {notice} {task.status()} }.into_any()
}
