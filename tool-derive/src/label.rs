//! `#[origin(…)]` and `#[holds(…)]`: the parts of a label beside its class.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::{Attribute, Meta, Path};

use crate::attr;
use crate::errors::Errors;

pub(crate) const ORIGINS: &[&str] = &["Own", "ThirdParty"];
pub(crate) const ORIGINS_OF_TOOLS: &[&str] = &["Own", "ThirdParty", "Fields"];

pub(crate) const ZONES: &[&str] = &["ExternalGlobal", "ExternalEu", "PrivateHosted", "Local"];

pub(crate) fn origin(attrs: &[Attribute], origins: &[&str], errors: &mut Errors) -> Option<Ident> {
    let mut attrs = attrs.iter().filter(|attr| attr.path().is_ident("origin"));
    let first = attrs.next()?;
    attrs.for_each(|repeat| errors.at(repeat, "`#[origin]` is given twice; if in doubt, keep `ThirdParty`"));
    let expected = "expected `#[origin(Own)]` or `#[origin(ThirdParty)]`";
    let path: Path = first.parse_args().map_err(|_| errors.at(first, expected)).ok()?;
    attr::variant(&path, "origin", origins, errors)
}

pub(crate) fn tags(attrs: &[Attribute], errors: &mut Errors) -> Vec<Path> {
    let lists = attrs.iter().filter(|attr| attr.path().is_ident("holds")).map(|attr| match &attr.meta {
        Meta::List(list) => (attr, list.tokens.clone()),
        _ => (attr, TokenStream::new()),
    });
    lists.flat_map(|(attr, tags)| attr::list(attr, tags, "#[holds(tags::Personal)]", errors)).collect()
}

pub(crate) fn tag_name(krate: &TokenStream, tag: &Path) -> TokenStream {
    quote!(<#tag as #krate::tags::Tag>::NAME)
}
