//! The sessions of revisions before 2026-07-28.
//!
//! An id is `REVISION.CAPABILITIES.RANDOM.CHECK`. It holds all that a plain call needs, so a session
//! that was evicted, or lost in a restart, is revived from it. It grants nothing: `CHECK` only ties it
//! to the caller that it was made for.

use std::collections::HashMap;
#[cfg(feature = "redis")]
use std::sync::OnceLock;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use indexmap::IndexSet;

#[cfg(feature = "redis")]
use super::replicas::{SessionCopy, Shared};
use super::respond::{self, Refusal};
use super::standalone::Standalone;
use super::{Response, Site};
use crate::context::Caller;
use crate::protocol::capabilities::ClientCapabilities;
use crate::protocol::negotiate::Negotiated;
use crate::protocol::{mirror, rpc_error};
#[cfg(feature = "redis")]
use crate::session::Errand;
use crate::session::Session;
use crate::settings::Limits;
use crate::support::{self, lock};
use crate::{Error, Principal, Revision};

pub(super) static SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

const SWEEP_INTERVAL: Duration = Duration::from_secs(10);

/// A session that is in memory.
pub(super) struct Held {
    pub id: String,
    pub session: Arc<Session>,
    pub standalone: Mutex<Standalone>,
    #[cfg(feature = "redis")]
    pub copy: SessionCopy,
    owner: Option<String>,
}

#[derive(Default)]
pub(super) struct Sessions {
    /// Set if other replicas serve these sessions too.
    #[cfg(feature = "redis")]
    pub shared: OnceLock<Shared>,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    /// With the time of their last use.
    held: HashMap<String, (Arc<Held>, Instant)>,
    /// The newest deleted ids, oldest first.
    deleted: IndexSet<String>,
    swept_at: Option<Instant>,
}

pub(super) fn mint(terms: Negotiated, owner: Option<&Principal>) -> Result<HeaderValue, Error> {
    let stem = format!(
        "{}.{:02x}.{}",
        terms.revision,
        terms.capabilities.0,
        support::random_id()?
    );
    format!("{stem}.{}", check(&stem, owner.map(Principal::subject)))
        .try_into()
        .map_err(Error::internal)
}

fn check(stem: &str, owner: Option<&str>) -> String {
    support::fingerprint(&[stem, owner.map_or("", |_| " "), owner.unwrap_or_default()].concat())
}

fn terms_in(id: &str, owner: Option<&str>) -> Option<Negotiated> {
    let (stem, _) = id
        .rsplit_once('.')
        .filter(|(stem, sent)| stem.len() <= 64 && *sent == check(stem, owner))?;
    let mut parts = stem.split('.');
    let revision = Revision::parse(parts.next()?).filter(|revision| !revision.is_stateless())?;
    Some(Negotiated {
        revision,
        capabilities: ClientCapabilities(u8::from_str_radix(parts.next()?, 16).ok()?),
    })
}

fn unknown() -> Refusal {
    Refusal::new(
        StatusCode::NOT_FOUND,
        "no such session: send `initialize` without a session id",
    )
}

impl Site {
    /// The session that a request names, revived if need be.
    pub(super) async fn session(
        self: &Arc<Self>,
        headers: &HeaderMap,
        caller: &Caller,
    ) -> Result<Option<Arc<Held>>, Refusal> {
        let held = self.session_here(headers, caller)?;
        #[cfg(feature = "redis")]
        if let (Some(held), Some(shared)) = (&held, self.sessions.shared.get()) {
            Box::pin(self.load_briefly(shared, held)).await;
            if held.session.mailbox.is_abandoned() {
                return Err(unknown());
            }
        }
        Ok(held)
    }

    /// Passes on what a message has left for the other replicas.
    #[cfg(feature = "redis")]
    pub(super) async fn tell_replicas(self: &Arc<Self>, held: &Held) {
        let Some(shared) = self.sessions.shared.get() else {
            return;
        };
        let errands = held.session.take_errands();
        if !errands.is_empty() {
            Box::pin(self.send_errands(shared, &held.id, errands)).await;
        }
    }

