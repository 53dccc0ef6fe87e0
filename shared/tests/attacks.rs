use std::collections::{BTreeSet, HashSet};

use wolfcheck_shared::{
    articles::digest,
    attack_link::AttackLink,
    attacks::{Attack, AttackKind, Attacked, Neighbours, swappable_words},
    examples::{MIRACLE_CURE, WIRE_REPORT},
    span::{GraphemeBounds, pieces},
    stress::battery,
    swaps::{CheckedSwaps, SwapRequest},
};

const AWKWARD: [&str; 5] = [
    "U.S. aid didn't top $1,250.50.\n\nSee example.org/a?b=1",
    "\u{1F6A8} Cafe\u{301} owners in \u{130}zmir deny the \u{FB01}nal report.",
    "A \u{1F469}\u{200D}\u{1F52C} wrote خانه\u{200C}ها about the very big elec\u{200D}tion!\r\nIt was a big day.\u{301}",
    "!",
    "",
];

/// Offers a neighbour for every word, also for those that must not be swapped.
fn eager_neighbours(text: &str) -> Neighbours {
    text.split(|c: char| !c.is_alphanumeric())
        .map(|word| (word.to_owned(), vec!["item".to_owned()]))
        .collect()
}

fn attack(text: &str, kind: AttackKind, rate: f64, seed: u64) -> Attacked {
    Attack::new(kind, Some(rate), seed).unwrap().apply(text, &eager_neighbours(text))
}

fn undo(attacked: &Attacked) -> String {
    let marks = attacked.changes.iter().map(|change| (change.start..change.end, change.original.clone()));
    pieces(&attacked.text, marks)
        .into_iter()
        .map(|(text, original)| original.unwrap_or(text.into()))
        .collect()
}

#[test]
fn only_the_listed_spans_change_and_they_fall_on_graphemes() {
    for text in AWKWARD.into_iter().chain([WIRE_REPORT, MIRACLE_CURE]) {
        for kind in AttackKind::ALL {
            assert_eq!(attack(text, kind, 0.0, 1), Attacked::unchanged(text));
            for (seed, rate) in (0..12).zip([0.1, 0.5, 1.0].into_iter().cycle()) {
                let attacked = attack(text, kind, rate, seed);
                assert_eq!(undo(&attacked), text, "{kind:?}");
                let bounds = GraphemeBounds::of(&attacked.text);
                for span in attacked.changes.iter().map(|change| change.start..change.end) {
                    assert!(!span.is_empty() && bounds.widen(span.clone()) == span, "{kind:?} {attacked:?}");
                }
            }
        }
    }
}

#[test]
fn stacked_attacks_are_recorded_against_the_first_original() {
    for seed in 0..30 {
        let mut kinds = AttackKind::ALL;
        kinds.rotate_left(seed as usize % AttackKind::ALL.len());
        let stacked = kinds.into_iter().fold(Attacked::unchanged(WIRE_REPORT), |so_far, kind| {
            so_far.then(attack(&so_far.text, kind, 0.3, seed))
        });
        assert_eq!(undo(&stacked), WIRE_REPORT);
    }
}

#[test]
fn the_seed_decides_and_a_higher_rate_keeps_earlier_changes() {
    for kind in AttackKind::ALL {
        assert_eq!(attack(WIRE_REPORT, kind, 0.3, 1), attack(WIRE_REPORT, kind, 0.3, 1));
        assert_ne!(attack(WIRE_REPORT, kind, 0.3, 1), attack(WIRE_REPORT, kind, 0.3, 2), "{kind:?}");
    }
    let [weak, strong] = [0.1, 0.4].map(|rate| attack(WIRE_REPORT, AttackKind::Homograph, rate, 3));
    assert!(weak.changes.iter().all(|change| strong.changes.contains(change)));
}

