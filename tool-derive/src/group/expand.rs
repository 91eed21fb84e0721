//! Writes the `Group` impl.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::parse::Group;

pub(super) fn expand(group: &Group<'_>) -> TokenStream {
    let Group { krate, name, .. } = group;
    let ident = &group.input.ident;
    let path_end = format!("::{ident}");
    let class = group.class.clone().unwrap_or_else(|| format_ident!("SecretAdjacent"));
    let egress = group.egress.clone().unwrap_or_else(|| format_ident!("None"));
    let (impl_generics, type_generics, where_clause) = group.input.generics.split_for_impl();
    quote! {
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
    }
}
