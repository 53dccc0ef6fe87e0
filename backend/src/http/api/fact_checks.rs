//! Matching a text to published fact-checks, what in it to verify, and the team's archive.

use wolfcheck_shared::{
    articles::UrlRequest,
    evidence::{
        ArchiveStatus, BatchMatches, Claims, FactCheck, FactCheckList, FactCheckSource, FactCheckSourceList,
        ImportReport, Matches, TextRequest, TextsRequest,
    },
    reviews::Receipt,
};

use super::{check::admit_batch, prelude::*};
use crate::{
    http::body::spool,
    services::fact_checks::{
        self,
        import::{SourceFile, import},
    },
};

pub fn open_routes() -> Routes {
    Routes::new()
        .routes(routes!(show_archive))
        .routes(routes!(match_text))
        .routes(routes!(match_batch))
        .routes(routes!(find_claims))
}

pub fn google_routes() -> Routes {
    Routes::new().routes(routes!(ask_google))
}

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_sources, import_file))
        .routes(routes!(import_link))
        .routes(routes!(remove_source))
        .routes(routes!(list_own, save_fact_check))
        .routes(routes!(withdraw_fact_check))
}

/// What the archive of fact-checks holds, and what is being loaded.
#[utoipa::path(get, path = "/api/v1/fact-checks/status", responses((status = OK, body = ArchiveStatus)))]
async fn show_archive(State(server): Api) -> Reply<ArchiveStatus> {
    server.unqueued(fact_checks::status).await.map(Json)
}

/// The fact-checks of a text's claims, the best match first. The text is neither stored nor logged.
#[utoipa::path(post, path = "/api/v1/fact-checks/match", request_body = TextRequest,
    responses((status = OK, body = Matches), (status = "4XX", body = ErrorResponse)))]
async fn match_text(
    State(server): Api,
    JsonBody(TextRequest { text }): JsonBody<TextRequest>,
) -> Reply<Matches> {
    server.limits.admit(&text)?;
    server.checks.run(move |app, cancel| fact_checks::find(app, &text, cancel)).await.map(Json)
}

/// The same for several texts, in order.
#[utoipa::path(post, path = "/api/v1/fact-checks/match/batch", request_body = TextsRequest,
    responses((status = OK, body = BatchMatches), (status = "4XX", body = ErrorResponse)))]
async fn match_batch(
    State(server): Api,
    JsonBody(TextsRequest { texts }): JsonBody<TextsRequest>,
) -> Reply<BatchMatches> {
    admit_batch(&server.limits, &texts)?;
    let matches = server.checks.run(move |app, cancel| {
        let results = texts.iter().map(|text| fact_checks::matches_of(app, text, cancel));
        Ok(BatchMatches {
            results: results.collect::<anyhow::Result<_>>()?,
            searched: fact_checks::status(app)?,
        })
    });
    matches.await.map(Json)
}

/// What to verify: a text's most check-worthy sentences, its quotes, its figures and its unnamed sources.
#[utoipa::path(post, path = "/api/v1/claims", request_body = TextRequest,
    responses((status = OK, body = Claims), (status = "4XX", body = ErrorResponse)))]
async fn find_claims(
    State(server): Api,
    JsonBody(TextRequest { text }): JsonBody<TextRequest>,
) -> Reply<Claims> {
    server.limits.admit(&text)?;
    server.checks.run(move |app, cancel| fact_checks::claims(app, &text, cancel)).await.map(Json)
}

/// Sends a query of up to 500 characters to Google's Fact Check Tools. The server needs a key for it.
#[utoipa::path(post, path = "/api/v1/fact-checks/google", request_body = TextRequest,
    responses((status = OK, body = FactCheckList), (status = "4XX", body = ErrorResponse), (status = 502, body = ErrorResponse)))]
