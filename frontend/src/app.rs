//! The frame around every page, and what the pages share.

use leptos::prelude::*;
use leptos_router::{
    components::{A, Redirect, Route, Router, Routes},
    path,
};
use wolfcheck_shared::{
    api::{DetectorSummary, Status},
    limits::Limits,
    team::{Member, Role},
};

use crate::{api, pages::*, remote::Remote};

#[derive(Clone, Copy)]
pub struct Session {
    /// Follows the reader from page to page. It lives in memory only.
    pub article: RwSignal<String>,
    pub server: Remote<(Status, Vec<DetectorSummary>)>,
    /// Its value is absent until the server has said whether anyone is signed in.
    pub member: Remote<Option<Member>>,
}

impl Session {
    pub fn limits(self) -> Limits {
        self.server.value().map_or(Limits::DEFAULT, |(status, _)| status.limits)
    }

    pub fn is_signed_in(self) -> bool {
        self.member.value().flatten().is_some()
    }

    pub fn name(self) -> Option<String> {
        self.member.value().flatten().map(|member| member.name)
    }

    pub fn is_administrator(self) -> bool {
        self.member.value().flatten().is_some_and(|member| member.role == Role::Administrator)
    }

    /// Names the LLM, and where text goes for it.
    pub fn llm_notice(self) -> String {
        match self.server.value().map(|(status, _)| (status.llm, status.llm_host)) {
            Some((llm, Some(_))) => format!("The text is sent to {llm}."),
            Some((llm, None)) => {
                format!("The text stays on this server, with {llm}. Its first use downloads the model.")
            }
            None => String::new(),
        }
    }

    pub fn detectors(self) -> Vec<DetectorSummary> {
        self.server.value().map(|(_, detectors)| detectors).unwrap_or_default()
    }

    pub fn detector(self, id: &str) -> Option<DetectorSummary> {
        self.detectors().into_iter().find(|detector| detector.id == id)
    }

    /// The live detector, unless the reader has chosen one.
    pub fn detector_or_live(self, chosen: Option<String>) -> Option<DetectorSummary> {
        self.detectors().into_iter().find(|each| chosen.as_ref().map_or(each.default, |id| *id == each.id))
    }
}

/// Provides what every page needs. `member` asks who is signed in.
fn start_session<F: Future<Output = Option<Member>> + 'static>(member: fn() -> F) -> Session {
    let session = Session {
        article: RwSignal::new(String::new()),
        server: Remote::new(|| Some(async { Ok((api::status().await?, api::detectors().await?)) })),
        member: Remote::new(move || Some(async move { Ok(member().await) })),
    };
    provide_context(session);
    crate::lasting::provide_owner();
    session
}

/// All that a frame on another site shows.
#[component]
pub fn Embedded() -> impl IntoView {
    let session = start_session(|| std::future::ready(None));
    view! { <main>{session.server.problem()} <EmbeddedAttack /></main> }
}

#[component]
pub fn App() -> impl IntoView {
    let session = start_session(api::member);
    let server = session.server;
    let about = move || {
        let (status, _): (Status, _) = server.value()?;
        let unused =
            status.unused_gpu.map_or(String::new(), |advice| format!(" · The GPU is not in use. {advice}"));
        Some(format!(
            "Wolfcheck {} · Inference on {}{unused}",
            status.version,
            status.provider.to_uppercase()
        ))
    };

    view! {
        <Router>
            <header class="masthead">
                <div>
                    <a class="brand" href="/"><img src="/wolf.svg" alt="" width="30" height="30" />"Wolfcheck"</a>
                    <nav aria-label="Pages">
                        <A href="/" exact=true>"Check"</A>
                        <A href="/many">"Many"</A>
                        <A href="/attack">"Attack"</A>
                        <A href="/gallery">"Gallery"</A>
                        <Show when=move || session.is_signed_in() fallback=|| view! { <A href="/sign-in">"Sign in"</A> }>
                            <A href="/datasets">"Datasets"</A>
                            <A href="/train">"Train"</A>
                            <A href="/evaluate">"Evaluate"</A>
                            <A href="/detectors">"Detectors"</A>
                            <A href="/fact-checks">"Fact-checks"</A>
                            <A href="/reviews">"Reviews"</A>
                            <A href="/team">"Team"</A>
                        </Show>
                    </nav>
                </div>
            </header>
            <main>
                <SignInAgain />
                {server.problem()}
                <Routes fallback=MissingPage>
                    <Route path=path!("/") view=CheckPage />
                    <Route path=path!("/many") view=ManyPage />
                    <Route path=path!("/attack") view=AttackPage />
                    <Route path=path!("/gallery") view=GalleryPage />
                    <Route path=path!("/join") view=JoinPage />
                    <Route path=path!("/sign-in/reset") view=ResetPage />
                    <Route path=path!("/sign-in") view=|| for_members(|| view! { <Redirect path="/train" /> }.into_any()) />
                    <Route path=path!("/datasets") view=|| for_members(|| DatasetsPage().into_any()) />
                    <Route path=path!("/train") view=|| for_members(|| TrainPage().into_any()) />
                    <Route path=path!("/evaluate") view=|| for_members(|| EvaluatePage().into_any()) />
                    <Route path=path!("/jobs/:id") view=|| for_members(|| JobPage().into_any()) />
                    <Route path=path!("/detectors") view=|| for_members(|| DetectorsPage().into_any()) />
                    <Route path=path!("/fact-checks") view=|| for_members(|| FactChecksPage().into_any()) />
                    <Route path=path!("/reviews") view=|| for_members(|| ReviewsPage().into_any()) />
                    <Route path=path!("/storage") view=|| for_members(|| StoragePage().into_any()) />
                    <Route path=path!("/team") view=|| for_members(|| TeamPage().into_any()) />
                    <Route path=path!("/team/audit-log") view=|| for_members(|| AuditLogPage().into_any()) />
                </Routes>
            </main>
            // The API's page is no part of this app, so in this tab it would end it, and lose the reader's work.
            <footer><p>{about} " · " <a href="/api/docs" target="_blank">"API"</a></p></footer>
        </Router>
    }
}
