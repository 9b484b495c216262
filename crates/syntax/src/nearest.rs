//! "Did you mean" suggestions.

/// Longer words are not misspelt names, and comparing them is quadratic.
const LONGEST_WORD: usize = 128;

/// The candidate that `word` most likely stands for, if any is close.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > LONGEST_WORD {
        return None;
    }
    let word = fold(word);
    candidates
        .into_iter()
        .filter_map(|candidate| Some((distance(&word, &fold(candidate))?, candidate)))
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

fn distance(word: &str, candidate: &str) -> Option<usize> {
    let (a, b) = (word.chars().count(), candidate.chars().count());
    let edits = strsim::osa_distance(word, candidate);
    let contained = a.min(b) >= 3 && (word.contains(candidate) || candidate.contains(word));
    (edits <= a.max(b) / 3 || contained).then_some(edits)
}

/// Makes `maxResults`, `max-results` and `MAX_RESULTS` the same word.
fn fold(word: &str) -> String {
    word.chars()
        .filter(|c| !matches!(c, '_' | '-' | ' '))
        .flat_map(char::to_lowercase)
        .collect()
}
