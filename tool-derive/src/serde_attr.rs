//! The little that the derives need to know of serde's attributes. serde reports their mistakes.

use proc_macro2::{Ident, TokenTree};
use syn::{Attribute, LitStr, Meta, Type};

fn tokens(attrs: &[Attribute]) -> impl Iterator<Item = TokenTree> {
    let lists = attrs.iter().filter_map(|attr| match &attr.meta {
        Meta::List(list) if list.path.is_ident("serde") => Some(list.tokens.clone()),
        _ => None,
    });
    lists.flatten()
}

pub(crate) fn key(attrs: &[Attribute], name: &str) -> Option<Ident> {
    tokens(attrs).find_map(|token| match token {
        TokenTree::Ident(ident) if ident == name => Some(ident),
        _ => None,
    })
}

/// Whether a field or variant is never written out.
pub(crate) fn is_skipped(attrs: &[Attribute]) -> bool {
    key(attrs, "skip").or_else(|| key(attrs, "skip_serializing")).is_some()
}

/// The type in `#[serde(into = "Type")]`.
pub(crate) fn into_type(attrs: &[Attribute]) -> Option<Type> {
    let mut from_key = tokens(attrs).skip_while(|token| !matches!(token, TokenTree::Ident(key) if key == "into"));
    syn::parse2::<LitStr>(from_key.nth(2)?.into()).ok()?.parse().ok()
}
