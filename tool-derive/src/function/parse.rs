//! Takes a function apart. Its body stays as tokens, so that an editor can complete one that is half written.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Generics, LitStr, Meta, ReturnType, Token, Type, Visibility, parse_quote};

use super::literals;
use crate::attr::is_word;

const NOT_A_FUNCTION: &str = "`#[tool(…)]` goes on a function with a body; on a type, write `#[derive(Tool)]` above it";

pub(super) struct Function {
    /// The first is the `#[tool(…)]` that is being expanded.
    pub(super) attrs: Vec<Attribute>,
    pub(super) visibility: Visibility,
    /// All that stands before `fn`.
    pub(super) qualifiers: Vec<TokenTree>,
    fn_token: Token![fn],
    pub(super) name: Ident,
    pub(super) generics: Generics,
    parentheses: Group,
    pub(super) parameters: Vec<Parameter>,
    pub(super) output: ReturnType,
    body: TokenTree,
}

#[derive(Clone)]
pub(super) struct Parameter {
    pub(super) attrs: Vec<Attribute>,
    pub(super) pattern: Vec<TokenTree>,
    /// `self` has none.
    pub(super) ty: Option<Type>,
}

impl Function {
    pub(super) fn parse(keys: &TokenStream, item: TokenStream) -> syn::Result<Self> {
        let mut function = Self::parse_item.parse2(item)?;
        function.attrs.insert(0, parse_quote!(#[tool(#keys)]));
        // A long list of keys may go on in a second attribute, under whatever path the first has.
        for attr in &mut function.attrs {
            if let Meta::List(list) = &mut attr.meta
                && let Some(last) = list.path.segments.last().filter(|last| last.ident == "tool")
            {
                list.path = last.ident.clone().into();
            }
        }
        Ok(function)
    }

    fn parse_item(input: ParseStream<'_>) -> syn::Result<Self> {
        let attrs = input.call(Attribute::parse_outer)?;
        let visibility = input.parse()?;
        let mut qualifiers = Vec::new();
        while input.peek(Token![async])
            || input.peek(Token![const])
            || input.peek(Token![unsafe])
            || input.peek(Token![extern])
            || input.peek(LitStr)
        {
            qualifiers.push(input.parse()?);
        }
        let fn_token = input.parse().map_err(|_| input.error(NOT_A_FUNCTION))?;
        let name = input.call(Ident::parse_any)?;
        let mut generics: Generics = input.parse()?;
        let parentheses: Group = input.parse()?;
        let list = |input: ParseStream<'_>| Punctuated::<_, Token![,]>::parse_terminated_with(input, Parameter::parse);
        let parameters = list.parse2(parentheses.stream())?.into_iter().collect();
        let output = input.parse()?;
        generics.where_clause = input.parse()?;
        let body = match input.parse()? {
            TokenTree::Group(body) if matches!(body.delimiter(), Delimiter::Brace | Delimiter::None) => body.into(),
            other => return Err(syn::Error::new(other.span(), NOT_A_FUNCTION)),
        };
        let body = literals::mark(body);
        Ok(Self { attrs, visibility, qualifiers, fn_token, name, generics, parentheses, parameters, output, body })
    }

    pub(super) fn is_async(&self) -> bool {
        self.qualifiers.iter().any(|qualifier| is_word(qualifier, "async"))
    }

    /// The function as it was written, from its qualifiers on, but for its parameters.
    pub(super) fn with_parameters(&self, parameters: TokenStream) -> TokenStream {
        let Self { qualifiers, fn_token, name, generics, output, body, .. } = self;
        let mut parentheses = Group::new(Delimiter::Parenthesis, parameters);
        parentheses.set_span(self.parentheses.span());
        let where_clause = &generics.where_clause;
        quote!(#(#qualifiers)* #fn_token #name #generics #parentheses #output #where_clause #body)
    }
}

impl Parameter {
    /// rustc has checked the syntax, so a pattern is whatever stands before the colon.
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let attrs = input.call(Attribute::parse_outer)?;
        let mut pattern = Vec::new();
        while !(input.is_empty() || input.peek(Token![,])) {
            if input.peek(Token![::]) {
                pattern.extend(input.parse::<Token![::]>()?.into_token_stream());
            } else if input.parse::<Option<Token![:]>>()?.is_some() {
                return Ok(Self { attrs, pattern, ty: Some(input.parse()?) });
            } else {
                pattern.push(input.parse()?);
            }
        }
        Ok(Self { attrs, pattern, ty: None })
    }

    pub(super) fn is_receiver(&self) -> bool {
        self.pattern.iter().any(|token| is_word(token, "self"))
    }

    /// The `id` of `id` or `mut id`.
    pub(super) fn name(&self) -> Option<Ident> {
        let name = match self.pattern.as_slice() {
            [name] => name,
            [mutable, name] if is_word(mutable, "mut") => name,
            _ => return None,
        };
        syn::parse2(name.to_token_stream()).ok()
    }
}

impl ToTokens for Parameter {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (attrs, pattern, ty) = (&self.attrs, &self.pattern, self.ty.iter());
        tokens.extend(quote!(#(#attrs)* #(#pattern)* #(: #ty)*));
    }
}
