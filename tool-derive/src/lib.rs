//! The macros of `tool-core`, which re-exports and documents them. Depend on that crate instead.
//!
//! A larger macro has one file per phase: `parse`, `check`, `expand`. Mistakes are gathered, and
//! the impl is emitted all the same, so that code using the type adds no errors of its own.

mod attr;
mod case;
mod class;
mod classified;
mod errors;
mod function;
mod group;
mod label;
mod provide;
mod registry;
mod serde_attr;
mod tag;
mod tool;
#[cfg(feature = "upstream")]
mod upstream;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

#[proc_macro_derive(Tool, attributes(tool, data_class, origin, holds))]
pub fn derive_tool(input: TokenStream) -> TokenStream {
    tool::derive(&parse_macro_input!(input as DeriveInput)).into()
}

#[proc_macro_attribute]
pub fn tool(keys: TokenStream, item: TokenStream) -> TokenStream {
    function::attribute(keys.into(), item.into()).into()
}

#[proc_macro_derive(Group, attributes(group, data_class))]
pub fn derive_group(input: TokenStream) -> TokenStream {
    group::derive(&parse_macro_input!(input as DeriveInput)).into()
}

#[proc_macro_derive(Tag, attributes(tag))]
pub fn derive_tag(input: TokenStream) -> TokenStream {
    tag::derive(&parse_macro_input!(input as DeriveInput)).into()
}

#[proc_macro_derive(Classified, attributes(classified, data_class, origin, holds))]
pub fn derive_classified(input: TokenStream) -> TokenStream {
    classified::derive(&parse_macro_input!(input as DeriveInput)).into()
}

#[proc_macro_derive(Provide, attributes(provide))]
pub fn derive_provide(input: TokenStream) -> TokenStream {
    provide::derive(&parse_macro_input!(input as DeriveInput)).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn registry(input: TokenStream) -> TokenStream {
    registry::expand(&parse_macro_input!(input as registry::Invocation)).into()
}

#[cfg(feature = "upstream")]
#[doc(hidden)]
#[proc_macro]
pub fn upstream(input: TokenStream) -> TokenStream {
    upstream::expand(&parse_macro_input!(input as upstream::Invocation)).into()
}

#[cfg(not(feature = "upstream"))]
#[doc(hidden)]
#[proc_macro]
pub fn upstream(_: TokenStream) -> TokenStream {
    quote::quote!(::core::compile_error!("`upstream!` needs the feature `upstream` of tool-core");).into()
}
