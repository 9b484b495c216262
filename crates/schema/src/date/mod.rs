//! Dates as people and models write them, read into ISO 8601.

mod iso;
mod written;

use std::fmt;

use serde::{Deserialize, Serialize};

pub(super) use iso::{is_date, is_date_time, is_time};
pub(super) use written::{Reading, read};

/// Which number comes first in a date such as `03/04/2026`.
///
/// Without one, such a date is refused as ambiguous. A date with only one reading, such as
/// `15/03/2026`, is read that way under either order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum DateOrder {
    /// `03/04/2026` is 3 April.
    DayFirst,
    /// `03/04/2026` is 4 March.
    MonthFirst,
}

/// The ISO 8601 form of `text`, if the whole of it is one unambiguous date, or date and time.
///
/// `27 Mar 2026` gives `2026-03-27`, and `March 27, 2026 2:30 pm UTC` gives
/// `2026-03-27T14:30:00Z`. Nothing is added that the text does not say: a time without a zone
/// stays without one. Month names are English, and years have four digits. `03/04/2026` gives
/// `None` unless there is an `order`.
#[must_use]
pub fn iso_date(text: &str, order: Option<DateOrder>) -> Option<String> {
    match read(text, order)? {
        Reading::One(moment) => Some(moment.to_string()),
        Reading::Ambiguous(..) => None,
    }
}

/// A day that exists in the Gregorian calendar.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Date {
    year: u32,
    month: u32,
    day: u32,
}

impl Date {
    fn new(year: u32, month: u32, day: u32) -> Option<Self> {
        let leap =
            year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
        let days = match month {
            2 => 28 + u32::from(leap),
            4 | 6 | 9 | 11 => 30,
            1..=12 => 31,
            _ => return None,
        };
        (1..=days)
            .contains(&day)
            .then_some(Self { year, month, day })
    }

    /// The day of the week, with Monday as 0.
    fn weekday(self) -> u32 {
        // Counting from March puts the leap day last; the calendar repeats every 400 years.
        let year = self.year + 400 - u32::from(self.month < 3);
        let month = (self.month + 9) % 12;
        (year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + self.day + 1) % 7
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04}-{:02}-{:02}", self.year, self.month, self.day)
    }
}

/// A date, with as much of a time and a zone as was written, both in ISO spelling.
#[derive(Clone)]
pub(super) struct Moment {
    pub(super) date: Date,
    pub(super) time: Option<String>,
    pub(super) zone: Option<String>,
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.date.fmt(f)?;
        match &self.time {
            Some(time) => write!(f, "T{time}{}", self.zone.as_deref().unwrap_or_default()),
            None => Ok(()),
        }
    }
}
