//! Constraints on numbers.

use super::decimal::Decimal;

#[derive(Debug)]
pub(super) struct Limit {
    pub(super) relation: Relation,
    pub(super) number: String,
    rounded: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Relation {
    AtLeast,
    Above,
    AtMost,
    Below,
    MultipleOf,
}

impl Limit {
    pub(super) fn new(relation: Relation, number: String) -> Self {
        Self {
            relation,
            rounded: round(&number),
            number,
        }
    }

    fn allows(&self, number: &str, rounded: f64) -> bool {
        // Rounding keeps order, so only a tie needs the exact digits.
        let order = rounded
            .partial_cmp(&self.rounded)
            .filter(|order| order.is_ne());
        let order =
            order.unwrap_or_else(|| Decimal::new(number).compare(Decimal::new(&self.number)));
        match self.relation {
            Relation::AtLeast => order.is_ge(),
            Relation::Above => order.is_gt(),
            Relation::AtMost => order.is_le(),
            Relation::Below => order.is_lt(),
            Relation::MultipleOf => Decimal::new(number).is_multiple_of(Decimal::new(&self.number)),
        }
    }
}

/// The first of `limits` that `number` breaks.
pub(super) fn broken<'a>(limits: &'a [Limit], number: &str) -> Option<&'a Limit> {
    let rounded = limits.first().map(|_| round(number))?;
    limits.iter().find(|limit| !limit.allows(number, rounded))
}

fn round(number: &str) -> f64 {
    number
        .parse::<i32>()
        .map(f64::from)
        .or_else(|_| number.parse())
        .unwrap_or(f64::NAN)
}
