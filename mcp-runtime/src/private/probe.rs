//! Chooses among several meanings of a type, on stable Rust.
//!
//! Each meaning is a method of the same name on one `RANK` of [`Probe`]. A rank derefs to the next,
//! and the compiler skips an `impl` whose bounds fail, so it calls the first meaning that fits.

use std::marker::PhantomData;
use std::ops::Deref;

/// `Question` keeps the ranks of unrelated questions apart.
pub struct Probe<Question, T, const RANK: u8 = 0>(PhantomData<fn() -> (Question, T)>);

impl<Question, T> Probe<Question, T> {
    pub(super) const NEW: Self = Self(PhantomData);
}

macro_rules! chain {
    ($($rank:literal)*) => {$(
        impl<Question, T> Deref for Probe<Question, T, $rank> {
            type Target = Probe<Question, T, { $rank + 1 }>;

            fn deref(&self) -> &Self::Target {
                &Probe(PhantomData)
            }
        }
    )*};
}

chain!(0 1 2 3 4 5 6 7 8);
