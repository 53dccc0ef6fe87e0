//! The frame around every page, and what the pages share.

use leptos::prelude::*;
use leptos_router::{
    components::{A, Route, Router, Routes},
    path,
};
use wolfcheck_shared::{
    api::{DetectorSummary, Status},
    limits::Limits,
};

use crate::{
    api,
    pages::{AttackPage, CheckPage, MissingPage},
    remote::Remote,
};

#[derive(Clone, Copy)]
pub struct Session {
    /// Follows the reader from page to page. It lives in memory only.
    pub article: RwSignal<String>,
    server: Remote<(Status, Vec<DetectorSummary>)>,
}

impl Session {
    pub fn limits(self) -> Limits {
        self.server.value().map_or(Limits::DEFAULT, |(status, _)| status.limits)
    }

    pub fn detectors(self) -> Vec<DetectorSummary> {
        self.server.value().map(|(_, detectors)| detectors).unwrap_or_default()
    }

    pub fn detector(self, id: &str) -> Option<DetectorSummary> {
        self.detectors().into_iter().find(|detector| detector.id == id)
    }
}

#[component]
pub fn App() -> impl IntoView {
    let server = Remote::new(|| Some(async { Ok((api::status().await?, api::detectors().await?)) }));
    provide_context(Session { article: RwSignal::new(String::new()), server });
    let about = move || {
        let (status, _): (Status, _) = server.value()?;
        Some(format!("Wolfcheck {} · Inference on {}", status.version, status.provider.to_uppercase()))
    };

    view! {
        <Router>
            <header class="masthead">
                <div>
                    <a class="brand" href="/"><img src="/wolf.svg" alt="" width="30" height="30" />"Wolfcheck"</a>
                    <nav aria-label="Pages">
                        <A href="/" exact=true>"Check"</A>
                        <A href="/attack">"Attack"</A>
                    </nav>
                </div>
            </header>
            <main>
                {server.problem()}
                <Routes fallback=MissingPage>
                    <Route path=path!("/") view=CheckPage />
                    <Route path=path!("/attack") view=AttackPage />
                </Routes>
            </main>
            <footer><p>{about}</p></footer>
        </Router>
    }
}
