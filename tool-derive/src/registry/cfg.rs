//! `#[cfg(…)]` on members.
//!
//! Only the compiler can evaluate a condition. So the invocation is written again, with and without
//! the members that have it, under `#[cfg]`s of which one holds. Each round settles one condition.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Attribute;

use super::parse::{Invocation, Member};
use crate::attr::condition;

/// `None` once no member has a condition.
pub(super) fn settle_one(invocation: &Invocation) -> Option<TokenStream> {
    let settled = invocation.members.iter().flat_map(|member| &member.attrs).find_map(condition)?;
    let text = settled.to_string();
    let is_settled = |attr: &Attribute| condition(attr).is_some_and(|other| other.to_string() == text);
    let rewrite = |Member { attrs, is_set, path }: &Member| {
        let (attrs, dots) = (attrs.iter().filter(|attr| !is_settled(attr)), is_set.then(|| quote!(..)));
        quote!(#(#attrs)* #dots #path)
    };
    let with = invocation.members.iter().map(rewrite);
    let without = invocation.members.iter().filter(|member| !member.attrs.iter().any(is_settled)).map(rewrite);

    let Invocation { krate, attrs, visibility, name, state, zone, explicit, .. } = invocation;
    let (state, zone, explicit) = (state.iter(), zone.iter(), explicit.then(|| quote!(, explicit)));
    let head = quote!(#krate #(#attrs)* #visibility #name #(for #state)* #(, zone = #zone)* #explicit);
    Some(quote! {
        #[cfg(#settled)]
        #krate::macro_support::registry! { #head: [#(#with),*] }
        #[cfg(not(#settled))]
        #krate::macro_support::registry! { #head: [#(#without),*] }
    })
}
