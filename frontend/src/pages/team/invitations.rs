//! Making invitations, and revoking those that are still open.

use leptos::prelude::*;
use wolfcheck_shared::{
    accounts::{Invitation, InvitationList},
    team::Secret,
};

use super::{day, link_with, shown_once};
use crate::{
    api,
    components::{
        deletion,
        forms::{input, on_submit},
    },
    remote::Remote,
    task::Task,
};

pub fn section(invitations: Remote<InvitationList>) -> AnyView {
    let (task, invitee, link) =
        (Task::default(), RwSignal::new(String::new()), RwSignal::new(None::<String>));
    let invite = on_submit(move || {
        task.run("Making a link…", api::invite(invitee.get()), move |Secret { secret }| {
            link.set(Some(link_with("/join", &secret)));
            invitee.set(String::new());
            invitations.reload();
        })
    });
    let row = move |(place, Invitation { id, invitee, created_by, expires }): (usize, Invitation)| {
        let revoked = move || {
            // The link on the page is the newest invitation's.
            if place == 0 {
                link.set(None);
            }
            invitations.reload();
        };
        let whom = invitee.map_or("For anyone with the link".to_owned(), |name| format!("For {name}"));
        let maker = if created_by.is_empty() { "an unknown administrator" } else { &created_by };
        let details = format!("made by {maker}, open until {}", day(&expires));
        view! {
            <div class="row apart entry">
                <p>{whom} " " <span class="note">{details}</span></p>
                {deletion("Revoke", "invitations", id, revoked)}
            </div>
        }
    };
    view! {
        <section id="invitations" class="card stack">
            <h2>"Invitations"</h2>
            <p class="note">"A link makes one member. It lasts a week, and ends sooner if its maker stops being an administrator."</p>
            <form class="row bottom" on:submit=invite>
                {input("Who it is for (optional)", "text", "invitee", invitee)}
                <button type="submit">"Make a link"</button>
            </form>
            {task.status()}
            {move || link.get().map(shown_once)}
            {invitations.problem()}
            {move || invitations.value().map(|list| list.invitations.into_iter().enumerate().map(row).collect_view())}
        </section>
    }
    .into_any()
}
