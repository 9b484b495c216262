//! Which scopes are published, required and implied.

use std::collections::{BTreeMap, BTreeSet};

use crate::Principal;
use crate::catalogue::Catalogue;
use crate::handler::Item;
use crate::settings::Auth;

pub(super) struct Scopes {
    /// What a client should ask for when it first signs in.
    pub supported: Vec<String>,
    pub required: Vec<String>,
    implied: BTreeMap<String, Vec<String>>,
}

impl Scopes {
    pub(super) fn new(auth: &Auth, catalogue: &Catalogue) -> Result<Self, String> {
        let implied = auth
            .implied_scopes
            .iter()
            .flat_map(|(broad, narrow)| narrow.iter().chain([broad]));
        let mut configured = auth
            .scopes_supported
            .iter()
            .flatten()
            .chain(&auth.required_scopes)
            .chain(implied);
        if let Some(bad) = configured.find(|scope| !is_scope(scope)) {
            return Err(format!(
                "auth: {bad:?} is not a scope, which is printable ASCII without spaces, `\"` or `\\`"
            ));
        }
        let mut supported: BTreeSet<_> = auth.required_scopes.iter().cloned().collect();
        match &auth.scopes_supported {
            Some(chosen) => supported.extend(chosen.iter().cloned()),
            None => {
                let lists = catalogue.items().filter_map(Item::scope);
                supported.extend(lists.flat_map(str::split_whitespace).map(str::to_owned));
            }
        }
        // It asks for a refresh token, which is the client's affair.
        supported.remove("offline_access");
        Ok(Self {
            supported: supported.into_iter().collect(),
            required: auth.required_scopes.clone(),
            implied: auth.implied_scopes.clone(),
        })
    }

    /// Adds the scopes that the caller's own imply.
    pub(super) fn widen(&self, principal: &mut Principal) {
        let mut unexplored: Vec<_> = self
            .implied
            .keys()
            .filter(|broad| principal.scopes.contains(*broad))
            .collect();
        while let Some(broad) = unexplored.pop() {
            let narrower = self.implied.get(broad).into_iter().flatten();
            unexplored.extend(narrower.filter(|scope| principal.scopes.insert((*scope).clone())));
        }
    }

    pub(super) fn admit(&self, principal: &Principal) -> bool {
        self.required.iter().all(|scope| principal.has_scope(scope))
    }

    /// All that a token needs for an item with these space-separated scopes.
    pub(super) fn needed_for(&self, item: &str) -> String {
        let all: BTreeSet<_> = item
            .split_whitespace()
            .chain(self.required.iter().map(String::as_str))
            .collect();
        Vec::from_iter(all).join(" ")
    }
}

fn is_scope(text: &str) -> bool {
    !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte))
}
