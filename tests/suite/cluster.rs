//! Two servers and two workers that share nothing but PostgreSQL and a bucket.

use std::{fs, time::Duration};

use serde_json::{Value, json};
use wolfcheck_tests::{Cluster, MEMBER, PASSWORD, Sandbox, Server, Worker, eventually};

use crate::{
    api::check_error,
    jobs::{is_finished, launch, rounds, team_sandbox, watch},
    mock_llm::MockLlm,
    operations::{holdings, train_and_promote},
    studies::materials,
    training::THEMES,
};

fn machines(cluster: &Cluster, sandbox: impl Fn() -> Sandbox) -> ([Server; 2], [Worker; 2]) {
    let [first, mut second] = [(); 2].map(|()| cluster.attach(sandbox()).serve());
    let first = first.signed_in();
    // Cookies ignore the port, so this is one browser that meets both servers.
    second.client = first.client.clone();
    ([first, second], [(); 2].map(|()| cluster.attach(sandbox()).work()))
}

fn live_on(server: &Server) -> Value {
    server.post("/api/v1/check", json!({"text": THEMES[0]}))
}

#[test]
fn a_job_is_taken_over_and_all_that_follows_works_through_either_server() {
    let (cluster, llm) = (Cluster::start(), MockLlm::start());
    // In a process of its own, since the tests of one process share the generator that dropout draws from.
    let alone = team_sandbox(&llm).spawn_server().signed_in();
    let expected = rounds(&watch(&alone, &launch(&alone, "top", None), 0).until(is_finished));
    let ([first, second], workers) = machines(&cluster, || team_sandbox(&llm));
    let late_link = json!({"invitation": second.set_up_secret, "name": "eve", "password": PASSWORD});
    check_error(second.send("/api/v1/accounts", &late_link), 422, "invalid", "link");
    assert_eq!(second.read("/api/v1/member")["name"], MEMBER);
    check_error(second.get("/api/v1/jobs/%00"), 422, "invalid", "null character");

    // The first worker freezes in its last round, and wakes after the other has finished the job.
    llm.ledger().delay = Duration::from_millis(100);
    let job = launch(&first, "top", None);
    watch(&second, &job, 0).until(|event| event["type"] == "candidate" && event["round"] == 3);
    let frozen = workers.iter().find(|worker| worker.log().contains("Running a job")).unwrap();
    frozen.signal("STOP");
    let events = watch(&second, &job, 0).until(is_finished);
    frozen.signal("CONT");
    assert_eq!(rounds(&events), expected);
    assert_eq!(events.iter().filter(|event| event["type"] == "round").count(), 4);
    eventually("the late worker to give up", || frozen.log().contains("taken it over"));
    assert_eq!(watch(&first, &job, events.len() - 1).until(|_| true), events[events.len() - 1..]);
    assert_eq!(first.read("/api/v1/detectors")["detectors"].as_array().unwrap().len(), 3);

    let id = events[events.len() - 2]["detector"].as_str().unwrap();
    first.post("/api/v1/live", json!({"detector": id, "override_reason": "A test."}));
    eventually("the other server to follow", || live_on(&second)["detector"] == id);
    assert_eq!(live_on(&first), live_on(&second));

    cluster.stop_database();
    assert_eq!(["/readyz", "/healthz"].map(|path| second.get(path).status()), [503, 200]);
    assert_eq!(live_on(&second)["detector"], id);
    cluster.start_database();
    eventually("the servers to be ready", || {
        [&first, &second].iter().all(|server| server.get("/readyz").status() == 200)
    });
    watch(&second, &launch(&first, "head", None), 0).until(is_finished);

    second.post("/api/v1/live/rollback", json!(null));
    assert_eq!(second.delete(&format!("/api/v1/detectors/{id}")).status(), 200);
    eventually("the other server to forget it", || {
        first.send("/api/v1/check", &json!({"text": THEMES[0], "detector": id})).status() == 404
    });
}

#[test]
fn a_team_moves_to_several_machines_where_a_study_spreads_over_the_workers() {
    let (cluster, llm) = (Cluster::start(), MockLlm::start());
    let with_library = || {
        let sandbox = team_sandbox(&llm);
        materials::write(&sandbox.path(""));
        sandbox
    };
    let alone = with_library().spawn_server().signed_in();
    let (job, _) = train_and_promote(&alone);
    let mover = cluster.attach(Sandbox::default());
    alone.sandbox.json(&format!("backup {}", mover.path("team.tar").display()));
    mover.json("restore team.tar");
    let ([first, second], workers) = machines(&cluster, with_library);
    assert_eq!(holdings(&second, &job), holdings(&alone, &job));

    let study = |server: &Server| {
        let [train, test] = ["train.csv", "test.csv"].map(|name| {
            let file = fs::read(server.sandbox.path(name)).unwrap();
            server.upload(&format!("/api/v1/datasets?name={name}"), file).json::<Value>().unwrap()["id"]
                .clone()
        });
        let network =
            json!({"name": "GloVe", "embedding": "glove", "source": "glove.txt", "width": 16, "epochs": 8});
        let study = json!({"train": train, "test": test, "network": [network], "defences": ["tr", "repair"], "runs": 4});
        let id = server.post("/api/v1/studies", study)["id"].as_str().unwrap().to_owned();
        watch(server, &format!("/api/v1/jobs/{id}"), 0).until(is_finished);
        format!("/api/v1/studies/{id}")
    };
    let (shared, single) = (study(&first), study(&alone));
    let cells = workers.each_ref().map(|worker| worker.log().matches("Running a cell").count());
    assert!(cells[0] > 0 && cells[1] > 0 && cells[0] + cells[1] == 8, "{cells:?}");
    let answers = |server: &Server, study| server.get(&format!("{study}/files/answers.csv")).text().unwrap();
    assert_eq!(answers(&second, &shared), answers(&alone, &single));
    second.post(
        &format!("{shared}/detectors"),
        json!({"subject": "GloVe", "defence": "repair", "name": "kept"}),
    );
    first.post("/api/v1/check", json!({"text": THEMES[0], "detector": "kept"}));

    let back = Sandbox::default();
    mover.json(&format!("backup {}", back.path("team.tar").display()));
    back.json("restore team.tar");
    assert_eq!(holdings(&back.serve().signed_in(), &job), holdings(&first, &job));
}

#[test]
fn the_two_urls_go_together() {
    Sandbox::default().check_fails("detectors --files-url s3://bucket", "go together");
    Sandbox::default()
        .check_fails("detectors --files-url s3://bucket --database-url mysql://db", "postgres://");
}
