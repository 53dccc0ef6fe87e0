//! What a model's chat template puts around the system message and the user's.

use anyhow::{Context, Result};
use llama_cpp_2::{
    model::{LlamaChatMessage, LlamaModel},
    token::LlamaToken,
};
use minijinja::{Environment, Error, ErrorKind};
use minijinja_contrib::pycompat::unknown_method_callback;
use serde_json::{Value, json};

/// They stand for the two messages while the template is applied.
const SYSTEM: &str = "\u{E000}";
const USER: &str = "\u{E001}";
/// Some templates tell the model the date. A reply must not depend on the day on which it is asked for.
const DATE: [(&str, &str); 5] =
    [("%Y", "2025"), ("%m", "01"), ("%d", "01"), ("%B", "January"), ("%b", "Jan")];

#[derive(Debug, PartialEq)]
pub struct Markup {
    pub before: String,
    pub between: String,
    pub after: String,
}

impl Markup {
    /// llama.cpp's own list only guesses at a template, and cannot turn reasoning off, so it comes second.
    pub fn of(model: &LlamaModel) -> Result<Self> {
        let template = model.chat_template(None).context("The model has no chat template")?;
        let vocabulary = model.vocab();
        let spell = |token: LlamaToken| {
            let text = (token.0 >= 0).then(|| vocabulary.text(token)).flatten();
            text.map(|text| text.to_string_lossy().into_owned()).unwrap_or_default()
        };
        let built_in = || {
            let message = |role: &str, content: &str| LlamaChatMessage::new(role.into(), content.into()).ok();
            let messages = [message("system", SYSTEM)?, message("user", USER)?];
            Self::split(&model.apply_chat_template(&template, &messages, true).ok()?)
        };
        Self::of_jinja(template.to_str()?, &spell(vocabulary.bos()), &spell(vocabulary.eos()))
            .or_else(|error| built_in().ok_or(error))
            .context("The model's chat template cannot be used")
    }

    /// A template that refuses or drops a system message gets it at the start of the user's.
    fn of_jinja(template: &str, bos: &str, eos: &str) -> Result<Self> {
        let with = |messages: Value| -> Result<Self> {
            let variables = json!({
                "messages": messages, "add_generation_prompt": true, "enable_thinking": false,
                "bos_token": bos, "eos_token": eos,
            });
            Self::split(&render(template, &variables)?).context("It drops a message")
        };
        let mut markup =
            with(json!([{"role": "system", "content": SYSTEM}, {"role": "user", "content": USER}]))
                .or_else(|_| with(json!([{"role": "user", "content": format!("{SYSTEM}\n\n{USER}")}])))?;
        // A template that always opens the reasoning has it closed at once, as the context has no room for any.
        if markup.after.trim_end().ends_with("<think>") {
            markup.after.push_str("\n</think>\n\n");
        }
        Ok(markup)
    }

    fn split(prompt: &str) -> Option<Self> {
        let (before, rest) = prompt.split_once(SYSTEM)?;
        let (between, after) = rest.split_once(USER)?;
        Some(Self { before: before.to_owned(), between: between.to_owned(), after: after.to_owned() })
    }
}

/// With the settings and functions that transformers gives a template.
fn render(template: &str, variables: &Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.set_unknown_method_callback(unknown_method_callback);
    environment.add_function("raise_exception", |message: String| {
        Err::<String, _>(Error::new(ErrorKind::InvalidOperation, message))
    });
    environment.add_function("strftime_now", |format: String| {
        DATE.iter().fold(format, |date, &(field, value)| date.replace(field, value))
    });
    // transformers' own tag marks the answers for training, and changes no text.
    let template = template.replace(" endgeneration ", " endif ").replace(" generation %}", " if true %}");
    let template = template.replace(" generation -%}", " if true -%}");
    Ok(environment.render_str(&template, variables)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prompt(template: &str) -> String {
        let Markup { before, between, after } = Markup::of_jinja(template, "<s>", "</s>").unwrap();
        format!("{before}S{between}U{after}")
    }

    #[test]
    fn a_template_is_rendered_as_transformers_renders_it() {
        let template = "{{ bos_token }}{{ strftime_now('%d %b %Y') }}\n\
            {% for message in messages %}\n  \
              {% if message.role.startswith('a') %}{% generation %}{{ message.content }}{% endgeneration %}{% continue %}{% endif %}\n\
            [{{ message['role'].upper() }}]{{ message.content.strip() + eos_token }}\n\
            {% endfor %}\n\
            {% if add_generation_prompt %}[YOU]{% endif %}";
        assert_eq!(prompt(template), "<s>01 Jan 2025\n[SYSTEM]S</s>\n[USER]U</s>\n[YOU]");
    }

    #[test]
    fn a_system_message_that_is_refused_or_dropped_joins_the_users() {
        let refusing = "{% if messages[0].role == 'system' %}{{ raise_exception('No') }}{% endif %}";
        for opening in [refusing, ""] {
            assert_eq!(prompt(&format!("{opening}Q: {{{{ messages[-1].content }}}} A:")), "Q: S\n\nU A:");
        }
    }

    #[test]
    fn reasoning_is_turned_off_or_closed() {
        let messages = "{% for message in messages %}{{ message.content }}{% endfor %}";
        let switch = "{% if enable_thinking is false %}<think></think>{% endif %}";
        assert_eq!(prompt(&format!("{messages}{switch}")), "SU<think></think>");
        assert_eq!(prompt(&format!("{messages}<think>")), "SU<think>\n</think>\n\n");
    }
}