    fn session_here(
        &self,
        headers: &HeaderMap,
        caller: &Caller,
    ) -> Result<Option<Arc<Held>>, Refusal> {
        let Some(id) = headers.get(&SESSION_ID).filter(|id| !id.is_empty()) else {
            return Ok(None);
        };
        if let Some(named) = headers.get(&mirror::VERSION) {
            let named = named.to_str().unwrap_or_default();
            let unsupported = || {
                Refusal::with_error(
                    StatusCode::BAD_REQUEST,
                    rpc_error::unsupported_version(named),
                )
            };
            if Revision::parse(named)
                .ok_or_else(unsupported)?
                .is_stateless()
            {
                return Ok(None);
            }
        }
        let (id, now) = (id.to_str().map_err(|_| unknown())?, Instant::now());
        let mut table = lock(&self.sessions.table);
        if let Some((held, used_at)) = table.held.get_mut(id) {
            if held.owner.as_deref() != caller.subject() {
                return Err(unknown());
            }
            *used_at = now;
            return Ok(Some(held.clone()));
        }
        let terms = terms_in(id, caller.subject())
            .filter(|_| !table.deleted.contains(id))
            .ok_or_else(unknown)?;
        table.make_room(&self.dispatcher.settings.limits, now)?;
        let session = Arc::<Session>::default();
        #[cfg(feature = "redis")]
        if self.sessions.shared.get().is_some() {
            session.share();
        }
        self.dispatcher.open_session(&session, terms);
        let held = Arc::new(Held {
            id: id.to_owned(),
            session,
            standalone: Mutex::default(),
            #[cfg(feature = "redis")]
            copy: SessionCopy::default(),
            owner: caller.subject().map(str::to_owned),
        });
        table.held.insert(id.to_owned(), (held.clone(), now));
        Ok(Some(held))
    }

    pub(super) async fn delete(
        self: &Arc<Self>,
        headers: &HeaderMap,
        caller: &Caller,
    ) -> Result<Response, Refusal> {
        let Some(held) = self.session(headers, caller).await? else {
            return Ok(respond::wrong_method("POST"));
        };
        self.sessions
            .delete(&held.id, self.dispatcher.settings.limits.sessions);
        #[cfg(feature = "redis")]
        if let Some(shared) = self.sessions.shared.get() {
            self.send_errands(shared, &held.id, vec![Errand::Delete])
                .await;
        }
        Ok(respond::empty(StatusCode::OK))
    }
}

impl Sessions {
    #[cfg(feature = "redis")]
    pub(super) fn find(&self, id: &str) -> Option<Arc<Held>> {
        lock(&self.table).held.get(id).map(|(held, _)| held.clone())
    }

    #[cfg(feature = "redis")]
    pub(super) fn all(&self) -> Vec<Arc<Held>> {
        lock(&self.table)
            .held
            .values()
            .map(|(held, _)| held.clone())
            .collect()
    }

    #[cfg(feature = "redis")]
    pub(super) fn deleted(&self) -> Vec<String> {
        lock(&self.table).deleted.iter().cloned().collect()
    }

    pub(super) fn delete(&self, id: &str, most_remembered: usize) {
        let mut table = lock(&self.table);
        if table.deleted.len() >= most_remembered.saturating_mul(2) {
            table.deleted.drain(..most_remembered);
        }
        table.deleted.insert(id.to_owned());
        if let Some((held, _)) = table.held.remove(id) {
            held.session.end();
        }
    }
}

impl Table {
    fn make_room(&mut self, limits: &Limits, now: Instant) -> Result<(), Error> {
        // A stream holds the one, and a call in flight the other.
        let in_use =
            |held: &Arc<Held>| Arc::strong_count(held) > 1 || Arc::strong_count(&held.session) > 1;
        if self
            .swept_at
            .is_none_or(|swept_at| now - swept_at > SWEEP_INTERVAL.min(limits.session_idle_time))
        {
            self.held.retain(|_, (held, used_at)| {
                in_use(held) || now - *used_at < limits.session_idle_time
            });
            self.swept_at = Some(now);
        }
        if self.held.len() < limits.sessions {
            return Ok(());
        }
        // Evicting a tenth at a time spares most new sessions this scan.
        let mut idle: Vec<_> = self
            .held
            .values()
            .filter(|(held, _)| !in_use(held))
            .map(|(_, used_at)| *used_at)
            .collect();
        idle.sort_unstable();
        let full = || {
            rpc_error::overloaded(format_args!(
                "the server has {} busy sessions already (limits.sessions)",
                limits.sessions
            ))
        };
        let cutoff = *idle.get(idle.len() / 10).ok_or_else(full)?;
        self.held
            .retain(|_, (held, used_at)| in_use(held) || *used_at > cutoff);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_gives_its_terms_back_only_whole_and_to_its_owner() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let terms = Negotiated {
                revision: *random.choice(&Revision::ALL[1..]).unwrap(),
                capabilities: ClientCapabilities(random.u8(..)),
            };
            let id = mint(terms, Some(&Principal::new("one"))).unwrap();
            let id = id.to_str().unwrap();
            assert_eq!(terms_in(id, Some("one")), Some(terms));
            assert_eq!(terms_in(id, Some("two")), None);
            assert_eq!(terms_in(id, None), None);
            let mut damaged = id.to_owned();
            damaged.remove(random.usize(..id.len()));
            assert_eq!(terms_in(&damaged, Some("one")), None);
        }
    }
}
