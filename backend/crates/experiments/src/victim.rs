//! Opens a subject with all that it needs, so that a fault shows before the slow part.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde_json::{Value, json};
use wolfcheck_datasets::{
    labels::{self, Classes},
    word_lists,
};
use wolfcheck_detectors::{
    Detector,
    embedding::{Embedding, Glove},
    kinds::two_branch::{Lexicon, Preprocessor},
};
use wolfcheck_hub::digest::sha256_of_file;
use wolfcheck_models::elmo::Elmo;
use wolfcheck_shared::{
    api::STARTER_HARDENED,
    chat::Llm,
    method::FieldKind,
    recipe::Recipe,
    study::{Classifier, EmbeddingKind, EncoderMethod, LlmJudge, NetworkMethod, StudyAttack, Subject},
};
use wolfcheck_training::{
    Start,
    methods::{self, Method},
};

use crate::{
    ExperimentRunner, Split,
    attacks::{NearestWords, Perturber},
};

pub struct Victim<'a> {
    pub subject: Subject<'a>,
    pub kind: VictimKind<'a>,
    /// For cache keys: all that decides its answers, apart from the rows, the defence and the seed.
    pub identity: Value,
    pub labels: Vec<String>,
    pub deceptive: Vec<String>,
    /// Its class for each of the test rows' labels.
    pub classes: Vec<usize>,
    pub perturber: Perturber,
}

