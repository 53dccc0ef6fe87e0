//! When verdicts are computed in int8 or fp16 or in batches, and how far that moves them.

use std::{path::Path, process::Command};

use itertools::iproduct;
use ndarray::{Array1, Axis, arr1, stack};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use wolfcheck_detectors::{
    Cuts, Detector, Featurizer, ReadingOptions,
    bundle::{Bundle, Probe, Provenance},
    kinds::head::{Dense, FeatureStatistics, HeadWeights},
};
use wolfcheck_models::{Pooling, Precision, encoder::Encoders};
use wolfcheck_shared::{
    examples::{MIRACLE_CURE, QUIET_HOAX, WIRE_REPORT},
    passages::Grain,
    verdict::Verdict,
};
use wolfcheck_tests::Sandbox;

use crate::parity::{on_each_provider, on_each_provider_with};

#[test]
fn int8_moves_the_starters_scores_only_a_little() {
    let texts = [
        "The mayor opened a new library on Monday, after two years of building.".to_owned(),
        "You won't BELIEVE what this actress said about her secret twins!".to_owned(),
        [QUIET_HOAX, WIRE_REPORT, MIRACLE_CURE].join("\n\n"),
    ];
    let scores = |variable, value| {
        let server =
            Sandbox::default().with(variable, value).with("WOLFCHECK_PROVIDER", "cpu").spawn_server();
        texts.each_ref().map(|text| {
            server.post("/api/v1/check", json!({"text": text}))["probabilities"]["fake"].as_f64().unwrap()
        })
    };
    let exact = scores("WOLFCHECK_PRECISION", "fp32");
    for rounded in [scores("WOLFCHECK_PRECISION", "auto"), scores("WOLFCHECK_MAX_INSTRUCTIONS", "avx2")] {
        assert_ne!(exact, rounded);
        assert!(exact.iter().zip(rounded).all(|(a, b)| (a - b).abs() < 0.03), "{exact:?} {rounded:?}");
    }
}

/// Heads on two layers of the starters' encoder, for which a text's log-odds in fp32 can be set at will.
struct Heads {
    encoders: Encoders,
    featurizer: Featurizer,
    /// Of [`Self::TEXT`], in fp32.
    vector: Array1<f32>,
    /// What int8 adds to that.
    error: Array1<f32>,
    /// The part of it that is unlike any error in the encoder's own sample.
    surprise: Array1<f32>,
}

impl Heads {
    /// It takes two windows.
    const TEXT: &str = QUIET_HOAX;

    fn new() -> Self {
        let encoders = on_each_provider().pop().unwrap();
        let exact = encoders.open_source("FacebookAI/roberta-base", Some(2)).unwrap();
        let rounded = encoders.open_in(Precision::Int8, exact.id(), None).unwrap();
        let sample = encoders.fallback_for(&rounded, None).unwrap();
        let reading = ReadingOptions {
            repair: false,
            window_tokens: 64,
            later_share: 0.5,
            pooling: Pooling::Mean,
            cuts: Cuts::Tokens,
            neutralise: false,
            verbatim: false,
        };
        let [featurizer, rounded] =
            [exact, rounded].map(|each| Featurizer::new(each, reading, 1_000).unwrap());
        let [vector, rounded] = [&featurizer, &rounded]
            .map(|each| each.features(Self::TEXT, &CancellationToken::new()).unwrap().vector);
        let (error, mut axes) = (rounded - &vector, Vec::<Array1<f32>>::new());
        for row in sample.errors().rows().into_iter().chain([error.view()]) {
            axes.push(
                axes.iter()
                    .fold(row.to_owned(), |rest, axis| &rest - axis * (axis.dot(&rest) / axis.dot(axis))),
            );
        }
        Self { encoders, featurizer, vector, error, surprise: axes.pop().unwrap() }
    }

    /// Its first output is `value` in fp32, and int8 adds `swing` to that. It is an ordinary layer otherwise.
    fn layer(&self, value: f32, swing: f32) -> Dense {
        let along = &self.surprise / self.surprise.dot(&self.error);
        let any = Array1::from_shape_fn(self.error.len(), |at| 0.3 * (at as f32).powi(2).sin());
        let slope = &any + &(along * (swing - any.dot(&self.error)));
        Dense {
            weight: stack![Axis(0), slope, &slope * 0.0],
            bias: arr1(&[value - slope.dot(&self.vector), 0.0]),
        }
    }

    fn bundle(&self, head: &HeadWeights) -> Bundle {
        let training = json!({"method": "vanilla", "date": "", "seed": 0, "settings": {}, "data": []});
        let provenance = Provenance {
            id: None,
            description: String::new(),
            labels: vec!["fake".into(), "real".into()],
            deceptive: vec!["fake".into()],
            training: serde_json::from_value(training).unwrap(),
        };
        Bundle::of_head(&self.featurizer, head, provenance).unwrap()
    }

