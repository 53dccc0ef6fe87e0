//! The flags that change a preset.

use anyhow::{Context, Result, anyhow};
use clap::{
    Args,
    builder::{PossibleValue, PossibleValuesParser},
};
use serde::Serialize;
use serde_json::{Value, json};
use wolfcheck_shared::{
    method::{Choices, Selection, Trajectory},
    recipe::{PRESETS, Recipe},
};

pub fn one_of(choices: Choices) -> PossibleValuesParser {
    PossibleValuesParser::new(choices.iter().map(|&(name, words)| PossibleValue::new(name).help(words)))
}

/// Each flag but `preset` and `no_repair` has the name of the recipe's field that it sets.
#[derive(Args, Serialize)]
#[command(next_help_heading = "Recipe (defaults come from the preset)")]
pub struct RecipeArgs {
    #[arg(long, default_value = "standard", value_parser = PRESETS.map(|(name, _)| name))]
    #[serde(skip)]
    preset: String,
    /// A BERT, DistilBERT, RoBERTa or ModernBERT encoder: its name on the hub, or a folder
    #[arg(long)]
    encoder: Option<String>,
    /// How many of the encoder's layers run
    #[arg(long)]
    layers: Option<usize>,
    /// How much trains: the head, the last two layers too, or everything
    #[arg(long, value_parser = ["head", "top", "full"])]
    depth: Option<String>,
    /// A linear head on the average token, or the paper's head on the first
    #[arg(long, value_parser = ["linear", "first_token"])]
    head: Option<String>,
    /// The length of a window
    #[arg(long)]
    window_tokens: Option<usize>,
    /// How many windows are read of each training text
    #[arg(long)]
    train_windows: Option<usize>,
    /// The most that the text after the opening window can weigh, from 0 to 1
    #[arg(long)]
    later_share: Option<f32>,
    /// Do not undo look-alikes and invisible characters, in training or afterwards
    #[arg(long)]
    #[serde(skip)]
    no_repair: bool,
    /// The rounds after the warm start, for every method but vanilla
    #[arg(long)]
    rounds: Option<usize>,
    /// The prompts proposed in a round
    #[arg(long)]
    candidates: Option<usize>,
    /// The texts on which a prompt is scored
    #[arg(long)]
    probe: Option<usize>,
    /// The prompts chosen in a round
    #[arg(long)]
    select: Option<usize>,
    /// Score only this many prompts in full, after trying all on a fifth of the probe set
    #[arg(long)]
    shortlist: Option<usize>,
    /// How AdStyle chooses its prompts
    #[arg(long, value_parser = one_of(Selection::CHOICES))]
    selection: Option<String>,
    /// What the LLM is told when it proposes a prompt
    #[arg(long, value_parser = one_of(Trajectory::CHOICES))]
    trajectory: Option<String>,
    /// Do not train on the probe set
    #[arg(long)]
    unseen_probe: bool,
    /// Train each round on the rewrites of earlier ones too
    #[arg(long)]
    recall: bool,
    /// RADAR's T5: its name on the hub, or a folder
    #[arg(long)]
    paraphraser: Option<String>,
    /// ENDEF's tagger of named entities, likewise
    #[arg(long)]
    tagger: Option<String>,
    /// Train on this share of the rows, such as 0.25
    #[arg(long)]
    share: Option<f64>,
    /// Chooses the rows in place of --seed, so that runs with other seeds share their rewrites
    #[arg(long)]
    rows_seed: Option<u64>,
    /// Train on a stratified sample of this many rows
    #[arg(long)]
    sample: Option<usize>,
    /// Rewrite only this many training rows, and as many validation rows
    #[arg(long)]
    rewrite_rows: Option<usize>,
    /// Prefer to rewrite rows of at most this many words
    #[arg(long)]
    rewrite_words: Option<usize>,
    /// Epochs of vanilla fine-tuning, or of another method's warm start
    #[arg(long)]
    warm_epochs: Option<usize>,
    /// AdamW's learning rate
    #[arg(long)]
    learning_rate: Option<f64>,
    /// The texts in a batch
    #[arg(long)]
    batch_size: Option<usize>,
    /// How many batches make one step
    #[arg(long)]
    accumulation: Option<usize>,
    /// Decides folds, samples, draws and dropout
    #[arg(long)]
    seed: Option<u64>,
}

impl RecipeArgs {
    pub fn recipe(&self) -> Result<Recipe> {
        let Value::Object(flags) = json!(self) else { unreachable!("a struct is an object") };
        let mut recipe = Recipe::preset(&self.preset).context("There is no such preset")?.with(flags)?;
        recipe.repair &= !self.no_repair;
        if self.select.is_none() {
            recipe.select = recipe.select.min(recipe.candidates);
        }
        recipe.validate().map_err(|fault| anyhow!(fault))?;
        Ok(recipe)
    }
}
