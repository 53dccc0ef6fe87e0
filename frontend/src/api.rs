//! Every call to the server. An error is a sentence that says what to do next.

use futures_util::{SinkExt, StreamExt};
use gloo_net::{
    http::{Method, Request, RequestBuilder, Response},
    websocket::{Message, futures::WebSocket},
};
use gloo_timers::future::TimeoutFuture;
use leptos::prelude::window;
use serde::{Serialize, de::DeserializeOwned};
use web_sys::{AbortController, File};
use wolfcheck_shared::{
    accounts::*,
    api::*,
    articles::{Article, UrlRequest},
    audit::{Action, AuditPage},
    evidence::{
        ArchiveStatus, Claims, FactCheck, FactCheckList, FactCheckSource, FactCheckSourceList, ImportReport,
        Matches, TextRequest,
    },
    gallery::Gallery,
    gate::{GateReport, GateRequest},
    hugging_face::{HubImport, HubModel, ModelLabels},
    jobs::*,
    limits::thousands,
    reviews::*,
    rows::TrainingEstimate,
    sheet::Sheet,
    storage::{Freed, StorageDeletion, StorageReport},
    study::{KeepRequest, Study},
    swaps::{CheckedSwaps, SwapRequest},
    team::*,
};

use crate::ended_session::wait_for_sign_in;

const SIGNED_OUT: u16 = 401;
const UNREACHABLE: &str = "Wolfcheck's server cannot be reached. Check that it is running, then try again.";

/// How often a request is sent again when the server says to retry in a second.
const RETRIES: usize = 5;

pub type Reply<T> = Result<T, String>;

pub async fn status() -> Reply<Status> {
    get("/api/v1/status").await
}

pub async fn detectors() -> Reply<Vec<DetectorSummary>> {
    get("/api/v1/detectors").await.map(|list: DetectorList| list.detectors)
}

pub async fn check(text: String, detector: Option<String>) -> Reply<Verdict> {
    check_post(text, None, detector).await
}

pub async fn check_post(text: String, picture: Option<String>, detector: Option<String>) -> Reply<Verdict> {
    post("/api/v1/check", &CheckRequest { text, detector, picture }).await
}

pub async fn archive_status() -> Reply<ArchiveStatus> {
    get("/api/v1/fact-checks/status").await
}

pub async fn match_text(text: String) -> Reply<Matches> {
    post("/api/v1/fact-checks/match", &TextRequest { text }).await
}

pub async fn claims(text: String) -> Reply<Claims> {
    post("/api/v1/claims", &TextRequest { text }).await
}

pub async fn ask_google(text: String) -> Reply<Vec<FactCheck>> {
    post("/api/v1/fact-checks/google", &TextRequest { text })
        .await
        .map(|list: FactCheckList| list.fact_checks)
}

pub async fn fact_check_sources() -> Reply<Vec<FactCheckSource>> {
    get("/api/v1/fact-checks/sources").await.map(|list: FactCheckSourceList| list.sources)
}

pub async fn import_fact_checks(file: File) -> Reply<ImportReport> {
    upload_as_member("/api/v1/fact-checks/sources", Some(file.name()), file).await
}

pub async fn import_fact_checks_from(url: String) -> Reply<ImportReport> {
    post("/api/v1/fact-checks/sources/url", &UrlRequest { url }).await
}

pub async fn team_fact_checks() -> Reply<Vec<FactCheck>> {
    get("/api/v1/fact-checks").await.map(|list: FactCheckList| list.fact_checks)
}

pub async fn save_fact_check(fact_check: FactCheck) -> Reply<FactCheck> {
    post("/api/v1/fact-checks", &fact_check).await
}

pub async fn withdraw_fact_check(id: String) -> Reply<FactCheckList> {
    post("/api/v1/fact-checks/withdraw", &Receipt { id }).await
}

pub async fn swaps(request: SwapRequest) -> Reply<CheckedSwaps> {
    post("/api/v1/swaps", &request).await
}

pub async fn gallery() -> Reply<Gallery> {
    get("/api/v1/gallery").await
}

pub async fn extract_url(url: String) -> Reply<Article> {
    post("/api/v1/extract/url", &UrlRequest { url }).await
}

pub async fn extract_file(file: File, limit: usize) -> Reply<Article> {
    upload("/api/v1/extract/file", Some(file.name()), within_size_limit(limit, file)?).await
}

