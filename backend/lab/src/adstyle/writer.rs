//! Rewrites and judges many rows at once.

use std::{
    collections::HashMap,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
};

use anyhow::Result;
use itertools::Itertools;
use wolfcheck_shared::{chat::Llm, styles};

use super::Observer;
use crate::{
    corpus::Corpus,
    rewriting::{change_of_meaning, rewrite},
};

/// A usable rewrite of the corpus's row `row`.
#[derive(Clone)]
pub struct Rewritten {
    pub row: usize,
    pub text: String,
}

pub struct Writer<'a> {
    llm: &'a dyn Llm,
    corpus: &'a Corpus,
    observer: &'a dyn Observer,
    /// The corpus's own rewrites, by row and instruction.
    own: HashMap<(usize, &'a str), &'a str>,
}

impl<'a> Writer<'a> {
    pub fn new(llm: &'a dyn Llm, corpus: &'a Corpus, observer: &'a dyn Observer) -> Self {
        let own = corpus.examples.iter().filter_map(|example| {
            Some(((example.original?, styles::instruction(example.style?)), example.text.as_str()))
        });
        Self { llm, corpus, observer, own: own.collect() }
    }

    /// Leaves out the rows whose rewrite is unusable.
    pub fn rewrite(&self, stage: &str, instruction: &str, rows: &[usize]) -> Result<Vec<Rewritten>> {
        let rewrites = self.each(stage, rows, |&row| {
            let text = match self.own.get(&(row, instruction)) {
                Some(&own) => Some(own.to_owned()),
                None => rewrite(self.llm, instruction, &self.corpus.examples[row].text, None)?.ok(),
            };
            Ok(text.map(|text| Rewritten { row, text }))
        });
        Ok(rewrites?.into_iter().flatten().collect())
    }

    pub fn count_same_meaning(&self, stage: &str, rewrites: &[Rewritten]) -> Result<usize> {
        let judge = |rewrite: &Rewritten| {
            Ok(change_of_meaning(self.llm, &self.corpus.examples[rewrite.row].text, &rewrite.text)?)
        };
        Ok(self.each(stage, rewrites, judge)?.iter().filter(|change| change.is_none()).count())
    }

    /// In order, on as many threads as the LLM can use. The first error stops the rest.
    fn each<T: Sync, R: Send>(
        &self,
        stage: &str,
        items: &[T],
        work: impl Fn(&T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
        self.observer.progress(stage, 0, items.len())?;
        let run = || {
            let claims = std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
                .take_while(|&index| index < items.len());
            let results = claims.map(|index| {
                let result = work(&items[index])?;
                self.observer.progress(stage, done.fetch_add(1, Relaxed) + 1, items.len())?;
                Ok((index, result))
            });
            results.collect::<Result<Vec<_>>>().inspect_err(|_| next.store(items.len(), Relaxed))
        };
        let shares: Vec<_> = thread::scope(|scope| {
            let threads =
                (0..self.llm.concurrency().min(items.len())).map(|_| scope.spawn(run)).collect_vec();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .try_collect()
        })?;
        Ok(shares
            .into_iter()
            .flatten()
            .sorted_by_key(|(index, _)| *index)
            .map(|(_, result)| result)
            .collect())
    }
}
