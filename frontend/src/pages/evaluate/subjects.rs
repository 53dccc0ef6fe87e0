//! The methods and outside classifiers that are added to a study, each with its own fields.

use leptos::prelude::*;
use serde_json::Value;
use wolfcheck_shared::method::{Method, Selection, Trajectory};

use super::fields::{Field, Fields, Kind::*, field};
use crate::components::forms::button;

pub struct Sort {
    /// Its list in a study.
    pub list: &'static str,
    title: &'static str,
    note: &'static str,
    fields: &'static [Field],
}

pub const SORTS: [Sort; 4] = [
    Sort {
        list: "encoder",
        title: "Encoder",
        note: "Wolfcheck's own kind of detector, trained once for each defence.",
        fields: &[
            field("name", "Name", Text, "MiniLM", ""),
            field("method", "Method", Choice(Method::CHOICES), "vanilla", ""),
            field(
                "recipe.encoder",
                "A name on the hub, or a folder",
                Text,
                "sentence-transformers/all-MiniLM-L6-v2",
                "As the starters",
            ),
            field(
                "recipe.depth",
                "What trains",
                Choice(&[("head", "The head only"), ("top", "Top two layers too"), ("full", "Everything")]),
                "head",
                "",
            ),
            field("recipe.share", "Share of rows, 0 to 1", Number, "", "1"),
            field("recipe.rounds", "Rounds", Count, "", "3"),
            field("recipe.rewrite_rows", "Rows to rewrite", Count, "", "All"),
            field("recipe.selection", "AdStyle chooses prompts", Choice(Selection::CHOICES), "full", ""),
            field("recipe.trajectory", "AdStyle shows its LLM", Choice(Trajectory::CHOICES), "scores", ""),
        ],
    },
    Sort {
        list: "network",
        title: "Two-branch network",
        note: "An LSTM with lexicon frequencies, and perhaps a picture. Paths start from the server's library of files for studies.",
        fields: &[
            field("name", "Name", Text, "LSTM", ""),
            field(
                "embedding",
                "Embedding",
                Choice(&[("bert", "BERT"), ("glove", "GloVe"), ("elmo", "ELMo")]),
                "bert",
                "",
            ),
            field(
                "source",
                "Its file, folder or name on the hub",
                Text,
                "google/bert_uncased_L-2_H-128_A-2",
                "",
            ),
            field("lexicon", "A folder of word lists, or a LIWC file", Text, "", "The built-in lists"),
            field("vision", "Vision model, such as timm/resnet18.a1_in1k", Text, "", "No image branch"),
            field("epochs", "Most epochs", Count, "", "20"),
        ],
    },
    Sort {
        list: "llm",
        title: "LLM alone",
        note: "The server's LLM is asked for each text's label.",
        fields: &[
            field("name", "Name", Text, "LLM", ""),
            field("examples", "Training rows of each label shown", Count, "", "0"),
        ],
    },
    Sort {
        list: "classifier",
        title: "Outside classifier",
        note: "Each text is posted to it as JSON. It answers with a probability for every label.",
        fields: &[
            field("name", "Name", Text, "Outside", ""),
            field("url", "Address", Text, "", "https://…"),
            field("field", "The request's field for the text", Text, "", "text"),
            field("labels", "New names for its labels, such as LABEL_1=fake", Pairs, "", "None"),
        ],
    },
];

#[derive(Clone)]
struct Added {
    key: usize,
    sort: &'static Sort,
    fields: Fields,
}

#[derive(Clone, Copy, Default)]
pub struct Subjects(RwSignal<Vec<Added>>);

impl Subjects {
    pub fn list(self, name: &str) -> Result<Value, String> {
        self.0
            .read()
            .iter()
            .filter(|added| added.sort.list == name)
            .map(|added| added.fields.object())
            .collect()
    }

    pub fn has_methods(self) -> bool {
        self.0.read().iter().any(|added| ["encoder", "network"].contains(&added.sort.list))
    }

    pub fn view(self) -> AnyView {
        let count = StoredValue::new(0);
        let adder = move |sort: &'static Sort| {
            button(format!("+ {}", sort.title), move || {
                *count.write_value() += 1;
                self.0.write().push(Added { key: count.get_value(), sort, fields: Fields::new(sort.fields) });
            })
        };
        let panel = move |Added { key, sort, fields }: Added| {
            view! {
                <div class="stack subject" role="group" aria-label=sort.title>
                    <div class="row apart"><h3>{sort.title}</h3>{button("Remove", move || self.0.write().retain(|added| added.key != key))}</div>
                    <p class="note">{sort.note}</p>
                    {fields.view()}
                </div>
            }
        };
        view! {
            <For each=move || self.0.get() key=|added| added.key children=panel />
            <div class="row">{SORTS.iter().map(adder).collect_view()}</div>
        }
        .into_any()
    }
}