pub async fn extract_sheet(file: File, limit: usize) -> Reply<Sheet> {
    upload("/api/v1/extract/sheet", None, within_size_limit(limit, file)?).await
}

/// The bytes of an Excel file.
pub async fn workbook(sheet: Sheet) -> Reply<Vec<u8>> {
    let (_abort_guard, response) =
        send("/api/v1/workbook", serde_json::to_string(&sheet).unwrap_or_default()).await;
    successful(response).await?.binary().await.map_err(|_| UNREACHABLE.to_owned())
}

pub async fn dispute(review: NewReview) -> Reply<Receipt> {
    post("/api/v1/disputes", &review).await
}

pub async fn reviews(state: ReviewState, after: Option<String>, limit: usize) -> Reply<ReviewList> {
    let after = after.map(|place| format!("&after={place}")).unwrap_or_default();
    get(&format!("/api/v1/reviews?state={}&limit={limit}{after}", <&str>::from(state))).await
}

pub async fn restore_review(id: String) -> Reply<Receipt> {
    post(&format!("/api/v1/reviews/{id}/restore"), &()).await
}

pub async fn dismiss_review(id: String) -> Reply<Receipt> {
    post(&format!("/api/v1/reviews/{id}/dismiss"), &()).await
}

pub async fn accept_reviews(acceptance: Acceptance) -> Reply<StoredDataset> {
    post("/api/v1/reviews/accept", &acceptance).await
}

// This and the two below do not go through `fetch`, since they must not wait for a sign-in.
pub async fn member() -> Option<Member> {
    read(Request::get("/api/v1/member").send().await).await.ok()
}

pub async fn sign_in(credentials: Credentials) -> Reply<Member> {
    read(async { Request::post("/api/v1/sign-in").json(&credentials)?.send().await }.await).await
}

pub async fn sign_out() -> Reply<()> {
    match Request::post("/api/v1/sign-out").send().await {
        Ok(response) if response.status() == SIGNED_OUT => Ok(()),
        response => successful(response).await.map(drop),
    }
}

pub async fn create_account(account: NewAccount) -> Reply<Member> {
    post("/api/v1/accounts", &account).await
}

pub async fn change_password(change: PasswordChange) -> Reply<Member> {
    post("/api/v1/member/password", &change).await
}

pub async fn reset_password(name: String) -> Reply<Secret> {
    post(&format!("/api/v1/members/{}/password-reset", js_sys::encode_uri_component(&name)), &()).await
}

pub async fn finish_reset(reset: PasswordReset) -> Reply<Member> {
    post("/api/v1/accounts/password", &reset).await
}

pub async fn invite(invitee: String) -> Reply<Secret> {
    post(&format!("/api/v1/invitations?name={}", js_sys::encode_uri_component(&invitee)), &()).await
}

pub async fn invitations() -> Reply<InvitationList> {
    get("/api/v1/invitations").await
}

pub async fn audit_log(action: Option<Action>, before: Option<String>) -> Reply<AuditPage> {
    let filter = [action.map(|action| ("action", action.name())), before.as_deref().map(|id| ("before", id))];
    read(fetch(|| Request::get("/api/v1/audit-log").query(filter.into_iter().flatten()).build()).await).await
}

pub async fn members() -> Reply<MemberList> {
    get("/api/v1/members").await
}

pub async fn change_role(name: String, role: Role) -> Reply<MemberList> {
    post(&format!("/api/v1/members/{}/role", js_sys::encode_uri_component(&name)), &RoleChange { role }).await
}

/// `kind` is `members`, `datasets`, `jobs`, `detectors` or `fact-checks/sources`.
pub async fn delete(kind: &str, id: String) -> Reply<serde_json::Value> {
    let path = format!("/api/v1/{kind}/{}", js_sys::encode_uri_component(&id));
    read(fetch(|| RequestBuilder::new(&path).method(Method::DELETE).build()).await).await
}

pub async fn storage() -> Reply<StorageReport> {
    get("/api/v1/storage").await
}

pub async fn free_space(deletion: StorageDeletion) -> Reply<Freed> {
    post("/api/v1/storage/delete", &deletion).await
}

pub async fn tokens() -> Reply<TokenList> {
    get("/api/v1/tokens").await
}

