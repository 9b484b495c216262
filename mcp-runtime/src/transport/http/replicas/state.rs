//! Keeps the replicas' copies of a session alike.
//!
//! What lasts is stored, a field for each fact, so that changes made at once on two replicas both
//! hold. A replica reads the record when it first sees the session, and hears of changes after that.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::Duration;

use serde_json::{Value, json};

use super::{MOMENT, Shared};
use crate::session::Errand;
use crate::session::replicas::{Edit, Health, Unreachable};
use crate::support::lock;
use crate::transport::http::Site;
use crate::transport::http::sessions::Held;

pub(super) const TOPIC: &str = "session";

const DAY: Duration = Duration::from_secs(24 * 3600);
/// How long a record is kept after its last change or reading, and after the session is deleted.
const RECORD_TIME: Duration = DAY.saturating_mul(7);
const DELETED_TIME: Duration = DAY;

/// The field that a lasting errand is about.
pub(super) fn field(errand: &Errand) -> Option<String> {
    match errand {
        Errand::LogLevel(_) => Some("level".to_owned()),
        Errand::Subscribe(uri) | Errand::Unsubscribe(uri) => Some(format!(
            "uri:{}",
            mcp_runtime_syntax::uri_template::normalize(uri)
        )),
        Errand::Delete => Some("deleted".to_owned()),
        Errand::Cancel(_) | Errand::Answer(..) => None,
    }
}

/// The number is the record's format.
fn key(session: &str) -> String {
    format!("session1:{session}")
}

impl Site {
    /// Brings a session that is new here up to date, if that takes no more than a moment.
    pub(in crate::transport::http) async fn load_briefly(
        self: &Arc<Self>,
        shared: &Shared,
        held: &Arc<Held>,
    ) {
        if held.copy.loaded.load(Ordering::SeqCst) {
            return;
        }
        let (site, own, held) = (self.clone(), shared.clone(), held.clone());
        let load = async move { _ = site.load(&own, &held).await };
        shared.wait_for(MOMENT, load).await;
    }

    async fn load(&self, shared: &Shared, held: &Held) -> Result<(), Unreachable> {
        let _turn = held.copy.turn.lock().await;
        let (key, settled) = (key(&held.id), shared.replicas.health().borrow().settled);
        let fields = shared.replicas.read(&key).await?;
        let stored = fields
            .values()
            .filter_map(|json| serde_json::from_str(json).ok());
        let was_stored =
            |errand: &Errand| field(errand).is_some_and(|field| fields.contains_key(&field));
        let dropped = held
            .session
            .as_errands()
            .into_iter()
            .filter_map(|errand| match errand {
                // A record that has expired, or is still being restored, says nothing against a subscription.
                _ if !settled || fields.is_empty() || was_stored(&errand) => None,
                Errand::Subscribe(uri) => Some(Errand::Unsubscribe(uri)),
                _ => None,
            });
        let unsent = lock(&shared.unsent).lasting(&held.id);
        for errand in dropped.chain(stored).chain(unsent) {
            self.run_errand(&held.id, &errand);
        }
        held.copy.loaded.store(true, Ordering::SeqCst);
        if fields.is_empty() || fields.contains_key("deleted") {
            return Ok(());
        }
        shared.replicas.write(&key, Vec::new(), RECORD_TIME).await
    }

    /// Tells the other replicas, before the client is answered and can turn to one of them.
    pub(in crate::transport::http) async fn send_errands(
        self: &Arc<Self>,
        shared: &Shared,
        session: &str,
        errands: Vec<Errand>,
    ) {
        let (site, own, session) = (self.clone(), shared.clone(), session.to_owned());
        let send = async move {
            let settled = own.replicas.health().borrow().settled;
            lock(&own.unsent).supersede(&session, &errands);
            let sent = site.send(&own, &session, &errands).await.is_ok();
            // Just after an outage, the replica that waits for an answer may not be listening yet.
            let missed = |errand: &Errand| !sent || (!settled && field(errand).is_none());
            lock(&own.unsent).keep(&session, errands.into_iter().filter(missed));
        };
        shared.wait_for(4 * MOMENT, send).await;
    }

