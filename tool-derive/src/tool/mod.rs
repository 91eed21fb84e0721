//! `#[derive(Tool)]`, and all that the function form and `upstream!` share with it.

mod check;
mod expand;
mod marks;
mod parse;

use proc_macro2::TokenStream;
use syn::DeriveInput;

pub(crate) use self::check::check;
pub(crate) use self::expand::expand;
#[cfg(feature = "upstream")]
pub(crate) use self::parse::entries;
pub(crate) use self::parse::{Form, Tool, crate_path, is_ours};
use crate::errors::Errors;

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let tool = Tool::parse(input, Form::Local, &mut errors);
    let declaration = declare(&tool, &mut errors);
    errors.before(declaration)
}

pub(crate) fn declare(tool: &Tool<'_>, errors: &mut Errors) -> TokenStream {
    check(tool, errors);
    expand(tool)
}
