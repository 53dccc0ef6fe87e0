//! `fact-checks`, and how matches and claims are printed.

use std::cell::RefCell;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use itertools::Itertools;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use wolfcheck_hub::progress::Progress;
use wolfcheck_shared::{
    articles::opening,
    evidence::{Claims, FactCheck, FactCheckList, FactCheckSourceList, Matches, Relation, TextSpan},
    evidence_wording::{NOT_A_VERDICT, groups, heading, no_match},
    limits::thousands,
};

use super::{Output, members::operator, output::warn_of, source::Source};
use crate::{
    App,
    runtime::block_on,
    services::fact_checks::{
        self,
        import::{SourceFile, import},
    },
};

const MOST_CLAIMS_SHOWN: usize = 3;

#[derive(Subcommand)]
pub enum FactChecksCommand {
    /// Find the fact-checks of an article's claims
    Match(Source),
    /// Add a file's fact-checks to the archive, and wait until they can be matched in full
    Import {
        /// A ClaimReview feed, JSON Lines, a spreadsheet, or a fact-check's page: a file, an address, or -
        file: String,
    },
    /// List the archive's sources
    Sources,
    /// Remove a source and its fact-checks
    Remove {
        /// The source's id, as `fact-checks sources` lists it
        source: String,
    },
    /// Add one fact-check, or correct the fields that are given of the one with this --id
    Add(Box<AddArgs>),
    /// Take back what `add` added or corrected
    Withdraw {
        /// The fact-check's id
        id: String,
    },
    /// Send a query to Google's Fact Check Tools, which needs --google-key
    Google {
        /// A claim or a few words. They leave this machine
        query: String,
    },
}

#[derive(Args)]
pub struct AddArgs {
    /// The id of the fact-check to correct [default: a new one]
    #[arg(long)]
    id: Option<String>,
    /// The claim that was checked
    #[arg(long)]
    claim: Option<String>,
    /// The rating, in the publisher's words
    #[arg(long)]
    rating: Option<String>,
    /// Who checked it
    #[arg(long)]
    publisher: Option<String>,
    /// The fact-check's address
    #[arg(long)]
    url: Option<String>,
    /// When it was published, as YYYY-MM-DD
    #[arg(long)]
    date: Option<String>,
    /// The fact-check's headline
    #[arg(long)]
    title: Option<String>,
    /// Who made the claim
    #[arg(long)]
    claimant: Option<String>,
}

pub fn run(app: &App, command: FactChecksCommand, output: Output) -> Result<()> {
    let cancel = &CancellationToken::new();
    match command {
        FactChecksCommand::Match(source) => {
            let text = source.read(app)?.text;
            fact_checks::prepare(app)?;
            let matches = fact_checks::find(app, &text, cancel)?;
            output.print(&matches, describe_matches(&matches, &text))
        }
        FactChecksCommand::Import { file } => {
            let report = SourceFile::open(app, &file, &progress_bar())
                .and_then(|source| import(app, source, None, None, &progress_bar(), cancel))
                .with_context(|| format!("Could not import {file}"))?;
            warn_of(&report.examples.iter().map(|example| format!("Skipped {example}")).collect_vec());
            warn_of(&report.warnings);
            embed(app)?;
            let [imported, replaced] = [report.imported, report.replaced].map(thousands);
            let summary =
                format!("Fact-checks imported: {imported}. In place of an earlier version: {replaced}.");
            let skipped =
                report.source.skipped.iter().map(|(cause, count)| format!("Skipped {count}: {cause}"));
            output.print(&report, [summary].into_iter().chain(skipped))
        }
        FactChecksCommand::Sources => {
            let list = FactCheckSourceList { sources: block_on(app.store()?.fact_check_sources())? };
            let rows = list.sources.iter().map(|source| {
                format!(
                    "{:<12}  {:>9}  {:.10}  {}",
                    source.id,
                    thousands(source.fact_checks),
                    source.imported,
                    source.name
                )
            });
            output.print(
                &list,
                [format!("{:<12}  {:>9}  {:<10}  Name", "Id", "Rows", "Imported")].into_iter().chain(rows),
            )
        }
        FactChecksCommand::Remove { source } => {
            let source = fact_checks::remove_source(app, &source, &operator())?;
            output.print(
                &source,
                [format!("Removed {}. Fact-checks: {}.", source.name, thousands(source.fact_checks))],
            )
        }
        FactChecksCommand::Add(args) => {
            let old = args.id.as_ref().map(|id| block_on(app.store()?.fact_check(id))).transpose()?.flatten();
            let saved = fact_checks::save(app, args.over(old.unwrap_or_default()), None)?;
            embed(app)?;
            output.print(&saved, [format!("Saved the fact-check {}", saved.id)])
        }
        FactChecksCommand::Withdraw { id } => {
            fact_checks::withdraw(app, &id, &operator())?;
            embed(app)?;
            output.print(&json!({"id": id}), [format!("Took back the team's version of {id}")])
        }
        FactChecksCommand::Google { query } => {
            let list = FactCheckList { fact_checks: block_on(fact_checks::ask_google(app, &query))? };
            let none = list
                .fact_checks
                .is_empty()
                .then(|| "Google lists no fact-check. That proves nothing.".to_owned());
            output.print(&list, list.fact_checks.iter().flat_map(describe_fact_check).chain(none))
        }
    }
}

