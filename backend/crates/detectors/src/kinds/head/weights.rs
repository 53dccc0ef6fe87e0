//! A head's weights, and how they turn features into logits.

use ndarray::{Array1, Array2, ArrayView1};
use wolfcheck_metrics::softmax;
use wolfcheck_models::Activation;

use super::{
    Corrections,
    terms::{Term, terms},
};
use crate::Features;

#[derive(Clone)]
pub struct Dense {
    /// A row for each output.
    pub weight: Array2<f32>,
    pub bias: Array1<f32>,
}

/// A linear layer on a text's [`terms`].
#[derive(Clone)]
pub struct BagOfWords {
    /// Sorted.
    pub keys: Vec<u64>,
    /// A row for each key, and a column for each output.
    pub weight: Array2<f32>,
    pub bias: Array1<f32>,
}

/// Each column's mean and standard deviation over the training texts.
#[derive(Clone)]
pub struct FeatureStatistics {
    pub mean: Array1<f32>,
    pub spread: Array1<f32>,
}

/// A kind of text that a later run taught the detector. What that run learned counts for no other text.
#[derive(Clone)]
pub struct Domain {
    /// A text is of this kind if the first output is the largest, and it has at most `most_tokens`.
    pub gate: Dense,
    pub most_tokens: usize,
    /// Added to the logits. It reads what the head's last layer reads.
    pub output: Dense,
    pub typical: FeatureStatistics,
}

#[derive(Clone)]
pub struct HeadWeights {
    /// Followed by `activation`.
    pub hidden: Option<Dense>,
    pub activation: Activation,
    /// An output for each label. With topics, those of each topic in turn.
    pub output: Dense,
    /// Added to `output`.
    pub bag: Option<BagOfWords>,
    /// Its softmax mixes the topics' logits.
    pub topics: Option<Dense>,
    /// Binary classifiers that recognise text that is not news, and text that an LLM rewrote.
    pub not_news: Option<Dense>,
    pub rewritten: Option<Dense>,
    pub typical: Option<FeatureStatistics>,
    /// From the oldest to the newest.
    pub domains: Vec<Domain>,
    pub corrections: Corrections,
    /// Fingerprints of the training texts, so that an evaluation can count the rows that were seen.
    pub seen: Vec<u64>,
}

impl Dense {
    pub fn zeros(outputs: usize, inputs: usize) -> Self {
        Self { weight: Array2::zeros((outputs, inputs)), bias: Array1::zeros(outputs) }
    }

    pub fn apply(&self, input: ArrayView1<f32>) -> Array1<f32> {
        self.weight.dot(&input) + &self.bias
    }

    /// For a layer with two outputs, whether the second is the larger.
    pub(super) fn is_positive(&self, input: ArrayView1<f32>) -> bool {
        let logits = self.apply(input);
        logits[1] > logits[0]
    }
}

impl BagOfWords {
    /// The text's terms that have weights, each with its row.
    pub(super) fn known(&self, tokens: &[u32]) -> impl Iterator<Item = (Term, ArrayView1<'_, f32>)> {
        terms(tokens).into_iter().filter_map(|term| {
            let row = self.keys.binary_search(&term.key).ok()?;
            Some((term, self.weight.row(row)))
        })
    }

    pub fn apply(&self, tokens: &[u32]) -> Array1<f32> {
        let mut outputs = self.bias.clone();
        self.known(tokens).for_each(|(term, weights)| outputs.scaled_add(term.value, &weights));
        outputs
    }
}

impl FeatureStatistics {
    /// The root of the mean squared z-score.
    pub fn distance(&self, vector: ArrayView1<f32>) -> f32 {
        ((&vector - &self.mean) / &self.spread).pow2().mean().unwrap_or_default().sqrt()
    }
}

impl Domain {
    pub fn holds(&self, vector: ArrayView1<f32>, token_count: usize) -> bool {
        let outputs = self.gate.apply(vector);
        token_count <= self.most_tokens && outputs.iter().all(|&output| output <= outputs[0])
    }
}

impl HeadWeights {
    /// Nothing but one linear layer.
    pub fn linear(output: Dense) -> Self {
        Self {
            hidden: None,
            activation: Activation::default(),
            output,
            bag: None,
            topics: None,
            not_news: None,
            rewritten: None,
            typical: None,
            domains: Vec::new(),
            corrections: Corrections::default(),
            seen: Vec::new(),
        }
    }

    pub(super) fn input_width(&self) -> usize {
        self.hidden.as_ref().unwrap_or(&self.output).weight.ncols()
    }

    pub fn topic_count(&self) -> usize {
        self.topics.as_ref().map_or(1, |topics| topics.bias.len())
    }

    pub fn label_count(&self) -> usize {
        self.output.bias.len() / self.topic_count()
    }

    pub fn probabilities(&self, features: &Features) -> Vec<f64> {
        self.probabilities_over(None, features)
    }

