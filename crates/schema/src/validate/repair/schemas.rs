//! All the schemas that apply to one value.

use crate::validate::node::{Id, Node, ObjectRules, Types, Union};
use crate::validate::seen::Positions;

#[derive(Clone)]
pub(super) struct Schemas<'a> {
    pub(super) graph: &'a [Node],
    pub(super) ids: Vec<Id>,
    /// The unions whose branch is still to be chosen.
    pub(super) unions: Vec<&'a Union>,
    /// The nodes whose `if` or `dependentSchemas` are still to be decided.
    pub(super) conditional: Vec<&'a Node>,
    /// Some schema lists the properties.
    pub(super) listed: bool,
    /// Unknown names pass.
    pub(super) open: bool,
    /// Conditions have been reached. They only refine, so their lists of properties are partial.
    pub(super) refining: bool,
    /// Names that only an `if` mentions.
    pub(super) mentioned: Vec<&'a str>,
    /// Members that belong to another satisfied branch of an `anyOf`.
    pub(super) known_elsewhere: Positions,
}

impl<'a> Schemas<'a> {
    pub(super) fn of(graph: &'a [Node], ids: &[Id]) -> Self {
        let mut schemas = Self {
            graph,
            ids: Vec::new(),
            unions: Vec::new(),
            conditional: Vec::new(),
            listed: false,
            open: false,
            refining: false,
            mentioned: Vec::new(),
            known_elsewhere: Positions::default(),
        };
        ids.iter().for_each(|id| schemas.add(*id));
        schemas
    }

    /// Adds a schema, with all that it includes through `$ref` and `allOf`.
    pub(super) fn add(&mut self, id: Id) {
        if self.ids.contains(&id) {
            return;
        }
        let node = &self.graph[id];
        self.ids.push(id);
        self.unions.extend(&node.unions);
        self.listed |= !self.refining && node.object.as_ref().is_some_and(|object| object.listed);
        if node.condition.is_some()
            || node
                .object
                .as_ref()
                .is_some_and(|object| !object.dependent_schemas.is_empty())
        {
            self.conditional.push(node);
        }
        node.all.iter().for_each(|id| self.add(*id));
    }

    pub(super) fn refine(&mut self, id: Id) {
        self.refining = true;
        self.add(id);
    }

    pub(super) fn mention(&mut self, id: Id) {
        let test = Self::of(self.graph, &[id]);
        self.mentioned.extend(
            test.objects()
                .flat_map(|object| &object.properties)
                .map(|property| property.name.as_str()),
        );
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = &'a Node> + Clone {
        self.ids.iter().map(|id| &self.graph[*id])
    }

    pub(super) fn objects(&self) -> impl Iterator<Item = &'a ObjectRules> + Clone {
        self.nodes().filter_map(|node| node.object.as_deref())
    }

    pub(super) fn types(&self) -> Types {
        self.nodes()
            .fold(Types::ANY, |types, node| types.and(node.types))
    }

    /// The schemas listed for the property `name`.
    pub(super) fn property(&self, name: &str) -> Vec<Id> {
        self.objects()
            .filter_map(|object| object.property(name)?.schema)
            .collect()
    }

    /// Every name that these schemas mention.
    pub(super) fn names(&self) -> impl Iterator<Item = &'a str> + Clone {
        self.objects()
            .flat_map(|object| &object.properties)
            .map(|property| property.name.as_str())
    }

    /// The strings that `enum` and `const` list.
    pub(super) fn constants(&self) -> impl Iterator<Item = &'a str> {
        let constants = self.nodes().flat_map(|node| node.values.iter().flatten());
        constants.filter_map(|constant| constant.text.as_deref())
    }

    pub(super) fn requires(&self, name: &str) -> bool {
        self.objects().any(|object| {
            object
                .property(name)
                .is_some_and(|property| property.required)
        })
    }

    /// These schemas once for each branch of their first open union, and so on down, up to a bound.
    pub(super) fn alternatives(self) -> Vec<Self> {
        const MOST: usize = 64;
        let (mut open, mut settled) = (vec![self], Vec::new());
        for _ in 0..4 * MOST {
            let Some(mut schemas) = open.pop().filter(|_| settled.len() < MOST) else {
                break;
            };
            match schemas.unions.pop() {
                Some(union) => open.extend(union.branches.iter().rev().map(|id| schemas.with(*id))),
                None => settled.push(schemas),
            }
        }
        settled
    }

    pub(super) fn with(&self, id: Id) -> Self {
        let mut schemas = self.clone();
        schemas.add(id);
        schemas
    }
}