impl AddArgs {
    fn over(self, old: FactCheck) -> FactCheck {
        FactCheck {
            id: self.id.unwrap_or_default(),
            claim: self.claim.unwrap_or(old.claim),
            title: self.title.or(old.title),
            subtitle: old.subtitle,
            rating: self.rating.or(old.rating),
            publisher: self.publisher.or(old.publisher),
            url: self.url.or(old.url),
            date: self.date.or(old.date),
            claimant: self.claimant.or(old.claimant),
        }
    }
}

fn embed(app: &App) -> Result<()> {
    fact_checks::embed_missing(app, &progress_bar(), &CancellationToken::new()).context(
        "The archive was changed, but for now it can be matched only by words. `serve` finishes the rest",
    )
}

/// Shows the stages whose length is known.
fn progress_bar() -> impl Fn(&str, u64, Option<u64>) {
    let bar = RefCell::new(None);
    move |stage, done, total| {
        if let Some(total) = total {
            bar.borrow_mut().get_or_insert_with(|| Progress::start(stage.to_owned(), total)).set(done);
        }
    }
}

fn excerpt(text: &str, TextSpan { start, end }: TextSpan) -> String {
    opening(&text.chars().take(end).skip(start).collect::<String>())
}

fn describe_fact_check(fact_check: &FactCheck) -> Vec<String> {
    let FactCheck { claim, rating, publisher, date, url, .. } = fact_check;
    let rating = rating.as_ref().map(|rating| format!("rated it \"{rating}\""));
    let credit = [publisher, date, &rating].into_iter().flatten().join(", ");
    let details = [Some(credit), url.clone()].into_iter().flatten().filter(|line| !line.is_empty());
    [format!("  \"{claim}\"")].into_iter().chain(details.map(|line| format!("    {line}"))).collect()
}

pub fn describe_matches(Matches { matches, searched }: &Matches, text: &str) -> Vec<String> {
    if matches.is_empty() {
        return vec![no_match(searched)];
    }
    let mut lines = vec![heading(matches)];
    for group in groups(matches) {
        let relation = if group[0].relation == Relation::Same { "Same claim" } else { "Related" };
        lines.push(format!("{relation}, at: {}", excerpt(text, group[0].passage)));
        lines.extend(group.iter().flat_map(|found| describe_fact_check(&found.fact_check)));
    }
    lines.push(NOT_A_VERDICT.to_owned());
    lines
}

pub fn describe_claims(found: &Claims, text: &str) -> Vec<String> {
    let line = |kind: &str, span| format!("  {kind}: {}", excerpt(text, span));
    let claims = found.claims.iter().take(MOST_CLAIMS_SHOWN).map(|claim| line("Claim", claim.lead.span));
    let quotes = found.quotes.iter().map(|quote| {
        line(
            &quote.speaker.as_ref().map_or("Quote".to_owned(), |speaker| format!("Quote of {speaker}")),
            quote.lead.span,
        )
    });
    let figures = found.figures.iter().map(|figure| line("Figure", figure.span));
    let sources = found.unnamed_sources.iter().map(|source| line("Unnamed source", source.span));
    let leads = claims.chain(quotes).chain(figures).chain(sources).collect_vec();
    (!leads.is_empty()).then(|| "To verify:".to_owned()).into_iter().chain(leads).collect()
}