async fn ask_google(
    State(server): Api,
    Extension(client): Extension<Client>,
    JsonBody(query): JsonBody<TextRequest>,
) -> Reply<FactCheckList> {
    server.guard.admit_long_work(client).await?;
    Ok(Json(FactCheckList { fact_checks: fact_checks::ask_google(&server.app, &query.text).await? }))
}

/// The archive's sources, the newest first.
#[utoipa::path(get, path = "/api/v1/fact-checks/sources", responses((status = OK, body = FactCheckSourceList)))]
async fn list_sources(State(server): Api) -> Reply<FactCheckSourceList> {
    Ok(Json(FactCheckSourceList { sources: server.store.fact_check_sources().await? }))
}

/// Imports the body: a ClaimReview feed, JSON Lines, a spreadsheet, or a page with ClaimReview markup.
#[utoipa::path(post, path = "/api/v1/fact-checks/sources", params(("name" = Option<String>, Query)),
    request_body(content_type = "application/octet-stream"), responses((status = OK, body = ImportReport)))]
async fn import_file(
    State(server): Api,
    Extension(member): SignedIn,
    Query(named): Query<Named>,
    body: Body,
) -> Reply<ImportReport> {
    let file = spool(body, server.app.config.max_fact_check_bytes, &server.app.config.data_dir).await?;
    let source = SourceFile { file, name: named.name.unwrap_or_else(|| "Untitled".to_owned()), url: None };
    let report = server
        .imports
        .run(move |app, cancel| import(app, source, None, Some(&member.name), &|_, _, _| {}, cancel));
    report.await.map(Json)
}

/// Imports the same from a public web address.
#[utoipa::path(post, path = "/api/v1/fact-checks/sources/url", request_body = UrlRequest, responses((status = OK, body = ImportReport)))]
async fn import_link(
    State(server): Api,
    Extension(member): SignedIn,
    JsonBody(link): JsonBody<UrlRequest>,
) -> Reply<ImportReport> {
    let report = server.imports.run(move |app, cancel| {
        import(app, SourceFile::fetch(app, &link.url)?, None, Some(&member.name), &|_, _, _| {}, cancel)
    });
    report.await.map(Json)
}

/// For administrators. Removes a source and its fact-checks.
#[utoipa::path(delete, path = "/api/v1/fact-checks/sources/{id}", params(("id" = String, Path)), responses((status = OK, body = FactCheckSource)))]
async fn remove_source(
    Administrator(member): Administrator,
    State(server): Api,
    Path(id): Path<String>,
) -> Reply<FactCheckSource> {
    server.imports.run(move |app, _| fact_checks::remove_source(app, &id, &member)).await.map(Json)
}

/// The fact-checks that the team has added or corrected one by one.
#[utoipa::path(get, path = "/api/v1/fact-checks", responses((status = OK, body = FactCheckList)))]
async fn list_own(State(server): Api) -> Reply<FactCheckList> {
    Ok(Json(FactCheckList { fact_checks: server.store.team_fact_checks().await? }))
}

/// Adds a fact-check, or replaces the one that has its id.
#[utoipa::path(post, path = "/api/v1/fact-checks", request_body = FactCheck, responses((status = OK, body = FactCheck)))]
async fn save_fact_check(
    State(server): Api,
    Extension(member): SignedIn,
    JsonBody(fact_check): JsonBody<FactCheck>,
) -> Reply<FactCheck> {
    server.imports.run(move |app, _| fact_checks::save(app, fact_check, Some(&member.name))).await.map(Json)
}

/// Takes back one of the team's additions or corrections, and gives those that are left.
#[utoipa::path(post, path = "/api/v1/fact-checks/withdraw", request_body = Receipt, responses((status = OK, body = FactCheckList)))]
async fn withdraw_fact_check(
    server: Api,
    Extension(member): SignedIn,
    JsonBody(Receipt { id }): JsonBody<Receipt>,
) -> Reply<FactCheckList> {
    server.imports.run(move |app, _| fact_checks::withdraw(app, &id, &member.name)).await?;
    list_own(server).await
}
