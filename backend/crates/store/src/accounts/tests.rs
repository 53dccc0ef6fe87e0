use sqlx::{SqlitePool, query, query_scalar, sqlite::SqliteConnectOptions};
use tempfile::TempDir;
use tower_sessions::{
    SessionStore,
    cookie::time::{Duration, OffsetDateTime},
    session::{Id, Record},
};
use wolfcheck_shared::{
    accounts::PasswordReset,
    audit::Action,
    team::{Credentials, Role},
};

use crate::{
    Location, Sessions, SignIn, Store,
    database::{MIGRATIONS, SQLITE_FILE},
    sha256,
};

const PASSWORD: &str = "a long password";

async fn open(folder: &TempDir) -> Store {
    Store::open(&Location { data_dir: folder.path().into(), ..Location::default() }).await.unwrap()
}

fn credentials(name: &str) -> Credentials {
    Credentials { name: name.to_owned(), password: PASSWORD.to_owned() }
}

/// Ada is an administrator, and Grace a member.
async fn team() -> (TempDir, Store) {
    let folder = TempDir::new().unwrap();
    let store = open(&folder).await;
    store.join(&store.set_up_secret().await.unwrap().unwrap(), credentials("ada")).await.unwrap();
    store.join(&store.invite("ada", None).await.unwrap(), credentials("grace")).await.unwrap();
    (folder, store)
}

async fn count(store: &Store, sql: &'static str) -> i64 {
    query_scalar(sql).fetch_one(&store.pool).await.unwrap()
}

/// From the release's tables. The invitations' secrets are "first" and "second", and a set-up link's is "set-up".
async fn upgraded(graces_role: &str) -> (TempDir, Store) {
    let folder = TempDir::new().unwrap();
    let options =
        SqliteConnectOptions::new().filename(folder.path().join(SQLITE_FILE)).create_if_missing(true);
    let pool = SqlitePool::connect_with(options).await.unwrap();
    MIGRATIONS.run_to(3, &pool).await.unwrap();
    for (sql, value) in [
        (
            "INSERT INTO members VALUES ('ada', '', 'administrator'), ('grace', '', $1)",
            graces_role.to_owned(),
        ),
        ("INSERT INTO tokens VALUES ('1', $1, 'grace', 'nightly', '')", sha256("token")),
        ("INSERT INTO invitations VALUES ($1, '9999', 'member')", sha256("first")),
        ("INSERT INTO invitations VALUES ($1, '9999', 'member')", sha256("second")),
        ("INSERT INTO invitations VALUES ($1, '9999', 'administrator')", sha256("set-up")),
    ] {
        query(sql).bind(value).execute(&pool).await.unwrap();
    }
    let store = open(&folder).await;
    (folder, store)
}

#[tokio::test]
async fn an_upgrade_keeps_roles_tokens_and_sessions_and_a_row_without_a_role_is_a_members() {
    let (_folder, store) = upgraded("member").await;
    query("INSERT INTO members (name, password_hash) VALUES ('no role', '')")
        .execute(&store.pool)
        .await
        .unwrap();
    let members = store.members().await.unwrap();
    let roles: Vec<_> = members.iter().map(|member| (member.name.as_str(), member.role)).collect();
    assert_eq!(roles, [("ada", Role::Administrator), ("grace", Role::Member), ("no role", Role::Member)]);
    assert_eq!(store.member_with_token("token").await.unwrap().unwrap().name, "grace");
    let old_session = SignIn { name: "ada".to_owned(), generation: 0 };
    assert!(store.member_with_session(&old_session).await.unwrap().is_some());
}

#[tokio::test]
async fn invitations_of_unknown_makers_last_until_anyone_who_may_have_made_them_loses_the_right() {
    let (_folder, store) = upgraded("administrator").await;
    assert_eq!(store.invitations().await.unwrap().len(), 2);
    assert!(store.join("set-up", credentials("eve")).await.is_err());
    store.join("first", credentials("alan")).await.unwrap();
    assert_eq!(store.member("alan").await.unwrap().unwrap().role, Role::Member);
    store.set_role("grace", Some(Role::Member), "ada").await.unwrap();
    assert!(store.join("second", credentials("eve")).await.is_err());

    let (_folder, store) = upgraded("removed").await;
    assert_eq!(store.member("grace").await.unwrap(), None);
    assert!(store.join("first", credentials("eve")).await.is_err());
}

#[tokio::test]
async fn a_request_that_was_admitted_before_a_demotion_hands_out_no_rights() {
    let (_folder, store) = team().await;
    assert!(store.invite("grace", None).await.is_err());
    assert!(store.reset_password("ada", "grace").await.is_err());
    assert!(store.set_role("grace", Some(Role::Administrator), "grace").await.is_err());
}

#[tokio::test]
async fn what_has_expired_stops_working_and_is_removed_and_the_rest_stays() {
    let (_folder, store) = team().await;
    let (invitation, secret) =
        (store.invite("ada", None).await.unwrap(), store.reset_password("grace", "ada").await.unwrap());
    store.sign_in(credentials("nobody"), "here").await.unwrap();
    for sql in [
        "UPDATE invitations SET expires = '2000'",
        "UPDATE password_resets SET expires = '2000'",
        "UPDATE audit_log SET created = '2000'",
    ] {
        query(sql).execute(&store.pool).await.unwrap();
    }
    assert!(store.invitations().await.unwrap().is_empty());
    assert!(store.join(&invitation, credentials("alan")).await.is_err());
    assert!(
        store
            .finish_reset(PasswordReset { secret, new_password: PASSWORD.to_owned() }, "here")
            .await
            .is_err()
    );

    store.invite("ada", None).await.unwrap();
    store.sign_in(credentials("nobody"), "here").await.unwrap();
    let Sessions::Sqlite(sessions) = store.sessions() else { unreachable!() };
    for days in [-1, 1] {
        let expiry_date = OffsetDateTime::now_utc() + Duration::days(days);
        sessions.save(&Record { id: Id::default(), data: Default::default(), expiry_date }).await.unwrap();
    }
    let entries = count(&store, "SELECT COUNT(*) FROM audit_log").await;

    store.remove_expired_access().await.unwrap();
    assert_eq!(count(&store, "SELECT COUNT(*) FROM tower_sessions").await, 1);
    assert_eq!(count(&store, "SELECT COUNT(*) FROM invitations").await, 1);
    assert_eq!(count(&store, "SELECT COUNT(*) FROM password_resets").await, 0);
    assert_eq!(count(&store, "SELECT COUNT(*) FROM audit_log").await, entries - 1);
    assert_eq!(store.audit_log(Some(Action::FailedSignIn), None).await.unwrap().entries.len(), 1);
}
