//! A parameter's value, between being loaded and being passed.
//!
//! A borrowed parameter is held in its owned form by the call's future: JSON text cannot be borrowed
//! from, since it may hold escapes.

use std::future::{Ready, ready};
use std::marker::PhantomData;

use crate::{Call, Error};

/// Passed as it is held.
pub enum Move {}
/// Passed as `&T`.
pub struct Borrow<T: ?Sized>(PhantomData<fn(&T)>);
/// Passed as `Option<&T>`.
pub struct BorrowSome<T: ?Sized>(PhantomData<fn(&T)>);

/// How an `H` is passed, seen from a `default`, which is written in the parameter's own type.
pub trait Passing<H> {
    type Written;

    fn hold(default: Self::Written) -> H;
}

impl<H> Passing<H> for Move {
    type Written = H;

    fn hold(default: H) -> H {
        default
    }
}

impl<T: ToOwned + ?Sized + 'static> Passing<T::Owned> for Borrow<T> {
    type Written = &'static T;

    fn hold(default: &T) -> T::Owned {
        default.to_owned()
    }
}

impl<T: ToOwned + ?Sized + 'static> Passing<Option<T::Owned>> for BorrowSome<T> {
    type Written = Option<&'static T>;

    fn hold(default: Option<&T>) -> Option<T::Owned> {
        default.map(T::to_owned)
    }
}

pub struct Loaded<H, P>(Option<H>, PhantomData<fn() -> P>);

const LENT_ONCE: &str = "generated code lends each parameter once";

impl<H, P> Loaded<H, P> {
    pub(super) fn new(value: H) -> Self {
        Self(Some(value), PhantomData)
    }

    /// The client sent this value, so there is nothing to inject.
    pub fn inject(self, _: &Call) -> Ready<Result<Self, Error>> {
        ready(Ok(self))
    }
}

impl<H> Loaded<H, Move> {
    pub fn lend(&mut self) -> H {
        self.0.take().expect(LENT_ONCE)
    }
}

impl<H: std::borrow::Borrow<T>, T: ?Sized> Loaded<H, Borrow<T>> {
    pub fn lend(&mut self) -> &T {
        self.0.as_ref().expect(LENT_ONCE).borrow()
    }
}

impl<H: std::borrow::Borrow<T>, T: ?Sized> Loaded<Option<H>, BorrowSome<T>> {
    pub fn lend(&mut self) -> Option<&T> {
        self.0.as_ref()?.as_ref().map(H::borrow)
    }
}