pub async fn create_token(name: String) -> Reply<Secret> {
    post("/api/v1/tokens", &NewToken { name }).await
}

pub async fn revoke_token(id: String) -> Reply<TokenList> {
    post(&format!("/api/v1/tokens/{id}/revoke"), &()).await
}

pub async fn datasets() -> Reply<Vec<StoredDataset>> {
    get("/api/v1/datasets").await.map(|list: DatasetList| list.datasets)
}

pub async fn upload_dataset(file: File) -> Reply<StoredDataset> {
    upload_as_member("/api/v1/datasets", Some(file.name()), file).await
}

pub async fn join_datasets(datasets: Vec<String>) -> Reply<StoredDataset> {
    post("/api/v1/datasets/join", &JoinRequest { datasets }).await
}

pub async fn remap_dataset(id: String, mapping: Mapping) -> Reply<StoredDataset> {
    post(&format!("/api/v1/datasets/{id}/mapping"), &mapping).await
}

pub async fn mark_regression_set(id: String, is_one: bool) -> Reply<StoredDataset> {
    let path = format!("/api/v1/datasets/{id}/regression-set");
    let method = if is_one { Method::POST } else { Method::DELETE };
    read(fetch(|| RequestBuilder::new(&path).method(method.clone()).build()).await).await
}

pub async fn fetch_dataset(name: &str) -> Reply<DatasetList> {
    post("/api/v1/datasets/fetch", &FetchRequest { name: name.to_owned() }).await
}

pub async fn overlap(request: OverlapRequest) -> Reply<Overlap> {
    post("/api/v1/datasets/overlap", &request).await
}

pub async fn jobs(kind: &'static str, before: Option<String>, limit: usize) -> Reply<JobList> {
    let before = before.map(|place| format!("&before={place}")).unwrap_or_default();
    get(&format!("/api/v1/jobs?kind={kind}&limit={limit}{before}")).await
}

pub async fn job(id: String) -> Reply<Job> {
    get(&format!("/api/v1/jobs/{id}")).await
}

pub async fn estimate(job: TrainingRequest) -> Reply<TrainingEstimate> {
    post("/api/v1/jobs/estimate", &job).await
}

pub async fn launch(job: TrainingRequest) -> Reply<Job> {
    post("/api/v1/jobs", &job).await
}

pub async fn launch_study(study: Study) -> Reply<Job> {
    post("/api/v1/studies", &study).await
}

pub async fn keep(study: String, request: KeepRequest) -> Reply<Imported> {
    post(&format!("/api/v1/studies/{study}/detectors"), &request).await
}

pub async fn cancel(id: String) -> Reply<Job> {
    post(&format!("/api/v1/jobs/{id}/cancel"), &()).await
}

pub async fn resume(id: String, resumption: Resumption) -> Reply<Job> {
    post(&format!("/api/v1/jobs/{id}/resume"), &resumption).await
}

pub async fn card(id: String) -> Reply<serde_json::Value> {
    get(&format!("/api/v1/detectors/{id}/card")).await
}

pub async fn compare(detector: String, dataset: String) -> Reply<Comparison> {
    post("/api/v1/comparisons", &ComparisonRequest { detector, dataset }).await
}

pub async fn live() -> Reply<Live> {
    get("/api/v1/live").await
}

pub async fn promotions() -> Reply<PromotionList> {
    get("/api/v1/promotions").await
}

pub async fn gate(detector: String) -> Reply<GateReport> {
    post("/api/v1/gate", &GateRequest { detector }).await
}

pub async fn promote(request: PromotionRequest) -> Reply<Live> {
    post("/api/v1/live", &request).await
}

pub async fn roll_back(from: String, to: String) -> Reply<Live> {
    post(&format!("/api/v1/live/rollback?from={from}&to={to}"), &()).await
}

pub async fn import_detector(file: File, name: Option<String>) -> Reply<Imported> {
    upload_as_member("/api/v1/detectors/import", name, file).await
}

pub async fn hub_labels(model: HubModel) -> Reply<ModelLabels> {
    post("/api/v1/detectors/import/hub/labels", &model).await
}

pub async fn import_from_hub(request: HubImport) -> Reply<Imported> {
    post("/api/v1/detectors/import/hub", &request).await
}

