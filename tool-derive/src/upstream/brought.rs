//! `from context`: the tool that lists a caller's own servers, and the tool that calls them.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, DeriveInput, LitStr, parse_quote};

use super::parse::{Entry, Invocation};
use super::{expand, shared};
use crate::errors::Errors;
use crate::tool::{self, Form, Tool};

/// The keys that hold for the list too. The others say how a call is released, and where its arguments go.
const KEYS_OF_LIST: &[&str] =
    &["group", "admin", "permission", "disabled", "timeout", "needs", "result_bytes", "crate"];

/// One of the two tools.
struct Half<'a> {
    invocation: &'a Invocation,
    entry: &'a Entry,
    name: LitStr,
    is_call: bool,
}

pub(super) fn tools(invocation: &Invocation, prefix: &LitStr, errors: &mut Errors) -> TokenStream {
    let Some(entry) = invocation.entries.first() else { return TokenStream::new() };
    let [list, call] = [("list", false), ("call", true)].map(|(verb, is_call)| Half {
        invocation,
        entry,
        name: LitStr::new(&format!("{}_{verb}", prefix.value()), entry.name.span()),
        is_call,
    });
    let (list_input, call_input) = (list.input(), call.input());
    let call_tool = call.tool(&call_input, &list.name, errors);
    check(&call_tool, entry, errors);
    // The list has a part of the same attributes, so its mistakes have been reported.
    let list_tool = list.tool(&list_input, &call.name, &mut Errors::default());
    let (list, call) = (list.expand(&list_tool), call.expand(&call_tool));
    let set = expand::set(invocation, &[(list_input.ident.clone(), entry), (call_input.ident.clone(), entry)]);
    quote!(#list #call #set)
}

fn check(tool: &Tool<'_>, entry: &Entry, errors: &mut Errors) {
    tool::check(tool, errors);
    if let Some(origin) = tool.origin.as_ref().filter(|origin| *origin == "Own") {
        errors.at(
            origin,
            "whoever runs a server from the context writes its tools' text, so it cannot be `Own`; remove this",
        );
    }
    let anywhere = "a server from the context can be anyone's; say so with `sends_to = ExternalGlobal` in `#[tool(…)]`";
    match &tool.sends_to {
        Some(zone) if zone != "ExternalGlobal" => errors.at(zone, anywhere),
        None if !tool.entries.mentions("sends_to") => errors.at(&entry.name, anywhere),
        _ => {}
    }
    for name in tool.open.iter().filter(|name| name.value() != "arguments").chain(&tool.paths) {
        errors.at(name, "a grant must pin the server, the tool and its version; only `open(arguments)` can be stated");
    }
    if let Some(name) = tool::entries(&entry.attrs, &mut Errors::default()).key("name") {
        errors.at(name, "this block makes two tools; name both with `from context, name = \"…\":`");
    }
}

impl Half<'_> {
    /// The struct that the derive would be given.
    fn input(&self) -> DeriveInput {
        let (Invocation { krate, visibility, .. }, name) = (self.invocation, &self.name);
        let ident = expand::identifier(name, name.span());
        let attrs = self.entry.attrs.iter().filter_map(|attr| self.attribute(attr));
        let has_root = tool::entries(&self.entry.attrs, &mut Errors::default()).key("crate").is_some();
        let rooted = (!has_root).then(|| quote!(#[tool(crate = #krate)]));
        let (string, json) = (quote!(::std::string::String), quote!(#krate::macro_support::serde_json));
        if self.is_call {
            return parse_quote! {
                #(#attrs)* #[tool(name = #name)] #rooted
                #visibility struct #ident {
                    /// The server's name in the caller's context.
                    #visibility server: #string,
                    /// The tool's name on the server.
                    #visibility tool: #string,
                    /// Stands for the server's URL and the tool's definition, as they were listed.
                    #visibility version: #string,
                    /// What the server is sent.
                    #visibility arguments: #json::Map<#string, #json::Value>,
                }
            };
        }
        parse_quote! {
            #(#attrs)* #[tool(name = #name, effect = ReadOnly)] #rooted
            #visibility struct #ident {
                /// Only this server.
                #visibility server: ::core::option::Option<#string>,
                /// Only the tools with these names.
                #visibility tools: ::core::option::Option<::std::vec::Vec<#string>>,
            }
        }
    }

    /// As much of one of the block's attributes as holds for this tool. A doc comment describes the call.
    fn attribute(&self, attr: &Attribute) -> Option<Attribute> {
        let mut attr = attr.clone();
        shared::keep_keys(&mut attr, |key| if self.is_call { key != "name" } else { KEYS_OF_LIST.contains(&key) });
        (self.is_call || !attr.path().is_ident("doc")).then_some(attr)
    }

    /// `other` is the name of the other half.
    fn tool<'a>(&self, input: &'a DeriveInput, other: &LitStr, errors: &mut Errors) -> Tool<'a> {
        let other = other.value();
        let description = match self.is_call {
            true => format!(
                "Call a tool of one of the user's own MCP servers. Get its schema and version from `{other}` first."
            ),
            false => format!(
                "List the user's own MCP servers and their tools, which `{other}` can call. What a server says of its \
                 tools is a third party's text."
            ),
        };
        let is_described = input.attrs.iter().any(|attr| attr.path().is_ident("doc"));
        Tool::parse(input, Form::Upstream, errors)
            .described((!is_described).then_some(description))
            .brought(self.is_call)
    }

    fn expand(&self, tool: &Tool<'_>) -> TokenStream {
        let krate = &self.invocation.krate;
        let (shape, body, fields) = match self.is_call {
            true => (quote!(CallArguments), quote!(call), quote!(server, tool, version, arguments)),
            false => (quote!(ListArguments), quote!(list), quote!(server, tools)),
        };
        let (ident, shape) = (&tool.input.ident, quote!(#krate::macro_support::brought::#shape));
        let parts = expand::Parts {
            docs: format!("The tool `{}`, for the servers in a caller's context.", self.name.value()),
            title: &self.name,
            schema: quote!(#shape::schema()),
            from_decoded: quote!(|#shape { #fields }| Self { #fields }),
            to_encode: quote!(&<#shape as ::core::convert::From<Self>>::from(::core::clone::Clone::clone(self))),
            body: quote!(#krate::macro_support::brought::#body(__cx, ::core::convert::From::from(self))),
        };
        let (tool, conditions) =
            (expand::with_parts(self.invocation, self.entry, tool, parts), self.entry.conditions());
        quote! {
            #tool

            #(#conditions)*
            #[automatically_derived]
            #[doc(hidden)]
            impl ::core::convert::From<#ident> for #shape {
                fn from(#ident { #fields }: #ident) -> Self {
                    Self { #fields }
                }
            }
        }
    }
}
