//! An attacked text with the record of what changed in it.

use std::ops::Range;

use crate::attacks::{Attack, Edit, Neighbours};

wire_types! {
    /// A stretch of the attacked text that differs from the original.
    pub struct Change {
        pub start: usize,
        pub end: usize,
        /// What stood there before.
        pub original: String,
    }

    #[derive(Default)]
    pub struct Attacked {
        pub text: String,
        /// In order, and apart.
        pub changes: Vec<Change>,
    }
}

impl Attacked {
    pub fn unchanged(text: &str) -> Self {
        Self { text: text.to_owned(), changes: Vec::new() }
    }

    /// Each attack works on what the one before it left.
    pub fn stacked(text: &str, attacks: impl IntoIterator<Item = Attack>, neighbours: &Neighbours) -> Self {
        (attacks.into_iter())
            .fold(Self::unchanged(text), |so_far, attack| so_far.then(attack.apply(&so_far.text, neighbours)))
    }

    /// `edits` are in the order of the text, without overlap.
    pub fn from_edits(original: &str, edits: Vec<Edit>) -> Self {
        let mut attacked = Self::default();
        let (mut copied_to, mut length) = (0, 0);
        for Edit { bytes, replacement } in edits {
            let kept = &original[copied_to..bytes.start];
            let start = length + kept.chars().count();
            length = start + replacement.chars().count();
            copied_to = bytes.end;
            attacked.text.extend([kept, &replacement]);
            attacked.changes.push(Change { start, end: length, original: original[bytes].to_owned() });
        }
        attacked.text.push_str(&original[copied_to..]);
        attacked
    }

    /// Stacks `next`, an attack on this text, with all changes relative to the first original.
    pub fn then(&self, next: Self) -> Self {
        if self.changes.is_empty() {
            return next;
        }
        // Both sets of changes are placed in the middle text, and those that overlap there merge.
        let mut growth = 0;
        let second = next.changes.iter().map(|change| {
            let start = change.start.saturating_add_signed(-growth);
            let replaced = change.original.chars().count();
            let grew = (change.end - change.start) as isize - replaced as isize;
            growth += grew;
            (start..start + replaced, Step::Second { grew })
        });
        let first = self.changes.iter().map(|change| (change.start..change.end, Step::First(change)));
        let mut steps: Vec<(Range<usize>, Step)> = first.chain(second).collect();
        steps.sort_by_key(|(span, _)| (span.start, span.end));

        let middle: Vec<char> = self.text.chars().collect();
        let mut changes = Vec::new();
        let mut shift = 0;
        let mut steps = steps.into_iter().peekable();
        while let Some(opening) = steps.peek().map(|(span, _)| span.clone()) {
            let start = opening.start.saturating_add_signed(shift);
            let (mut copied_to, mut end) = (opening.start, opening.end);
            let mut original = String::new();
            while let Some((span, step)) = steps.next_if(|(span, _)| *span == opening || span.start < end) {
                end = end.max(span.end);
                match step {
                    Step::First(change) => {
                        original.extend(&middle[copied_to..span.start]);
                        original.push_str(&change.original);
                        copied_to = span.end;
                    }
                    Step::Second { grew } => shift += grew,
                }
            }
            original.extend(&middle[copied_to..end]);
            changes.push(Change { start, end: end.saturating_add_signed(shift), original });
        }
        Self { text: next.text, changes }
    }
}

enum Step<'a> {
    First(&'a Change),
    Second { grew: isize },
}
