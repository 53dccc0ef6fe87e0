//! Speed and memory against their targets and peers. Run `./run bench [PART…]` on an idle machine.

mod articles;
mod checking;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../suite/browser/driver.rs"]
mod driver;
mod features;
#[path = "../accuracy/fidelity.rs"]
mod fidelity;
mod growth;
mod llm;
mod overload;
mod pages;
mod peers;
mod table;
mod throughput;
mod training;
mod windows;

use std::{env, process::ExitCode, thread};

use wolfcheck_tests::Sandbox;

use self::table::Table;

type Part = fn(&mut Table);

/// One downloads 3.4 GB, and the other takes over ten minutes.
const ONLY_BY_NAME: [&str; 2] = ["llm", "overload"];
const PARTS: &[(&str, Part)] = &[
    ("throughput", throughput::against_peers),
    ("avx2", throughput::held_to_avx2),
    ("fidelity", throughput::against_fp32),
    ("cuda", throughput::on_cuda),
    ("latency", checking::latency),
    ("edits", checking::edits),
    ("features", features::against_serving),
    ("windows", windows::added_word),
    ("beside-training", training::beside_checks),
    ("fine-tuning", training::step),
    ("pages", pages::load_and_attack),
    ("growth", growth::tenfold),
    ("llm", llm::tokens_a_second),
    ("overload", overload::twice_the_load),
];

fn main() -> ExitCode {
    // Cargo adds --bench.
    let wanted: Vec<String> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let names = PARTS.iter().map(|&(name, _)| name).collect::<Vec<_>>();
    if !wanted.iter().all(|part| names.contains(&part.as_str())) {
        eprintln!("The parts are {}", names.join(", "));
        return ExitCode::from(2);
    }
    // The first start may download the encoder and build its graph.
    let status: serde_json::Value = Sandbox::default().spawn_server().get("/api/v1/status").json().unwrap();
    println!("Provider {}, {} cores\n", status["provider"], thread::available_parallelism().unwrap());

    let mut table = Table::start();
    for &(name, part) in PARTS {
        if (wanted.is_empty() && !ONLY_BY_NAME.contains(&name)) || wanted.iter().any(|part| part == name) {
            part(&mut table);
        }
    }
    if table.is_all_met() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