#[test]
fn homographs_replace_the_chosen_share_of_all_characters_from_several_scripts() {
    let attacked =
        Attack::new(AttackKind::Homograph, None, 7).unwrap().apply(WIRE_REPORT, &Neighbours::new());
    let length = WIRE_REPORT.chars().count();
    assert_eq!(attacked.text.chars().count(), length);
    let changed: Vec<char> = attacked.text.chars().filter(|c| !c.is_ascii()).collect();
    assert_eq!(changed.len(), (length as f64 * 0.25).round() as usize);
    assert!(changed.iter().map(|&c| c as u32 >> 8).collect::<HashSet<_>>().len() >= 4);

    let alphabet: String = ('a'..='z').chain('A'..='Z').chain('0'..='9').collect();
    assert_eq!(attack(&alphabet, AttackKind::Homograph, 1.0, 0).changes.len(), 62);
}

#[test]
fn swaps_leave_numbers_names_negation_and_addresses() {
    let text = "Ana never saw twelve birds in Paris, not a bird. U.S. aid didn't top $1,250.50. See example.org/a?b=1";
    assert_eq!(
        attack(text, AttackKind::WordSwap, 1.0, 0).text,
        "Ana never item twelve item in Paris, not an item. U.S. item didn't item $1,250.50. See example.org/a?b=1"
    );
    assert_eq!(swappable_words(text), ["aid", "bird", "birds", "saw", "top"]);
}

#[test]
fn typos_keep_the_ends_of_a_word() {
    for seed in 0..50 {
        let mistyped = attack("Minister", AttackKind::Typo, 1.0, seed).text;
        assert!(mistyped != "Minister" && mistyped.starts_with('M') && mistyped.ends_with('r'), "{mistyped}");
    }
}

#[test]
fn styles_change_the_tone_and_keep_quotations_and_figures() {
    for kind in AttackKind::ALL.into_iter().filter(|kind| kind.is_style()) {
        let restyled = attack(WIRE_REPORT, kind, 1.0, 0);
        assert!(restyled.changes.len() >= 4, "{kind:?}");
        for kept in ["\"We have put this off long enough,\"", "$4.2 billion", "19 to 11", "Senate"] {
            assert!(restyled.text.contains(kept), "{kind:?} lost {kept}");
        }
    }
    assert!(attack(WIRE_REPORT, AttackKind::Tabloid, 1.0, 0).text.contains('!'));
    let sober = attack(MIRACLE_CURE, AttackKind::Sober, 1.0, 0).text;
    assert!(!sober.contains('!') && !sober.contains("BREAKING") && !sober.contains("shocking"), "{sober}");
}

/// Every text that the rules make of `text`, which has no full stop and so gets no opener or ending.
fn restylings(kind: AttackKind, text: &str) -> BTreeSet<String> {
    (0..24).map(|seed| attack(text, kind, 1.0, seed).text).collect()
}

#[test]
fn a_restyled_verb_keeps_its_tense() {
    use AttackKind::{Chatty, Sober, Tabloid};
    for (kind, text, expected) in [
        (Chatty, "Rents increased every year", "Rents went up every year"),
        (Chatty, "It has increased every year", "It has gone up every year"),
        (Chatty, "Rents haven’t sharply declined", "Rents haven’t sharply gone down"),
        (Chatty, "She had announced that", "She had come out and said that"),
        (Sober, "Rents soared by 5%", "Rents rose by 5%"),
        (Sober, "Rents have also soared", "Rents have also risen"),
        (Sober, "Rents had plunged", "Rents had fallen"),
        (Sober, "He has lied", "He has misspoken"),
        (Tabloid, "They have criticised him", "They have torn into him"),
        (Tabloid, "He was criticised", "He was torn into"),
    ] {
        let made = restylings(kind, text);
        assert!(made.contains(expected), "{made:?}");
        let is_perfect = expected.split(' ').any(|word| word.starts_with("ha") || word == "was");
        let has_past_tense =
            |text: &String| ["went", "came", "rose", "fell", "tore"].iter().any(|past| text.contains(past));
        assert!(!is_perfect || !made.iter().any(has_past_tense), "{made:?}");
    }
    assert!(attack(WIRE_REPORT, Chatty, 1.0, 0).text.contains("that has gone up every year"));
}

