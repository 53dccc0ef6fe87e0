//! The files from which an interrupted run resumes.

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use wolfcheck_shared::training::Round;

use super::{Rewrite, best_round, failure::ensure_some_rewrite_was_usable};
use crate::{methods::TrainingMethod, model::TrainableModel};

const HISTORY: &str = "rounds.json";

/// Where one run keeps its checkpoints.
pub trait CheckpointStore {
    fn load(&self, name: &str) -> Result<Option<Vec<u8>>>;
    fn save(&self, name: &str, bytes: Vec<u8>) -> Result<()>;
    fn keep_only(&self, names: &[String]) -> Result<()>;
}

pub struct Checkpoints<'a>(pub &'a dyn CheckpointStore);

fn model_file(round: usize) -> String {
    format!("round-{round}.safetensors")
}

fn method_file(round: usize) -> String {
    format!("tutor-{round}.safetensors")
}

fn rewrites_file(round: usize) -> String {
    format!("rewrites-{round}.json")
}

impl Checkpoints<'_> {
    /// Rounds without one usable rewrite are run again, since the LLM may have been mended.
    pub fn history(&self) -> Result<Vec<Round>> {
        let history: Vec<Round> = self.list(HISTORY)?;
        Ok(if ensure_some_rewrite_was_usable(&history, true).is_ok() { history } else { Vec::new() })
    }

    /// Those that the round added for later rounds to train on.
    pub fn rewrites(&self, round: usize) -> Result<Vec<Rewrite>> {
        self.list(&rewrites_file(round))
    }

    fn list<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>> {
        Ok(self.0.load(name)?.map(|bytes| serde_json::from_slice(&bytes)).transpose()?.unwrap_or_default())
    }

    pub fn restore_model(&self, round: usize, model: &mut TrainableModel) -> Result<()> {
        model.restore(&self.0.load(&model_file(round))?.context("A checkpoint is missing")?)
    }

    pub fn restore_method(&self, round: usize, method: &mut (impl TrainingMethod + ?Sized)) -> Result<()> {
        self.0.load(&method_file(round))?.map_or(Ok(()), |checkpoint| method.restore(&checkpoint))
    }

    /// Saves the last round of `history`, with its rewrites. Of the models, it keeps only that round's and the best.
    pub fn save(
        &self,
        history: &[Round],
        rewrites: &[Rewrite],
        model: &TrainableModel,
        method: &(impl TrainingMethod + ?Sized),
    ) -> Result<()> {
        let last = history.len() - 1;
        self.0.save(&model_file(last), model.checkpoint()?)?;
        self.0.save(&rewrites_file(last), serde_json::to_vec(rewrites)?)?;
        if let Some(checkpoint) = method.checkpoint()? {
            self.0.save(&method_file(last), checkpoint)?;
        }
        // The history is written last, so that it never names a missing file.
        self.0.save(HISTORY, serde_json::to_vec(history)?)?;
        let mut kept =
            vec![HISTORY.to_owned(), model_file(last), method_file(last), model_file(best_round(history))];
        kept.extend((0..=last).map(rewrites_file));
        self.0.keep_only(&kept)
    }
}
