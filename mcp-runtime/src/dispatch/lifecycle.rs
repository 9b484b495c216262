//! How a client and the server introduce themselves.

use serde_json::{Value, json};

use super::route::Incoming;
use super::{Dispatcher, Exchange};
use crate::protocol::answer::{Answer, SERVER_INFO_KEY};
use crate::protocol::negotiate::{self, Negotiated};
use crate::protocol::notification::Interests;
use crate::protocol::{envelope, listing};
use crate::session::Session;
use crate::{Error, LogLevel, Revision};

impl Dispatcher {
    pub(super) fn initialize(&self, incoming: &Incoming<'_>) -> Result<Exchange, Error> {
        let terms = negotiate::handshake(incoming.message)?;
        if let Some(session) = &incoming.peer.session {
            self.open_session(session, terms);
        }
        let revision = terms.revision;
        let result = self.introduction(
            json!({"protocolVersion": revision.as_str(), "serverInfo": self.describe(revision)}),
            revision,
        );
        let mut reply = self.reply(incoming.request.id, revision, Ok(Answer::complete(result)));
        reply.handshake = Some(terms);
        Ok(Exchange::ready(revision, reply))
    }

    /// Starts a session that a handshake has settled, here or in an earlier process.
    pub(crate) fn open_session(&self, session: &Session, terms: Negotiated) {
        session.set_terms(terms);
        self.watch_lists(session);
    }

    /// Has a session told of changes to the lists, and of shutdown.
    pub(crate) fn watch_lists(&self, session: &Session) {
        let lists = Interests {
            tools_list_changed: true,
            resources_list_changed: true,
            prompts_list_changed: true,
            ..Interests::default()
        };
        session
            .subscription
            .get_or_init(|| self.hub().listen(session.mailbox.clone(), None, lists));
    }

    pub(super) fn discover(&self, revision: Revision) -> Answer {
        let members = json!({"supportedVersions": Revision::names(), "_meta": {SERVER_INFO_KEY: self.describe(revision)}});
        Answer::Other {
            result_type: "complete",
            members: self.introduction(members, revision),
            caching: Some(self.list_caching(true)),
        }
    }

    pub(super) fn set_log_level(incoming: &Incoming<'_>) -> Result<Answer, Error> {
        #[derive(serde::Deserialize)]
        struct Params {
            level: LogLevel,
        }

        let Params { level } = envelope::params(incoming.message)?;
        if let Some(session) = &incoming.peer.session {
            session.set_log_level(level);
        }
        Ok(Answer::empty())
    }

    fn describe(&self, revision: Revision) -> Value {
        listing::server(
            &self.identity.label,
            &self.settings.version,
            self.identity.website.as_deref(),
            revision,
        )
    }

    fn introduction(&self, mut result: Value, revision: Revision) -> Value {
        let extensions: Vec<_> = self
            .extensions
            .iter()
            .filter_map(|extension| extension.id())
            .collect();
        result["capabilities"] = self.catalogue().offer.capabilities(&extensions, revision);
        if let Some(instructions) = &self.identity.instructions {
            result["instructions"] = instructions.as_str().into();
        }
        result
    }
}
