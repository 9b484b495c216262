//! The built-in ranker: BM25F over a tool's fields, with each word of the query standing also for
//! related words and near spellings.

use std::collections::{BTreeSet, HashMap};

use super::candidate::Candidate;
use super::terms::{FIELDS, TermCounts};
use super::vocabulary::{LONGEST_PHRASE, related};
use super::words::{is_filler, split, stem};

/// What a term counts for in the name, title, description, parameter names and choices, and
/// parameter descriptions.
const FIELD_WEIGHTS: [f32; FIELDS] = [3.0, 1.5, 1.0, 0.6, 0.25];
/// BM25's `k1` and `b`.
const SATURATION: f32 = 1.2;
const LENGTH_PENALTY: f32 = 0.6;
/// What a related word, a near spelling and a pair of neighbours count for, beside the word itself.
const RELATED: f32 = 0.65;
const NEAR: f32 = 0.6;
const PAIR: f32 = 0.3;
/// The gain of a tool whose whole name the query accounts for.
const NAME_COVERED: f32 = 1.0;
/// What is left of the score of a tool that changes things, when the query is a question.
const WRITER_FOR_QUESTION: f32 = 0.7;
const QUESTION_WORDS: &str =
    "what which who whose whom when where why is are was were has have did does";
const MOST_QUERY_BYTES: usize = 1024;
const MOST_QUERY_WORDS: usize = 48;

/// The terms that may stand for one part of a query, with their weights. A tool scores its best.
type Readings = Vec<(String, f32)>;

/// The positions of the tools that match `query` at all, best first.
///
/// Statistics come from `tools` alone, so a tool that the caller may not use has no effect.
pub(super) fn rank(query: &str, tools: &[Candidate]) -> Vec<usize> {
    let terms: Vec<&TermCounts> = tools.iter().map(Candidate::terms).collect();
    let mut words = split(&query[..query.floor_char_boundary(MOST_QUERY_BYTES)]);
    words.truncate(MOST_QUERY_WORDS);
    let parts = read(&words, &terms);

    let average: [f32; FIELDS] = std::array::from_fn(|field| {
        (terms.iter().map(|tool| tool.lengths[field]).sum::<f32>() / terms.len() as f32).max(1.0)
    });
    let mut scores = vec![0.0_f32; tools.len()];
    let mut asked: HashMap<&str, f32> = HashMap::new();
    for readings in &parts {
        scores
            .iter_mut()
            .zip(bm25f(readings, &terms, &average))
            .for_each(|(score, part)| *score += part);
        for (term, weight) in readings {
            for word in term.split(' ') {
                let known = asked.entry(word).or_default();
                *known = known.max(*weight);
            }
        }
    }

    let is_question = words
        .first()
        .is_some_and(|first| QUESTION_WORDS.split(' ').any(|word| word == first));
    for (score, tool) in scores.iter_mut().zip(tools) {
        let name = &tool.terms().name;
        let covered: f32 = name
            .iter()
            .filter_map(|word| asked.get(word.as_str()))
            .sum();
        *score *= 1.0 + NAME_COVERED * covered / name.len().max(1) as f32;
        if is_question && tool.definition()["annotations"]["readOnlyHint"] != true {
            *score *= WRITER_FOR_QUESTION;
        }
    }
    let mut order: Vec<_> = (0..tools.len())
        .filter(|&tool| scores[tool] > 0.0)
        .collect();
    order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    order
}

/// Each tool's score for one part of a query.
fn bm25f(readings: &Readings, tools: &[&TermCounts], average: &[f32; FIELDS]) -> Vec<f32> {
    let frequency = |term: &str, tool: &TermCounts| {
        let Some(counts) = tool.counts.get(term) else {
            return 0.0;
        };
        let norm = |field: usize| {
            1.0 - LENGTH_PENALTY + LENGTH_PENALTY * tool.lengths[field] / average[field]
        };
        (0..FIELDS)
            .map(|field| FIELD_WEIGHTS[field] * counts[field] / norm(field))
            .sum()
    };
    let rarity = |frequencies: &[f32]| {
        // A passing mention in a parameter makes a term only a little more common.
        let holders: f32 = frequencies.iter().map(|frequency| frequency.min(1.0)).sum();
        (1.0 + (tools.len() as f32 - holders + 0.5) / (holders + 0.5)).ln()
    };
    let by_reading: Vec<Vec<f32>> = readings
        .iter()
        .map(|(term, _)| tools.iter().map(|tool| frequency(term, tool)).collect())
        .collect();
    let of_any: Vec<f32> = (0..tools.len())
        .map(|tool| by_reading.iter().map(|reading| reading[tool]).sum())
        .collect();
    let idea_rarity = rarity(&of_any);

    let mut best = vec![0.0_f32; tools.len()];
    for ((_, weight), frequencies) in readings.iter().zip(&by_reading) {
        // A rare word for a common idea, as "find" is for searching, tells less than it seems to.
        let weight = weight * (rarity(frequencies) * idea_rarity).sqrt();
        for (best, frequency) in best.iter_mut().zip(frequencies) {
            *best = best.max(weight * frequency / (SATURATION + frequency));
        }
    }
    best
}

fn read(words: &[String], tools: &[&TermCounts]) -> Vec<Readings> {
    let stems: Vec<_> = words.iter().map(|word| stem(word)).collect();
    let is_used = |term: &str| tools.iter().any(|tool| tool.counts.contains_key(term));
    let mut parts: Vec<Readings> = Vec::new();
    for (at, word) in words.iter().enumerate() {
        let phrases = (1..=LONGEST_PHRASE).filter_map(|length| stems.get(at..at + length));
        let mut readings: Readings = phrases
            .flat_map(related)
            .map(|term| (term.clone(), RELATED))
            .collect();
        // "Show me" does not ask for `get_me`.
        if !is_filler(word) && (word != "me" || words.len() == 1) {
            if readings.is_empty() && !is_used(&stems[at]) {
                readings.extend(
                    near(&stems[at], tools)
                        .into_iter()
                        .map(|term| (term.to_owned(), NEAR)),
                );
            }
            readings.push((stems[at].clone(), 1.0));
            // "log in" for `login`.
            readings.extend(
                words
                    .get(at + 1)
                    .map(|next| (stem(&format!("{word}{next}")), 1.0)),
            );
        }
        parts.push(readings);
    }
    let meaningful: Vec<_> = words
        .iter()
        .zip(&stems)
        .filter(|(word, _)| !is_filler(word))
        .collect();
    parts.extend(
        meaningful
            .windows(2)
            .map(|pair| vec![(format!("{} {}", pair[0].1, pair[1].1), PAIR)]),
    );
    parts
}

/// The words of tool names that `unknown` may abbreviate, extend or misspell.
fn near<'a>(unknown: &str, tools: &[&'a TermCounts]) -> BTreeSet<&'a str> {
    let mut words: BTreeSet<_> = tools
        .iter()
        .flat_map(|tool| &tool.name)
        .map(String::as_str)
        .collect();
    words.retain(|word| {
        let shorter = word.len().min(unknown.len());
        let is_part = shorter >= 4 && (word.starts_with(unknown) || unknown.starts_with(word));
        let is_similar = shorter >= 5 && word.len().abs_diff(unknown.len()) <= 1;
        is_part || (is_similar && strsim::osa_distance(word, unknown) <= 1)
    });
    words
}
