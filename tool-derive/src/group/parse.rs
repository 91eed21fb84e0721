//! Reads and checks a group's attributes.

use proc_macro2::{Ident, TokenStream};
use syn::{DeriveInput, LitStr};

use crate::attr::{self, Entries};
use crate::class::ClassAttr;
use crate::errors::Errors;

const KEYS: &[&str] = &["name", "egress", "crate"];
const EGRESS_SCOPES: &[&str] = &["OwnSite", "ConfiguredEndpoint", "OpenWeb", "None"];

pub(super) struct Group<'a> {
    pub(super) input: &'a DeriveInput,
    pub(super) krate: TokenStream,
    pub(super) name: LitStr,
    pub(super) class: Option<Ident>,
    pub(super) egress: Option<Ident>,
}

impl<'a> Group<'a> {
    pub(super) fn parse(input: &'a DeriveInput, errors: &mut Errors) -> Self {
        let ident = &input.ident;
        attr::check_is_only_a_name(input, "group", errors);
        let entries = Entries::parse(&input.attrs, "group", KEYS, errors);
        let name = entries.name(ident, errors);
        attr::check_name(&name, "group", errors);
        let class = ClassAttr::parse(&input.attrs, errors).stated(errors);
        Self {
            input,
            krate: entries.crate_path(errors),
            name,
            class,
            egress: entries.variant("egress", EGRESS_SCOPES, errors),
        }
    }
}
