//! Other words for the same thing, from `vocabulary.txt`.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::words::{split, stem};

/// The most words in a phrase of the vocabulary.
pub(super) const LONGEST_PHRASE: usize = 3;

static VOCABULARY: LazyLock<HashMap<Vec<String>, Vec<String>>> = LazyLock::new(|| {
    let stems = |phrase: &str| {
        split(phrase)
            .iter()
            .map(|word| stem(word))
            .collect::<Vec<_>>()
    };
    let mut vocabulary: HashMap<_, Vec<_>> = HashMap::new();
    let lines = include_str!("vocabulary.txt")
        .lines()
        .filter(|line| !line.starts_with('#'));
    for (tool_words, others) in lines.filter_map(|line| line.split_once(':')) {
        // A phrase is found by the term that joins its words.
        let terms: Vec<_> = tool_words
            .split_whitespace()
            .map(|phrase| stems(phrase).join(" "))
            .collect();
        for phrase in tool_words
            .split_whitespace()
            .chain(others.split_whitespace())
        {
            vocabulary
                .entry(stems(phrase))
                .or_default()
                .extend(terms.iter().cloned());
        }
    }
    vocabulary
});

/// The terms that a tool may use for this sequence of stems.
pub(super) fn related(phrase: &[String]) -> &'static [String] {
    VOCABULARY.get(phrase).map_or(&[], Vec::as_slice)
}
