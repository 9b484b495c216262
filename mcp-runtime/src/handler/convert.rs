//! Lets one method take either an annotated function or an item built at run time.

use std::any::{TypeId, type_name};

use super::registry::{self, Defined};
use super::{CallKind, Prompt, Resource, Tool};

mod marker {
    #[derive(Debug)]
    pub enum Annotated {}
    #[derive(Debug)]
    pub enum Built {}
}

macro_rules! conversion {
    ($into:ident, $convert:ident, $item:ident, $attribute:literal) => {
        #[doc = concat!("A function marked `#[", $attribute, "]`, or a [`", stringify!($item), "`]. `M` is inferred.")]
        ///
        /// This trait is sealed.
        pub trait $into<M>: Sized {
            #[doc(hidden)]
            fn $convert(self, sealed: Sealed) -> Defined;
        }

        impl<F: Copy + 'static> $into<marker::Annotated> for F {
            fn $convert(self, _: Sealed) -> Defined {
                registry::function(CallKind::$item, TypeId::of::<F>(), type_name::<F>())
            }
        }

        impl $into<marker::Built> for $item {
            fn $convert(self, _: Sealed) -> Defined {
                Defined(Ok(self.item))
            }
        }
    };
}

/// Other crates cannot name it, and so can neither call nor implement the methods that take it.
#[derive(Debug)]
pub struct Sealed;

conversion!(IntoTool, into_tool, Tool, "tool");
conversion!(IntoResource, into_resource, Resource, "resource");
conversion!(IntoPrompt, into_prompt, Prompt, "prompt");
