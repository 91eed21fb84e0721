//! Gathers an item's mistakes, so that the user sees them all at once.

use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

#[derive(Default)]
pub(crate) struct Errors(Vec<syn::Error>);

impl Errors {
    pub(crate) fn at(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.0.push(syn::Error::new_spanned(tokens, message));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }

    /// The errors with no output beside them, for a place where no item can go, such as the inside of an `impl`.
    pub(crate) fn alone(self) -> TokenStream {
        self.0.iter().map(syn::Error::to_compile_error).collect()
    }

    /// The errors, if there are any, and then `output`.
    pub(crate) fn before(self, output: TokenStream) -> TokenStream {
        if self.is_empty() {
            return output;
        }
        // At module level, `compile_error!` would silence rustc's own errors about unknown names.
        let errors = self.alone();
        quote!(const _: () = { #errors }; #output)
    }
}

/// The name in `known` that `name` most likely meant.
pub(crate) fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let fold = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    let name = fold(name);
    let likeness = |known: &str| {
        let known = fold(known);
        let shortened = name.len() >= 4 && known.contains(&name);
        let likeness = strsim::normalized_damerau_levenshtein(&name, &known);
        if shortened { likeness.max(0.6) } else { likeness }
    };
    let close = known.iter().copied().filter(|known| likeness(known) >= 0.6);
    close.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// "unknown {noun} `x`", then a suggestion or else the choices.
pub(crate) fn unknown(noun: &str, name: &str, known: &[&str]) -> String {
    match nearest(name, known) {
        Some(nearest) => format!("unknown {noun} `{name}`; did you mean `{nearest}`?"),
        None => format!("unknown {noun} `{name}`; expected one of {}", list(known)),
    }
}

pub(crate) fn list(names: &[&str]) -> String {
    let quoted: Vec<String> = names.iter().map(|name| format!("`{name}`")).collect();
    quoted.join(", ")
}