    /// `prior` is that of the detector's [members](super::Members).
    pub fn probabilities_over(&self, prior: Option<&Array1<f32>>, features: &Features) -> Vec<f64> {
        let tokens = &features.prepared.tokens;
        let logits =
            prior.into_iter().fold(self.logits(features.vector.view(), tokens), |own, prior| own + prior);
        softmax((self.corrections.lift(tokens, logits.view()) + logits).view())
    }

    /// Before any correction.
    pub fn logits(&self, vector: ArrayView1<f32>, tokens: &[u32]) -> Array1<f32> {
        let domains: Vec<_> =
            self.domains.iter().filter(|domain| domain.holds(vector, tokens.len())).collect();
        self.logits_within(vector, self.bag.as_ref().map(|bag| bag.apply(tokens)).as_ref(), &domains)
    }

    /// The same, given the outputs of the bag of words and the domains that hold the text.
    pub(super) fn logits_within(
        &self,
        vector: ArrayView1<f32>,
        bag: Option<&Array1<f32>>,
        domains: &[&Domain],
    ) -> Array1<f32> {
        let input = self.last_input(vector);
        let outputs = bag.into_iter().fold(self.output.apply(input.view()), |outputs, bag| outputs + bag);
        let logits = self.mixture(vector).dot(&outputs);
        domains.iter().fold(logits, |sum, domain| sum + domain.output.apply(input.view()))
    }

    /// What `output` reads.
    pub fn last_input(&self, vector: ArrayView1<f32>) -> Array1<f32> {
        match &self.hidden {
            Some(hidden) => self.activation.apply(hidden.apply(vector).view()),
            None => vector.to_owned(),
        }
    }

    /// The newest of the domains that hold the text.
    pub fn domain_of(&self, vector: ArrayView1<f32>, token_count: usize) -> Option<usize> {
        self.domains.iter().rposition(|domain| domain.holds(vector, token_count))
    }

    /// Adds a layer with an output for each label to the logits of every topic.
    pub fn add(&mut self, change: &Dense) {
        let labels = self.label_count();
        for (output, mut weights) in self.output.weight.rows_mut().into_iter().enumerate() {
            weights += &change.weight.row(output % labels);
            self.output.bias[output] += change.bias[output % labels];
        }
    }

    /// A head without topics, domains or screens, for an encoder that is about to change.
    ///
    /// Each topic and domain counts as it does on average for these texts, given by their vectors and token counts.
    pub fn flattened(&self, texts: &[(Array1<f32>, usize)]) -> Self {
        let (mut mixture, share) = (
            Array2::<f32>::zeros((self.label_count(), self.output.bias.len())),
            (texts.len() as f32).recip(),
        );
        texts.iter().for_each(|(vector, _)| mixture.scaled_add(share, &self.mixture(vector.view())));
        let mut output =
            Dense { weight: mixture.dot(&self.output.weight), bias: mixture.dot(&self.output.bias) };
        for domain in &self.domains {
            let held = texts.iter().filter(|(vector, tokens)| domain.holds(vector.view(), *tokens)).count();
            output.weight.scaled_add(share * held as f32, &domain.output.weight);
            output.bias.scaled_add(share * held as f32, &domain.output.bias);
        }
        let bag = self.bag.as_ref().map(|bag| BagOfWords {
            keys: bag.keys.clone(),
            weight: bag.weight.dot(&mixture.t()),
            bias: mixture.dot(&bag.bias),
        });
        Self {
            hidden: self.hidden.clone(),
            activation: self.activation,
            bag,
            corrections: self.corrections.clone(),
            seen: self.seen.clone(),
            ..Self::linear(output)
        }
    }

    /// Multiplies the logits by `scale`, and then adds each label's offset.
    pub fn rescale(&mut self, scale: f32, offsets: &[f64]) {
        let outputs = self.domains.iter_mut().map(|domain| &mut domain.output).chain([&mut self.output]);
        let bag = self.bag.iter_mut().map(|bag| (&mut bag.weight, &mut bag.bias));
        for (weight, bias) in outputs.map(|layer| (&mut layer.weight, &mut layer.bias)).chain(bag) {
            *weight *= scale;
            *bias *= scale;
        }
        for (bias, &offset) in self.output.bias.iter_mut().zip(offsets.iter().cycle()) {
            *bias += offset as f32;
        }
    }

    /// What the bag of words would say alone.
    pub(super) fn bag_probabilities(&self, features: &Features) -> Option<Vec<f64>> {
        // The stored weights are halved, as the detector takes the mean of its two branches.
        let outputs = self.bag.as_ref()?.apply(&features.prepared.tokens) * 2.0;
        Some(softmax(self.mixture(features.vector.view()).dot(&outputs).view()))
    }

    /// Takes outputs to this text's logits: a row for each label, and a column for each output.
    pub fn mixture(&self, vector: ArrayView1<f32>) -> Array2<f32> {
        let shares = self.topics.as_ref().map_or(vec![1.0], |topics| softmax(topics.apply(vector).view()));
        let labels = self.label_count();
        Array2::from_shape_fn((labels, self.output.bias.len()), |(label, output)| {
            if output % labels == label { shares[output / labels] as f32 } else { 0.0 }
        })
    }
}
