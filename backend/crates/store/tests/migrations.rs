use serde_json::json;
use sqlx::{SqlitePool, migrate::Migrator, query, raw_sql, sqlite::SqliteConnectOptions};
use tempfile::TempDir;
use wolfcheck_shared::{
    gate::GateRecord,
    jobs::{StudyRequest, TrainingRequest},
    team::{DatasetReport, Role},
};
use wolfcheck_store::{Location, Refusal, Store};

static MIGRATIONS: Migrator = sqlx::migrate!();

async fn database_at(migration: i64) -> (TempDir, SqlitePool) {
    let folder = tempfile::tempdir().unwrap();
    let options =
        SqliteConnectOptions::new().filename(folder.path().join("wolfcheck.db")).create_if_missing(true);
    let pool = SqlitePool::connect_with(options).await.unwrap();
    MIGRATIONS.run_to(migration, &pool).await.unwrap();
    (folder, pool)
}

#[tokio::test]
async fn jobs_without_a_kind_get_typed_payloads_and_keep_their_datasets() {
    let (folder, pool) = database_at(3).await;
    let study =
        json!({"name": "Ours", "train": "a", "test": "b", "rewrites": ["c"], "supplied": {"cnn": "d"}});
    for (id, request) in [
        (
            "1",
            json!({"dataset": "b", "name": null, "method": null, "recipe": {}, "token_budget": 7, "study": study}),
        ),
        ("2", json!({"dataset": "e", "name": null, "method": "uda", "recipe": {"rounds": 5}})),
        ("3", json!({"dataset": "e", "name": "f", "method": null, "recipe": {}})),
    ] {
        let insert = query("INSERT INTO jobs VALUES ($1, $2, '', '{}', 'paused', 0, 0, 0, 0, '', 'ada')");
        insert.bind(id).bind(request.to_string()).execute(&pool).await.unwrap();
    }
    for id in ["a", "b", "c", "d", "e", "f"] {
        let insert = query("INSERT INTO datasets VALUES ($1, '', '{}', $2, '')").bind(id);
        insert.bind(json!(DatasetReport::default()).to_string()).execute(&pool).await.unwrap();
    }

    let store =
        Store::open(&Location { data_dir: folder.path().into(), ..Location::default() }).await.unwrap();
    let (first, second) = (store.job("1").await.unwrap(), store.job("2").await.unwrap());
    assert_eq!(json!(first.request), json!({"dataset": "b", "token_budget": 7, "study": study}));
    assert_eq!(first.payload::<StudyRequest>().unwrap().study.name, first.title);
    assert_eq!(second.payload::<TrainingRequest>().unwrap().recipe.rounds, 5);
    assert_eq!([second.title, store.job("3").await.unwrap().title], ["uda-2", "f"]);
    for needed in ["a", "b", "c", "d", "e"] {
        let refusal = store.delete_dataset(needed, "ada").await.unwrap_err();
        assert!(matches!(refusal.downcast_ref(), Some(Refusal::Conflict(_))), "{needed}");
    }
    store.delete_dataset("f", "ada").await.unwrap();
}

#[tokio::test]
async fn an_older_database_opens_whole_and_a_newer_one_is_refused() {
    let (folder, pool) = database_at(2).await;
    let rows =
        "INSERT INTO members VALUES ('ada', ''); INSERT INTO promotions VALUES (1, 'mine', 'ada', '', NULL)";
    raw_sql(rows).execute(&pool).await.unwrap();

    let location = Location { data_dir: folder.path().into(), ..Location::default() };
    let store = Store::open(&location).await.unwrap();
    assert_eq!(store.member("ada").await.unwrap().unwrap().role, Role::Administrator);
    assert_eq!(store.promoted().await.unwrap(), ["mine"]);

    raw_sql("UPDATE _sqlx_migrations SET version = 999 WHERE version = 3").execute(&pool).await.unwrap();
    assert!(format!("{:#}", Store::open(&location).await.err().unwrap()).contains("A newer Wolfcheck"));
}

#[tokio::test]
async fn rows_from_before_the_gate_open_and_a_promotion_needs_the_live_detector_that_it_was_compared_with() {
    let (folder, pool) = database_at(5).await;
    let mut report =
        json!(DatasetReport { rows: 2, columns: vec!["corpus".to_owned()], ..DatasetReport::default() });
    report.as_object_mut().unwrap().remove("reviews");
    query("INSERT INTO datasets VALUES ('a', '', '{}', $1, '')")
        .bind(report.to_string())
        .execute(&pool)
        .await
        .unwrap();
    raw_sql("INSERT INTO promotions VALUES (1, 'old', 'ada', '', NULL, NULL)").execute(&pool).await.unwrap();

    let store =
        Store::open(&Location { data_dir: folder.path().into(), ..Location::default() }).await.unwrap();
    let dataset = store.dataset("a").await.unwrap();
    assert!(!dataset.regression_set && dataset.report.may_hold_reviews());
    assert!(store.mark_regression_set("a", true).await.unwrap().regression_set);

    let gate = GateRecord { live: "old".to_owned(), outcome: None, sets: Vec::new(), objections: Vec::new() };
    store.promote("new", "ada", &gate, Some("Why not")).await.unwrap();
    let late = store.promote("late", "grace", &gate, None).await.unwrap_err();
    assert!(matches!(late.downcast_ref(), Some(Refusal::Conflict(_))));
    let kept: Vec<_> =
        store.promotions().await.unwrap().into_iter().map(|each| (each.gate, each.override_reason)).collect();
    assert_eq!(kept, [(Some(gate), Some("Why not".to_owned())), (None, None)]);
}

#[tokio::test]
async fn old_reviews_still_wait_and_only_those_dismissed_over_a_week_ago_expire() {
    use wolfcheck_shared::reviews::ReviewState;

    let (folder, pool) = database_at(3).await;
    for id in ["waits", "recent", "expired"] {
        let review = json!({"id": id, "text": "", "detector": "", "verdict": "", "label": "", "labels": [], "note": "", "created": ""});
        let insert = query("INSERT INTO reviews VALUES ($1, $2, '2001-01-01T00:00:00.000Z')");
        insert.bind(id).bind(review.to_string()).execute(&pool).await.unwrap();
    }
    let store =
        Store::open(&Location { data_dir: folder.path().into(), ..Location::default() }).await.unwrap();
    store.dismiss_review("recent").await.unwrap();
    raw_sql("UPDATE reviews SET dismissed = created WHERE id = 'expired'").execute(&pool).await.unwrap();

    store.remove_expired_reviews().await.unwrap();
    for (state, id) in [(ReviewState::Waiting, "waits"), (ReviewState::Dismissed, "recent")] {
        let reviews = store.reviews(state, None, 10).await.unwrap().reviews;
        assert_eq!(Vec::from_iter(reviews.iter().map(|review| review.id.as_str())), [id]);
    }
}
