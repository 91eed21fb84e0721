//! `#![tool(…)]`, `#![data_class(…)]`, `#![origin(…)]` and `#![holds(…)]`: what the tools of a block share.

use proc_macro2::TokenTree;
use quote::quote;
use syn::parse::ParseStream;
use syn::{AttrStyle, Attribute, Meta};

use crate::{attr, tool};

/// Shared keys that qualify another key, and so lapse for a tool that has its own value of that one.
const QUALIFIERS: &[(&str, &str)] =
    &[("accepts", "sends_to"), ("reviewed_up_to", "sends_to"), ("even_if_tainted", "unattended_if")];

/// Keys whose values add to the shared ones, since dropping one would widen the gate.
const ADDED: &[&str] = &["needs"];

/// The block's inner attributes, as outer ones.
pub(super) fn parse(input: ParseStream<'_>) -> syn::Result<Vec<Attribute>> {
    let mut shared = input.call(Attribute::parse_inner)?;
    for attr in &mut shared {
        if !tool::is_ours(attr) {
            let known = "`#![tool]`, `#![data_class]`, `#![origin]` and `#![holds]`";
            return Err(syn::Error::new_spanned(attr, format!("a block's tools can share only {known}")));
        }
        if let Some(name) = entries(attr).iter().map(|entry| &entry[0]).find(|key| attr::is_word(key, "name")) {
            return Err(syn::Error::new_spanned(name, "two tools cannot share a name; move this to one of them"));
        }
        attr.style = AttrStyle::Outer;
    }
    Ok(shared)
}

/// A tool's own attributes, after the shared ones that they do not replace. Tags add up.
pub(super) fn merge(shared: &[Attribute], own: Vec<Attribute>) -> Vec<Attribute> {
    let own_keys: Vec<String> = own.iter().flat_map(entries).map(|entry| entry[0].to_string()).collect();
    let states = |key: &str| own_keys.iter().any(|own| own == key);
    let is_replaced = |key: &str| {
        (states(key) && !ADDED.contains(&key))
            || QUALIFIERS.iter().any(|(qualifier, subject)| *qualifier == key && states(subject))
    };
    let mut merged = Vec::new();
    for mut attr in shared.iter().cloned() {
        if attr.path().is_ident("tool") {
            keep_keys(&mut attr, |key| !is_replaced(key));
        } else if !attr.path().is_ident("holds")
            && own.iter().any(|own| own.path().get_ident() == attr.path().get_ident())
        {
            continue;
        }
        merged.push(attr);
    }
    merged.extend(own);
    merged
}

/// Drops the other keys of a `#[tool(…)]`. Any other attribute stays as it is.
pub(super) fn keep_keys(attr: &mut Attribute, keeps: impl Fn(&str) -> bool) {
    let kept = entries(attr).into_iter().filter(|entry| keeps(&entry[0].to_string()));
    if let Meta::List(list) = &mut attr.meta
        && list.path.is_ident("tool")
    {
        list.tokens = kept.map(|entry| quote!(#(#entry)*,)).collect();
    }
}

/// The entries of a `#[tool(…)]`, none of which is empty.
fn entries(attr: &Attribute) -> Vec<Vec<TokenTree>> {
    match &attr.meta {
        Meta::List(list) if list.path.is_ident("tool") => attr::split_at_commas(list.tokens.clone()),
        _ => Vec::new(),
    }
}
