//! Articles a second over HTTP, beside what a user would pick instead, and what that speed does to the verdicts.

use std::{fs, time::Instant};

use serde_json::{Value, json};
use wolfcheck_models::InstructionSet;
use wolfcheck_shared::{api::STARTER_PLAIN, examples::QUIET_HOAX};
use wolfcheck_tests::{Sandbox, Server};

use crate::{
    articles::{USUAL_WORDS, article, data_folder, news},
    fidelity::{self, MOST_MOVE},
    peers::Peers,
    table::{Table, Target::*},
};

/// The contenders take turns, so that a change in the machine's speed hits all of them.
const TURNS: usize = 6;
const SHORT_WORDS: usize = 160;
/// Twice the weights of the starters' nine layers. Attention's own products are left out.
const OPERATIONS_A_TOKEN: f64 = 2.0 * 9.0 * 12.0 * 768.0 * 768.0;
/// The switches of PyTorch and its two libraries of matrix products.
const PYTORCH_ON_AVX2: [(&str, &str); 3] =
    [("ATEN_CPU_CAPABILITY", "avx2"), ("MKL_ENABLE_INSTRUCTIONS", "AVX2"), ("ONEDNN_MAX_CPU_ISA", "AVX2")];

#[derive(Clone, Copy)]
enum Contender<'a> {
    Ours(&'a Server),
    /// Its name in `peers.py`, and the most windows in a batch.
    Peer(&'a str, usize),
}

const TRANSFORMERS: Contender = Contender::Peer("transformers", 8);
/// Which batch is quicker depends on the processor's caches.
const DYNAMIC: [Contender; 2] = [Contender::Peer("dynamic", 1), Contender::Peer("dynamic", 8)];

#[derive(Default)]
struct Record {
    seconds: f64,
    log_odds: Vec<f64>,
    /// Only peers count them.
    tokens: f64,
}

impl Record {
    /// Over all turns. A median would leave out the texts that are read again in fp32.
    fn rate(&self) -> f64 {
        self.log_odds.len() as f64 / self.seconds
    }

    fn print(&self, table: &mut Table, name: &str, reference: &Self) {
        let squares = self.log_odds.iter().zip(&reference.log_odds).map(|(a, b)| (a - b).powi(2));
        let error = (squares.sum::<f64>() / self.log_odds.len() as f64).sqrt();
        table.row(&format!("{name} (log-odds off by {error:.2})"), self.rate(), " a second", Unset);
    }

    fn add(&mut self, contender: Contender, peers: &mut Peers, texts: &[String]) {
        match contender {
            Contender::Ours(server) => {
                let start = Instant::now();
                let batch =
                    server.post("/api/v1/check/batch", json!({"texts": texts, "detector": STARTER_PLAIN}));
                self.seconds += start.elapsed().as_secs_f64();
                let log =
                    |verdict: &Value, label: &str| verdict["probabilities"][label].as_f64().unwrap().ln();
                let verdicts = batch["results"].as_array().unwrap();
                self.log_odds
                    .extend(verdicts.iter().map(|verdict| log(verdict, "fake") - log(verdict, "real")));
            }
            Contender::Peer(peer, most) => {
                let answer = peers.ask(json!({"task": "check", "peer": peer, "most": most, "texts": texts}));
                self.seconds += answer["seconds"].as_f64().unwrap();
                self.tokens += answer["tokens"].as_f64().unwrap();
                self.log_odds.extend(serde_json::from_value::<Vec<f64>>(answer["log_odds"].clone()).unwrap());
            }
        }
    }
}

fn race<const N: usize>(contenders: [Contender; N], peers: &mut Peers, texts: &[String]) -> [Record; N] {
    // Some of the short texts are sure to land near a threshold, which opens the fp32 graph.
    let scraps = QUIET_HOAX.split_whitespace().take(12).map(str::to_owned);
    let warm_up: Vec<_> = scraps.chain([article(999, SHORT_WORDS)]).collect();
    contenders.iter().for_each(|&contender| Record::default().add(contender, peers, &warm_up));
    let mut records = [(); N].map(|()| Record::default());
    for texts in texts.chunks(texts.len() / TURNS) {
        records
            .iter_mut()
            .zip(contenders)
            .for_each(|(record, contender)| record.add(contender, peers, texts));
    }
    records
}

fn invented(count: usize, words: usize) -> Vec<String> {
    (0..count).map(|number| article(number, words)).collect()
}

fn on_cpu() -> Sandbox {
    Sandbox::default().with("WOLFCHECK_PROVIDER", "cpu")
}

fn processor() -> String {
    let about = fs::read_to_string("/proc/cpuinfo").unwrap();
    let field = |name: &str| {
        let mut fields = about.lines().filter_map(|line| line.split_once(':'));
        fields.find(|(key, _)| key.trim() == name).map_or("unknown", |(_, value)| value.trim())
    };
    format!("{}, family {}, model {}", field("model name"), field("cpu family"), field("model"))
}

pub fn against_peers(table: &mut Table) {
    let servers =
        ["auto", "fp32"].map(|precision| on_cpu().with("WOLFCHECK_PRECISION", precision).spawn_server());
    let ([ours, ours_in_fp32], mut peers) = (servers.each_ref().map(Contender::Ours), Peers::start());
    let ceiling = peers.ask(json!({"task": "ceilings"}))["int8"].as_f64().unwrap();
    let set = InstructionSet::quickest().map_or("no int8 kernels".to_owned(), |set| set.to_string());

    let contenders =
        [ours, ours_in_fp32, TRANSFORMERS, Contender::Peer("onnxruntime", 1), DYNAMIC[0], DYNAMIC[1]];
    let [quick, exact, reference, optimised, alone, batched] =
        race(contenders, &mut peers, &invented(24, USUAL_WORDS));
    let dynamic = if alone.rate() > batched.rate() { alone } else { batched };
    quick.print(
        table,
        &format!("{USUAL_WORDS}-word articles on {} ({set}): Wolfcheck", processor()),
        &reference,
    );
    exact.print(table, "Wolfcheck, `--precision fp32`", &reference);
    reference.print(table, "transformers, fp32", &reference);
    optimised.print(table, "ONNX Runtime from Python, optimised, fp32", &reference);
    dynamic.print(table, "ONNX Runtime from Python, optimised, dynamic int8", &reference);
    ratios(table, "", &quick, &reference, &dynamic);
    let work = format!("Share of PyTorch's int8 ceiling, {:.0} billion operations a second", ceiling / 1e9);
    table.row(&work, 100.0 * reference.tokens * OPERATIONS_A_TOKEN / quick.seconds / ceiling, "%", Unset);

    let Some(texts) = news(60, USUAL_WORDS) else { return };
    let [quick, reference, alone, batched] =
        race([ours, TRANSFORMERS, DYNAMIC[0], DYNAMIC[1]], &mut peers, &texts);
    let dynamic = if alone.rate() > batched.rate() { alone } else { batched };
    quick.print(table, "Real news of the same length: Wolfcheck", &reference);
    ratios(table, ", on real news", &quick, &reference, &dynamic);
}

fn ratios(table: &mut Table, texts: &str, ours: &Record, transformers: &Record, dynamic: &Record) {
    table.row(&format!("Against transformers{texts}"), ours.rate() / transformers.rate(), "×", AtLeast(6.0));
    let work = format!("Against ONNX Runtime's dynamic int8{texts}");
    table.row(&work, ours.rate() / dynamic.rate(), "×", AtLeast(1.5));
}

/// Stands in for an older processor. ONNX Runtime has no such switch, so a rerun in fp32 still uses all instructions.
pub fn held_to_avx2(table: &mut Table) {
    if !InstructionSet::available().contains(&InstructionSet::Avx2) {
        return eprintln!("SKIPPED avx2: this processor does not have it");
    }
    let server = on_cpu().with("WOLFCHECK_MAX_INSTRUCTIONS", "avx2").spawn_server();
    let mut peers = Peers::start_with(&PYTORCH_ON_AVX2);
    for (kind, texts) in [("articles", Some(invented(36, SHORT_WORDS))), ("real news", news(90, SHORT_WORDS))]
    {
        let Some(texts) = texts else { continue };
        let [ours, reference] = race([Contender::Ours(&server), TRANSFORMERS], &mut peers, &texts);
        let work = format!("{SHORT_WORDS}-word {kind} on {}, held to AVX2: Wolfcheck", processor());
        ours.print(table, &work, &reference);
        table.row("Against transformers, held to AVX2", ours.rate() / reference.rate(), "×", AtLeast(3.5));
    }
}

/// Does nothing without a GPU.
pub fn on_cuda(table: &mut Table) {
    let server = Sandbox::default().spawn_server();
    if server.get("/api/v1/status").json::<Value>().unwrap()["provider"] != "cuda" {
        return;
    }
    let contenders = [Contender::Ours(&server), Contender::Peer("transformers-cuda", 64)];
    let [ours, reference] = race(contenders, &mut Peers::start(), &invented(TURNS * 64, USUAL_WORDS));
    ours.print(table, "Articles on CUDA: Wolfcheck", &reference);
    table.row("Against transformers in fp16", ours.rate() / reference.rate(), "×", AtLeast(3.0));
}

pub fn against_fp32(table: &mut Table) {
    let Some(data) = data_folder() else {
        return eprintln!("SKIPPED fidelity: set BENCH_DATA to the folder of the test sets");
    };
    for found in fidelity::of_starters(&data) {
        let name = &found.name;
        table.row(
            &format!("{name}: verdicts that differ from fp32's"),
            found.differing as f64,
            "",
            AtMost(0.0),
        );
        table.row(
            "The largest move of a probability",
            100.0 * found.largest_move,
            " points",
            AtMost(100.0 * MOST_MOVE),
        );
        table.row("Texts that were read again in fp32", 100.0 * found.read_again, "%", Unset);
    }
}
