//! `#[derive(Classified)]`

mod expand;
mod lowered;
mod parse;
mod parts;
mod proof;

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

pub(crate) use self::expand::probes;
use crate::errors::Errors;

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let classified = parse::Classified::parse(input, &mut errors);
    let (claims, proof) = (expand::expand(&classified), proof::expand(input, &classified.krate));
    errors.before(quote!(#claims #proof))
}
