//! `#[derive(Tool)]`, and all that the function form shares with it.

mod check;
mod expand;
mod fields;
mod open;
mod parse;

use proc_macro2::TokenStream;
use syn::DeriveInput;

pub(crate) use self::expand::consult;
pub(crate) use self::parse::{Form, Tool, crate_path, is_ours};
use crate::errors::Errors;

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let tool = Tool::parse(input, Form::Derive, &mut errors);
    let declaration = declare(&tool, &mut errors);
    errors.before(declaration)
}

pub(crate) fn declare(tool: &Tool<'_>, errors: &mut Errors) -> TokenStream {
    check::check(tool, errors);
    expand::expand(tool)
}
