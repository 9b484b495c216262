//! Refuses `mirror_header` on types that are plainly no header. For a user's own type only its schema
//! can tell, at start-up.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::private::probe::Probe;
use crate::private::refusals::{self, Accepted, Mistake};

pub enum Header {}

pub fn header<T>() -> Probe<Header, T> {
    Probe::NEW
}

pub trait Unfit {}
impl Unfit for f32 {}
impl Unfit for f64 {}
impl Unfit for serde_json::Value {}
impl Unfit for serde_json::Map<String, serde_json::Value> {}
impl<T> Unfit for [T] {}
impl<T, const N: usize> Unfit for [T; N] {}
impl<T> Unfit for Vec<T> {}
impl<A, B> Unfit for (A, B) {}
impl<T> Unfit for BTreeSet<T> {}
impl<T, S> Unfit for HashSet<T, S> {}
impl<K, V> Unfit for BTreeMap<K, V> {}
impl<K, V, S> Unfit for HashMap<K, V, S> {}
impl<T: Unfit> Unfit for Option<T> {}
impl<T: Unfit + ?Sized> Unfit for &T {}

impl<T: Unfit> Probe<Header, T, 0> {
    pub fn fits(&self) -> Mistake<T, dyn refusals::Header> {
        Mistake::NEW
    }
}

impl<T> Probe<Header, T, 1> {
    pub fn fits(&self) -> Accepted<()> {
        Accepted(())
    }
}
