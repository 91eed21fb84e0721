//! `#[derive(Tool)]`

mod check;
mod expand;
mod open;
mod parse;

use proc_macro2::TokenStream;
use syn::DeriveInput;

use crate::errors::Errors;

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let tool = parse::Tool::parse(input, &mut errors);
    check::check(&tool, &mut errors);
    errors.before(expand::expand(&tool))
}
