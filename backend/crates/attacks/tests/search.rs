//! The search for a flip, against a victim that adds up the weights of a few words.

use std::cell::Cell;

use anyhow::Result;
use wolfcheck_attacks::{
    search::{Importance, Victim, smallest_flip},
    swaps::{Swapper, keeps_meaning},
};
use wolfcheck_shared::{
    attacks::{Attack, AttackKind, Edit, Neighbours},
    passages::{Grain, passages},
    stress::{Ending, Outcome, SearchResult, tally},
    verdict::{Band, Doubt, Strength, Verdict},
};

const TEXT: &str = "The council in Springfield said that the shocking report was never meant for the public, and \
    that a secret panel had spent 400 hours on plans for parks, roads, schools and libraries around the city.";

struct Counter {
    weights: &'static [(&'static str, f64)],
    explains: bool,
    queries: Cell<usize>,
}

impl Counter {
    fn weight(&self, text: &str) -> f64 {
        self.weights.iter().filter(|(word, _)| text.contains(word)).map(|(_, weight)| weight).sum()
    }
}

impl Victim for Counter {
    fn verdict(&self, text: &str) -> Result<Verdict> {
        self.queries.set(self.queries.get() + 1);
        let fake = 1.0 / (1.0 + (2.0 - self.weight(text)).exp());
        let label = if fake > 0.5 { "fake" } else { "real" }.to_owned();
        let strength = Strength::of(fake.max(1.0 - fake), Strength::DEFAULT_THRESHOLD);
        Ok(Verdict {
            label: label.clone(),
            probabilities: [("fake".into(), fake), ("real".into(), 1.0 - fake)].into(),
            unsure: (strength == Strength::Borderline).then(|| Doubt::Borderline.into()),
            band: Band { label, strength, record: None },
            highlights: None,
            cues: None,
            tampering: Vec::new(),
            coverage: 1.0,
            detector: String::new(),
        })
    }

    fn explained(&self, text: &str) -> Result<(Verdict, Option<Vec<Importance>>)> {
        let words =
            passages(text, Grain::Words).into_iter().map(|word| (word.clone(), self.weight(&text[word])));
        Ok((self.verdict(text)?, self.explains.then(|| words.collect())))
    }

    fn repairs_text(&self) -> bool {
        true
    }
}

/// Stands in for the NLI model: only "public" and "private" contradict each other.
fn entailment(premise: &str, hypothesis: &str) -> Result<f64> {
    Ok(if premise.contains("private") == hypothesis.contains("private") { 1.0 } else { 0.0 })
}

fn neighbours() -> Neighbours {
    [("shocking", "surprising"), ("public", "private")]
        .map(|(word, near)| (word.into(), vec![near.into()]))
        .into()
}

#[track_caller]
fn search_in(text: &str, weights: &'static [(&str, f64)], explains: bool, budget: usize) -> SearchResult {
    let victim = Counter { weights, explains, queries: Cell::new(0) };
    let swapper = Swapper { neighbours: &neighbours(), entailment: &entailment };
    let found = smallest_flip(&victim, text, Some(swapper), budget, &|_| {}).unwrap();
    assert!(found.queries == victim.queries.get() && found.queries <= budget);
    let outcome = Outcome::of(&found.before, &found.attacked, &found.after);
    assert_eq!(found.ending == Ending::Flipped, outcome == Outcome::Flipped);
    assert!(found.attacked.changes.len() <= text.split_whitespace().count().div_ceil(5));
    found
}

#[track_caller]
fn search(weights: &'static [(&str, f64)], explains: bool, budget: usize) -> SearchResult {
    search_in(TEXT, weights, explains, budget)
}

