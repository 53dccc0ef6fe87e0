//! Has a subject answer a test set.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use wolfcheck_detect::{Detector, Post};
use wolfcheck_lab::{
    labels,
    metrics::Prediction,
    study::{Answer, Disguiser, search},
};
use wolfcheck_shared::study::{Classifier, StudyAttack, TestSet};

use super::{Laboratory, specimen::Specimen};

/// Between two reports of progress.
const ROWS_AT_ONCE: usize = 8;

pub enum Judge<'a> {
    Detector(Box<Detector>),
    Classifier(&'a Classifier),
}

pub struct Examination<'a> {
    pub laboratory: &'a Laboratory<'a>,
    pub specimen: &'a Specimen<'a>,
    pub judge: &'a Judge<'a>,
    pub disguiser: &'a Disguiser<'a>,
    /// Such as "GloVe, Tr′ C".
    pub title: &'a str,
    pub seed: u64,
}

impl Examination<'_> {
    /// `clean` are the answers to the clean set, which comes first.
    pub fn answers(&self, test_set: TestSet, clean: &[Answer]) -> Result<Vec<Answer>> {
        let (test, study) = (&self.laboratory.test, self.laboratory.study);
        let texts = match test_set {
            TestSet::Attacked(attack) => self.disguiser.attack(attack, &test.texts(), self.seed)?,
            _ => test.texts().into_iter().map(String::from).collect(),
        };
        let (reads_pictures, repairs_text) = match self.judge {
            Judge::Detector(detector) => {
                (detector.card().capabilities.pictures, detector.card().components.repairs_text())
            }
            Judge::Classifier(_) => (false, false),
        };
        let answer = |row: usize| {
            let item = &test.items.rows[row];
            let picture = if reads_pictures { test.picture_of(item)? } else { None };
            let probabilities = |text: &str| self.probabilities(Post { text, picture: picture.as_deref() });
            if test_set == TestSet::Attacked(StudyAttack::Search) {
                return search(
                    &clean[row],
                    &probabilities,
                    repairs_text,
                    self.disguiser.neighbours,
                    study.search_budget,
                );
            }
            let class = self.specimen.classes[test.items.class_of(item)];
            let prediction = Prediction { class, probabilities: probabilities(&texts[row])? };
            Ok(Answer { row, text: texts[row].clone(), prediction, spending: None })
        };
        let (mut answers, stage) =
            (Vec::new(), format!("{}: testing on {}", self.title, test_set.title().to_lowercase()));
        for rows in (0..texts.len()).collect_vec().chunks(ROWS_AT_ONCE) {
            self.laboratory.progress(stage.clone(), answers.len(), texts.len())?;
            let named = |&row: &usize| {
                answer(row).with_context(|| format!("{} failed on {}", self.title, test.items.rows[row].id))
            };
            answers.extend(rows.par_iter().map(named).collect::<Result<Vec<_>>>()?);
        }
        Ok(answers)
    }

    /// By the specimen's labels. A label that a classifier leaves out gets nothing.
    fn probabilities(&self, post: Post) -> Result<Vec<f64>> {
        let given = match self.judge {
            Judge::Detector(detector) => detector.judge(post, &|| true)?.0.probabilities,
            Judge::Classifier(classifier) => self.laboratory.surroundings.classify(classifier, post.text)?,
        };
        let labels = &self.specimen.labels;
        ensure!(
            given.keys().all(|label| labels.contains(label)),
            "It now gives other labels than {}",
            labels.join(", ")
        );
        Ok(labels.iter().map(|label| given.get(label).copied().unwrap_or_default()).collect())
    }
}

impl Laboratory<'_> {
    /// Its labels, as it gives them for the first test row, and those that mean deceptive.
    pub(super) fn labels_of(&self, classifier: &Classifier) -> Result<(Vec<String>, Vec<String>)> {
        let labels =
            self.surroundings.classify(classifier, &self.test.items.rows[0].text)?.into_keys().collect_vec();
        ensure!(
            labels.len() >= 2,
            "It must give a probability for every label, but gave only {}",
            labels.concat()
        );
        let deceptive = labels::deceptive(&labels, &[]).unwrap_or_default();
        Ok((labels, deceptive))
    }
}
