//! A handler's error as the runtime's. One of ours keeps its kind, however it is wrapped.

use std::error::Error as StdError;
use std::fmt::Display;

use crate::Error;
use crate::private::probe::Probe;
use crate::private::refusals::{self, Accepted, Mistake};

/// Probes what an error type offers: a chain of sources, or only text.
pub enum ErrorType {}

pub trait Explain<E> {
    fn explain(error: E) -> Error;
}

macro_rules! failures {
    ($($rank:literal $tag:ident [$($generics:tt)*] $ty:ty => |$error:ident| $explained:expr;)*) => {$(
        pub struct $tag;

        impl<$($generics)*> Probe<ErrorType, $ty, $rank> {
            pub fn failure(&self) -> Accepted<$tag> {
                Accepted($tag)
            }
        }

        impl<$($generics)*> Explain<$ty> for $tag {
            fn explain($error: $ty) -> Error {
                $explained
            }
        }
    )*};
}

failures! {
    0 Ours [] Error => |error| error;
    1 Chained [E: StdError + 'static] E => |error| look_into(&error, &error);
    2 SharedReport [E: AsRef<dyn StdError + Send + Sync> + Display] E => |error| look_into(error.as_ref(), &error);
    3 Report [E: AsRef<dyn StdError> + Display] E => |error| look_into(error.as_ref(), &error);
    4 Text [E: Display] E => |error| describe(&error);
}

fn look_into(chain: &(dyn StdError + 'static), whole: &dyn Display) -> Error {
    Error::find_in(chain).unwrap_or_else(|| describe(whole))
}

fn describe(error: &dyn Display) -> Error {
    Error::new(error)
}

impl<E> Probe<ErrorType, E, 5> {
    pub fn failure(&self) -> Mistake<E, dyn refusals::HandlerError> {
        Mistake::NEW
    }
}
