//! Finds the definition of an annotated function, or the handlers of a service.
//!
//! Every function has a type of its own, and the linker gathers one [`RegistryEntry`] for each attribute. That
//! is only an index: a handler is served when it is named, never because it is linked.

#![allow(
    missing_docs,
    missing_debug_implementations,
    reason = "it is public only for generated code"
)]

use std::any::{Any, TypeId};
use std::sync::Arc;

use super::{CallKind, Item};

/// An item, or the mistake in its definition.
pub struct Defined(pub(crate) Result<Item, String>);

#[linkme::distributed_slice]
pub static REGISTRY: [RegistryEntry];

pub struct RegistryEntry {
    key: TypeId,
    source: Source,
}

type AnyService = Arc<dyn Any + Send + Sync>;

enum Source {
    Function(fn() -> Defined),
    /// A `#[service(extend)]` block, and where it was written.
    Extension(fn(AnyService, &mut Vec<Defined>), (&'static str, u32)),
}

impl RegistryEntry {
    pub const fn function<F: 'static>(_: &F, define: fn() -> Defined) -> Self {
        Self {
            key: TypeId::of::<F>(),
            source: Source::Function(define),
        }
    }

    pub const fn extension<S: Service + Extension<Block>, Block>(
        file: &'static str,
        line: u32,
    ) -> Self {
        let define = |service: AnyService, items: &mut Vec<Defined>| {
            if let Ok(service) = service.downcast::<S>() {
                <S as Extension<Block>>::define(&service, items);
            }
        };
        Self {
            key: TypeId::of::<S>(),
            source: Source::Extension(define, (file, line)),
        }
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a service",
    label = "no `impl` block of this type has `#[service]`",
    note = "put `#[service]` on the block that holds its tools, and `#[service(extend)]` on any further block"
)]
pub trait Service: Send + Sync + 'static {
    fn define(service: &Arc<Self>, items: &mut Vec<Defined>);
}

/// One handler of a block. Each has a function of its own, so that editing one method does not make the
/// compiler check the code of all the others again.
pub trait Method<Block, const INDEX: usize> {
    fn define(service: &Arc<Self>) -> Defined;
}

/// A further block of a service. Each has a `Block` type of its own.
pub trait Extension<Block> {
    fn define(service: &Arc<Self>, items: &mut Vec<Defined>);
}

/// A value whose type has a `#[service]` block, or an `Arc` of one. `M` is inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a service",
    label = "no `impl` block of this type has `#[service]`",
    note = "put `#[service]` on the block that holds its tools, and pass the value itself or an `Arc` of it"
)]
pub trait IntoService<M> {
    fn into_items(self) -> Vec<Defined>;
}

pub enum Owned {}
pub enum Shared {}

#[diagnostic::do_not_recommend]
impl<S: Service> IntoService<Owned> for S {
    fn into_items(self) -> Vec<Defined> {
        IntoService::<Shared>::into_items(Arc::new(self))
    }
}

#[diagnostic::do_not_recommend]
impl<S: Service> IntoService<Shared> for Arc<S> {
    fn into_items(self) -> Vec<Defined> {
        let mut items = Vec::new();
        S::define(&self, &mut items);
        extend(&(self as AnyService), TypeId::of::<S>(), items)
    }
}

/// Appends the handlers of a service's further blocks.
fn extend(service: &AnyService, key: TypeId, mut items: Vec<Defined>) -> Vec<Defined> {
    let extension = |source: &Source| match source {
        Source::Extension(define, place) => Some((*place, *define)),
        Source::Function(_) => None,
    };
    let mut extensions: Vec<_> = sources(key).filter_map(extension).collect();
    // The linker's order may change from build to build, and a listing should not.
    extensions.sort_unstable_by_key(|(place, _)| *place);
    for (_, define) in extensions {
        define(service.clone(), &mut items);
    }
    items
}

fn sources(key: TypeId) -> impl Iterator<Item = &'static Source> {
    REGISTRY
        .iter()
        .filter(move |entry| entry.key == key)
        .map(|entry| &entry.source)
}

/// The item of this kind that an attribute made of the function whose type has this id and name.
pub(super) fn function(kind: CallKind, key: TypeId, name: &str) -> Defined {
    let mut other = None;
    for source in sources(key) {
        let Source::Function(define) = source else {
            continue;
        };
        match define() {
            Defined(Ok(item)) if item.kind != kind => other = Some(item.kind.noun()),
            found => return found,
        }
    }
    let wanted = kind.noun();
    Defined(Err(match other {
        Some(other) => format!("`{name}` is a {other}, not a {wanted}; add it with `.{other}(..)`"),
        None if name.starts_with("fn(") || name.starts_with("for<") => {
            format!(
                "a function pointer (`{name}`) does not say which {wanted} it is; name each function in its own `.{wanted}(..)`"
            )
        }
        None if name.ends_with("{{closure}}") => {
            format!(
                "a closure is not a {wanted}; pass a `#[{wanted}]` function, or build one with `new`"
            )
        }
        None => format!(
            "`{name}` is not a {wanted}; put `#[{wanted}]` on it, or add a method's whole service with `.service(..)`"
        ),
    }))
}
