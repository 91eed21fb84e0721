//! `#[tool_core::tool(…)]` on a function.
//!
//! It writes the struct that the derive would be given, and hands that to the derive's own code. Only the
//! `impl Run` is written here.

mod check;
mod expand;
mod literals;
mod parse;

use proc_macro2::TokenStream;
use quote::quote;

use self::parse::{Function, Parameter};
use crate::errors::Errors;
use crate::{attr, tool};

pub(crate) fn attribute(keys: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let function = match Function::parse(&keys, item) {
        Ok(function) => function,
        Err(error) => return error.into_compile_error(),
    };
    if let Some(rewritten) = settle_one_cfg(&keys, &function) {
        return rewritten;
    }
    let signature = check::check(&function, &mut errors);
    let arguments = expand::arguments(&function, &signature);
    let tool = tool::Tool::parse(&arguments, tool::Form::Local, &mut errors);
    let output = expand::output(&tool.krate, &function, &signature);
    let tool = tool.needing(signature.needs()).returning(output.outside.clone());
    let declaration = tool::declare(&tool, &mut errors);
    if function.parameters.iter().any(Parameter::is_receiver) {
        return errors.alone();
    }
    let (structure, run) = (expand::structure(&tool, &function), expand::run(&tool, &function, &signature, &output));
    errors.before(quote!(#structure #declaration #run))
}

/// Only the compiler can evaluate a parameter's `#[cfg]`. So the function is written again, with and without the
/// parameters that have one condition.
fn settle_one_cfg(keys: &TokenStream, function: &Function) -> Option<TokenStream> {
    let settled = function.parameters.iter().flat_map(|parameter| &parameter.attrs).find_map(attr::condition)?;
    let is_settled =
        |attr: &syn::Attribute| attr::condition(attr).is_some_and(|it| it.to_string() == settled.to_string());
    let (mut with, mut without) = (function.parameters.clone(), function.parameters.clone());
    with.iter_mut().for_each(|parameter| parameter.attrs.retain(|attr| !is_settled(attr)));
    without.retain(|parameter| !parameter.attrs.iter().any(is_settled));

    let krate = tool::crate_path(&function.attrs);
    let (attrs, visibility) = (&function.attrs[1..], &function.visibility);
    let [with, without] = [with, without].map(|parameters| function.with_parameters(quote!(#(#parameters),*)));
    Some(quote! {
        #[cfg(#settled)] #[#krate::tool(#keys)] #(#attrs)* #visibility #with
        #[cfg(not(#settled))] #[#krate::tool(#keys)] #(#attrs)* #visibility #without
    })
}
