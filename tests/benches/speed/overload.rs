//! A public server under twice the load that it can bear, from many clients.

use wolfcheck_tests::{
    Sandbox, Server,
    load::{Load, Outcome},
};

use crate::{
    articles::{USUAL_WORDS, article, seconds_to_check},
    table::{Table, Target::*, median, percentile, seconds_of},
};

const MINUTES: usize = 10;
const WARM_UP: usize = 200;

fn metric(server: &Server, name: &str) -> f64 {
    let metrics = server.get("/metrics").text().unwrap();
    metrics.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim().parse().unwrap()
}

pub fn twice_the_load(table: &mut Table) {
    let sandbox =
        Sandbox::default().with("WOLFCHECK_PUBLIC", "true").with("WOLFCHECK_TRUSTED_PROXIES", "127.0.0.1/32");
    let sandbox = sandbox.with("WOLFCHECK_EXEMPT_CLIENTS", "127.0.0.1/32");
    let (server, mut numbers) = (sandbox.spawn_server(), 0..);
    let idle = median(
        numbers.by_ref().take(WARM_UP).map(|number| seconds_to_check(&server, &article(number, USUAL_WORDS))),
    );
    table.row("Checks a second that it can bear", idle.recip(), "", Unset);

    let (mut load, mut memory) = (Load::on(&server), Vec::new());
    for _ in 0..MINUTES {
        let texts = numbers.by_ref().take((120.0 / idle) as usize).map(|number| article(number, USUAL_WORDS));
        load.offer(2.0 / idle, texts);
        memory.push(metric(&server, "wolfcheck_resident_bytes") / 1e6);
    }
    let mut outcome = Outcome::default();
    let recovery = seconds_of(|| outcome = load.finish());
    table.row("Answers with 200", outcome.answered.len() as f64, "", AtLeast(1.0));
    table.row("Their time at the 95th percentile", percentile(95, outcome.answered), " s", AtMost(3.0));
    table.row("Answers with 429 and Retry-After", outcome.refused as f64, "", AtLeast(1.0));
    table.row("Other answers, or none", outcome.others as f64, "", AtMost(0.0));
    table.row("Memory after the second minute", memory[1], " MB", Unset);
    table.row("Memory after the last", memory[MINUTES - 1], " MB", AtMost((1.1 * memory[1]).round()));
    table.row("Until the queue is empty again", recovery, " s", AtMost(30.0));
    let after =
        median(numbers.take(20).map(|number| seconds_to_check(&server, &article(number, USUAL_WORDS))));
    table.row("A check after that, against one before", after / idle, "×", AtMost(1.5));
}