    async fn send(
        &self,
        shared: &Shared,
        session: &str,
        errands: &[Errand],
    ) -> Result<(), Unreachable> {
        {
            let held = self.sessions.find(session);
            let _turn = async { Some(held.as_ref()?.copy.turn.lock().await) }.await;
            // Again, in case a reading of the record has undone them.
            for errand in errands.iter().filter(|errand| field(errand).is_some()) {
                self.run_errand(session, errand);
            }
            shared.store(session, errands, Edit::Set).await?;
        }
        if errands
            .iter()
            .any(|errand| matches!(errand, Errand::Subscribe(_)))
        {
            self.mark_first_notice(shared, session).await?;
        }
        shared
            .replicas
            .ask(TOPIC, json!([session, errands]))
            .await
            .map(drop)
    }

    pub(super) async fn hear_errands(
        self: Arc<Self>,
        shared: Shared,
        (session, errands): (String, Vec<Errand>),
    ) -> Option<Value> {
        let held = self.sessions.find(&session);
        let _turn = async { Some(held.as_ref()?.copy.turn.lock().await) }.await;
        lock(&shared.unsent).supersede(&session, &errands);
        for errand in &errands {
            self.run_errand(&session, errand);
        }
        None
    }

    fn run_errand(&self, session: &str, errand: &Errand) {
        if let Errand::Delete = errand {
            self.sessions
                .delete(session, self.dispatcher.settings.limits.sessions);
        } else if let Some(held) = self.sessions.find(session) {
            held.session.run_errand(errand);
        }
    }

    /// Puts back what the store has lost.
    async fn restore(&self, shared: &Shared) -> Result<(), Unreachable> {
        for held in self.sessions.all() {
            shared
                .store(&held.id, &held.session.as_errands(), Edit::SetIfAbsent)
                .await?;
        }
        for session in self.sessions.deleted() {
            shared.store(&session, &[Errand::Delete], Edit::Set).await?;
        }
        Ok(())
    }

    /// Sends what the outage held back, and reads what this replica missed.
    async fn catch_up(&self, shared: &Shared) -> Result<(), Unreachable> {
        while let Some((session, errand)) = { lock(&shared.unsent).take() } {
            if let Err(down) = self
                .send(shared, &session, std::slice::from_ref(&errand))
                .await
            {
                lock(&shared.unsent).keep(&session, [errand]);
                return Err(down);
            }
        }
        for held in self.sessions.all() {
            self.load(shared, &held).await?;
        }
        Ok(())
    }
}

impl Shared {
    async fn store(
        &self,
        session: &str,
        errands: &[Errand],
        set: fn(String, String) -> Edit,
    ) -> Result<(), Unreachable> {
        let edit = |errand| match errand {
            &Errand::Unsubscribe(_) => field(errand).map(Edit::Remove),
            _ => Some(set(field(errand)?, json!(errand).to_string())),
        };
        let mut edits: Vec<_> = errands.iter().filter_map(edit).collect();
        if edits.is_empty() {
            return Ok(());
        }
        // Tells a session that has dropped its last subscription from one whose record has expired.
        edits.push(Edit::Set("exists".to_owned(), String::new()));
        let deleted = errands
            .iter()
            .any(|errand| matches!(errand, Errand::Delete));
        let time = if deleted { DELETED_TIME } else { RECORD_TIME };
        self.replicas.write(&key(session), edits, time).await
    }

    pub(super) async fn recover_from_outages(self, site: Weak<Site>) {
        let (mut health, mut done) = (self.replicas.health(), Health::default());
        loop {
            let now = *health.borrow_and_update();
            let Some(site) = site.upgrade() else { return };
            if now.up && now.losses > done.losses && site.restore(&self).await.is_ok() {
                done.losses = now.losses;
            }
            if now.settled
                && now.connections > done.connections
                && site.catch_up(&self).await.is_ok()
            {
                done.connections = now.connections;
            }
            drop(site);
            if health.changed().await.is_err() {
                return;
            }
        }
    }
}
