//! Real encoders against the outputs of transformers, which `fixtures/transformers_reference.py` recorded.

use std::{env, path::PathBuf};

use serde_json::Value;
use wolfcheck_detect::{
    Provider, Runtime,
    encoder::Encoders,
    hub::{self, Hub},
};

#[test]
fn outputs_match_transformers() {
    let path = |variable| PathBuf::from(env::var_os(variable).expect("./run test sets this"));
    let cpu = Runtime::load(&path("WOLFCHECK_ONNXRUNTIME")).unwrap();
    let cases: Vec<Value> =
        serde_json::from_str(include_str!("../fixtures/transformers_reference.json")).unwrap();
    assert_eq!(cases.len(), 8);

    for runtime in cpu.on(Provider::Cuda).into_iter().chain([cpu]) {
        let encoders = Encoders::new(runtime, Hub::new(hub::DEFAULT_URL), &path("WOLFCHECK_CACHE_DIR"));
        for case in &cases {
            let count = |field: &str| case[field].as_u64().unwrap() as usize;
            let encoder =
                encoders.open_source(case["encoder"].as_str().unwrap(), Some(count("layers"))).unwrap();
            let states = encoder.states(&encoder.tokenize(case["text"].as_str().unwrap()).unwrap()).unwrap();
            assert_eq!(states.nrows(), count("tokens"));
            for (found, expected) in
                states.iter().step_by(count("stride")).zip(case["states"].as_array().unwrap())
            {
                let error = (f64::from(*found) - expected.as_f64().unwrap()).abs();
                assert!(error < 1e-3, "{} is off by {error}", case["encoder"]);
            }
        }
    }
}
