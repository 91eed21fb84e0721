//! A lowered field's types, as a free const can name them.
//!
//! A reason lowers the class alone. But it also cuts the cycle between two types that hold each other, so a type's own
//! claim must not ask what is inside. A const outside the impls asks instead, and has the author repeat what it finds.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use syn::Generics;

use super::parts::Part;
use crate::attr;

/// A free const cannot name `Self` or the type's parameters, so a part that mentions one is replaced by its arguments.
pub(super) fn nameable(parts: Vec<Part>, generics: &Generics) -> Vec<Part> {
    let is_inner = |word: &Ident| {
        word == "Self"
            || generics.type_params().any(|parameter| parameter.ident == *word)
            || generics.const_params().any(|parameter| parameter.ident == *word)
    };
    let mut kept = Vec::new();
    for Part { ty, mut arguments, .. } in parts {
        arguments.retain(|argument| !may_be_constant(&argument.ty));
        let arguments = nameable(arguments, generics);
        match attr::mentions(ty.clone(), &is_inner) {
            true => kept.extend(arguments),
            false => kept.push(Part { ty: made_static(ty, generics), is_recursive: false, arguments }),
        }
    }
    kept
}

/// The `MAX` of `ArrayVec<u8, MAX>` parses as a type, and a lowered field may have it without braces.
fn may_be_constant(ty: &TokenStream) -> bool {
    matches!(ty.clone().into_iter().last(), Some(TokenTree::Ident(name)) if !name.to_string().contains(char::is_lowercase))
}

fn made_static(ty: TokenStream, generics: &Generics) -> TokenStream {
    let mut tokens = Vec::new();
    for token in ty {
        let is_lifetime = tokens.last().is_some_and(|last| attr::is_punct(last, '\''));
        tokens.push(match token {
            TokenTree::Ident(name) if is_lifetime && generics.lifetimes().any(|it| it.lifetime.ident == name) => {
                Ident::new("static", name.span()).into()
            }
            TokenTree::Group(group) => Group::new(group.delimiter(), made_static(group.stream(), generics)).into(),
            other => other,
        });
    }
    TokenStream::from_iter(tokens)
}
