//! Which members or items of one value its schemas have described.

use std::borrow::Cow;
use std::collections::HashMap;

/// Distinct names, numbered in order. It allocates only for a large map or an escaped name.
#[derive(Default)]
pub(super) struct Names<'a> {
    few: [Option<&'a str>; 8],
    many: Option<HashMap<Cow<'a, str>, usize>>,
    len: usize,
}

impl<'a> Names<'a> {
    /// Adds `name`, or gives its number if it is there already.
    pub(super) fn insert(&mut self, name: Cow<'a, str>) -> Option<usize> {
        if let Some(number) = self.few.iter().position(|known| *known == Some(&name)) {
            return Some(number);
        }
        if let (Cow::Borrowed(name), None, Some(slot)) =
            (&name, &self.many, self.few.get_mut(self.len))
        {
            *slot = Some(name);
        } else {
            let number = *self
                .many
                .get_or_insert_default()
                .entry(name)
                .or_insert(self.len);
            if number < self.len {
                return Some(number);
            }
        }
        self.len += 1;
        None
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        self.few.contains(&Some(name))
            || self
                .many
                .as_ref()
                .is_some_and(|many| many.contains_key(name))
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }
}

/// A set of positions, which allocates only beyond 64.
#[derive(Clone, Default)]
pub(super) struct Positions {
    low: u64,
    high: Vec<u64>,
}

impl Positions {
    /// Adds `position`, and says whether it is new.
    #[inline]
    pub(super) fn insert(&mut self, position: usize) -> bool {
        let word = match (position / 64).checked_sub(1) {
            None => &mut self.low,
            Some(index) => {
                self.high.resize(self.high.len().max(index + 1), 0);
                &mut self.high[index]
            }
        };
        let before = *word;
        *word |= 1 << (position % 64);
        *word != before
    }

    pub(super) fn contains(&self, position: usize) -> bool {
        let word = (position / 64)
            .checked_sub(1)
            .map_or(Some(&self.low), |index| self.high.get(index));
        word.is_some_and(|word| word >> (position % 64) & 1 == 1)
    }

    pub(super) fn extend(&mut self, other: &Self) {
        self.low |= other.low;
        self.high.resize(self.high.len().max(other.high.len()), 0);
        self.high
            .iter_mut()
            .zip(&other.high)
            .for_each(|(word, other)| *word |= other);
    }
}

#[derive(Clone, Default)]
pub(super) struct Seen {
    /// The members or items that some schema described, as `unevaluated…` understands it.
    pub(super) evaluated: Positions,
    pub(super) all_evaluated: bool,
    /// The members whose names some schema mentions.
    pub(super) named: Positions,
    /// How many members there are, if a schema lists the properties.
    pub(super) listed: Option<usize>,
    /// Some schema says what becomes of other names.
    pub(super) explicit: bool,
}

impl Seen {
    pub(super) fn merge(&mut self, other: &Self) {
        self.learn(other);
        self.listed = self.listed.or(other.listed);
    }

    /// Merges a schema that only refines, so that its list of properties is not the whole list.
    pub(super) fn learn(&mut self, other: &Self) {
        self.evaluated.extend(&other.evaluated);
        self.named.extend(&other.named);
        self.all_evaluated |= other.all_evaluated;
        self.explicit |= other.explicit;
    }

    pub(super) fn is_evaluated(&self, position: usize) -> bool {
        self.all_evaluated || self.evaluated.contains(position)
    }

    pub(super) fn has_unlisted_name(&self) -> bool {
        self.listed
            .is_some_and(|count| (0..count).any(|position| !self.named.contains(position)))
    }
}
