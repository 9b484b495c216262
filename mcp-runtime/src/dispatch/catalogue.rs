//! An immutable snapshot of a server's items, each ready to be listed and called.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use crate::context::States;
use crate::handler::Common;
use crate::protocol::capabilities::Offer;
use crate::protocol::listing;
use crate::protocol::mirror::Mirrored;
use crate::settings::SchemaStyle;
use crate::{Error, Prompt, Resource, Revision, Tool};
use mcp_runtime_schema::{self as schema, Validator};
use mcp_runtime_syntax::uri_template::{UriTemplate, normalize};

pub(crate) type Shelf<T> = IndexMap<String, Arc<Entry<T>>>;

#[derive(Clone, Default)]
pub(crate) struct Catalogue {
    pub tools: Shelf<Tool>,
    /// By the normal form of their URIs.
    pub resources: Shelf<Resource>,
    /// Tried in this order.
    pub templates: Shelf<Resource>,
    pub prompts: Shelf<Prompt>,
    /// Never shrinks, since a client learns it once.
    pub offer: Offer,
}

/// Aligned away from its reference counts, which every core writes at every call.
#[repr(align(64))]
pub(crate) struct Entry<T: Item> {
    pub item: T,
    pub validator: Validator,
    pub prepared: T::Prepared,
    listings: [OnceLock<Vec<u8>>; Revision::ALL.len()],
}

pub(crate) trait Item: Clone {
    /// What is worked out once for all calls.
    type Prepared;
    const NOUN: &'static str;

    fn common(&self) -> &Common;
    fn common_mut(&mut self) -> &mut Common;
    fn prepare(&self) -> Result<Self::Prepared, String>;
    fn describe(entry: &Entry<Self>, revision: Revision, style: SchemaStyle) -> Vec<u8>;
    /// Its shelf and its key there.
    fn place<'a>(
        entry: &Entry<Self>,
        catalogue: &'a mut Catalogue,
    ) -> (&'a mut Shelf<Self>, String);
}

impl<T: Item> Entry<T> {
    pub(crate) fn new(item: T) -> Result<Arc<Self>, Error> {
        let common = item.common();
        let invalid =
            |why| Error::setup(format_args!("{} `{}`: {why}", T::NOUN, common.label.name));
        if common
            .scope
            .as_ref()
            .is_some_and(|scope| !is_scope_list(scope))
        {
            return Err(invalid(
                "a scope is printable ASCII without `\"` or `\\`".to_owned(),
            ));
        }
        let prepared = item.prepare().map_err(invalid)?;
        let validator = Validator::new(&common.schema).map_err(invalid)?;
        Ok(Arc::new(Self {
            item,
            validator,
            prepared,
            listings: Default::default(),
        }))
    }

    /// Its JSON in a list, which is serialised once for each revision.
    pub(crate) fn listing(&self, revision: Revision, style: SchemaStyle) -> &[u8] {
        self.listings[revision as usize].get_or_init(|| T::describe(self, revision, style))
    }
}

fn is_scope_list(scopes: &str) -> bool {
    !scopes.trim().is_empty()
        && scopes
            .bytes()
            .all(|byte| matches!(byte, b' '..=b'~') && !b"\"\\".contains(&byte))
}

pub(crate) struct PreparedTool {
    pub mirrored: Vec<Mirrored>,
    /// Its output schema is not an object's.
    pub wrapped: bool,
}

macro_rules! common_accessors {
    () => {
        fn common(&self) -> &Common {
            &self.common
        }

        fn common_mut(&mut self) -> &mut Common {
            &mut self.common
        }
    };
}

impl Item for Tool {
    type Prepared = PreparedTool;
    const NOUN: &'static str = "tool";

    common_accessors!();

    fn prepare(&self) -> Result<PreparedTool, String> {
        let Common { label, schema, .. } = &self.common;
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
        if !(1..=128).contains(&label.name.len()) || !label.name.bytes().all(allowed) {
            return Err("a tool's name is 1 to 128 letters, digits, `_`, `-` or `.`".to_owned());
        }
        if !schema::is_object(schema) {
            return Err("the input schema needs \"type\": \"object\"".to_owned());
        }
        if self
            .output_schema
            .as_ref()
            .is_some_and(|output| !output.is_object())
        {
            return Err("the output schema must be a JSON object".to_owned());
        }
        let wrapped = self
            .output_schema
            .as_ref()
            .is_some_and(|output| !schema::is_object(output));
        Ok(PreparedTool {
            mirrored: Mirrored::find_all(schema)?,
            wrapped,
        })
    }

