//! LLM attacks, shown as they are written.

use leptos::prelude::*;
use wolfcheck_shared::{
    api::{RewriteEvent, RewriteRequest},
    attack_link::Rewrite,
    styles::{OUTLETS, TONES},
};

use super::bench::{Bench, Step};
use crate::{
    api::{self, Reply},
    app::Session,
    components::forms::{button, input, note, select},
    lasting::lasting,
    remote::Remote,
};

const IS_BELOW: &str = "The rewrite is below, and other attacks stack on it.";

/// The form and its request. What was chosen and typed outlasts a visit to another page.
#[derive(Clone, Copy)]
struct Rewriting {
    /// An empty choice stands for the visitor's own instruction.
    choice: RwSignal<String>,
    own_instruction: RwSignal<String>,
    /// Only a click sets it. Withdrawing it closes the socket, which stops the LLM.
    asked: RwSignal<Option<RewriteRequest>>,
    streamed: RwSignal<String>,
    waiting_for: RwSignal<String>,
    /// Why the LLM's reply is no rewrite, if it is none.
    reply: Remote<Option<String>>,
}

impl Rewriting {
    fn new(bench: Bench) -> Self {
        let [own_instruction, streamed, waiting_for] = [(); 3].map(|()| RwSignal::new(String::new()));
        let asked = RwSignal::new(None::<RewriteRequest>);
        Effect::new(move || {
            bench.article.track();
            asked.set(None);
        });
        let reply = Remote::new(move || {
            let request = asked.get()?;
            streamed.set(String::new());
            waiting_for.set("Waiting for the LLM…".to_owned());
            Some(async move {
                let reply = listen(&request, streamed, waiting_for).await?;
                Ok(reply.map(|rewrite| bench.accept_rewrite(request.text, rewrite)).err())
            })
        });
        let choice = RwSignal::new(OUTLETS[0].instruction.to_owned());
        Self { choice, own_instruction, asked, streamed, waiting_for, reply }
    }
}

#[component]
pub fn Rewriter(bench: Bench) -> impl IntoView {
    let session: Session = expect_context();
    let Rewriting { choice, own_instruction, asked, streamed, waiting_for, reply } =
        lasting(move || Rewriting::new(bench));
    // The server has only a few places for rewrites, so one that nobody watches gives up its own.
    on_cleanup(move || {
        asked.try_set(None);
    });
    let ask = move || {
        let instruction =
            Some(choice.get()).filter(|chosen| !chosen.is_empty()).unwrap_or(own_instruction.get());
        asked.set(bench.article.get().map(|text| RewriteRequest { text, instruction }));
    };

    let styles = move || {
        let outlets =
            OUTLETS.iter().map(|style| (style.instruction.to_owned(), format!("Outlet: {}", style.name)));
        let tones = TONES.iter().map(|style| (style.instruction.to_owned(), format!("Tone: {}", style.name)));
        let found: std::collections::BTreeSet<String> =
            session.detectors().into_iter().flat_map(|detector| detector.prompts).collect();
        let found = found.into_iter().map(|prompt| (prompt.clone(), format!("Found by AdStyle: {prompt}")));
        let options =
            outlets.chain(tones).chain(found).chain([(String::new(), "Your own instruction".to_owned())]);
        select("Style", options.collect(), choice, move |instruction| choice.set(instruction))
    };
    let progress = move || {
        if reply.is_loading() {
            return Some(view! { <div class="article streamed">{streamed}</div><p class="waiting" role="status">{waiting_for}</p> }.into_any());
        }
        Some(
            view! { <p class="warning" role="status">{reply.value()??} " Nothing was changed."</p> }
                .into_any(),
        )
    };
    let meaning = move || {
        let rewritten = bench.rewritten.get().filter(|_| !reply.is_loading())?;
        let message = match &rewritten.rewrite.meaning_changed {
            None => format!("The meaning survived. {IS_BELOW}"),
            Some(how) => format!("The meaning changed, so this is no successful attack. {how} {IS_BELOW}"),
        };
        let source = if rewritten.is_from_link {
            Some("The rewrite and this finding came with the link. No LLM was asked again.")
        } else {
            (bench.last_step() == Some(Step::Rewrite))
                .then_some("The verdicts are on the rewrite alone. Undo brings back what you had ticked.")
        };
        Some(view! { <p class="caveat" role="status">{message}</p> {source.map(note)} })
    };
    let withdraw = move || {
        if reply.is_loading() {
            return Some(button("Cancel", move || asked.set(None)));
        }
        bench.rewritten.get().map(|_| match bench.last_step() {
            Some(Step::Rewrite) => button("Undo the rewrite", move || bench.undo()),
            _ => button("Remove the rewrite", move || {
                bench.change(Step::Click, |setup| setup.rewritten = None)
            }),
        })
    };

    view! {
        <section id="rewriter" class="card stack">
            <div><h2>"Rewrite with an LLM"</h2><p class="note">{move || session.llm_notice()}</p></div>
            <div class="row bottom">{styles} {button("Rewrite", ask)} {withdraw}</div>
            <Show when=move || choice.read().is_empty()>{input("Instruction, such as “Write it as a sports commentary”", "text", "instruction", own_instruction)}</Show>
            {reply.problem()}
            {progress}
            {meaning}
        </section>
    }
}

/// The rewrite, or why the reply is none.
async fn listen(
    request: &RewriteRequest,
    streamed: RwSignal<String>,
    waiting_for: RwSignal<String>,
) -> Reply<Result<Rewrite, String>> {
    let mut socket = api::start_stream("/api/v1/rewrite", request).await?;
    loop {
        match api::next_message(&mut socket).await? {
            RewriteEvent::Waiting { message } => waiting_for.set(message),
            RewriteEvent::Text { text } => {
                streamed.write().push_str(&text);
                waiting_for.set("Writing…".to_owned());
            }
            RewriteEvent::Done { text, meaning_changed } => {
                return Ok(Ok(Rewrite { text, meaning_changed }));
            }
            RewriteEvent::Unusable { reason } => return Ok(Err(reason)),
            RewriteEvent::Failed { message } => return Err(message),
        }
    }
}