#[test]
fn batches_leave_a_search_as_it_was_and_stay_within_its_budget() {
    struct InBatches(Counter, Cell<usize>);

    impl Victim for InBatches {
        fn verdict(&self, text: &str) -> Result<Verdict> {
            self.0.verdict(text)
        }

        fn explained(&self, text: &str) -> Result<(Verdict, Option<Vec<Importance>>)> {
            self.0.explained(text)
        }

        fn repairs_text(&self) -> bool {
            true
        }

        fn texts_at_once(&self) -> usize {
            16
        }

        fn verdicts(&self, texts: &[String]) -> Result<Vec<Verdict>> {
            self.1.set(self.1.get() + 1);
            texts.iter().map(|text| self.verdict(text)).collect()
        }
    }

    let weights = &[("shocking", 3.0), ("secret", 3.0), ("council", 0.2), ("parks", 0.2)];
    for budget in [3, 200] {
        let victim = InBatches(Counter { weights, explains: false, queries: Cell::new(0) }, Cell::new(0));
        let swapper = Swapper { neighbours: &neighbours(), entailment: &entailment };
        let found = smallest_flip(&victim, TEXT, Some(swapper), budget, &|_| {}).unwrap();
        let alone = search(weights, false, budget);
        assert_eq!((found.ending, found.queries), (alone.ending, alone.queries));
        assert_eq!(found.attacked.text, alone.attacked.text);
        assert!(victim.1.get() < found.queries - 1, "{} batches", victim.1.get());
        assert!(victim.0.queries.get() <= budget);
    }
}

#[test]
fn only_the_words_that_are_needed_change() {
    for explains in [true, false] {
        let found =
            search(&[("shocking", 3.0), ("secret", 3.0), ("council", 0.2), ("parks", 0.2)], explains, 200);
        assert_eq!((found.ending, found.after.label.as_str()), (Ending::Flipped, "real"));
        assert_eq!(found.attacked.changes.len(), 2, "{}", found.attacked.text);
        assert!(found.attacked.text.contains("surprising") && !found.attacked.text.contains("secret"));
    }
}

#[test]
fn names_figures_and_negations_stay_even_where_they_decide() {
    let found = search(&[("Springfield", 1.0), ("400", 1.0), ("never", 1.0)], true, 500);
    assert_eq!((found.ending, found.attacked.text.as_str()), (Ending::Exhausted, TEXT));
}

#[test]
fn making_the_victim_unsure_is_no_flip() {
    let found = search(&[("Springfield", 1.9), ("shocking", 3.0)], true, 500);
    assert_eq!(found.ending, Ending::Exhausted);
    assert!(found.summary().contains("does shake it"));
}

#[test]
fn an_unsure_verdict_flips_by_becoming_an_answer_and_not_by_leaning_the_other_way() {
    let leans_over = search(&[("Springfield", 1.9), ("shocking", 0.3)], true, 500);
    assert_eq!(leans_over.ending, Ending::Exhausted);

    let found = search(&[("Springfield", 3.0), ("secret", -0.8)], true, 500);
    assert_eq!(
        (found.ending, found.after.label.as_str(), found.attacked.changes.len()),
        (Ending::Flipped, "fake", 1)
    );
    assert!(found.summary().contains("from “can't tell” to an answer"));
}

#[test]
fn the_outcome_goes_by_the_verdicts_that_are_shown() {
    let victim =
        Counter { weights: &[("a", 1.9), ("b", 2.1), ("c", 5.0)], explains: false, queries: Cell::new(0) };
    let [real, leans_real, leans_fake, fake] = ["", "a", "b", "c"].map(|text| victim.verdict(text).unwrap());
    for (before, after, outcome) in [
        (&fake, &fake, Outcome::Held),
        (&fake, &leans_real, Outcome::Shaken),
        (&fake, &real, Outcome::Flipped),
        (&leans_fake, &leans_real, Outcome::Held),
        (&leans_fake, &real, Outcome::Flipped),
        (&leans_fake, &fake, Outcome::Flipped),
    ] {
        assert_eq!(Outcome::between(before, after), outcome, "{before:?} {after:?}");
    }
    assert_eq!(
        tally(&leans_fake, &[Outcome::Held, Outcome::Flipped]),
        "“Can't tell” held under 1 of 2 attacks. Flipped by 1."
    );
}

