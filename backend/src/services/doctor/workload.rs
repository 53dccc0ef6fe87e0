//! A generated detector and its texts, in a scratch folder.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use ndarray::{Array1, Array2, Axis, arr1, stack};
use serde_json::json;
use tempfile::TempDir;
use wolfcheck_detectors::{
    Featurizer, ReadingOptions,
    bundle::{Bundle, Provenance},
    kinds::head::{Dense, HeadWeights},
};
use wolfcheck_hub::Hub;
use wolfcheck_models::{
    Pooling, Precision, Provider, Runtime,
    doctor::{Generated, TIMED_ENCODER, TIMED_TOKENS, article},
    encoder::{Encoder, EncoderId, Encoders},
};

pub const DETECTOR: &str = "generated";
/// Of a typical text of either label.
const LOG_ODDS: f32 = 2.0;
const SAMPLES: usize = 8;

pub struct Sizes {
    pub encoder: Generated,
    pub tuned: Generated,
    pub articles_a_request: usize,
    /// Its width and its layers.
    pub llm: (usize, usize),
    pub reply_tokens: u32,
}

impl Sizes {
    /// A GPU gets the shapes of the starters and of MiniLM. The CPU only shows that the checks work.
    pub fn on(provider: Provider) -> Self {
        let bert = |width, layers| Generated { model_type: "bert", width, layers };
        match provider {
            Provider::Cuda => Self {
                encoder: TIMED_ENCODER,
                tuned: bert(384, 6),
                articles_a_request: 64,
                llm: (1024, 24),
                reply_tokens: 128,
            },
            Provider::Cpu => Self {
                encoder: bert(128, 2),
                tuned: bert(64, 1),
                articles_a_request: 4,
                llm: (64, 1),
                reply_tokens: 16,
            },
        }
    }
}

pub struct Workload {
    pub sizes: Sizes,
    pub scratch: TempDir,
    pub encoder: EncoderId,
    /// Tells the two kinds of [`article`] apart.
    pub head: Dense,
    pub bundle: Bundle,
    pub samples: Vec<String>,
    /// The samples' vectors in fp32 on the CPU.
    pub exact: Array2<f32>,
}

impl Workload {
    pub fn new(cpu: &Runtime, sizes: Sizes) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path().join("encoder");
        sizes.encoder.write(&folder)?;
        let encoder =
            encoders(cpu, &scratch).open_source(&folder.to_string_lossy(), Some(sizes.encoder.layers))?;
        let (id, samples) = (encoder.id().clone(), Vec::from_iter((0..SAMPLES).map(article)));
        let featurizer = featurizer(encoder)?;
        let exact = vectors(&featurizer, &samples)?;

        let signs = Array1::from_shape_fn(SAMPLES, |place| if place % 2 == 0 { 1.0_f32 } else { -1.0 });
        let half_gap = signs.dot(&exact) / SAMPLES as f32;
        let slope = &half_gap * (LOG_ODDS / half_gap.dot(&half_gap));
        let bias = -slope.dot(&exact.mean_axis(Axis(0)).context("There are no samples")?);
        let head = Dense { weight: stack![Axis(0), slope, &slope * 0.0], bias: arr1(&[bias, 0.0]) };
        let training = json!({"method": "vanilla", "date": "", "seed": 0, "settings": {}, "data": []});
        let provenance = Provenance {
            id: Some(DETECTOR.into()),
            description: String::new(),
            labels: vec!["even".into(), "odd".into()],
            deceptive: Vec::new(),
            training: serde_json::from_value(training)?,
        };
        let bundle = Bundle::of_head(&featurizer, &HeadWeights::linear(head.clone()), provenance)?;
        Ok(Self { sizes, scratch, encoder: id, head, bundle, samples, exact })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// The samples' vectors from an encoder that has seen none of them.
    pub fn vectors_in(&self, precision: Precision, runtime: &Runtime) -> Result<Array2<f32>> {
        let encoder = encoders(runtime, &self.scratch).open_in(precision, &self.encoder, None)?;
        vectors(&featurizer(encoder)?, &self.samples)
    }
}

fn encoders(runtime: &Runtime, cache: &TempDir) -> Encoders {
    Encoders::new(runtime.clone(), Hub::new(None, cache.path()), cache.path())
}

fn featurizer(encoder: Arc<Encoder>) -> Result<Featurizer> {
    let reading = ReadingOptions {
        repair: true,
        window_tokens: TIMED_TOKENS,
        later_share: 0.5,
        pooling: Pooling::Mean,
        cuts: Default::default(),
        neutralise: false,
        verbatim: false,
    };
    Featurizer::new(encoder, reading, usize::MAX)
}

fn vectors(featurizer: &Featurizer, texts: &[String]) -> Result<Array2<f32>> {
    let (texts, mut values) = (Vec::from_iter(texts.iter().map(String::as_str)), Vec::new());
    featurizer.features_of_each(&texts, |_| Ok(()), |features| values.extend(features.vector))?;
    Ok(Array2::from_shape_vec((texts.len(), featurizer.encoder().width()), values)?)
}
