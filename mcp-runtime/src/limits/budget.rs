//! `limits.memory`: one count of the bytes that are held for all clients.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::shares::{CallerId, Shares};
use crate::Error;
use crate::protocol::rpc_error;

pub(crate) struct Budget {
    limit: usize,
    used: AtomicUsize,
    shares: Shares,
}

/// How much of the budget may be in use when a thing is admitted. What each leaves is for the next.
#[derive(Clone, Copy)]
pub(crate) enum Priority {
    /// What is large, or stays for long.
    Low,
    Normal,
    High,
}

impl Priority {
    pub(crate) fn of_size(bytes: usize) -> Self {
        match bytes {
            0..0x2000 => Self::High,
            0x2000..0x4_0000 => Self::Normal,
            _ => Self::Low,
        }
    }

    /// The sixteenths of the budget that one caller may fill, and that all may.
    fn sixteenths(self) -> (usize, usize) {
        match self {
            Self::Low => (9, 12),
            Self::Normal => (11, 14),
            Self::High => (13, 16),
        }
    }
}

impl Budget {
    pub(crate) fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self {
            limit,
            used: AtomicUsize::new(0),
            shares: Shares::new(),
        })
    }

    pub(crate) fn limit(&self) -> usize {
        self.limit
    }

    pub(crate) fn account(self: &Arc<Self>, caller: CallerId) -> Account {
        Account {
            budget: self.clone(),
            caller,
        }
    }
}

/// One caller's use of the budget.
#[derive(Clone)]
pub(crate) struct Account {
    budget: Arc<Budget>,
    pub caller: CallerId,
}

impl Account {
    /// Whether so many more bytes would be admitted now.
    #[inline]
    pub(crate) fn check(&self, bytes: usize, priority: Priority) -> Result<(), Error> {
        let (
            Budget {
                limit,
                used,
                shares,
            },
            (own, all),
        ) = (&*self.budget, priority.sixteenths());
        let fits = |held: &AtomicUsize, part| {
            held.load(Relaxed).saturating_add(bytes) <= limit / 16 * part
        };
        if fits(used, all) && fits(shares.of(self.caller), own) {
            Ok(())
        } else {
            Err(self.refusal(bytes))
        }
    }

    #[cold]
    fn refusal(&self, bytes: usize) -> Error {
        let limit = self.budget.limit;
        rpc_error::overloaded(format_args!(
            "the server has no room for {bytes} more bytes within this caller's share of {limit} (limits.memory); try again later"
        ))
    }

    pub(crate) fn is_mostly_free(&self) -> bool {
        self.budget.used.load(Relaxed) <= self.budget.limit / 4
    }

    pub(crate) fn try_charge(self, bytes: usize, priority: Priority) -> Result<Charge, Error> {
        self.check(bytes, priority)?;
        Ok(self.charge(bytes))
    }

    /// For what exists already and must not be lost.
    pub(crate) fn charge(self, bytes: usize) -> Charge {
        let mut charge = Charge {
            account: self,
            bytes: 0,
        };
        charge.add(bytes);
        charge
    }
}

/// Bytes that count against the budget until this is dropped.
pub(crate) struct Charge {
    pub account: Account,
    bytes: usize,
}

impl Charge {
    pub(crate) fn add(&mut self, bytes: usize) {
        let Account { budget, caller } = &self.account;
        budget.used.fetch_add(bytes, Relaxed);
        budget.shares.of(*caller).fetch_add(bytes, Relaxed);
        self.bytes += bytes;
    }

    /// Does nothing if it is as large already.
    pub(crate) fn try_grow_to(&mut self, bytes: usize, priority: Priority) -> Result<(), Error> {
        if bytes > self.bytes {
            self.account.check(bytes - self.bytes, priority)?;
            self.add(bytes - self.bytes);
        }
        Ok(())
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        let Account { budget, caller } = &self.account;
        budget.used.fetch_sub(self.bytes, Relaxed);
        budget.shares.of(*caller).fetch_sub(self.bytes, Relaxed);
    }
}

/// A message, which carries its charge from queue to queue until it has been read or written.
#[derive(Default)]
pub(crate) struct Buffer {
    pub bytes: Vec<u8>,
    pub charge: Option<Charge>,
}

impl Buffer {
    /// A smaller message is covered by the charge for its request or its connection.
    pub(crate) const SMALL: usize = 4096;

    /// Charges it whether or not there is room, unless it is small or charged already.
    pub(crate) fn charge_to(&mut self, account: &Account) {
        if self.len() > Self::SMALL && self.charge.is_none() {
            self.bytes.shrink_to(self.len() + Self::SMALL);
            self.charge = Some(account.clone().charge(self.len()));
        }
    }

    pub(crate) fn append(&mut self, other: Self) {
        if self.len() > 1 << 20 {
            // Doubling would hold as much again.
            self.bytes.reserve_exact(other.len() + Self::SMALL);
        }
        self.bytes.extend_from_slice(&other);
        match (&mut self.charge, other.charge) {
            (Some(own), _) => own.add(other.bytes.len()),
            (own, charge) => *own = charge,
        }
    }
}

impl From<Vec<u8>> for Buffer {
    fn from(bytes: Vec<u8>) -> Self {
        Self {
            bytes,
            charge: None,
        }
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_greedy_caller_leaves_room_for_others_and_for_small_things() {
        let budget = Budget::new(1600);
        let [greedy, other] =
            [1, 2].map(|host| budget.account(CallerId::new(None, Some([192, 0, 2, host].into()))));
        let fill = |account: &Account, priority| {
            Vec::from_iter(std::iter::from_fn(|| {
                account.clone().try_charge(100, priority).ok()
            }))
        };
        let held = [
            fill(&greedy, Priority::Low),
            fill(&other, Priority::Low),
            fill(&greedy, Priority::Normal),
            fill(&other, Priority::High),
        ];
        assert_eq!(held.each_ref().map(Vec::len), [9, 3, 2, 2]);
        let refusal = other.check(1, Priority::High).unwrap_err();
        assert!(refusal.to_string().contains("limits.memory"));
        drop(held);
        assert_eq!((budget.used.load(Relaxed), budget.shares.largest()), (0, 0));
    }
}
