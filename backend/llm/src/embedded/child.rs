//! The child's side: loads the model, and answers one request at a time.

use std::{
    io::{self, Write},
    num::NonZeroU32,
    path::PathBuf,
    process,
    sync::mpsc::{self, Receiver},
    thread,
};

use anyhow::{Context, Result, ensure};
use llama_cpp_2::{
    context::{LlamaContext, params::LlamaContextParams},
    llama_backend::LlamaBackend,
    llama_batch::LlamaBatch,
    model::{LlamaChatMessage, LlamaModel, params::LlamaModelParams},
    sampling::LlamaSampler,
    token::LlamaToken,
};
use wolfcheck_shared::chat::{Ending, Reply, Request};

use super::{FromChild, ToChild};

const CONTEXT_TOKENS: u32 = 2_048;
/// A request to stop is noticed between batches.
const BATCH_TOKENS: usize = 128;
const TOP_TOKENS: i32 = 40;
/// Stand in for the two messages while the chat template is applied.
const SLOTS: [&str; 2] = ["\u{E000}", "\u{E001}"];

/// Runs until the parent closes the pipe. `gguf` provides the model's file.
pub fn serve_parent(gguf: impl FnOnce() -> Result<PathBuf>) -> Result<()> {
    let (sender, inbox) = mpsc::channel();
    thread::spawn(move || {
        let messages =
            io::stdin().lines().map_while(|line| serde_json::from_str::<ToChild>(&line.ok()?).ok());
        messages.for_each(|message| drop(sender.send(message)));
        process::exit(0);
    });
    answer_all(gguf, &inbox).or_else(|error| tell(&FromChild::Failed(format!("{error:#}"))))
}

fn answer_all(gguf: impl FnOnce() -> Result<PathBuf>, inbox: &Receiver<ToChild>) -> Result<()> {
    ensure!(is_x86_feature_detected!("avx2"), "It needs a processor with AVX2. Use a server with --llm-url");
    let path = gguf()?;
    let mut backend = LlamaBackend::init()?;
    backend.void_logs();
    let gpu_layers = if backend.supports_gpu_offload() { 999 } else { 0 };
    let model = LlamaModel::load_from_file(
        &backend,
        &path,
        &LlamaModelParams::default().with_n_gpu_layers(gpu_layers),
    )
    .with_context(|| format!("llama.cpp cannot load {}", path.display()))?;
    let threads = thread::available_parallelism().map_or(1, usize::from) as i32;
    let size = NonZeroU32::new(CONTEXT_TOKENS.min(model.n_ctx_train()));
    let parameters =
        LlamaContextParams::default().with_n_ctx(size).with_n_threads(threads).with_n_threads_batch(threads);
    let mut engine = Engine {
        context: model.new_context(&backend, parameters)?,
        model: &model,
        inbox,
        cached: Vec::new(),
    };
    for message in inbox {
        if let ToChild::Ask(request) = message {
            tell(&FromChild::Done(engine.answer(&request)?))?;
        }
    }
    Ok(())
}

fn tell(message: &FromChild) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(message)?)?)
}

struct Engine<'a> {
    model: &'a LlamaModel,
    context: LlamaContext<'a>,
    inbox: &'a Receiver<ToChild>,
    /// The tokens whose keys and values the context holds.
    cached: Vec<LlamaToken>,
}

impl Engine<'_> {
    fn answer(&mut self, request: &Request) -> Result<Reply> {
        let (opening, rest) = self.prompt(request)?;
        let prompt_length = opening.len() + rest.len();
        let mut reply =
            Reply { ending: Ending::CutOff, prompt_tokens: Some(prompt_length as u64), ..Reply::default() };
        if prompt_length + request.max_tokens as usize > self.context.n_ctx() as usize {
            return Ok(Reply { ending: Ending::Overflow, prompt_tokens: Some(0), ..reply });
        }

        // The system message is kept from the last request if it is the same. It is always a batch of
        // its own, so that a reply does not depend on what was asked before.
        let kept = if self.cached.starts_with(&opening) { opening.len() } else { 0 };
        self.context.clear_kv_cache_seq(Some(0), Some(kept as u32), None)?;
        self.cached.truncate(kept);
        for batch in opening[kept..].chunks(BATCH_TOKENS).chain(rest.chunks(BATCH_TOKENS)) {
            tell(&FromChild::Text(String::new()))?;
            if self.inbox.try_recv().is_ok() {
                return Ok(reply);
            }
            self.feed(batch)?;
        }

        let mut sampler = self.sampler(request)?;
        let mut bytes = request.started_answer.clone().into_bytes();
        let mut written = 0;
        while written < request.max_tokens && self.inbox.try_recv().is_err() {
            let token = sampler.sample(&self.context, -1);
            if self.model.vocab().is_eog(token) {
                reply.ending = Ending::Finished;
                break;
            }
            written += 1;
            bytes.extend(self.model.vocab().token_to_piece(token, false, None));
            // A character may be split over tokens, so the end waits until it is whole.
            let text = String::from_utf8_lossy(&bytes);
            let text = text.trim_end_matches(char::REPLACEMENT_CHARACTER);
            tell(&FromChild::Text(text[reply.text.len()..].to_owned()))?;
            text.clone_into(&mut reply.text);
            self.feed(&[token])?;
        }
        Ok(Reply { reply_tokens: Some(written.into()), ..reply })
    }

    /// The tokens up to the user's message, and the rest. Only the template's own text may hold special tokens.
    fn prompt(&self, request: &Request) -> Result<(Vec<LlamaToken>, Vec<LlamaToken>)> {
        let template = self.model.chat_template(None).context("The model has no chat template")?;
        let messages = [
            LlamaChatMessage::new("system".into(), SLOTS[0].into())?,
            LlamaChatMessage::new("user".into(), SLOTS[1].into())?,
        ];
        let frame = self.model.apply_chat_template(&template, &messages, true)?;
        let parts =
            frame.split_once(SLOTS[0]).and_then(|(before, rest)| Some((before, rest.split_once(SLOTS[1])?)));
        let (before, (between, after)) = parts.context("The model's chat template drops a message")?;

        let vocabulary = self.model.vocab();
        let markup = |text: &str| vocabulary.tokenize(text.as_bytes(), false, true);
        let words = |text: &str| vocabulary.tokenize(text.as_bytes(), false, false);
        let opening =
            [vocabulary.tokenize(before.as_bytes(), true, true), words(&request.system), markup(between)];
        Ok((opening.concat(), [words(&request.user), markup(after), words(&request.started_answer)].concat()))
    }

    fn feed(&mut self, tokens: &[LlamaToken]) -> Result<()> {
        let mut batch = LlamaBatch::new(tokens.len(), 1);
        for (index, &token) in tokens.iter().enumerate() {
            batch.add(token, (self.cached.len() + index) as i32, &[0], index + 1 == tokens.len())?;
        }
        self.context.decode(&mut batch)?;
        self.cached.extend(tokens);
        Ok(())
    }

    fn sampler(&self, request: &Request) -> Result<LlamaSampler> {
        let grammar = request
            .grammar
            .as_deref()
            .map(|grammar| LlamaSampler::grammar(self.model, grammar, "root"))
            .transpose()?;
        let choice = if request.temperature > 0.0 {
            vec![
                LlamaSampler::top_k(TOP_TOKENS),
                LlamaSampler::temp(request.temperature),
                LlamaSampler::dist(request.seed),
            ]
        } else {
            vec![LlamaSampler::greedy()]
        };
        Ok(LlamaSampler::chain_simple(grammar.into_iter().chain(choice)))
    }
}
