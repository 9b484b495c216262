//! Limits how many calls each caller makes in a second.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::Error;
use crate::context::Caller;
use crate::protocol::rpc_error;
use crate::support::lock;

const DEFAULT_RATE: u32 = 1000;
const SECOND: Duration = Duration::from_secs(1);

/// Lets each caller spend one second's calls at once, and refills them evenly.
pub(super) struct RateLimiter {
    setting: Option<u32>,
    allowances: Mutex<Allowances>,
}

struct Allowances {
    /// When each caller's allowance will be whole again.
    refilled_at: HashMap<Key, Instant>,
    swept_at: Instant,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Subject(String),
    Address(Option<IpAddr>),
}

impl RateLimiter {
    pub(super) fn new(setting: Option<u32>) -> Self {
        Self {
            setting,
            allowances: Mutex::new(Allowances {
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
        let mut allowances = lock(&self.allowances);
        if now > allowances.swept_at + 10 * SECOND {
            allowances
                .refilled_at
                .retain(|_, refilled_at| *refilled_at > now);
            allowances.swept_at = now;
        }
        let refilled_at = allowances.refilled_at.entry(key).or_insert(now);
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
    use std::sync::Arc;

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
        let (rates, start) = (RateLimiter::new(Some(4)), Instant::now());
        let admitted = |subject, at| {
            (0..10)
                .filter(|_| rates.spend(&caller(subject), 4, at).is_ok())
                .count()
        };
        assert_eq!(admitted("a", start), 4);
        assert_eq!(admitted("b", start), 4);
        assert_eq!(admitted("a", start + SECOND / 2), 2);
        assert_eq!(admitted("a", start + 60 * SECOND), 4);
        assert_eq!(lock(&rates.allowances).refilled_at.len(), 1);
    }

    #[test]
    fn by_default_only_local_anonymous_callers_are_not_counted() {
        let rates = RateLimiter::new(None);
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
        assert_eq!(lock(&rates.allowances).refilled_at.len(), 2);
    }
}
