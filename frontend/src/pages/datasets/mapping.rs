//! The controls for a dataset's mapping. Each change is saved at once, and stays as typed whatever the server says.

use leptos::prelude::*;
use wolfcheck_shared::team::{DatasetReport, Mapping, StoredDataset};

use crate::{
    api,
    components::forms::{non_empty, note, select, table},
    task::Task,
};

/// Picks one of a mapping's columns.
type Column = fn(&mut Mapping) -> &mut Option<String>;

#[derive(Clone, Copy)]
struct Editor {
    stored: RwSignal<StoredDataset>,
    draft: RwSignal<Mapping>,
    /// Until then, the ticks show what the server made of the labels' names.
    has_ticked: RwSignal<bool>,
    task: Task,
}

impl Editor {
    /// One request is under way at a time, so that an earlier change cannot overtake a later one.
    fn change(self, change: impl FnOnce(&mut Mapping)) {
        self.draft.update(change);
        let id = self.stored.read_untracked().id.clone();
        let mut sent = self.draft.get_untracked();
        let save = async move {
            loop {
                let reply = api::remap_dataset(id.clone(), sent.clone()).await;
                if let Ok(saved) = &reply {
                    self.stored.try_set(saved.clone());
                }
                match self.draft.try_get_untracked() {
                    Some(draft) if draft != sent => sent = draft,
                    _ => return reply,
                }
            }
        };
        self.task.run("Reading the file again…", save, drop);
    }

    /// Other rows or another column may have other labels.
    fn change_labels(self, change: impl FnOnce(&mut Mapping)) {
        self.has_ticked.set(false);
        self.change(|mapping| {
            mapping.deceptive.clear();
            change(mapping);
        });
    }

    fn ticked(self) -> Vec<String> {
        if self.has_ticked.get() { self.draft.get().deceptive } else { self.stored.get().report.deceptive }
    }

    fn name_of(self, original: &str) -> String {
        self.draft.read().rename.get(original).cloned().unwrap_or_else(|| original.to_owned())
    }

    fn tick(self, original: &str, is_on: bool) {
        let (name, mut ticked) = (self.name_of(original), self.ticked());
        ticked.retain(|other| *other != name);
        ticked.extend(is_on.then_some(name));
        self.has_ticked.set(true);
        self.change(|mapping| mapping.deceptive = ticked);
    }

    /// A tick follows its label to the new name.
    fn rename(self, original: &str, typed: &str) {
        let (old, mut ticked) = (self.name_of(original), self.ticked());
        let new = non_empty(&typed.to_lowercase()).unwrap_or_else(|| original.to_owned());
        let originals = self.stored.get().report.original_labels;
        let is_old_shared = originals.iter().any(|other| other != original && self.name_of(other) == old);
        if ticked.contains(&old) {
            ticked.retain(|other| *other != new && (*other != old || is_old_shared));
            ticked.push(new.clone());
        }
        self.has_ticked.set(!ticked.is_empty());
        self.change(|mapping| {
            mapping.rename.insert(original.to_owned(), new);
            mapping.deceptive = ticked;
        });
    }

    fn label_row(self, original: String) -> AnyView {
        let (prompt, name) = (format!("Call “{original}”"), untrack(|| self.name_of(&original)));
        let original = StoredValue::new(original);
        let is_ticked = move || self.ticked().contains(&self.name_of(&original.get_value()));
        view! {
            <div class="row mapped-label">
                <label class="row">{prompt}<input type="text" size="12" prop:value=name on:change:target=move |event| self.rename(&original.get_value(), &event.target().value()) /></label>
                <label class="row"><input type="checkbox" prop:checked=is_ticked on:change:target=move |event| self.tick(&original.get_value(), event.target().checked()) />"means deceptive"</label>
            </div>
        }
        .into_any()
    }

    fn column_select(
        self,
        label: &'static str,
        columns: &[String],
        column: Column,
        sets_labels: bool,
    ) -> AnyView {
        let named = columns.iter().map(|name| (name.clone(), name.clone()));
        let options = [(String::new(), "Find by name".to_owned())].into_iter().chain(named).collect();
        let chosen = Signal::derive(move || column(&mut self.draft.get()).take().unwrap_or_default());
        select(label, options, chosen, move |name| {
            let choose =
                |mapping: &mut Mapping| *column(mapping) = Some(name).filter(|name| !name.is_empty());
            if sets_labels { self.change_labels(choose) } else { self.change(choose) }
        })
    }
}

pub fn mapping_editor(stored: RwSignal<StoredDataset>) -> AnyView {
    let draft = RwSignal::new(stored.get_untracked().mapping);
    let editor = Editor { stored, draft, has_ticked: RwSignal::new(false), task: Task::default() };
    // Controls are built again only when their options change, and so keep the focus.
    let list = |of: fn(DatasetReport) -> Vec<String>| Memo::new(move |_| of(stored.get().report));
    let (columns, parts) = (list(|report| report.columns), list(|report| report.parts));
    let reads_all_parts =
        Memo::new(move |_| stored.with(|it| it.report.rows > 0 && it.mapping.part.is_none()));

    let part = move || {
        let unchosen = if reads_all_parts.get() { "All" } else { "Not chosen" };
        let named = parts.get().into_iter().map(|name| (name.clone(), name));
        let options: Vec<_> = [(String::new(), unchosen.to_owned())].into_iter().chain(named).collect();
        let chosen = Signal::derive(move || draft.get().part.unwrap_or_default());
        let choose = move |name: String| editor.change(|mapping| mapping.part = non_empty(&name));
        (options.len() > 1).then(|| select("Part of the archive", options, chosen, choose))
    };
    let column_selects = move || {
        let columns = columns.get();
        [
            editor.column_select("Text column", &columns, |it| &mut it.text_column, false),
            editor.column_select("Label column", &columns, |it| &mut it.label_column, true),
            editor.column_select("Id column", &columns, |it| &mut it.id_column, false),
        ]
    };
    let by_name = move || {
        let deceptive = stored.get().report.deceptive;
        (editor.ticked().is_empty() && !deceptive.is_empty() && stored.read().mapping.deceptive.is_empty())
            .then(|| {
                note(format!("With none ticked, “{}” means deceptive, by its name.", deceptive.join("”, “")))
            })
    };
    let labels = move || stored.get().report.original_labels;
    let preview = move || {
        table(["Label", "Text"], stored.get().report.preview.into_iter().map(|row| [row.label, row.text]))
    };
    let skip = move |is_on: bool| editor.change(|mapping| mapping.skip_bad_rows = is_on);

    view! {
        <div class="fields">{part}{column_selects}</div>
        <For each=labels key=|label| label.clone() children=move |label| editor.label_row(label) />
        {by_name}
        <label class="row">
            <input type="checkbox" prop:checked=move || draft.read().skip_bad_rows on:change:target=move |event| skip(event.target().checked()) />
            "Leave out rows with a missing label, or a missing or overlong text"
        </label>
        {editor.task.status()}
        {preview}
    }
    .into_any()
}
