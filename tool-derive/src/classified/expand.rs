//! Writes the two impls: `Outline` for any arguments, and `Classified` for classified ones.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse_quote;

use super::parse::{Classified, Lowered, Stated};
use super::parts::Part;

pub(super) fn expand(classified: &Classified<'_>) -> TokenStream {
    let Classified { input, krate, stated, parts, open, lowered } = classified;
    let ident = &input.ident;
    let name = ident.unraw().to_string();
    let stated = stated.iter().map(|Stated { class, origin, tags, source }| {
        let class = class.as_ref().map_or_else(|| quote!(PublicContent), ToTokens::to_token_stream);
        let new = if origin.as_ref().is_some_and(|origin| origin == "ThirdParty") { quote!(new) } else { quote!(own) };
        quote!(#krate::macro_support::Claim::new(#krate::flow::Label::#new(#krate::DataClass::#class) #(.holding::<#tags>())*, #source))
    });
    let stated: Vec<_> = stated.collect();
    let checks = lowered.iter().filter(|field| !field.parts.is_empty()).map(|field| check(krate, &stated, field));
    let parts = parts.iter().map(|part| claim(krate, part));
    let hides_arguments = open.is_empty();
    let held = held(classified);
    let (first, rest) = held.split_at(held.len().min(1));
    let (first, rest) = (all_of(krate, first), all_of(krate, rest));

    let (impl_generics, type_generics, where_clause) = input.generics.split_for_impl();
    let mut bounded = input.generics.clone();
    let bounds = open.iter().map(|ty| -> syn::WherePredicate { parse_quote!(#ty: #krate::Classified) });
    bounded.make_where_clause().predicates.extend(bounds);
    let bounded = &bounded.where_clause;
    quote! {
        #[automatically_derived]
        impl #impl_generics #krate::macro_support::Outline for #ident #type_generics #where_clause {
            const OWN: #krate::macro_support::Claim = {
                use #krate::macro_support::NoClaim as _;
                #krate::macro_support::Claim::join_all([#(#stated,)* #(#parts,)*]).held_by(#name)
            };
            const SHELL: #krate::macro_support::Claim = <Self as #krate::macro_support::Outline>::OWN;
            const HIDES_ARGUMENTS: ::core::primitive::bool = #hides_arguments;
            type First = #first;
            type Rest = #rest;
        }

        #[automatically_derived]
        impl #impl_generics #krate::Classified for #ident #type_generics #bounded {
            const __CLAIM: #krate::macro_support::Claim = <Self as #krate::macro_support::Outline>::OWN
                #(.join(<#open as #krate::Classified>::__CLAIM))*
                .held_by(#name);
        }

        #(#checks)*
    }
}

/// The type arguments that go into `Outline::First` and `Outline::Rest`.
fn held(Classified { krate, open, lowered, .. }: &Classified<'_>) -> Vec<TokenStream> {
    // `Rest` is classified only if all its members are. So a lowered argument, which may not be, never joins another there.
    let lowered = lowered.iter().flat_map(|field| &field.open).filter(|_| open.len() < 2);
    open.iter().map(|ty| quote!(#ty)).chain(lowered.map(|ty| quote!(#krate::macro_support::Lowered<#ty>))).collect()
}

/// Fails at the field unless the type states the origin and tags that are inside it.
fn check(krate: &TokenStream, stated: &[TokenStream], Lowered { name, span, parts, .. }: &Lowered) -> TokenStream {
    let parts = parts.iter().map(|part| claim(krate, part));
    let method = Ident::new("check_lowered", *span);
    let stated = quote!(#krate::macro_support::Claim::join_all([#(#stated),*]));
    let inside = quote!(#krate::macro_support::Claim::join_all([#(#parts),*]));
    let check = quote_spanned!(*span=> (#stated).#method(#name, #inside));
    quote! {
        const _: () = {
            use #krate::macro_support::NoClaim as _;
            #check
        };
    }
}

/// An array of the claims that `subject` is seen to make. `NoClaim` must be in scope.
pub(crate) fn probes(krate: &TokenStream, subject: &TokenStream) -> TokenStream {
    let probe = quote!(#krate::macro_support::Probe::<#subject>);
    quote!([#probe::WHOLE, #probe::OWN, #probe::FIRST_WHOLE, #probe::FIRST_OWN, #probe::REST_WHOLE, #probe::REST_OWN])
}

/// The claim of one part, joined with those of its arguments that it writes out.
fn claim(krate: &TokenStream, Part { ty, is_recursive, arguments }: &Part) -> TokenStream {
    let subject = quote!(#krate::macro_support::Type<#ty>);
    let own = match is_recursive {
        true => quote!(#krate::macro_support::Probe::<#subject>::SHELL),
        false => {
            let claims = probes(krate, &subject);
            quote!(#krate::macro_support::Claim::join_all(#claims))
        }
    };
    let arguments = arguments.iter().map(|argument| claim(krate, argument));
    quote!(#own #(.join(#arguments.unless(#krate::macro_support::Probe::<#subject>::HIDES_ARGUMENTS)))*)
}

fn all_of(krate: &TokenStream, types: &[TokenStream]) -> TokenStream {
    types.iter().cloned().reduce(|a, b| quote!(#krate::macro_support::Pair<#a, #b>)).unwrap_or_else(|| quote!(()))
}
