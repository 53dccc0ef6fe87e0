//! A study among this installation's files, detectors and network. The command line and the worker share it.

mod classifier;

use std::{
    collections::BTreeMap,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use wolfcheck_detect::Detector;
use wolfcheck_lab::{dataset::Dataset, labels::normalise};
use wolfcheck_shared::{
    attack::Neighbours,
    study::{Classifier, KeepRequest, Study},
};
use wolfcheck_store::Refusal;
use wolfcheck_train::{
    Watcher,
    study::{Conducted, Laboratory, Rows, Surroundings, Trainee, Workshop},
};

pub use self::classifier::Classifiers;
use crate::{catalog::Catalog, settings::Settings};

/// Beside a finished job's report: what [`keep`] needs.
pub const TRAINEES_FILE: &str = "trainees.json";

pub struct Site<'a> {
    pub settings: &'a Settings,
    pub catalog: &'a Catalog,
    pub classifiers: Classifiers,
    /// Where the study's paths start.
    pub folder: PathBuf,
    /// A detector holds the files that it was made from, so a member may name only those inside `folder`.
    pub is_confined: bool,
}

impl Site<'_> {
    /// `open` gives a dataset that the study names, and the folder that its pictures' paths start from.
    pub fn conduct(
        &self,
        study: &Study,
        open: impl Fn(&str) -> Result<(Dataset, PathBuf)>,
        occasion: &str,
        watcher: Watcher,
    ) -> Result<Conducted> {
        let as_labels = |names: &[String]| names.iter().map(|name| normalise(name)).collect();
        let rows = |name: &str, most| {
            open(name).and_then(|(dataset, folder)| Rows::new(dataset, &folder, most, study.clean))
        };
        let laboratory = Laboratory {
            study: &Study {
                binary: as_labels(&study.binary),
                deceptive: as_labels(&study.deceptive),
                ..study.clone()
            },
            train: study.train.as_deref().map(|name| rows(name, study.train_rows)).transpose()?,
            test: rows(&study.test, study.test_rows)?,
            surroundings: self,
            workshop: &Workshop::open(&self.settings.data_dir)?,
            occasion,
            encoders: self.catalog.encoders(),
            cache_dir: &self.settings.cache_dir,
            accelerator: self.settings.accelerator(self.catalog.provider()),
            max_tokens: self.settings.limits().max_tokens,
            watcher,
        };
        laboratory.conduct()
    }
}

impl Surroundings for Site<'_> {
    fn locate(&self, path: &str) -> Result<PathBuf> {
        let stays_inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(
            stays_inside || !self.is_confined,
            "{path} lies outside {}, which holds the files for studies",
            self.folder.display()
        );
        Ok(self.folder.join(path))
    }

    fn detector(&self, id: &str) -> Result<Arc<Detector>> {
        self.catalog.detector(Some(id))
    }

    fn neighbours(&self, words: &[String]) -> Result<Neighbours> {
        self.catalog.neighbours(words, &|| true)
    }

    fn classify(&self, classifier: &Classifier, text: &str) -> Result<BTreeMap<String, f64>> {
        self.classifiers.classify(classifier, text)
    }
}

/// Puts one of a study's detectors on the shelf.
pub fn keep(trainees: &[Trainee], request: &KeepRequest, settings: &Settings) -> Result<()> {
    let trainee = trainees
        .iter()
        .find(|trainee| trainee.subject == request.subject && trainee.defence == request.defence);
    let trainee = trainee.context(Refusal::Missing("detector in this study"))?;
    settings.shelf().prepare(Some(&request.name))?;
    settings.shelf().save(&Workshop::open(&settings.data_dir)?.assemble(trainee, &request.name)?)
}
