//! The methods and outside classifiers that are added to a study, each with its own fields.

use leptos::prelude::*;
use serde_json::{Value, json};
use wolfcheck_shared::{
    method::{FieldKind, MethodCatalog, MethodInfo},
    recipe::Preset,
};

use super::fields::{Field, Input::*, controls, field, one_of, to_json};
use crate::components::forms::button;

pub struct SubjectKind {
    /// The key of its list in a study.
    pub key: &'static str,
    title: &'static str,
    note: &'static str,
    fields: fn(&MethodCatalog) -> Vec<Field>,
}

pub static KINDS: [SubjectKind; 4] = [
    SubjectKind {
        key: "encoder",
        title: "Encoder",
        note: "Wolfcheck's own kind of detector, trained once for each defence.",
        fields: encoder_fields,
    },
    SubjectKind {
        key: "network",
        title: "Two-branch network",
        note: "An LSTM with lexicon frequencies, and perhaps a picture. Paths start from the server's library of files for studies.",
        fields: network_fields,
    },
    SubjectKind {
        key: "llm",
        title: "LLM alone",
        note: "The server's LLM is asked for each text's label.",
        fields: |_| {
            let examples = field("examples", "Training rows of each label shown", Count, "", "0");
            vec![field("name", "Name", Text, "LLM", ""), examples]
        },
    },
    SubjectKind {
        key: "classifier",
        title: "Outside classifier",
        note: "Each text is posted to it as JSON. It answers with a probability for every label.",
        fields: |_| {
            vec![
                field("name", "Name", Text, "Outside", ""),
                field("url", "Address", Text, "", "https://…"),
                field("field", "The request's field for the text", Text, "", "text"),
                field("labels", "New names for its labels, such as LABEL_1=fake", Pairs, "", "None"),
            ]
        },
    },
];

/// Of a method's own options, it offers those that are a choice between variants.
fn encoder_fields(catalog: &MethodCatalog) -> Vec<Field> {
    let methods = Select(catalog.methods.iter().map(MethodInfo::choice).collect());
    let (encoder, defaults) =
        ("sentence-transformers/all-MiniLM-L6-v2", json!(catalog.preset(Preset::Standard)));
    let depths = one_of(&[("head", "The head only"), ("top", "Top two layers too"), ("full", "Everything")]);
    let mut fields = vec![
        field("name", "Name", Text, "MiniLM", ""),
        field("method", "Method", methods, "vanilla", ""),
        field(
            "recipe.encoder",
            "A name on the hub, or a folder of the library",
            Text,
            encoder,
            "As the starters",
        ),
        field("recipe.depth", "What trains", depths, "head", ""),
        field("recipe.share", "Share of rows, 0 to 1", Number, "", "1"),
        field("recipe.rounds", "Rounds", Count, "", "3"),
        field("recipe.rewrite_rows", "Rows to rewrite", Count, "", "All"),
    ];
    for method in &catalog.methods {
        for option in method.fields.iter().filter(|option| option.section.is_some()) {
            let FieldKind::Choice { choices } = &option.kind else { continue };
            let (name, label) =
                (format!("recipe.{}", option.name), format!("{}: {}", method.title, option.label));
            let initial = defaults[&option.name].as_str().unwrap_or_default();
            fields.push(field(&name, &label, Select(choices.clone()), initial, ""));
        }
    }
    fields
}

fn network_fields(_: &MethodCatalog) -> Vec<Field> {
    let embeddings = one_of(&[("bert", "BERT"), ("glove", "GloVe"), ("elmo", "ELMo")]);
    vec![
        field("name", "Name", Text, "LSTM", ""),
        field("embedding", "Embedding", embeddings, "bert", ""),
        field("source", "Its file, folder or name on the hub", Text, "google/bert_uncased_L-2_H-128_A-2", ""),
        field("lexicon", "A folder of word lists, or a LIWC file", Text, "", "The built-in lists"),
        field("vision", "Vision model, such as timm/resnet18.a1_in1k", Text, "", "No image branch"),
        field("epochs", "Most epochs", Count, "", "20"),
    ]
}

#[derive(Clone)]
struct Added {
    id: usize,
    kind: &'static SubjectKind,
    fields: Vec<Field>,
}

#[derive(Clone, Copy, Default)]
pub struct Subjects(RwSignal<Vec<Added>>);

impl Subjects {
    pub fn list(self, key: &str) -> Result<Vec<Value>, String> {
        self.0
            .read()
            .iter()
            .filter(|added| added.kind.key == key)
            .map(|added| to_json(&added.fields))
            .collect()
    }

    pub fn has_methods(self) -> bool {
        self.0.read().iter().any(|added| ["encoder", "network"].contains(&added.kind.key))
    }

    pub fn view(self, catalog: StoredValue<MethodCatalog>) -> AnyView {
        let count = StoredValue::new(0);
        let add_button = move |kind: &'static SubjectKind| {
            button(format!("+ {}", kind.title), move || {
                *count.write_value() += 1;
                self.0.write().push(Added {
                    id: count.get_value(),
                    kind,
                    fields: catalog.with_value(kind.fields),
                });
            })
        };
        let panel = move |Added { id, kind, fields }: Added| {
            view! {
                <div class="stack subject" role="group" aria-label=kind.title>
                    <div class="row apart"><h3>{kind.title}</h3>{button("Remove", move || self.0.write().retain(|added| added.id != id))}</div>
                    <p class="note">{kind.note}</p>
                    {controls(fields)}
                </div>
            }
        };
        view! {
            <For each=move || self.0.get() key=|added| added.id children=panel />
            <div class="row">{KINDS.iter().map(add_button).collect_view()}</div>
        }
        .into_any()
    }
}
