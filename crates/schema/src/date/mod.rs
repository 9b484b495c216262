//! Dates as people and models write them, read into ISO 8601.

mod calendar;
mod iso;
mod written;

pub use calendar::DateOrder;
pub(super) use calendar::Moment;
pub(super) use iso::{is_date, is_date_time, is_time};
pub(super) use written::{Reading, read};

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
