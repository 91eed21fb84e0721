//! Finds what each parameter is for, and what in a signature no tool can have.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, Meta, ReturnType, Type};

use super::parse::{Function, Parameter};
use crate::attr::{self, is_word};
use crate::errors::{self, Errors};

const MARKERS: &[&str] = &["state", "context", "cx"];

pub(super) struct Signature<'a> {
    /// The parameters that are right.
    pub(super) parameters: Vec<(&'a Parameter, Role<'a>)>,
    /// Whether all of it is right. If not, the body is left out, since it would only add errors.
    pub(super) is_valid: bool,
}

pub(super) enum Role<'a> {
    Argument(Ident, &'a Type),
    /// With the type behind the reference.
    State(&'a Type),
    Context(&'a Type),
    Cx,
}

impl Signature<'_> {
    pub(super) fn needs(&self) -> impl Iterator<Item = Type> {
        self.parameters.iter().filter_map(|(_, role)| match role {
            Role::Context(value) => Some((*value).clone()),
            _ => None,
        })
    }
}

pub(super) fn check<'a>(function: &'a Function, errors: &mut Errors) -> Signature<'a> {
    let before = errors.count();
    for qualifier in
        function.qualifiers.iter().filter(|it| ["const", "unsafe", "extern"].iter().any(|word| is_word(it, word)))
    {
        errors.at(qualifier, format!("a tool is a plain `fn` or an `async fn`; remove `{qualifier}`"));
    }
    let is_generic = !function.generics.params.is_empty();
    if is_generic {
        let fix = "name the types, and take what varies as `#[state] part: &dyn Trait`";
        errors.at(&function.generics, format!("a tool has one name and one schema, so it cannot be generic; {fix}"));
    }
    let roles = function.parameters.iter().filter_map(|parameter| Some((parameter, role(parameter, errors)?)));
    let mut parameters: Vec<_> = roles.collect();
    if let ReturnType::Type(_, output) = &function.output {
        if mentions_impl(output) {
            errors.at(
                output,
                "a tool's output has a schema, so it needs a name; write the type, in an `async fn` if it awaits",
            );
        } else if borrows(output.to_token_stream(), true) {
            errors.at(
                output,
                "a tool's output cannot borrow; return an owned type such as `String`, or a `&'static str`",
            );
        }
    }
    if is_generic {
        parameters.clear();
    }
    Signature { parameters, is_valid: errors.count() == before }
}

fn role<'a>(parameter: &'a Parameter, errors: &mut Errors) -> Option<Role<'a>> {
    let pattern = &parameter.pattern;
    let Some(ty) = parameter.ty.as_ref().filter(|_| !parameter.is_receiver()) else {
        let fix = "move the function out of its `impl`, and take what it needs as `#[state] app: &App`";
        errors.at(quote!(#(#pattern)*), format!("a tool has no `self`; {fix}"));
        return None;
    };
    if mentions_impl(ty) {
        errors.at(ty, "a tool has one name and one schema, so it cannot be generic; name the type, or for state write `&dyn Trait`");
        return None;
    }
    let Some(marker) = marker(parameter, errors) else { return argument(parameter, ty, errors) };
    let name = attr::written(marker.path());
    for other in
        parameter.attrs.iter().filter(|attr| !is_marker(attr) && !is_lint(attr) && !attr.path().is_ident("doc"))
    {
        errors.at(other, format!("a `#[{name}]` parameter is no argument, and the model never sees it; remove this"));
    }
    match (name.as_str(), bare(ty)) {
        ("cx", Type::Path(_)) => return Some(Role::Cx),
        ("cx", _) => errors.at(ty, "write `#[cx] cx: Cx<'_, Self>`"),
        (_, Type::Reference(lent)) if lent.mutability.is_some() => {
            errors.at(
                ty,
                "calls run side by side, so they share this; take it by `&`, and put what changes in a `Mutex`",
            );
        }
        ("state", Type::Reference(lent)) => return Some(Role::State(bare(&lent.elem))),
        (_, Type::Reference(lent)) => return Some(Role::Context(bare(&lent.elem))),
        _ => errors.at(ty, format!("a `#[{name}]` parameter is lent; write `&{}`", attr::written(ty))),
    }
    None
}

fn marker<'a>(parameter: &'a Parameter, errors: &mut Errors) -> Option<&'a Attribute> {
    let mut markers = parameter.attrs.iter().filter(|attr| is_marker(attr));
    let first = markers.next()?;
    let name = attr::written(first.path());
    markers.for_each(|second| errors.at(second, format!("this parameter is already `#[{name}]`; keep one of the two")));
    if !matches!(first.meta, Meta::Path(_)) {
        errors.at(first, format!("the parameter's type says what it gets; write `#[{name}]` alone"));
    }
    Some(first)
}

fn argument<'a>(parameter: &Parameter, ty: &'a Type, errors: &mut Errors) -> Option<Role<'a>> {
    for attr in &parameter.attrs {
        if let Meta::Path(path) = &attr.meta
            && let name = attr::written(path)
            && errors::nearest(&name, MARKERS).is_some()
        {
            errors.at(attr, errors::unknown("marker", &name, MARKERS));
            return None;
        }
    }
    let (pattern, name) = (&parameter.pattern, parameter.name());
    if name.is_none() {
        let fix = format!("write `name: {}`, and take it apart in the body", attr::written(ty));
        errors.at(
            quote!(#(#pattern)*),
            format!("the model gives an argument by its name, so it cannot be a pattern; {fix}"),
        );
    }
    if matches!(bare(ty), Type::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == "Cx" && !last.arguments.is_none()))
    {
        errors.at(ty, "the model cannot give this; mark the parameter `#[cx]`");
        return None;
    }
    if borrows(ty.to_token_stream(), false) {
        let fix =
            "own it, as in `String` or `Vec<T>`, or mark it `#[state]` or `#[context]` if the model does not give it";
        errors.at(ty, format!("an argument cannot borrow; {fix}"));
        return None;
    }
    Some(Role::Argument(name?, ty))
}

fn is_marker(attr: &Attribute) -> bool {
    MARKERS.iter().any(|marker| attr.path().is_ident(marker))
}

pub(super) fn is_lint(attr: &Attribute) -> bool {
    ["allow", "expect", "warn", "deny", "forbid"].iter().any(|level| attr.path().is_ident(level))
}

/// Without its parentheses, or the invisible ones that `macro_rules!` adds.
pub(super) fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(paren) => bare(&paren.elem),
        _ => ty,
    }
}

fn mentions_impl(ty: &Type) -> bool {
    attr::mentions(ty.to_token_stream(), &|word| word == "impl")
}

/// Whether a type has a reference or a lifetime that does not last. serde cannot read even a static reference.
fn borrows(ty: TokenStream, may_refer_to_static: bool) -> bool {
    let tokens: Vec<TokenTree> = ty.into_iter().collect();
    tokens.iter().enumerate().any(|(index, token)| match (token, tokens.get(index + 1)) {
        (TokenTree::Group(group), _) => borrows(group.stream(), may_refer_to_static),
        (_, Some(next)) if attr::is_punct(token, '&') => !(may_refer_to_static && attr::is_punct(next, '\'')),
        (_, Some(next)) if attr::is_punct(token, '\'') => !is_word(next, "static"),
        _ => false,
    })
}
