//! Marks the messages in a function's body that are string literals.
//!
//! `ToolError::for_model` takes any `Display`, and no generic function can tell a `&'static str` from a borrowed one. The
//! tokens can, so `ToolError::for_model("…")` becomes `ToolError::literal("…")`.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use syn::LitStr;

use crate::attr::{self, is_word};

pub(super) fn mark(code: TokenTree) -> TokenTree {
    let TokenTree::Group(group) = &code else { return code };
    // A group that is made anew loses the places of its two delimiters, which errors in the body point at.
    if !attr::mentions(group.stream(), &|word| word == "for_model") {
        return code;
    }
    let mut tokens: Vec<TokenTree> = group.stream().into_iter().map(mark).collect();
    for start in 0..tokens.len() {
        if let [owner, _, _, function, TokenTree::Group(arguments), ..] = &mut tokens[start..]
            && is_word(owner, "ToolError")
            && is_word(function, "for_model")
            && is_one_literal(arguments)
        {
            *function = Ident::new("literal", function.span()).into();
        }
    }
    let mut marked = Group::new(group.delimiter(), TokenStream::from_iter(tokens));
    marked.set_span(group.span());
    marked.into()
}

fn is_one_literal(arguments: &Group) -> bool {
    let is_literal = |argument: &[TokenTree]| syn::parse2::<LitStr>(argument.iter().cloned().collect()).is_ok();
    arguments.delimiter() == Delimiter::Parenthesis
        && matches!(attr::split_at_commas(arguments.stream()).as_slice(), [only] if is_literal(only))
}

#[cfg(test)]
mod tests {
    use quote::quote;

    #[test]
    fn only_a_whole_string_literal_is_marked() {
        let marked =
            |call| super::mark(syn::parse_quote!({ found.ok_or_else(|| #call) })).to_string().contains("literal");
        assert!(marked(quote!(ToolError::for_model("No such mail."))));
        assert!(marked(quote!(tool_core::ToolError::for_model("No such mail.",))));
        assert!(!marked(quote!(ToolError::for_model(subject))));
        assert!(!marked(quote!(ToolError::for_model("Re: ".to_owned() + subject))));
        assert!(!marked(quote!(ToolError::for_model(format!("{subject}")))));
        assert!(!marked(quote!(Other::for_model("No such mail."))));
    }
}
