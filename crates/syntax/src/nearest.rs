//! "Did you mean" suggestions.

/// Longer words are not misspelt names, and comparing them is quadratic.
const LONGEST_WORD: usize = 128;

/// How different a word may be from the name that it stands for. Case and punctuation never count.
#[derive(Clone, Copy, Debug)]
pub enum Tolerance {
    /// One to three edits, by length. For when a near miss is treated as a mistake.
    Typo,
    /// A third of the letters, or one word inside the other. For advice on a word that is known to be wrong.
    Loose,
}

impl Tolerance {
    fn allows(self, edits: usize, word: &str, name: &str) -> bool {
        let (a, b) = (word.chars().count(), name.chars().count());
        match self {
            Self::Typo => edits <= (a / 4).clamp(1, 3),
            Self::Loose => {
                edits <= a.max(b) / 3
                    || a.min(b) >= 3 && (word.contains(name) || name.contains(word))
            }
        }
    }
}

/// The name that `word` most likely stands for, if any is [loosely](Tolerance::Loose) like it.
pub fn nearest<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest_by(
        word,
        Tolerance::Loose,
        names.into_iter().map(|name| (name, name)),
    )
}

/// As [`nearest`], where each candidate is a name and what to answer if that name is the nearest.
pub fn nearest_by<'a, T>(
    word: &str,
    tolerance: Tolerance,
    candidates: impl IntoIterator<Item = (&'a str, T)>,
) -> Option<T> {
    if word.len() > LONGEST_WORD {
        return None;
    }
    let word = fold(word);
    candidates
        .into_iter()
        .filter_map(|(name, answer)| Some((distance(&word, name, tolerance)?, answer)))
        .min_by_key(|(edits, _)| *edits)
        .map(|(_, answer)| answer)
}

fn distance(word: &str, name: &str, tolerance: Tolerance) -> Option<usize> {
    let name = fold(name);
    let edits = strsim::osa_distance(word, &name);
    tolerance.allows(edits, word, &name).then_some(edits)
}

/// Makes `maxResults`, `max-results` and `MAX_RESULTS` the same word.
fn fold(word: &str) -> String {
    word.chars()
        .filter(|c| !matches!(c, '_' | '-' | '.' | ' '))
        .flat_map(char::to_lowercase)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::{Tolerance, nearest, nearest_by};

    const NAMES: [&str; 7] = [
        "id",
        "min",
        "min_len",
        "read_only",
        "description",
        "name",
        "max_results",
    ];

    #[test]
    fn advice_finds_other_spellings_and_longer_or_shorter_forms() {
        for (word, meant) in [
            ("readOnlyHint", Some("read_only")),
            ("min_length", Some("min_len")),
            ("desc", Some("description")),
            ("nmae", Some("name")),
            ("maxResults", Some("max_results")),
            ("ID", Some("id")),
            ("colour", None),
        ] {
            assert_eq!(nearest(word, NAMES), meant, "{word}");
        }
        assert_eq!(nearest(&"name".repeat(40), NAMES), None);
    }

    #[test]
    fn a_typo_is_only_a_few_edits_away() {
        let typo = |word| nearest_by(word, Tolerance::Typo, NAMES.into_iter().zip(0..));
        assert_eq!(typo("READ.ONLLY"), Some(3));
        assert_eq!(typo("desc"), None);
    }
}
