//! The little that the macros need to know of serde's and schemars' attributes. Those crates report their mistakes.

use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::{Attribute, LitStr, Meta, Type};

use crate::attr::split_at_commas;

/// The entry `name …` in the attributes called `owner`: its key, and the tokens after it.
fn entry(attrs: &[Attribute], owner: &str, name: &str) -> Option<(Ident, Vec<TokenTree>)> {
    attrs.iter().find_map(|attr| match &attr.meta {
        Meta::List(list) if list.path.is_ident(owner) => entry_in(list.tokens.clone(), name),
        _ => None,
    })
}

fn entry_in(list: TokenStream, name: &str) -> Option<(Ident, Vec<TokenTree>)> {
    split_at_commas(list).into_iter().find_map(|entry| match entry.as_slice() {
        [TokenTree::Ident(key), rest @ ..] if key == name => Some((key.clone(), rest.to_vec())),
        _ => None,
    })
}

/// The string in `= "…"`, or in `(deserialize = "…")`.
fn string(value: &[TokenTree]) -> Option<LitStr> {
    match value {
        [TokenTree::Group(sides)] => string(&entry_in(sides.stream(), "deserialize")?.1),
        [_equals, text] => syn::parse2(text.clone().into()).ok(),
        _ => None,
    }
}

pub(crate) fn key(attrs: &[Attribute], name: &str) -> Option<Ident> {
    entry(attrs, "serde", name).map(|(key, _)| key)
}

/// The value of a renaming key as the schema sees it: schemars' own attribute overrides serde's.
pub(crate) fn renaming(attrs: &[Attribute], name: &str) -> Option<String> {
    ["schemars", "serde"].iter().find_map(|owner| string(&entry(attrs, owner, name)?.1)).map(|text| text.value())
}

/// The expression in `#[schemars(description = …)]`, unless it is blank.
pub(crate) fn description(attrs: &[Attribute]) -> Option<TokenStream> {
    let (_, value) = entry(attrs, "schemars", "description")?;
    let is_blank = string(&value).is_some_and(|text| text.value().trim().is_empty());
    (value.len() > 1 && !is_blank).then(|| value.into_iter().skip(1).collect())
}

/// Whether a field or variant is never written out.
pub(crate) fn is_skipped(attrs: &[Attribute]) -> bool {
    key(attrs, "skip").or_else(|| key(attrs, "skip_serializing")).is_some()
}

/// The type in `#[serde(into = "Type")]`.
pub(crate) fn into_type(attrs: &[Attribute]) -> Option<Type> {
    string(&entry(attrs, "serde", "into")?.1)?.parse().ok()
}
