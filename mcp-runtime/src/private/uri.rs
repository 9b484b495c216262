//! What the values in `uri!` mean.

use std::fmt::Display;

pub use mcp_runtime_syntax::uri_template::expand as fill_template;

use super::probe::Probe;

pub enum Variable {}

pub fn variable<T>(_: &T) -> Probe<Variable, T> {
    Probe::NEW
}

/// A type that holds any number of values.
pub trait Several {
    fn strings(&self) -> Vec<String>;
}

impl<T: Display> Several for [T] {
    fn strings(&self) -> Vec<String> {
        self.iter().map(T::to_string).collect()
    }
}

macro_rules! slices {
    ($([$($generics:tt)*] $ty:ty,)*) => {$(
        impl<T: Display, $($generics)*> Several for $ty {
            fn strings(&self) -> Vec<String> {
                self.as_slice().strings()
            }
        }
    )*};
}

slices!([] Option<T>, [] Vec<T>, [const N: usize] [T; N],);

impl<T: Several + ?Sized> Several for &T {
    fn strings(&self) -> Vec<String> {
        T::strings(self)
    }
}

impl<T: Several> Probe<Variable, T, 0> {
    pub fn strings(&self, values: &T) -> Vec<String> {
        values.strings()
    }
}

impl<T> Probe<Variable, T, 1> {
    pub fn strings(&self, value: &dyn Display) -> Vec<String> {
        vec![value.to_string()]
    }
}