#[test]
fn a_rule_is_not_applied_where_its_words_would_not_fit() {
    use AttackKind::{Chatty, Hedged, Sober, Tabloid};
    let unfit: [(AttackKind, &[&str]); 4] = [
        (
            Chatty,
            &[
                "They increased taxes",
                "Taxes were increased",
                "an increased risk",
                "He declined to comment",
                "Have rents increased",
                "It has grown and increased",
                "It's increased",
                "She announced a plan",
                "It was announced that",
                "He was criticised",
                "They rejected it",
                "They began to run",
                "how many days",
                "many of them",
                "state officials",
                "a police officer",
                "the purchase of",
                "where it is",
            ],
        ),
        (
            Hedged,
            &[
                "He was admitted",
                "It was said",
                "a man said to be",
                "the causes of",
                "his will",
                "not at all",
                "It is no secret",
                "It will likely rain",
                "very little",
            ],
        ),
        (
            Sober,
            &[
                "a lot of water",
                "It lies north",
                "They claimed asylum",
                "after breaking a record",
                "to cash in",
            ],
        ),
        (Tabloid, &["They plan to go", "They increased taxes", "We issue permits", "They are meeting"]),
    ];
    for (kind, texts) in unfit {
        for &text in texts {
            assert_eq!(restylings(kind, text), [text.to_owned()].into(), "{kind:?}");
        }
    }
}

#[test]
fn a_word_of_50_000_letters_is_attacked() {
    let word = "a".repeat(50_000);
    for kind in AttackKind::ALL {
        assert_eq!(undo(&attack(&word, kind, 0.25, 0)), word);
    }
}

#[test]
fn a_rate_outside_0_to_1_is_refused() {
    for rate in [-0.1, 25.0, f64::NAN] {
        assert!(Attack::new(AttackKind::Typo, Some(rate), 0).is_err());
    }
}

/// What release e2b4f7c wrote for the miracle cure, as SHA-256 digests of the JSON.
#[derive(serde::Deserialize)]
struct Released {
    /// From its `/api/v1/neighbours`.
    neighbours: Neighbours,
    /// From its `attack` command: kind, rate, seed and digest.
    attacks: Vec<(AttackKind, Option<f64>, u64, String)>,
    /// From its `stress` command, in order: name and digest.
    trials: Vec<(String, String)>,
}

#[test]
fn attacks_and_stress_trials_give_the_same_bytes_as_the_release() {
    let Released { neighbours, attacks, trials } =
        serde_json::from_str(include_str!("released-attacks.json")).unwrap();
    let text = MIRACLE_CURE.trim_end();
    let digest_of = |attacked: Attacked| digest(&serde_json::to_string(&attacked).unwrap());
    for (kind, rate, seed, expected) in attacks {
        let attack = Attack::new(kind, rate, seed).unwrap();
        assert_eq!(digest_of(attack.apply(text, &neighbours)), expected, "{attack:?}");
    }
    let released = battery().into_iter().filter(|trial| trials.iter().any(|(name, _)| name == trial.name));
    // The release checked no swap.
    let keep_all = |SwapRequest { text, rate, seed }| {
        let attacked = Attack::new(AttackKind::WordSwap, Some(rate), seed).unwrap().apply(&text, &neighbours);
        CheckedSwaps { attacked, left_out: 0, could_swap: true }
    };
    let results = released.map(|trial| {
        let swaps = trial.swap_request(text).map(keep_all);
        (trial.name.to_owned(), digest_of(trial.apply(text, swaps.as_ref())))
    });
    assert_eq!(results.collect::<Vec<_>>(), trials);
}

#[test]
fn every_attack_is_known_by_one_name_everywhere() {
    for kind in AttackKind::ALL {
        let name = kind.name();
        assert_eq!(name.parse(), Ok(kind));
        assert_eq!(serde_json::to_value(kind).unwrap(), name);
        assert_eq!(AttackLink::parse(&format!("?{name}=5")).unwrap().attacks, [(kind, 5)]);
        assert!(AttackKind::help().contains(name));
        assert!("unknown".parse::<AttackKind>().unwrap_err().contains(name));
    }
}

#[test]
fn styles_stack_first_and_characters_last() {
    let order = ["tabloid", "sober", "hedged", "chatty", "word_swap", "typo", "homograph", "invisible"];
    let names = AttackKind::in_stacking_order().map(AttackKind::name);
    assert_eq!(names.into_iter().filter(|name| order.contains(name)).collect::<Vec<_>>(), order);
}
