//! `#[derive(Tag)]`

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

use crate::attr::{self, Entries};
use crate::errors::Errors;

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    attr::check_is_only_a_name(input, "tag", &mut errors);
    let entries = Entries::parse(&input.attrs, "tag", &["name", "crate"], &mut errors);
    let (ident, krate) = (&input.ident, entries.crate_path(&mut errors));
    let name = entries.name(ident, &mut errors);
    attr::check_name(&name, "tag", &mut errors);
    let (impl_generics, type_generics, where_clause) = input.generics.split_for_impl();
    errors.before(quote! {
        #[automatically_derived]
        impl #impl_generics #krate::tags::Tag for #ident #type_generics #where_clause {
            const NAME: &'static ::core::primitive::str = #name;
        }
    })
}
