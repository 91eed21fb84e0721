//! `#[derive(Classified)]`

mod expand;
mod lowered;
mod parse;
mod parts;

use proc_macro2::TokenStream;
use syn::DeriveInput;

pub(crate) use self::expand::probes;
use crate::errors::Errors;

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let classified = parse::Classified::parse(input, &mut errors);
    errors.before(expand::expand(&classified))
}