    fn open(&self, bundle: &Bundle) -> [Detector; 2] {
        [Detector::open_quickest, Detector::open]
            .map(|open| open(bundle.clone(), &self.encoders, 1_000).unwrap())
    }

    /// Checks that the verdict is fp32's, and gives the number of windows that were read again.
    fn reruns(&self, bundle: &Bundle) -> usize {
        let ([served, exact], cancel) = (self.open(bundle), CancellationToken::new());
        assert_eq!(served.encoder().unwrap().precision(), Precision::Int8);
        let (verdict, rounding) = served.predict_with_rounding(Self::TEXT, &cancel).unwrap();
        let answer = |verdict: &Verdict| (verdict.band.label.clone(), verdict.band.strength, verdict.doubt());
        assert_eq!(answer(&verdict), answer(&exact.predict(Self::TEXT, &cancel).unwrap()));

        let (explained, highlights) = served.explain(Self::TEXT, Grain::Sentences, &cancel).unwrap();
        let [fake, real] = ["fake", "real"].map(|label| verdict.probabilities[label]);
        assert!((explained.probabilities["fake"] - fake).abs() < 1e-6);
        let weights: f64 = highlights.unwrap().passages.iter().map(|passage| passage.weight).sum();
        assert!((weights - (fake / real).ln()).abs() < 1e-3);
        rounding.windows_read_again
    }
}

#[test]
fn a_text_that_int8_would_push_over_a_threshold_gets_the_verdict_of_fp32() {
    const SWING: f32 = 2e-3;
    let heads = Heads::new();
    let log_odds = |probability: f32| (probability / (1.0 - probability)).ln();
    let clear = || HeadWeights::linear(heads.layer(log_odds(0.9), SWING));
    assert_eq!(heads.reruns(&heads.bundle(&clear())), 0);

    // Between the labels, and where a detector that is not calibrated starts to lean and to be clear.
    for (threshold, side) in iproduct!([0.2, 0.4, 0.5, 0.6, 0.8], [-1.0, 1.0]) {
        let head = HeadWeights::linear(heads.layer(log_odds(threshold) - side * SWING / 2.0, side * SWING));
        assert_eq!(heads.reruns(&heads.bundle(&head)), 2, "{threshold}");
    }

    let on_the_edge = || Some(heads.layer(-SWING / 2.0, SWING));
    assert_eq!(heads.reruns(&heads.bundle(&HeadWeights { not_news: on_the_edge(), ..clear() })), 2);

    // Whether it was rewritten matters only where that raises the threshold.
    let mut bundle = heads.bundle(&HeadWeights { rewritten: on_the_edge(), ..clear() });
    assert_eq!(heads.reruns(&bundle), 0);
    let calibration = json!({
        "by_corpus": false, "scale": 1, "offsets": [0, 0], "answers_from": 0.7, "answers_rewrites_from": 0.97, "bands": []
    });
    bundle.card.calibration = Some(serde_json::from_value(calibration).unwrap());
    assert_eq!(heads.reruns(&bundle), 2);

    let typical = FeatureStatistics { mean: &heads.vector - 1.0, spread: Array1::ones(heads.vector.len()) };
    let mut bundle = heads.bundle(&HeadWeights { typical: Some(typical), ..clear() });
    bundle.card.scope.farthest = Some(1.0 + heads.error.mean().unwrap() / 2.0);
    assert_eq!(heads.reruns(&bundle), 2);
}

#[test]
fn a_detector_that_int8_sways_on_its_probes_or_its_validation_rows_runs_in_fp32() {
    let (heads, cancel) = (Heads::new(), CancellationToken::new());
    let precision = |bundle: &Bundle| heads.open(bundle)[0].encoder().unwrap().precision();
    let texts = [WIRE_REPORT, Heads::TEXT];
    let after_check = |swing: f32| {
        let mut bundle = heads.bundle(&HeadWeights::linear(heads.layer(-swing / 2.0, swing)));
        // So that only the rows can tell.
        bundle.card.probes.clear();
        let [served, exact] = heads.open(&bundle);
        bundle.card.rounding = served.check_rounding(&exact, &texts, &cancel).unwrap();
        precision(&bundle)
    };
    assert_eq!([2e-3, 5.0].map(after_check), [Precision::Int8, Precision::Fp32]);

    // A card from before that check, with a probe that int8 moves from 0.38 to 0.62.
    let mut older = heads.bundle(&HeadWeights::linear(heads.layer(-0.5, 1.0)));
    let fake = 1.0 / (1.0 + 0.5_f64.exp());
    older.card.probes = vec![Probe { text: Heads::TEXT.into(), probabilities: vec![fake, 1.0 - fake] }];
    assert_eq!(precision(&older), Precision::Fp32);
}

