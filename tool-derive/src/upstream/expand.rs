//! Writes each tool's struct, which holds its arguments as JSON, and the set of them all.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::{DeriveInput, LitStr, parse_quote};

use super::parse::{Entry, Invocation};
use super::snapshot::{Definition, Snapshot};
use crate::errors::Errors;
use crate::tool::{self, Tool};

/// The struct that the derive would be given. It is named as models call the tool, which is unique in a registry.
pub(super) fn arguments(invocation: &Invocation, entry: &Entry) -> DeriveInput {
    let Invocation { krate, visibility, .. } = invocation;
    let (attrs, on_server) = (&entry.attrs, &entry.name);
    // Mistakes are reported when the whole tool is parsed.
    let unreported = &mut Errors::default();
    let entries = tool::entries(attrs, unreported);
    let renamed: Option<LitStr> = entries.value("name", "", unreported);
    let name = identifier(renamed.as_ref().unwrap_or(on_server), on_server.span());
    let named = entries.key("name").is_none().then(|| quote!(#[tool(name = #on_server)]));
    let rooted = entries.key("crate").is_none().then(|| quote!(#[tool(crate = #krate)]));
    parse_quote! {
        #(#attrs)* #named #rooted
        #visibility struct #name {
            /// The call's arguments.
            #visibility arguments: #krate::macro_support::serde_json::Value,
        }
    }
}

/// The struct's name for a tool's. An invalid name is reported by `check_name`, so any identifier will do for it.
pub(super) fn identifier(name: &LitStr, span: Span) -> Ident {
    let name: String = name.value().chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let spellings = [name.clone(), format!("r#{name}"), format!("_{name}_")];
    let mut spellings = spellings.iter().filter_map(|spelling| syn::parse_str::<Ident>(spelling).ok());
    let mut identifier = spellings.next().unwrap_or_else(|| Ident::new("__", span));
    identifier.set_span(span);
    identifier
}

pub(super) fn pin(invocation: &Invocation, upstream: &LitStr, definition: &Definition) -> TokenStream {
    let (krate, Definition { name, json, .. }) = (&invocation.krate, definition);
    quote!(#krate::macro_support::Pinned::new(#upstream, #name, #json, #krate::macro_support::DRIVER))
}

pub(super) fn tool(
    invocation: &Invocation,
    entry: &Entry,
    tool: &Tool<'_>,
    definition: Option<&Definition>,
) -> TokenStream {
    let (krate, json) = (&invocation.krate, definition.map_or("", |definition| &definition.json));
    let parts = Parts {
        // The server's description stays out of the docs, where rustdoc would run the code in it as a test.
        docs: format!("The upstream's tool `{}`.", entry.name.value()),
        title: &entry.name,
        schema: quote!(#krate::macro_support::Pinned::input_schema(#json)),
        from_decoded: quote!(|__arguments| Self { arguments: __arguments }),
        to_encode: quote!(&self.arguments),
        body: quote!(#krate::macro_support::forward(__cx, self.arguments)),
    };
    with_parts(invocation, entry, tool, parts)
}

/// What differs between a pinned tool and one for the servers in a context.
pub(super) struct Parts<'a> {
    /// For a struct that has no doc comment.
    pub(super) docs: String,
    pub(super) title: &'a LitStr,
    pub(super) schema: TokenStream,
    /// A closure that makes the struct of what serde has read.
    pub(super) from_decoded: TokenStream,
    /// What serde writes in place of `self`.
    pub(super) to_encode: TokenStream,
    pub(super) body: TokenStream,
}

/// A tool's struct, and all its impls.
pub(super) fn with_parts(invocation: &Invocation, entry: &Entry, tool: &Tool<'_>, parts: Parts<'_>) -> TokenStream {
    let Parts { docs, title, schema, from_decoded, to_encode, body } = parts;
    let (krate, mut structure) = (&invocation.krate, tool.input.clone());
    structure.attrs.retain(|attr| !tool::is_ours(attr));
    let docs = (!structure.attrs.iter().any(|attr| attr.path().is_ident("doc"))).then(|| quote!(#[doc = #docs]));
    let (name, conditions) = (&structure.ident, entry.conditions());
    let declaration = tool::expand(tool);
    quote! {
        #docs
        #[derive(::core::fmt::Debug, ::core::clone::Clone)]
        #[allow(non_camel_case_types)]
        #structure

        #(#conditions)*
        const _: () = {
            use #krate::{schemars as __schemars, serde as __serde};

            #declaration

            #[automatically_derived]
            impl<'de> __serde::Deserialize<'de> for #name {
                fn deserialize<__D: __serde::Deserializer<'de>>(__json: __D) -> ::core::result::Result<Self, __D::Error> {
                    __serde::Deserialize::deserialize(__json).map(#from_decoded)
                }
            }

            #[automatically_derived]
            impl __serde::Serialize for #name {
                fn serialize<__S: __serde::Serializer>(&self, __json: __S) -> ::core::result::Result<__S::Ok, __S::Error> {
                    __serde::Serialize::serialize(#to_encode, __json)
                }
            }

            #[automatically_derived]
            impl __schemars::JsonSchema for #name {
                fn schema_name() -> ::std::borrow::Cow<'static, ::core::primitive::str> {
                    ::std::borrow::Cow::Borrowed(#title)
                }

                fn json_schema(_: &mut __schemars::SchemaGenerator) -> __schemars::Schema {
                    #schema
                }
            }

            #[automatically_derived]
            impl #krate::Run for #name {
                type State = #krate::NoState;
                type Output = ::std::string::String;

                fn call(self, __cx: #krate::Cx<'_, Self>)
                    -> impl ::core::future::Future<Output = #krate::macro_support::BodyResult<Self::Output>> + ::core::marker::Send
                {
                    #body
                }
            }
        };
    }
}

/// Tells cargo to build again when the file changes, or a variable in its path.
pub(super) fn tracking(invocation: &Invocation, snapshot: &Snapshot) -> TokenStream {
    let (written, path) = (&invocation.path, snapshot.path.to_string_lossy());
    quote!(const _: (&::core::primitive::str, &[::core::primitive::u8]) = (#written, ::core::include_bytes!(#path));)
}

pub(super) fn set(invocation: &Invocation, listed: &[(Ident, &Entry)]) -> TokenStream {
    let Invocation { krate, attrs, visibility, set, .. } = invocation;
    let members = listed.iter().map(|(name, entry)| {
        let conditions = entry.conditions();
        quote!(#(#conditions)* #name)
    });
    quote!(#krate::registry! { #(#attrs)* #visibility #set: [#(#members),*] })
}