    fn describe(entry: &Entry<Self>, revision: Revision, style: SchemaStyle) -> Vec<u8> {
        let Self {
            common,
            hints,
            output_schema,
            ..
        } = &entry.item;
        listing::tool(
            &common.label,
            hints,
            &published(common, style),
            output_schema.as_deref(),
            revision,
        )
    }

    fn place<'a>(
        entry: &Entry<Self>,
        catalogue: &'a mut Catalogue,
    ) -> (&'a mut Shelf<Self>, String) {
        catalogue.offer.tools = true;
        (&mut catalogue.tools, entry.item.common.label.name.clone())
    }
}

impl Item for Resource {
    /// `None` for a fixed URI.
    type Prepared = Option<UriTemplate>;
    const NOUN: &'static str = "resource";

    common_accessors!();

    fn prepare(&self) -> Result<Self::Prepared, String> {
        let template = UriTemplate::parse(&self.uri)?;
        let has_variables = template.variables().next().is_some();
        Ok(has_variables.then_some(template))
    }

    fn describe(entry: &Entry<Self>, revision: Revision, _: SchemaStyle) -> Vec<u8> {
        let Self {
            common,
            uri,
            mime_type,
            annotations,
            ..
        } = &entry.item;
        let key = if entry.prepared.is_some() {
            "uriTemplate"
        } else {
            "uri"
        };
        listing::resource(
            &common.label,
            (key, &listing::encoded(uri)),
            mime_type.as_deref(),
            annotations.as_ref(),
            revision,
        )
    }

    fn place<'a>(
        entry: &Entry<Self>,
        catalogue: &'a mut Catalogue,
    ) -> (&'a mut Shelf<Self>, String) {
        catalogue.offer.resources = true;
        let shelf = if entry.prepared.is_some() {
            &mut catalogue.templates
        } else {
            &mut catalogue.resources
        };
        (shelf, normalize(&entry.item.uri).into_owned())
    }
}

impl Item for Prompt {
    type Prepared = ();
    const NOUN: &'static str = "prompt";

    common_accessors!();

    fn prepare(&self) -> Result<(), String> {
        if self.common.label.name.is_empty() {
            Err("a prompt needs a name".to_owned())
        } else {
            Ok(())
        }
    }

    fn describe(entry: &Entry<Self>, revision: Revision, _: SchemaStyle) -> Vec<u8> {
        let common = &entry.item.common;
        listing::prompt(
            &common.label,
            &published(common, SchemaStyle::Portable),
            revision,
        )
    }

    fn place<'a>(
        entry: &Entry<Self>,
        catalogue: &'a mut Catalogue,
    ) -> (&'a mut Shelf<Self>, String) {
        catalogue.offer.prompts = true;
        (&mut catalogue.prompts, entry.item.common.label.name.clone())
    }
}

/// The schema of the arguments as clients see it.
pub(crate) fn published(common: &Common, style: SchemaStyle) -> Cow<'_, serde_json::Value> {
    match style {
        _ if !common.derived => Cow::Borrowed(&common.schema),
        SchemaStyle::Portable => Cow::Owned(schema::portable(&common.schema)),
        SchemaStyle::Full => Cow::Owned(schema::full(&common.schema)),
    }
}

impl Catalogue {
    pub(crate) fn insert<T: Item>(&mut self, entry: Arc<Entry<T>>) -> Result<(), Error> {
        let (shelf, key) = T::place(&entry, self);
        if shelf.contains_key(&key) {
            return Err(Error::setup(format_args!(
                "the {} `{key}` is defined twice",
                T::NOUN
            )));
        }
        shelf.insert(key, entry);
        Ok(())
    }

    pub(crate) fn commons(&self) -> impl Iterator<Item = &Common> {
        let tools = self.tools.values().map(|entry| &entry.item.common);
        let resources = self
            .resources
            .values()
            .chain(self.templates.values())
            .map(|entry| &entry.item.common);
        tools
            .chain(resources)
            .chain(self.prompts.values().map(|entry| &entry.item.common))
    }

    pub(super) fn check_state(&self, states: &States) -> Result<(), Error> {
        for common in self.commons() {
            let met = |requirement| {
                states.meets(requirement)
                    || common
                        .states
                        .as_ref()
                        .is_some_and(|own| own.meets(requirement))
            };
            if let Some(missing) = common
                .requirements
                .iter()
                .find(|&requirement| !met(requirement))
            {
                let (item, state) = (&common.label.name, missing.name);
                return Err(Error::setup(format_args!(
                    "`{item}` takes `State<{state}>`, but the server has none: add `.state(…)` with a `{state}`"
                )));
            }
        }
        Ok(())
    }
}
