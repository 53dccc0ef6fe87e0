use leptos::prelude::*;
use wolfcheck_shared::attack::Attacked;

use super::marked_text;

/// An attacked text, with its differences from the original and their key.
pub fn changed_text(label: impl Into<String>, attacked: &Attacked) -> AnyView {
    let mark = |text: String, original: &str| match original.chars().count() {
        0 => view! { <mark class="invisible" title="An invisible character">{text}</mark> }.into_any(),
        1 if text.chars().count() == 1 && !text.is_ascii() => {
            view! { <mark title=format!("Was “{original}”")>{text}</mark> }.into_any()
        }
        _ => view! { <del>{original.to_owned()}</del><ins>{text}</ins> }.into_any(),
    };
    let spans = attacked.changes.iter().map(|change| (change.start..change.end, change.original.as_str()));
    view! {
        {marked_text(label, &attacked.text, spans, mark)}
        <p class="row key note">
            <span><mark>"a"</mark> " look-alike"</span>
            <span><mark class="invisible"></mark> " invisible"</span>
            <span><del>"old"</del><ins>"new"</ins> " wording"</span>
        </p>
    }
    .into_any()
}
