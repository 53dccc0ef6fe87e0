//! Jobs whose LLM hangs, is down or has no credit, and a worker that freezes.

use std::{env, path::Path, process::Command, time::Duration};

use serde_json::{Value, json};
use wolfcheck_tests::{Cluster, Sandbox, Server, eventually};

use super::{is_finished, launch, path_of, team_sandbox, upload, watch};
use crate::mock_llm::MockLlm;

fn launch_without_llm(server: &Server) -> String {
    let request =
        json!({"dataset": upload(server, 0..30), "method": "vanilla", "recipe": {"encoder": "encoder"}});
    path_of(&server.post("/api/v1/jobs", request))
}

fn reason_for_pause(server: &Server, job: &str) -> String {
    watch(server, job, 0).until(|event| event["state"] == "paused").last().unwrap()["message"].to_string()
}

#[test]
fn cancelling_frees_the_worker_from_an_llm_that_hangs() {
    let llm = MockLlm::start();
    llm.ledger().delay = Duration::from_secs(3_600);
    let server = team_sandbox(&llm).serve().signed_in();
    let study = json!({"test": upload(&server, 0..8), "attacks": [], "llm": [{"name": "Judge"}]});
    let jobs = [launch(&server, "head", None), path_of(&server.post("/api/v1/studies", study))];
    for job in jobs {
        watch(&server, &job, 0).until(|event| event["state"] == "running");
        eventually("a request to hang", || llm.ledger().at_once > 0);
        server.post(&format!("{job}/cancel"), json!(null));
    }
    watch(&server, &launch_without_llm(&server), 0).until(is_finished);
    eventually("the requests to be dropped", || llm.ledger().at_once == 0);
}

#[test]
fn an_outage_pauses_a_job_which_lets_others_pass_and_goes_on_by_itself() {
    let llm = MockLlm::start();
    llm.ledger().is_down = true;
    let server = team_sandbox(&llm).serve().signed_in();
    let (job, cancelled) = (launch(&server, "head", Some(1_000_000)), launch(&server, "head", None));
    let reason = reason_for_pause(&server, &job);
    assert!(reason.contains("503") && reason.contains("by itself"), "{reason}");
    reason_for_pause(&server, &cancelled);
    server.post(&format!("{cancelled}/cancel"), json!(null));
    watch(&server, &launch_without_llm(&server), 0).until(is_finished);

    llm.ledger().is_down = false;
    watch(&server, &job, 0).until(is_finished);
    assert_eq!(server.read(&job)["request"]["token_budget"], 1_000_000);
    assert_eq!(server.read(&cancelled)["state"], "cancelled");
}

#[test]
fn spent_credit_pauses_a_job_and_says_why() {
    let llm = MockLlm::start();
    llm.ledger().script.extend(vec![(402, json!({"error": {"message": "Add funds to go on"}})); 100]);
    let server = team_sandbox(&llm).serve().signed_in();
    let job = launch(&server, "head", None);
    let reason = reason_for_pause(&server, &job);
    assert!(reason.contains("Add funds") && !reason.contains("by itself"), "{reason}");
    llm.ledger().script.clear();
    server.post(&format!("{job}/resume"), json!({}));
    watch(&server, &job, 0).until(is_finished);
}

fn psql(sandbox: &Sandbox, sql: &str) -> String {
    let settings = sandbox.command("");
    let (_, url) = settings.get_envs().find(|(name, _)| *name == "WOLFCHECK_DATABASE_URL").unwrap();
    let program = Path::new(&env::var_os("WOLFCHECK_TEST_SERVERS").unwrap()).join("bin/psql");
    let output = Command::new(program).args(["-Atc", sql]).arg(url.unwrap()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_worker_that_freezes_in_a_transaction_loses_its_locks() {
    // Keeps the worker's transaction open for long enough to stop it there, and shortens the limit if it has one.
    const TRAP: &str = "
        CREATE FUNCTION trap() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF current_setting('idle_in_transaction_session_timeout') = '30s' THEN
                PERFORM set_config('idle_in_transaction_session_timeout', '1s', true);
            END IF;
            PERFORM pg_sleep(2);
            RETURN NEW;
        END $$;
        CREATE TRIGGER trap AFTER INSERT ON events FOR EACH ROW WHEN (NEW.number IN (2, 3)) EXECUTE FUNCTION trap()";
    let (cluster, llm) = (Cluster::start(), MockLlm::start());
    let server = cluster.attach(team_sandbox(&llm)).serve().signed_in();
    let sql = |sql: &str| psql(&server.sandbox, sql);
    let sessions = |condition: &str| sql(&format!("SELECT pid FROM pg_stat_activity WHERE {condition}"));
    let worker = cluster.attach(team_sandbox(&llm)).work();
    let freeze_in_trap = || {
        let mut session = String::new();
        eventually("the worker to enter the trap", || {
            session = sessions("wait_event = 'PgSleep'");
            !session.is_empty()
        });
        worker.signal("STOP");
        eventually("its session to be ended", || sessions(&format!("pid = {session}")).is_empty());
    };

    // Event 2 is written by the claim, and event 3 by the attempt.
    sql(TRAP);
    let job = launch_without_llm(&server);
    freeze_in_trap();
    worker.signal("CONT");
    eventually("the claim to be made again", || server.read(&job)["state"] == "running");
    freeze_in_trap();
    sql("DROP TRIGGER trap ON events");
    let cancelled: Value = server.post(&format!("{job}/cancel"), json!(null));
    assert_eq!(cancelled["state"], "cancelled");
}