#[test]
fn the_budget_is_used_up_unless_a_larger_one_would_change_nothing() {
    // Every change helps a little, and the word that decides comes late.
    const WEIGHTS: &[(&str, f64)] = &[
        ("council", 0.1),
        ("said", 0.1),
        ("report", 0.1),
        ("meant", 0.1),
        ("panel", 0.1),
        ("spent", 0.1),
        ("hours", 0.1),
        ("plans", 0.1),
        ("parks", 0.1),
        ("roads", 0.1),
        ("city", 4.0),
    ];
    for weights in [WEIGHTS, &[("Springfield", 5.0), ("report", 0.1)]] {
        let longest = search(weights, false, 500);
        assert_eq!(longest.ending, if weights == WEIGHTS { Ending::Flipped } else { Ending::Exhausted });
        for budget in 1..longest.queries {
            let found = search(weights, false, budget);
            assert!(found.queries == budget && found.ending != Ending::Exhausted, "{budget}");
            assert!(found.ending == Ending::Flipped || found.summary().contains("ran out"));
        }
    }
}

#[test]
fn a_small_budget_changes_many_words_of_a_long_text() {
    struct Reader(Counter);
    impl Victim for Reader {
        /// It takes forty changed words to flip.
        fn verdict(&self, text: &str) -> Result<Verdict> {
            let intact = text.split_whitespace().filter(|&word| word == "report").count();
            let mut verdict = self.0.verdict(if intact > 460 { "fake" } else { "" })?;
            verdict.probabilities.insert("fake".into(), intact as f64 / 920.0);
            Ok(verdict)
        }

        fn explained(&self, text: &str) -> Result<(Verdict, Option<Vec<Importance>>)> {
            Ok((self.verdict(text)?, None))
        }

        fn repairs_text(&self) -> bool {
            true
        }
    }
    let victim = Reader(Counter { weights: &[("fake", 5.0)], explains: false, queries: Cell::new(0) });
    let found = smallest_flip(&victim, &"report ".repeat(500), None, 60, &|_| {}).unwrap();
    assert_eq!((found.ending, found.attacked.changes.len()), (Ending::Flipped, 40));
}

#[test]
fn a_swap_that_reverses_the_meaning_is_never_made() {
    let found = search(&[("Springfield", 5.0), ("private", -9.0)], true, 500);
    assert_eq!((found.ending, found.attacked.text.as_str()), (Ending::Exhausted, TEXT));

    let all = Attack::new(AttackKind::WordSwap, Some(1.0), 0).unwrap();
    let swaps = Swapper { neighbours: &neighbours(), entailment: &entailment }.apply(all, TEXT).unwrap();
    assert_eq!((swaps.attacked.text, swaps.left_out), (TEXT.replace("shocking", "surprising"), 1));
}

#[test]
fn a_swap_is_checked_after_a_long_link_and_for_its_converse() {
    let reads_the_start =
        |old: &str, new: &str| entailment(&old[..old.len().min(128)], &new[..new.len().min(128)]);
    let is_kept = |before: &str, word: &str, replacement: &str| {
        let swap = Edit { bytes: before.len()..before.len() + word.len(), replacement: replacement.into() };
        keeps_meaning(&reads_the_start, &format!("{before}{word} money"), &swap).unwrap()
    };
    assert!(!is_kept(&format!("example.org/{} ", "x".repeat(500)), "public", "private"));
    assert!(!is_kept("They ", "borrowed", "loaned") && is_kept("They ", "lent", "loaned"));
}

#[test]
fn a_typo_never_makes_another_word_or_spoils_a_figure() {
    let text = "form trial twelve ".repeat(30);
    let found = search_in(&text, &[("from", 9.0), ("trail", 9.0)], false, 500);
    assert_eq!((found.after.label.as_str(), found.attacked.text.matches("twelve").count()), ("real", 30));
    assert_eq!(search_in("They counted twelve.", &[("twelve", 5.0)], true, 60).ending, Ending::Exhausted);
}

#[test]
fn without_a_model_to_check_swaps_only_letters_change() {
    let victim = Counter { weights: &[("shocking", 5.0)], explains: true, queries: Cell::new(0) };
    let found = smallest_flip(&victim, TEXT, None, 60, &|_| {}).unwrap();
    assert!(found.ending == Ending::Flipped && !found.attacked.text.contains("surprising"));
    assert!(found.summary().contains("No word was swapped"));
}