/// It closes when it is dropped.
pub fn open_socket(path: &str) -> Reply<WebSocket> {
    let origin = window().location().origin().unwrap_or_default();
    WebSocket::open(&format!("{}{path}", origin.replacen("http", "ws", 1)))
        .map_err(|_| UNREACHABLE.to_owned())
}

/// Opens a socket, and sends its one request. A failure to send shows as a failure to read.
pub async fn start_stream(path: &str, request: &impl Serialize) -> Reply<WebSocket> {
    let mut socket = open_socket(path)?;
    let _ = socket.send(Message::Text(serde_json::json!(request).to_string())).await;
    Ok(socket)
}

pub async fn next_message<T: DeserializeOwned>(socket: &mut WebSocket) -> Reply<T> {
    match socket.next().await {
        Some(Ok(Message::Text(text))) => serde_json::from_str(&text)
            .map_err(|_| "The server has been updated. Reload this page.".to_owned()),
        _ => Err(UNREACHABLE.to_owned()),
    }
}

pub async fn get<T: DeserializeOwned>(path: &str) -> Reply<T> {
    read(fetch(|| Request::get(path).build()).await).await
}

/// Every request goes through this. If the session has ended, it is sent again once the member has signed in.
async fn fetch(request: impl Fn() -> Result<Request, gloo_net::Error>) -> Result<Response, gloo_net::Error> {
    loop {
        let response = request()?.send().await?;
        if response.status() != SIGNED_OUT || !wait_for_sign_in().await {
            return Ok(response);
        }
    }
}

/// A server that refuses an upload half way looks to the browser like one that is gone.
fn within_size_limit(limit: usize, file: File) -> Reply<File> {
    let too_large = || format!("The file is larger than the limit of {} bytes.", thousands(limit));
    (file.size() <= limit as f64).then_some(file).ok_or_else(too_large)
}

async fn upload<T: DeserializeOwned>(path: &str, name: Option<String>, file: File) -> Reply<T> {
    let name = name.as_deref().map(|name| ("name", name));
    read(fetch(|| Request::post(path).query(name).body(file.clone())).await).await
}

/// It asks first whether the session stands, since the browser may not hear a refusal that comes half way.
async fn upload_as_member<T: DeserializeOwned>(path: &str, name: Option<String>, file: File) -> Reply<T> {
    get::<Member>("/api/v1/member").await?;
    upload(path, name, file).await
}

async fn post<T: DeserializeOwned>(path: &str, body: &impl Serialize) -> Reply<T> {
    let (_abort_guard, response) = send(path, serde_json::to_string(body).unwrap_or_default()).await;
    read(response).await
}

/// Dropping the future, or the guard that it returns, aborts the request, and the server then stops working on it.
async fn send(path: &str, json: String) -> (Option<impl Drop + use<>>, Result<Response, gloo_net::Error>) {
    struct AbortOnDrop(AbortController);
    impl Drop for AbortOnDrop {
        fn drop(&mut self) {
            self.0.abort();
        }
    }
    let guard = AbortController::new().ok().map(AbortOnDrop);
    let signal = guard.as_ref().map(|guard| guard.0.signal());
    let mut retries = 0..RETRIES;
    loop {
        let request =
            || Request::post(path).abort_signal(signal.as_ref()).header("content-type", "application/json");
        let response = fetch(|| request().body(&json)).await;
        let is_throttled = response.as_ref().is_ok_and(|response| {
            response.status() == 429 && response.headers().get("retry-after").as_deref() == Some("1")
        });
        if !is_throttled || retries.next().is_none() {
            return (guard, response);
        }
        TimeoutFuture::new(1_000).await;
    }
}

async fn read<T: DeserializeOwned>(response: Result<Response, gloo_net::Error>) -> Reply<T> {
    let response = successful(response).await?;
    response.json().await.map_err(|_| unexpected(&response))
}

async fn successful(response: Result<Response, gloo_net::Error>) -> Reply<Response> {
    let response = response.map_err(|_| UNREACHABLE)?;
    if response.ok() {
        return Ok(response);
    }
    Err(response.json::<ErrorResponse>().await.map_err(|_| unexpected(&response))?.error.message)
}

fn unexpected(response: &Response) -> String {
    format!("The server gave an unexpected answer (status {}). Try again in a moment.", response.status())
}
