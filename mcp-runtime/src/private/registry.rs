//! Finds the definition of an annotated function, or the handlers of a service.
//!
//! Every function has a type of its own, and the linker gathers one [`Entry`] for each attribute. That
//! is only an index: a handler is served when it is named, never because it is linked.

use std::any::{Any, TypeId, type_name};
use std::sync::Arc;

use super::definition::{Defined, Item};
use crate::{Error, Prompt, Resource, Server, Tool};

#[linkme::distributed_slice]
pub static REGISTRY: [Entry];

pub struct Entry {
    key: TypeId,
    source: Source,
}

type AnyService = Arc<dyn Any + Send + Sync>;

enum Source {
    Function(fn() -> Defined),
    /// A `#[service(extend)]` block, and where it was written.
    Extension(fn(AnyService, &mut Vec<Defined>), (&'static str, u32)),
}

impl Entry {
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
    #[track_caller]
    fn add_to(self, server: Server) -> Server;
}

pub enum Owned {}
pub enum Shared {}

#[diagnostic::do_not_recommend]
impl<S: Service> IntoService<Owned> for S {
    fn add_to(self, server: Server) -> Server {
        IntoService::<Shared>::add_to(Arc::new(self), server)
    }
}

#[diagnostic::do_not_recommend]
impl<S: Service> IntoService<Shared> for Arc<S> {
    fn add_to(self, server: Server) -> Server {
        let mut items = Vec::new();
        S::define(&self, &mut items);
        add_all(
            server,
            extend(&(self as AnyService), TypeId::of::<S>(), items),
        )
    }
}

#[track_caller]
fn add_all(mut server: Server, items: Vec<Defined>) -> Server {
    for Defined(item) in items {
        server = match item {
            Ok(Item::Tool(tool)) => server.add(Ok(tool)),
            Ok(Item::Resource(resource)) => server.add(Ok(resource)),
            Ok(Item::Prompt(prompt)) => server.add(Ok(prompt)),
            Err(mistake) => server.add::<Tool>(Err(Error::setup(mistake))),
        };
    }
    server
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

/// [`Tool`], [`Resource`] or [`Prompt`].
pub(crate) trait Kind: Sized {
    const NOUN: &str;

    fn pick(item: Item) -> Option<Self>;
}

macro_rules! kinds {
    ($($kind:ident $noun:literal)*) => {
        $(impl Kind for $kind {
            const NOUN: &str = $noun;

            fn pick(item: Item) -> Option<Self> {
                if let Item::$kind(picked) = item { Some(picked) } else { None }
            }
        })*

        fn noun(item: &Item) -> &'static str {
            match item {
                $(Item::$kind(_) => $noun,)*
            }
        }
    };
}

kinds!(Tool "tool" Resource "resource" Prompt "prompt");

/// The `T` that an attribute made of the function whose type is `F`, or why there is none.
pub(crate) fn lookup<F: 'static, T: Kind>() -> Result<T, String> {
    find(TypeId::of::<F>(), type_name::<F>())
}

fn find<T: Kind>(key: TypeId, name: &str) -> Result<T, String> {
    let mut other = None;
    for source in sources(key) {
        let Source::Function(define) = source else {
            continue;
        };
        let item = define().0?;
        other = Some(noun(&item));
        if let Some(found) = T::pick(item) {
            return Ok(found);
        }
    }
    let wanted = T::NOUN;
    Err(match other {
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
    })
}
