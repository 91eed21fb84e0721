//! Writes a set or a registry. The work is done by const fns in tool-core; this only sizes their arrays.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Type;

use super::cfg;
use super::parse::{Invocation, Member};
use crate::attr;
use crate::errors::Errors;
use crate::label::ZONES;

/// A const stops at its first fault, so each member would best have its own. But each costs compile time.
const MOST_CHECK_CONSTS: usize = 32;

pub(crate) fn expand(invocation: &Invocation) -> TokenStream {
    if let Some(rewritten) = cfg::settle_one(invocation) {
        return rewritten;
    }
    let mut errors = Errors::default();
    for attr in invocation.members.iter().flat_map(|member| &member.attrs) {
        errors.at(attr, "only `#[cfg(…)]` can go on a member; remove this");
    }
    let zone = invocation.zone.as_ref().and_then(|zone| attr::variant(zone, "trust zone", ZONES, &mut errors));
    let zone = zone.map_or_else(|| quote!(Local), |zone| quote!(#zone));
    errors.before(match &invocation.state {
        Some(state) => registry(invocation, state, &zone),
        None => set(invocation, &zone),
    })
}

fn registry(invocation: &Invocation, state: &Type, zone: &TokenStream) -> TokenStream {
    let Invocation { krate, attrs, visibility, name, .. } = invocation;
    // The branches report a member that is no tool or set, so the layout must not.
    let layout = layout(invocation, zone, |Member { is_set, path, .. }| match is_set {
        true => quote!(__support::Listed::<#path>::SET),
        false => quote!(__support::Listed::<#path>::TOOL),
    });
    let branches = branches(invocation, &quote!(#state));
    let docs = default_docs(invocation, "The tools that this application registers.");
    quote! {
        #docs
        #(#attrs)*
        #[allow(long_running_const_eval)]
        #visibility static #name: #krate::Registry<#state> = {
            use #krate::macro_support::Unlisted as _;
            #layout
            const __HANDLERS: &[::core::option::Option<__support::Handler<#state>>] =
                &__support::Branch::flatten::<__COUNT>(#branches);
            __LAYOUT.registry(__HANDLERS)
        };
    }
}

fn set(invocation: &Invocation, zone: &TokenStream) -> TokenStream {
    let Invocation { attrs, visibility, name, members, .. } = invocation;
    // The state is unknown here, so only the set's own list can notice a missing `impl Run`.
    let layout = layout(invocation, zone, |Member { is_set, path, .. }| match is_set {
        true => quote!(__support::Member::set::<#path>()),
        false => quote!(__support::Member::tool::<#path>()),
    });
    let conditions = attrs.iter().filter(|attr| attr::condition(attr).is_some());
    let branches = branches(invocation, &quote!(__State));
    let bounds = members.iter().map(|Member { is_set, path, .. }| match is_set {
        true => quote!(#path: __support::SetFor<__State>),
        false => quote!(#path: __support::ToolFor<__State>),
    });
    let docs = default_docs(invocation, "A set of tools, to include in a registry with `..`.");
    quote! {
        #docs
        #(#attrs)*
        #[derive(::core::fmt::Debug)]
        #visibility struct #name;

        #(#conditions)*
        #[allow(long_running_const_eval, private_bounds)]
        const _: () = {
            #layout
            impl __support::Set for #name {
                const INFO: &'static __support::SetInfo = __SET;
            }
            impl<__State: 'static> __support::SetFor<__State> for #name where #(#bounds),* {
                const BRANCHES: &'static [__support::Branch<__State>] = #branches;
            }
        };
    }
}

/// The flattened list, and one check per member, spanned so that a failure points at that member.
fn layout(invocation: &Invocation, zone: &TokenStream, info: fn(&Member) -> TokenStream) -> TokenStream {
    let Invocation { krate, name, explicit, members, .. } = invocation;
    let path_end = format!("::{name}");
    let member_count = members.len();
    let infos = members.iter().map(info);
    let checks = members.iter().enumerate().map(|(index, member)| {
        let span = member.path.segments.last().map_or_else(Span::call_site, |last| last.ident.span());
        quote_spanned!(span=> __LAYOUT.check(#index, #explicit))
    });
    let checks: Vec<TokenStream> = checks.collect();
    let checks = checks.chunks(member_count.div_ceil(MOST_CHECK_CONSTS).max(1));
    let checks = checks.map(|checks| quote!(const _: () = { #(#checks;)* };));
    quote! {
        use #krate::macro_support as __support;
        const __SET: &__support::SetInfo = &__support::SetInfo::new(
            ::core::concat!(::core::module_path!(), #path_end),
            &[#(#infos),*],
        );
        const __COUNT: ::core::primitive::usize = __SET.tool_count();
        const __LAYOUT: &__support::Layout<__COUNT, { __support::slot_count(__COUNT) }, #member_count> =
            &__support::Layout::new(__SET, #krate::TrustZone::#zone);
        #(#checks)*
    }
}

fn branches(invocation: &Invocation, state: &TokenStream) -> TokenStream {
    let branches = invocation.members.iter().map(|Member { is_set, path, .. }| match is_set {
        true => quote!(__support::Branch::<#state>::set::<#path>()),
        false => quote!(__support::Branch::<#state>::tool::<#path>()),
    });
    quote!(&[#(#branches),*])
}

/// Keeps `missing_docs` quiet in a crate that wrote no doc comment.
fn default_docs(invocation: &Invocation, text: &str) -> Option<TokenStream> {
    (!invocation.attrs.iter().any(|attr| attr.path().is_ident("doc"))).then(|| quote!(#[doc = #text]))
}
