//! The Storage page: what takes the space, and deleting it.

use leptos::prelude::*;
use wolfcheck_shared::storage::{
    Deletable, Freed, StorageDeletion, StorageGroup, StorageItem, StorageKind, StorageReport, size,
};

use crate::{
    api,
    app::Session,
    components::{
        confirmed,
        forms::{button, heading, note},
    },
    remote::Remote,
    task::Task,
};

#[derive(Clone, Copy)]
struct Storage {
    report: Remote<StorageReport>,
    /// What the last deletion freed, and of which kind.
    freed: RwSignal<Option<(StorageKind, u64)>>,
}

#[component]
pub fn StoragePage() -> impl IntoView {
    let session: Session = expect_context();
    let report = Remote::new(move || session.is_administrator().then(api::storage));
    let page = Storage { report, freed: RwSignal::new(None) };
    let content = move || match report.value() {
        Some(report) => page.overview(report),
        None if !session.is_administrator() => note("Only administrators can see what takes the space."),
        None if report.is_loading() => view! { <p class="waiting" role="status">"Measuring…"</p> }.into_any(),
        None => ().into_any(),
    };
    view! {
        <div class="page narrow">
            {heading("Storage", "See what takes the space, and delete what you no longer need.")}
            {report.problem()}
            {content}
        </div>
    }
}

impl Storage {
    fn overview(self, StorageReport { groups, free_bytes }: StorageReport) -> AnyView {
        let total: u64 = groups.iter().map(|group| group.bytes).sum();
        let (caches, own): (Vec<_>, Vec<_>) = groups.into_iter().partition(|group| group.kind.is_cache());
        let section = |title: &'static str, about: &'static str, groups: Vec<StorageGroup>| {
            let groups = groups.into_iter().map(|group| self.group(group, total)).collect_view();
            view! { <section class="card stack"><h2>{title}</h2>{note(about)}{groups}</section> }.into_any()
        };
        view! {
            <p id="space">"Wolfcheck takes " <strong>{size(total)}</strong> ". This server's disk has " <strong>{size(free_bytes)}</strong> " free."</p>
            {section("Your team's work", "It stays until you delete it.", own)}
            {section("Caches", "Wolfcheck makes these again when it needs them. Each server has its own.", caches)}
        }
        .into_any()
    }

    fn group(self, StorageGroup { kind, bytes, items, more }: StorageGroup, total: u64) -> AnyView {
        let is_whole = kind.deletable() == Deletable::AllAtOnce;
        let share = format!("width: {:.1}%", 100.0 * bytes as f64 / total.max(1) as f64);
        let freed = move || {
            let (_, bytes) = self.freed.get().filter(|(of, _)| *of == kind)?;
            let words = if bytes > 0 {
                format!("Freed {}.", size(bytes))
            } else {
                "All of it is still needed.".to_owned()
            };
            Some(view! { <p role="status">{words}</p> })
        };
        let is_open = self.freed.get_untracked().is_some_and(|(of, _)| of == kind);
        let items = (!items.is_empty()).then(|| {
            let summary = match more {
                0 if items.len() == 1 => "Show it".to_owned(),
                0 => format!("Show all {}", items.len()),
                _ => format!("Show the largest {} of {}", items.len(), items.len() + more),
            };
            let rows = items.into_iter().map(|item| self.item(kind, item)).collect_view();
            view! { <details open=is_open><summary>{summary}</summary>{rows}</details> }
        });
        let details = (bytes > 0).then(|| {
            view! {
                <div class="bar" aria-hidden="true"><span style=share></span></div>
                <div class="row apart">{note(kind.description())}{is_whole.then(|| self.deletion(kind, None))}</div>
            }
            .into_any()
        });
        view! {
            <div class="space stack close" id=kind.name()>
                <div class="row apart"><h3>{kind.title()}</h3><strong>{size(bytes)}</strong></div>
                {details}
                {items}
                {freed}
            </div>
        }
        .into_any()
    }

    fn item(self, kind: StorageKind, StorageItem { id, name, bytes }: StorageItem) -> AnyView {
        view! { <div class="item row apart"><p><bdi>{name}</bdi> " " <span class="note">{size(bytes)}</span></p>{self.deletion(kind, Some(id))}</div> }
            .into_any()
    }

    /// What can be made again goes at one click.
    fn deletion(self, kind: StorageKind, id: Option<String>) -> AnyView {
        let session: Session = expect_context();
        let verb = if id.is_some() { "Delete" } else { "Delete all" };
        let delete = Callback::new(move |task: Task| {
            task.run(
                "Deleting…",
                api::free_space(StorageDeletion { kind, id: id.clone() }),
                move |Freed { bytes }| {
                    self.freed.set(Some((kind, bytes)));
                    self.report.reload();
                    if kind == StorageKind::Detectors {
                        session.server.reload();
                    }
                },
            )
        });
        if !kind.is_cache() || kind == StorageKind::Models {
            return confirmed(verb, delete);
        }
        let task = Task::default();
        view! { <div class="row">{button("Clear", move || delete.run(task))} {task.status()}</div> }
            .into_any()
    }
}