#[test]
fn a_new_detector_is_checked_in_int8_on_its_own_rows() {
    let sandbox = Sandbox::default().with("WOLFCHECK_PROVIDER", "cpu");
    let rows = [(MIRACLE_CURE, "fake"), (WIRE_REPORT, "real")].into_iter().flat_map(|(text, label)| {
        let words = Vec::from_iter(text.split_whitespace());
        (0..10).map(move |row| {
            format!("{}\n", json!({"text": words[6 * row..][..12].join(" "), "label": label}))
        })
    });
    sandbox.write("rows.jsonl", rows.collect::<String>());
    sandbox.json("train --name checked --train rows.jsonl --encoder FacebookAI/roberta-base --layers 2");
    let check = &sandbox.json("detectors checked")["rounding"];
    assert_eq!(
        [&check["precision"], &check["rows"], &check["differing"]],
        [&json!("int8"), &json!(20), &json!(0)]
    );
    assert!(check["is_faithful"] == true && check["largest_move"].as_f64().unwrap() > 0.0, "{check}");
}

/// The CPU computes an fp16 graph in fp32, so there this tests its weights, its padding and its mask.
#[test]
fn the_fp16_graph_gives_each_padded_window_its_own_states() {
    for encoders in on_each_provider_with(|runtime| runtime.with_batch_tokens(4_096)) {
        let starter =
            Bundle::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../backend/starters/starter-plain"));
        let [exact, halved] = [Precision::Fp32, Precision::Fp16].map(|precision| {
            Detector::open_in(precision, starter.as_ref().unwrap().clone(), &encoders, 1_000).unwrap()
        });
        let [exact_encoder, halved_encoder] = [&exact, &halved].map(|detector| detector.encoder().unwrap());
        let tokens = exact_encoder.tokenize(WIRE_REPORT).unwrap();
        let windows = [&tokens[..5], &tokens[..90], &tokens[40..70]];
        for (window, padded) in windows.iter().zip(halved_encoder.states_of_each(&windows).unwrap()) {
            let error = (exact_encoder.states(window).unwrap() - padded).abs().mean().unwrap();
            assert!((1e-6..5e-3).contains(&error), "{error}");
        }
        let text = [QUIET_HOAX, WIRE_REPORT].concat();
        let [exact, halved] = [exact, halved]
            .map(|each| each.check(&text, &CancellationToken::new()).unwrap().probabilities["fake"]);
        assert!((exact - halved).abs() < 0.01, "{exact} {halved}");
    }
}

#[test]
fn sharing_batches_leaves_each_verdict_as_it_was() {
    let texts =
        [QUIET_HOAX.repeat(3), WIRE_REPORT.repeat(2), "A short one.".to_owned(), WIRE_REPORT.repeat(2)];
    // Under `auto` too, a text near a threshold is read in fp32, whose sums a batch puts in another order.
    for (precision, tolerance) in [("fp32", 1e-4), ("auto", 1e-5)] {
        let [alone, together] = ["0", "4096"].map(|tokens| {
            let sandbox =
                Sandbox::default().with("WOLFCHECK_PROVIDER", "cpu").with("WOLFCHECK_PRECISION", precision);
            let batch = sandbox
                .with("WOLFCHECK_BATCH_TOKENS", tokens)
                .serve()
                .post("/api/v1/check/batch", json!({"texts": texts}));
            [0, 1, 2, 3].map(|place| batch["results"][place]["probabilities"]["fake"].as_f64().unwrap())
        });
        assert!(
            alone.iter().zip(together).all(|(a, b)| (a - b).abs() <= tolerance),
            "{alone:?} {together:?}"
        );
    }
}

#[test]
#[ignore = "needs qemu-x86_64, from Debian's qemu-user"]
fn int8_holds_without_vnni() {
    let sandbox = Sandbox::default();
    // It is far from every threshold, so it is not read again in fp32.
    sandbox.write("post.txt", WIRE_REPORT.lines().next().unwrap());
    // Emulated, it would take minutes to round the weights.
    assert!(
        sandbox.clone().with("WOLFCHECK_MAX_INSTRUCTIONS", "avx2").run("check post.txt").status.success()
    );
    let (exact, check) =
        (sandbox.json("check post.txt --precision fp32"), sandbox.command("check post.txt --json"));
    let mut emulated = Command::new("qemu-x86_64");
    emulated.args(["-cpu", "Haswell"]).arg(check.get_program()).args(check.get_args());
    let output = emulated.env("WOLFCHECK_DATA_DIR", "data").current_dir(sandbox.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let rounded: Value = serde_json::from_slice(&output.stdout).unwrap();
    let [exact, rounded] = [exact, rounded].map(|verdict| verdict["probabilities"]["fake"].as_f64().unwrap());
    // Any nearer, and it would have fallen back to fp32.
    assert!((1e-6..0.05).contains(&(exact - rounded).abs()), "{exact} {rounded}");
}
