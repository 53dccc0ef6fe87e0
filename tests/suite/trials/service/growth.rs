//! The team's pages with 10,000 jobs and 100,000 reviews, against a tenth of that.

use std::time::Instant;

use itertools::Itertools;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, SqliteConnection, query, query_scalar, sqlite::SqliteConnectOptions};
use tokio::runtime::Runtime;
use wolfcheck_tests::{Sandbox, Server, Target::*};

use super::{Table, percentile};
use crate::jobs::{is_finished, launch, team_sandbox, watch};
use crate::mock_llm::MockLlm;

const JOBS: usize = 10_000;
const REVIEWS_FOR_A_JOB: usize = 10;
const REPEATS: usize = 31;

/// What each asks for under `/api/v1`, after `FRAME`.
const PAGES: [(&str, &str); 9] = [
    ("Datasets", "datasets"),
    ("Train", "datasets methods reviews?limit=0 jobs?kind=training&limit=20"),
    ("Evaluate", "datasets methods jobs?kind=study&limit=20"),
    ("Job", "jobs/JOB methods"),
    ("Detectors", "live promotions datasets detectors/starter-plain/card"),
    ("Reviews", "reviews?limit=20 reviews?state=dismissed&limit=20 datasets"),
    ("Fact-checks", "fact-checks/status fact-checks/sources"),
    ("Team", "members invitations tokens"),
    ("Storage", "storage"),
];
const FRAME: &str = "status detectors member";

/// Adds `count` copies of each row. `changes` gives some columns' values, in terms of the copy's `copy`.
async fn copy_rows(database: &mut SqliteConnection, table: &str, count: usize, changes: &[(&str, &str)]) {
    let columns = query_scalar("SELECT name FROM pragma_table_info($1)").bind(table);
    let columns: Vec<String> = columns.fetch_all(&mut *database).await.unwrap();
    let values = columns.iter().map(|column| {
        changes.iter().find(|(changed, _)| changed == column).map_or(column.as_str(), |(_, value)| value)
    });
    let sql = format!(
        "WITH RECURSIVE copies (copy) AS (SELECT 1 UNION ALL SELECT copy + 1 FROM copies WHERE copy < {count}) \
         INSERT INTO {table} SELECT {} FROM {table}, copies",
        values.format(", ")
    );
    query(AssertSqlSafe(sql)).execute(database).await.unwrap();
}

/// The API would take hours, and it refuses more than 500 waiting reviews.
async fn multiply(sandbox: &Sandbox, jobs: usize) {
    let options = SqliteConnectOptions::new().filename(sandbox.path("data/wolfcheck.db"));
    let database = &mut SqliteConnection::connect_with(&options).await.unwrap();
    let earlier = ("created", "strftime('%Y-%m-%dT%H:%M:%fZ', created, -copy || ' minutes')");
    let (id, job) = (("id", "id || '-' || copy"), ("job", "job || '-' || copy"));
    copy_rows(database, "jobs", jobs - 1, &[id, earlier]).await;
    copy_rows(database, "job_datasets", jobs - 1, &[job]).await;
    copy_rows(database, "events", jobs - 1, &[job]).await;
    let dismissed = ("dismissed", "CASE copy % 2 WHEN 0 THEN created END");
    copy_rows(database, "reviews", REVIEWS_FOR_A_JOB * jobs - 1, &[id, earlier, dismissed]).await;
    query("UPDATE job_counts SET finished = $1").bind(jobs as i64).execute(database).await.unwrap();
}

/// Gives the id of a job too. The job, its events and the review that are copied are real.
fn server_with(llm: &MockLlm, jobs: usize) -> (Server, String) {
    let server = team_sandbox(llm).spawn_server().signed_in();
    let job = launch(&server, "head", None);
    watch(&server, &job, 0).until(is_finished);
    server.post("/api/v1/disputes", json!({"text": "The moon was sold.", "label": "fake", "consent": true}));
    Runtime::new().unwrap().block_on(multiply(&server.sandbox, jobs));
    let newest: Value = server.read("/api/v1/jobs?limit=20");
    assert_eq!(newest["jobs"].as_array().unwrap().len(), 20);
    (server, job.trim_start_matches("/api/v1/jobs/").to_owned())
}

pub fn tenfold(table: &mut Table) {
    let llm = MockLlm::start();
    let servers = [JOBS / 10, JOBS].map(|jobs| server_with(&llm, jobs));
    let pages = PAGES.map(|(page, own)| {
        let paths = FRAME.split(' ').chain(own.split(' ')).map(|path| format!("/api/v1/{path}"));
        (format!("the {page} page"), paths.collect_vec())
    });
    for (page, paths) in pages.into_iter().chain([("`/metrics`".to_owned(), vec!["/metrics".to_owned()])]) {
        let seconds = |(server, job): &(Server, String)| {
            let start = Instant::now();
            for path in &paths {
                server.get(&path.replace("JOB", job)).error_for_status().unwrap().bytes().unwrap();
            }
            start.elapsed().as_secs_f64()
        };
        // In turns, so that a change in the machine's speed falls on both.
        let times = (0..REPEATS).map(|_| servers.each_ref().map(seconds)).collect_vec();
        let [small, large] = [0, 1].map(|size| percentile(50, times.iter().map(|pair| pair[size])));
        let work =
            format!("10,000 jobs and 100,000 reviews: {page} ({:.0} ms), against a tenth", 1e3 * large);
        table.row(&work, large / small, "×", AtMost(2.0));
    }
}
