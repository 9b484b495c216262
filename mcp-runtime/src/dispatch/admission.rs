//! Limits on how much work is let in.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::Error;
use crate::context::Caller;
use crate::protocol::rpc_error;
use crate::support::lock;

/// A bounded count of things in use.
pub(crate) struct Slots {
    used: Arc<AtomicUsize>,
    limit: usize,
    what: &'static str,
    setting: &'static str,
}

/// Frees its place when dropped.
pub(crate) struct Slot(Arc<AtomicUsize>);

impl Slots {
    pub(crate) fn new(limit: usize, what: &'static str, setting: &'static str) -> Self {
        Self {
            used: Arc::default(),
            limit,
            what,
            setting,
        }
    }

    pub(crate) fn take(&self) -> Result<Slot, Error> {
        let Self {
            used,
            limit,
            what,
            setting,
        } = self;
        match used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |used| {
            (used < *limit).then(|| used + 1)
        }) {
            Ok(_) => Ok(Slot(used.clone())),
            Err(_) => Err(rpc_error::overloaded(format_args!(
                "the server has {limit} {what} already (limits.{setting}); try again later"
            ))),
        }
    }

    pub(crate) fn are_free(&self) -> bool {
        self.used.load(Ordering::Relaxed) == 0
    }

    pub(crate) fn free(&self) -> usize {
        self.limit.saturating_sub(self.used.load(Ordering::Relaxed))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

const DEFAULT_RATE: u32 = 1000;
const SECOND: Duration = Duration::from_secs(1);

/// Lets each caller spend one second's calls at once, and refills them evenly.
pub(super) struct Rates {
    setting: Option<u32>,
    ledger: Mutex<Ledger>,
}

struct Ledger {
    /// When each caller's allowance will be whole again.
    refilled_at: HashMap<Key, Instant>,
    swept_at: Instant,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Subject(String),
    Address(Option<IpAddr>),
}

impl Rates {
    pub(super) fn new(setting: Option<u32>) -> Self {
        Self {
            setting,
            ledger: Mutex::new(Ledger {
                refilled_at: HashMap::new(),
                swept_at: Instant::now(),
            }),
        }
    }

    pub(super) fn admit(&self, caller: &Caller) -> Result<(), Error> {
        let local = caller.principal.is_none()
            && caller.address.is_none_or(|address| address.is_loopback());
        match self.setting.unwrap_or(if local { 0 } else { DEFAULT_RATE }) {
            0 => Ok(()),
            rate => self.spend(caller, rate, Instant::now()),
        }
    }

    fn spend(&self, caller: &Caller, rate: u32, now: Instant) -> Result<(), Error> {
        let key = caller
            .subject()
            .map_or(Key::Address(caller.address), |subject| {
                Key::Subject(subject.to_owned())
            });
        let mut ledger = lock(&self.ledger);
        if now > ledger.swept_at + 10 * SECOND {
            ledger
                .refilled_at
                .retain(|_, refilled_at| *refilled_at > now);
            ledger.swept_at = now;
        }
        let refilled_at = ledger.refilled_at.entry(key).or_insert(now);
        let after = now.max(*refilled_at) + SECOND / rate;
        if after > now + SECOND {
            return Err(rpc_error::overloaded(format_args!(
                "rate limit: more than {rate} calls a second (limits.calls_per_second); try again in a second"
            )));
        }
        *refilled_at = after;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Principal;

    fn caller(subject: &str) -> Caller {
        Caller {
            principal: Some(Arc::new(Principal::new(subject))),
            ..Caller::default()
        }
    }

    #[test]
    fn each_caller_has_an_allowance_that_refills() {
        let (rates, start) = (Rates::new(Some(4)), Instant::now());
        let admitted = |subject, at| {
            (0..10)
                .filter(|_| rates.spend(&caller(subject), 4, at).is_ok())
                .count()
        };
        assert_eq!(admitted("a", start), 4);
        assert_eq!(admitted("b", start), 4);
        assert_eq!(admitted("a", start + SECOND / 2), 2);
        assert_eq!(admitted("a", start + 60 * SECOND), 4);
        assert_eq!(lock(&rates.ledger).refilled_at.len(), 1);
    }

    #[test]
    fn by_default_only_local_anonymous_callers_are_not_counted() {
        let rates = Rates::new(None);
        let from = |address: [u8; 4]| Caller {
            address: Some(address.into()),
            ..Caller::default()
        };
        for caller in [
            Caller::default(),
            from([127, 0, 0, 1]),
            from([192, 0, 2, 1]),
            caller("a"),
        ] {
            rates.admit(&caller).unwrap();
        }
        assert_eq!(lock(&rates.ledger).refilled_at.len(), 2);
    }
}
