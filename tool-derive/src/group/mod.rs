//! `#[derive(Group)]`

mod expand;
mod parse;

use proc_macro2::TokenStream;
use syn::DeriveInput;

use crate::errors::Errors;

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let group = parse::Group::parse(input, &mut errors);
    errors.before(expand::expand(&group))
}
