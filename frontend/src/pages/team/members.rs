//! The members, and what an administrator can do to each.

use std::collections::BTreeMap;

use leptos::prelude::*;
use wolfcheck_shared::{
    accounts::{InvitationList, RESET_PATH},
    team::{Member, Role, Secret},
};

use super::{link_with, shown_once};
use crate::{
    api,
    app::Session,
    components::{confirmed, deletion, forms::button},
    remote::Remote,
    task::Task,
};

/// `invitations` is reloaded after a change, since they end with their maker's rights.
pub fn section(invitations: Remote<InvitationList>) -> AnyView {
    let session: Session = expect_context();
    let (members, task) = (Remote::new(|| Some(api::members())), Task::default());
    // By the member's name. A second reset must not hide a link that has yet to be copied.
    let reset_links = RwSignal::new(BTreeMap::<String, String>::new());
    let reload = move || {
        members.reload();
        invitations.reload();
    };
    let actions = move |Member { name, role }: Member| {
        let other_role = if role == Role::Member { Role::Administrator } else { Role::Member };
        let (to_change, to_reset) = (name.clone(), name.clone());
        let change = move || {
            task.run("Changing the role…", api::change_role(to_change.clone(), other_role), move |_| {
                reload()
            })
        };
        let reset = Callback::new(move |task: Task| {
            let name = to_reset.clone();
            task.run("Making a link…", api::reset_password(name.clone()), move |Secret { secret }| {
                reset_links.write().insert(name, link_with(RESET_PATH, &secret));
            });
        });
        [
            button(format!("Make {}", other_role.name()), change),
            confirmed("Reset password", reset),
            deletion("Remove", "members", name, reload),
        ]
    };
    let row = move |member: Member| {
        let is_managed = session.is_administrator() && session.name().is_some_and(|own| own != member.name);
        let reset_link = reset_links.read().get(&member.name).cloned().map(|link| {
            let words = format!(
                "The old password no longer works. Send {} this link, which sets a new one and lasts a day.",
                member.name
            );
            view! { <p role="status">{words}</p> {shown_once(link)} }
        });
        let buttons = is_managed.then(|| actions(member.clone()));
        view! {
            <div class="stack entry">
                <div class="row apart">
                    <p>{member.name} " " <span class="note">{member.role.name()}</span></p>
                    <div class="row">{buttons}</div>
                </div>
                {reset_link}
            </div>
        }
    };
    view! {
        <section id="members" class="card stack">
            <h2>"Members"</h2>
            <p class="note">"Members upload, train, compare, review and add fact-checks. Administrators also promote, import detectors, delete, invite and reset passwords."</p>
            {members.problem()}
            {move || members.value().map(|list| list.members.into_iter().map(row).collect_view())}
            {task.status()}
        </section>
    }
    .into_any()
}
