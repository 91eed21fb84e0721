//! `#[derive(Group)]`

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::DeriveInput;

use crate::attr::{self, Entries};
use crate::class::ClassAttr;
use crate::errors::Errors;

const EGRESS_SCOPES: &[&str] = &["OwnSite", "ConfiguredEndpoint", "OpenWeb", "None"];

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let (ident, mut errors) = (&input.ident, Errors::default());
    attr::check_is_only_a_name(input, "group", &mut errors);
    let entries = Entries::parse(&input.attrs, "group", &["name", "egress", "crate"], &mut errors);
    let name = entries.name(ident, &mut errors);
    attr::check_name(&name, "group", &mut errors);
    let class = ClassAttr::parse(&input.attrs, &mut errors).stated(&mut errors);
    let class = class.unwrap_or_else(|| format_ident!("SecretAdjacent"));
    let krate = entries.crate_path(&mut errors);
    let egress = entries.variant("egress", EGRESS_SCOPES, &mut errors).unwrap_or_else(|| format_ident!("None"));

    let path_end = format!("::{ident}");
    let (impl_generics, type_generics, where_clause) = input.generics.split_for_impl();
    errors.before(quote! {
        #[automatically_derived]
        impl #impl_generics #krate::Group for #ident #type_generics #where_clause {
            const INFO: &'static #krate::GroupInfo = &#krate::GroupInfo::__declare(
                #name,
                ::core::concat!(::core::module_path!(), #path_end),
                ::core::line!(),
                #krate::DataClass::#class,
                #krate::EgressScope::#egress,
            );
        }
    })
}