pub enum VictimKind<'a> {
    Detector(Arc<Detector>),
    Classifier(&'a Classifier),
    Llm(&'a LlmJudge),
    Encoder(&'static Method, Box<Recipe>, Option<Box<Start>>),
    Network(&'a NetworkMethod, Preprocessor),
}

/// With its own embedding, if it has one, and its identity.
type Opened<'a> = (VictimKind<'a>, Option<Embedding>, Value);

impl ExperimentRunner<'_> {
    pub(crate) fn open_victim<'s>(&self, subject: Subject<'s>) -> Result<Victim<'s>> {
        let (kind, embedding, identity) = match subject {
            Subject::Detector(id) => self.open_detector(id)?,
            Subject::Classifier(outside) => {
                (VictimKind::Classifier(outside), None, json!([outside, self.env.job_id]))
            }
            Subject::Llm(judge) => (VictimKind::Llm(judge), None, json!([judge, self.env.llm.name()])),
            Subject::Encoder(method) => self.open_encoder(method)?,
            Subject::Network(method) => self.open_network(method)?,
        };
        let (labels, deceptive) = self.labels_of(&kind)?;
        let has_test_labels = self.test.labels.iter().all(|label| labels.contains(label));
        let named = if has_test_labels { &[][..] } else { &self.study.deceptive };
        let classes =
            Classes { labels: &labels, deceptive: &deceptive }.matching(&self.test.labels, named)?;
        let perturber = Perturber { rate: self.study.rate, nearest: self.nearest_words(subject, embedding)? };
        Ok(Victim { subject, kind, identity, labels, deceptive, classes, perturber })
    }

    fn open_detector(&self, id: &str) -> Result<Opened<'static>> {
        let detector = self.env.detectors.detector(id)?;
        let (embedding, card) = (detector.embedding(), detector.card());
        let pictures = card.capabilities.pictures.then(|| self.scored.all.picture_digests()).transpose()?;
        let identity = json!([card, self.env.max_tokens, pictures]);
        Ok((VictimKind::Detector(detector), embedding, identity))
    }

    fn open_encoder(&self, settings: &EncoderMethod) -> Result<Opened<'static>> {
        let (method, folder) = (methods::find(settings.method())?, &self.env.folder);
        let (values, recipe) = (json!(settings.recipe), folder.locate_models(&settings.recipe)?);
        let models = method.info.fields.iter().filter(|field| field.kind == FieldKind::Model);
        let sources = models.filter_map(|field| values[&field.name].as_str());
        let digests: Vec<_> = sources.map(|source| folder.model_digests(source)).try_collect()?;
        let (start, embedding, origin) = match &recipe.from {
            Some(id) => {
                let start = (self.env.open_start)(id)?;
                // On top of a start that has no head, a new one reads with the recipe's encoder.
                let own =
                    (!start.has_head()).then(|| self.env.encoders.identify(&recipe.encoder, recipe.layers));
                let origin = json!([start.identity(), own.transpose()?.map(|encoder| encoder.sha256)]);
                (Some(Box::new(start)), self.env.detectors.detector(id)?.embedding(), origin)
            }
            None => {
                let encoder = self.env.encoders.open_source(&recipe.encoder, recipe.layers)?;
                let origin = json!(encoder.id().sha256);
                (None, Some(Embedding::Bert(encoder)), origin)
            }
        };
        let llm = method.info.uses_llm.then(|| self.env.llm.name());
        let identity = json!([method.info.name, values, origin, digests, self.env.max_tokens, llm]);
        Ok((VictimKind::Encoder(method, Box::new(recipe), start), embedding, identity))
    }

    fn open_network<'s>(&self, method: &'s NetworkMethod) -> Result<Opened<'s>> {
        let (folder, encoders) = (&self.env.folder, self.env.encoders);
        let (embedding, mut digests) = match method.embedding {
            EmbeddingKind::Glove => {
                let file = folder.resolve(&method.source)?;
                (Embedding::Glove(Arc::new(Glove::open(&file)?)), vec![sha256_of_file(&file)?])
            }
            EmbeddingKind::Elmo => {
                let folder = folder.resolve(&method.source)?;
                let [options, weights] = Elmo::files_in(&folder)?.map(|file| sha256_of_file(&file));
                (Embedding::Elmo(Arc::new(Elmo::open(&folder)?)), vec![options?, weights?])
            }
            EmbeddingKind::Bert => {
                let encoder = encoders.open_source(&folder.model_source(&method.source)?, method.layers)?;
                let longest = encoder.max_window_tokens().saturating_sub(2);
                ensure!(method.tokens <= longest, "This encoder reads at most {longest} tokens");
                let digests = encoder.id().sha256.values().cloned().collect();
                (Embedding::Bert(encoder), digests)
            }
        };
        let lexicon = Arc::new(match &method.lexicon {
            Some(path) => Lexicon::new(word_lists::open(&folder.resolve(path)?)?),
            None => Lexicon::built_in(),
        });
        let vision = method
            .vision
            .as_ref()
            .map(|source| encoders.open_vision(&folder.model_source(source)?))
            .transpose()?;
        if let Some(vision) = &vision {
            digests.push(vision.digest()?);
            digests.extend(
                [self.training_rows()?.picture_digests()?, self.scored.all.picture_digests()?].concat(),
            );
        }
        let identity =
            json!([NetworkMethod { name: String::new(), ..method.clone() }, digests, lexicon.lists()]);
        let preprocessor = Preprocessor {
            embedding: embedding.clone(),
            lexicon,
            vision,
            repair: false,
            tokens: method.tokens,
        };
        Ok((VictimKind::Network(method, preprocessor), Some(embedding), identity))
    }

    /// Its labels, and those of them that mean deceptive.
    fn labels_of(&self, kind: &VictimKind) -> Result<(Vec<String>, Vec<String>)> {
        Ok(match kind {
            VictimKind::Detector(detector) => {
                (detector.card().labels.clone(), detector.card().deceptive.clone())
            }
            VictimKind::Classifier(classifier) => {
                let reply = self.env.classifier_client.classify(classifier, &self.test.rows[0].text)?;
                let labels = reply.into_keys().collect_vec();
                ensure!(
                    labels.len() >= 2,
                    "It must give a probability for every label, but gave only {}",
                    labels.concat()
                );
                (labels.clone(), labels::deceptive(&labels, &[]).unwrap_or_default())
            }
            VictimKind::Llm(_) => (self.test.labels.clone(), Vec::new()),
            VictimKind::Encoder(_, _, Some(start)) => {
                (start.card().labels.clone(), start.card().deceptive.clone())
            }
            VictimKind::Encoder(..) | VictimKind::Network(..) => {
                let labels = &self.training_rows()?.labels;
                (labels.clone(), labels::deceptive(labels, &self.study.deceptive)?)
            }
        })
    }

    /// For every word that an attack or a defence may swap. A subject without an embedding gets the starters'.
    fn nearest_words(&self, subject: Subject, embedding: Option<Embedding>) -> Result<NearestWords> {
        let defences = self.study.defences.iter().flat_map(|defence| defence.members());
        let mut attacks = defences.filter_map(|defence| Some(defence.perturbation()?.0));
        let in_training = subject.is_method() && attacks.contains(&StudyAttack::NearestWord);
        let in_test = self.study.attacks.contains(&StudyAttack::NearestWord);
        let splits = self.train.iter().filter(|_| in_training).chain(in_test.then_some(&self.test));
        let words = Perturber::vocabulary(splits.flat_map(Split::texts));
        if words.is_empty() {
            return Ok(NearestWords::new());
        }
        let starter = || {
            self.env.detectors.detector(STARTER_HARDENED)?.embedding().context("The starter has no embedding")
        };
        embedding.map_or_else(starter, Ok)?.nearest_words(&words)
    }
}
