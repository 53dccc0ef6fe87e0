//! The list of jobs, page by page.

use serde_json::{Value, json};
use wolfcheck_tests::Sandbox;

use super::{path_of, upload};
use crate::api::check_error;

#[test]
fn pages_hold_each_job_once_while_jobs_come_and_go() {
    let server = Sandbox::default().with("WOLFCHECK_NO_WORKER", "true").serve().signed_in();
    let dataset = upload(&server, 0..30);
    let train = || server.post("/api/v1/jobs", json!({"dataset": dataset, "method": "vanilla"}));
    let study = server.post("/api/v1/studies", json!({"test": dataset, "llm": [{"name": "Judge"}]}));
    let mut trainings: Vec<Value> = (0..5).map(|_| train()).collect();
    trainings.reverse();
    let page = |query: &str| server.read(&format!("/api/v1/jobs?{query}"));
    let after = |earlier: &Value| {
        page(&format!("kind=training&limit=2&before={}", earlier["next"].as_str().unwrap()))
    };

    let first = page("kind=training&limit=2");
    train();
    server.post(&format!("{}/cancel", path_of(&trainings[1])), json!(null));
    assert_eq!(server.delete(&path_of(&trainings[1])).status(), 200);
    let second = after(&first);
    let third = after(&second);
    assert_eq!(
        [&first, &second, &third].map(|page| page["jobs"].as_array().unwrap().clone()).concat(),
        trainings
    );
    assert_eq!(third["next"], Value::Null);
    assert_eq!(page("kind=study")["jobs"], json!([study]));
    assert_eq!(page("")["jobs"].as_array().unwrap().len(), 6);

    for (query, cause) in [("limit=0", "limit"), ("limit=1001", "limit"), ("before=yesterday", "next")] {
        check_error(server.get(&format!("/api/v1/jobs?{query}")), 422, "invalid", cause);
    }
}
