//! Groups of controls that each stand for a JSON object.

use leptos::prelude::*;
use serde_json::{Value, json};

use crate::components::forms::{optional_number, select};

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Count,
    Number,
    /// Values with their words.
    Choice(&'static [(&'static str, &'static str)]),
    /// Such as "a=b, c=d".
    Pairs,
}

pub struct Field {
    /// A dot goes into an inner object.
    pub name: &'static str,
    pub label: &'static str,
    pub kind: Kind,
    pub at_first: &'static str,
    /// What it means when it is left empty.
    pub hint: &'static str,
}

pub const fn field(
    name: &'static str,
    label: &'static str,
    kind: Kind,
    at_first: &'static str,
    hint: &'static str,
) -> Field {
    Field { name, label, kind, at_first, hint }
}

#[derive(Clone)]
pub struct Fields(Vec<(&'static Field, RwSignal<String>)>);

impl Fields {
    pub fn new(fields: &'static [Field]) -> Self {
        Self(fields.iter().map(|field| (field, RwSignal::new(field.at_first.to_owned()))).collect())
    }

    /// Empty fields are left out, so that they take their usual values.
    pub fn object(&self) -> Result<Value, String> {
        let mut object = json!({});
        for (Field { name, label, kind, .. }, typed) in &self.0 {
            let typed = typed.read();
            let value = match (kind, typed.trim()) {
                (_, "") => continue,
                (Kind::Text | Kind::Choice(_), text) => json!(text),
                (Kind::Count, text) => json!(optional_number::<u32>(label, text)?),
                (Kind::Number, text) => json!(optional_number::<f64>(label, text)?),
                (Kind::Pairs, text) => {
                    let pairs = text
                        .split(',')
                        .map(|pair| pair.split_once('=').map(|(old, new)| (old.trim(), new.trim())));
                    pairs
                        .collect::<Option<Value>>()
                        .ok_or(format!("{label}: write each as old=new, with commas between."))?
                }
            };
            *name.split('.').fold(&mut object, |object, key| &mut object[key]) = value;
        }
        Ok(object)
    }

    pub fn view(&self) -> AnyView {
        let control = |&(field, typed): &(&'static Field, RwSignal<String>)| match field.kind {
            Kind::Choice(options) => {
                let options = options.iter().map(|&(value, words)| (value.to_owned(), words.to_owned()));
                select(field.label, options.collect(), typed, move |value| typed.set(value))
            }
            kind => {
                let is_number = matches!(kind, Kind::Count | Kind::Number);
                let is_wide = !is_number && field.name != "name";
                let kind = if is_number { "number" } else { "text" };
                view! { <label class="field" class:wide=is_wide>{field.label}<input name=field.name type=kind step="any" autocomplete="off" placeholder=field.hint bind:value=typed /></label> }.into_any()
            }
        };
        view! { <div class="fields">{self.0.iter().map(control).collect_view()}</div> }.into_any()
    }
}

/// Checkboxes for a list. `options` are values with their words.
pub fn ticks(legend: &'static str, options: Vec<(Value, String)>, ticked: RwSignal<Vec<Value>>) -> AnyView {
    let order: Vec<Value> = options.iter().map(|(value, _)| value.clone()).collect();
    let tick = |(value, words): (Value, String)| {
        let (order, own, name) = (order.clone(), value.clone(), value.as_str().map(String::from));
        let change = move |is_on: bool| {
            let now = order
                .iter()
                .filter(|&each| if *each == value { is_on } else { ticked.read_untracked().contains(each) });
            // Another group of checkboxes may share the list.
            let others = ticked.get_untracked().into_iter().filter(|each| !order.contains(each));
            ticked.set(others.chain(now.cloned()).collect());
        };
        view! { <label class="row"><input type="checkbox" value=name prop:checked=move || ticked.read().contains(&own) on:change:target=move |event| change(event.target().checked()) />{words}</label> }
    };
    view! { <fieldset><legend>{legend}</legend><div class="ticks">{options.into_iter().map(tick).collect_view()}</div></fieldset> }.into_any()
}
