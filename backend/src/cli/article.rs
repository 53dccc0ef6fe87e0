//! `check` and `attack`, which each take one article.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use itertools::Itertools;
use wolfcheck_lab::text_file;
use wolfcheck_shared::{
    attack::{Attack, AttackKind, Neighbours},
    limits::{Limits, TextError},
    wording::{self, WORDING_NOT_FACTS},
};

use super::{Output, lines};
use crate::settings::Settings;

#[derive(Args)]
pub struct CheckArgs {
    /// A text file, or - for standard input
    file: PathBuf,
    /// The detector [default: the live one]
    #[arg(long)]
    detector: Option<String>,
}

#[derive(Args)]
pub struct AttackArgs {
    /// A text file, or - for standard input
    file: PathBuf,
    /// homograph, invisible, typo, word_swap, or a rule-based style: tabloid, sober, hedged, chatty
    #[arg(long)]
    kind: AttackKind,
    /// The share to change, from 0 to 1 [default: 1 for a style, else 0.25]
    #[arg(long, allow_negative_numbers = true)]
    rate: Option<f64>,
    /// The same seed gives the same text
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

pub fn check(args: CheckArgs, settings: &Settings, output: Output) -> Result<()> {
    let text = read_article(&args.file, &settings.limits())?;
    let catalog = settings.catalog()?;
    let detector = catalog.detector(args.detector.as_deref())?;
    let verdict = detector.check(&text, &|| true)?;

    let shares =
        verdict.probabilities.iter().map(|(label, &share)| format!("{label} {}", wording::percent(share)));
    let report = [
        wording::Reading::of(&verdict, &detector.card().deceptive).headline,
        format!("Probability: {}", shares.format(", ")),
        format!(
            "Tampering:   {}",
            wording::tampering_summary(&verdict.tampering, detector.card().components.reading.repair)
        ),
        format!("Coverage:    {}", wording::coverage(verdict.coverage)),
        format!("Detector:    {} on {}", verdict.detector, catalog.provider()),
        WORDING_NOT_FACTS.to_owned(),
    ];
    output.print(&verdict, lines(report))
}

pub fn attack(args: AttackArgs, settings: &Settings, output: Output) -> Result<()> {
    let attack = Attack::new(args.kind, args.rate, args.seed)?;
    let text = read_article(&args.file, &settings.limits())?;
    // Only word swaps need a model, so the other attacks work without a download.
    let attacked = match args.kind {
        AttackKind::WordSwap => settings.catalog()?.attack(attack, &text, &|| true)?,
        _ => attack.apply(&text, &Neighbours::new()),
    };
    output.print(&attacked, attacked.text.clone())
}

fn read_article(path: &Path, limits: &Limits) -> Result<String> {
    let read = || {
        let source: Box<dyn Read> =
            if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        // No encoding takes more than four bytes for a character or for a byte-order mark.
        let most_bytes = 4 * (limits.max_chars + 1);
        let mut bytes = Vec::new();
        source.take(most_bytes as u64 + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() <= most_bytes, TextError::TooLong(limits.max_chars));
        let (text, _) = text_file::decode(&bytes)?;
        limits.admit(&text)?;
        Ok(text)
    };
    read().with_context(|| {
        format!(
            "Could not use {}",
            if path == Path::new("-") { "standard input".into() } else { path.to_string_lossy() }
        )
    })
}
