//! Writes a function's struct and its `impl Run`.
//!
//! The function itself goes inside `Run::call`, where nothing else can name it. It keeps its signature and its
//! tokens, so `return`, `?` and every error in it are what they would be anywhere else.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Attribute, Data, DataStruct, DeriveInput, Expr, ExprLit, Field, Fields, FieldsNamed, GenericArgument, Generics,
    Lit, Meta, MetaNameValue, PathArguments, ReturnType, Type, parse_quote,
};

use super::check::{Role, Signature, bare, is_lint};
use super::parse::{Function, Parameter};
use crate::tool::{self, Tool};
use crate::{attr, case, serde_attr};

/// The attributes that describe the arguments' type. Those that are neither these nor ours stay on the function.
const OF_THE_STRUCT: &[&str] = &["doc", "derive", "serde", "schemars", "deprecated"];

/// The struct that the derive would be given for this tool.
pub(super) fn arguments(function: &Function, signature: &Signature<'_>) -> DeriveInput {
    let visibility = &function.visibility;
    let fields = signature.parameters.iter().filter_map(|(parameter, role)| {
        let Role::Argument(name, ty) = role else { return None };
        let attrs = parameter.attrs.iter().filter(|attr| !is_lint(attr)).cloned();
        Some(Field {
            attrs: attrs.chain(allowed(&parameter.attrs)).collect(),
            vis: visibility.clone(),
            modifiers: Default::default(),
            ident: Some(name.clone()),
            colon_token: Some(Default::default()),
            ty: (*ty).clone(),
            default: None,
        })
    });
    let fields = Fields::Named(FieldsNamed { brace_token: Default::default(), named: fields.collect() });
    DeriveInput {
        attrs: function.attrs.iter().filter(|attr| is_of_the_struct(attr)).cloned().collect(),
        vis: visibility.clone(),
        ident: function.name.clone(),
        generics: Generics::default(),
        data: Data::Struct(DataStruct { struct_token: Default::default(), fields, semi_token: None }),
    }
}

fn is_of_the_struct(attr: &Attribute) -> bool {
    tool::is_ours(attr) || OF_THE_STRUCT.iter().any(|name| attr.path().is_ident(name))
}

/// An `#[allow]` for each lint that the author allows or expects. An `#[expect]` would fail where the lint does not fire.
fn allowed(attrs: &[Attribute]) -> Vec<Attribute> {
    let lints = attrs.iter().filter_map(|attr| match &attr.meta {
        Meta::List(list) if list.path.is_ident("allow") || list.path.is_ident("expect") => Some(&list.tokens),
        _ => None,
    });
    lints.map(|lints| parse_quote!(#[allow(#lints)])).collect()
}

pub(super) fn structure(tool: &Tool<'_>, function: &Function) -> TokenStream {
    let (krate, mut structure) = (&tool.krate, tool.input.clone());
    let name = &function.name;
    structure.attrs.retain(|attr| !tool::is_ours(attr));
    spell_out_description(&mut structure.attrs);
    let mut takes_nothing = true;
    if let Data::Struct(data) = &mut structure.data {
        for field in &mut data.fields {
            field.attrs.retain(|attr| !tool::is_ours(attr));
            spell_out_description(&mut field.attrs);
        }
        takes_nothing = data.fields.is_empty();
    }
    // A waiting run's digest covers the schema, so a tool must keep it when it is rewritten in the other form. The derived
    // struct would have its name in Pascal case, and be a unit struct if there are no arguments.
    let title = case::pascal_case(&name.unraw().to_string());
    let is_named = serde_attr::renaming(&structure.attrs, "rename").is_some();
    let title = (!is_named).then(|| quote!(#[schemars(transform = #krate::macro_support::Titled(#title))]));
    let as_unit = takes_nothing.then(|| quote!(#[serde(from = "()")]));
    let from_unit = takes_nothing.then(|| {
        quote! {
            #[automatically_derived]
            impl ::core::convert::From<()> for #name {
                fn from((): ()) -> Self {
                    Self {}
                }
            }
        }
    });
    let [serde, schemars] = ["serde", "schemars"].map(|dependency| format!("{krate}::{dependency}"));
    let (allowed, plain) = (allowed(&function.attrs), serialize_plainly(krate, &structure));
    let serialize = serialize(krate, &structure).filter(|_| plain.is_none());
    quote! {
        #[derive(#krate::serde::Deserialize, #krate::schemars::JsonSchema)]
        #serialize
        #[serde(crate = #serde)]
        #[schemars(crate = #schemars)]
        #[allow(non_camel_case_types, missing_docs)]
        #title #as_unit #(#allowed)* #structure
        #from_unit
        #plain
    }
}

/// The same as [`serialize`], for a struct whose attributes tell serde nothing. The derive's code would add about a
/// tenth to the time that checking a tool takes.
fn serialize_plainly(krate: &TokenStream, structure: &DeriveInput) -> Option<TokenStream> {
    let Data::Struct(DataStruct { fields, .. }) = &structure.data else { return None };
    let mut attrs = structure.attrs.iter().chain(fields.iter().flat_map(|field| &field.attrs));
    if !attrs.all(|attr| ["doc", "schemars", "allow"].iter().any(|name| attr.path().is_ident(name))) {
        return None;
    }
    let (name, serde, types) = (&structure.ident, quote!(#krate::serde), fields.iter().map(|field| &field.ty));
    let list = fields.iter().filter_map(|field| field.ident.as_ref()).rev().fold(quote!(()), |rest, field| {
        let key = field.unraw().to_string();
        quote!((#key, &self.#field, #rest))
    });
    let title = name.unraw().to_string();
    Some(quote! {
        #[automatically_derived]
        impl #serde::Serialize for #name where #(for<'__any> #types: #serde::Serialize,)* {
            fn serialize<__S: #serde::Serializer>(&self, __to: __S) -> ::core::result::Result<__S::Ok, __S::Error> {
                #krate::macro_support::write_arguments(__to, #title, #list)
            }
        }
    })
}

/// Derives `Serialize`, which `cx.call` asks for, on the condition that every argument has it.
///
/// The author is left to derive it where that condition cannot be written: a `with` module may have no `serialize`,
/// and serde cannot read `$crate` from a string.
fn serialize(krate: &TokenStream, structure: &DeriveInput) -> Option<TokenStream> {
    let Data::Struct(DataStruct { fields, .. }) = &structure.data else { return None };
    let mut derives = structure.attrs.iter().filter(|attr| attr.path().is_ident("derive"));
    let is_derived = derives.any(|derive| attr::mentions(derive.to_token_stream(), &|word| word == "Serialize"));
    let is_beyond_bounds = fields.iter().any(|field| {
        serde_attr::key(&field.attrs, "with").is_some()
            || attr::mentions(field.ty.to_token_stream(), &|word| word == "$crate")
    });
    if is_derived || is_beyond_bounds {
        return None;
    }
    let serialize = quote!(#krate::serde::Serialize);
    let written = fields.iter().filter(|field| {
        !serde_attr::is_skipped(&field.attrs) && serde_attr::key(&field.attrs, "serialize_with").is_none()
    });
    // A bound that does not hold is an error, unless it has a `for`. Then the impl merely does not apply.
    let types = written.map(|field| &field.ty);
    let bounds = quote!(#(for<'__any> #types: #serialize,)*).to_string();
    Some(quote!(#[derive(#serialize)] #[serde(bound(serialize = #bounds))]))
}

/// schemars has the compiler split each doc comment into a title and a description, in two constants that are slow
/// to check. One line that is no heading needs no splitting, so this states the result.
fn spell_out_description(attrs: &mut Vec<Attribute>) {
    let may_describe = |attr: &&Attribute| ["doc", "schemars", "cfg_attr"].iter().any(|it| attr.path().is_ident(it));
    if let [only] = attrs.iter().filter(may_describe).collect::<Vec<_>>()[..]
        && let Meta::NameValue(MetaNameValue { value: Expr::Lit(ExprLit { lit: Lit::Str(doc), .. }), .. }) = &only.meta
        && let description = doc.value().trim_ascii()
        && !description.starts_with('#')
    {
        attrs.push(parse_quote!(#[schemars(title = "", description = #description)]));
    }
}

pub(super) fn run(tool: &Tool<'_>, function: &Function, signature: &Signature<'_>, output: &Output) -> TokenStream {
    let (krate, name, Output { ty: output, is_result, .. }) = (&tool.krate, &function.name, output);
    let parts = signature.parameters.iter().filter_map(|(_, role)| match role {
        Role::State(part) => Some(part.to_token_stream()),
        _ => None,
    });
    let state = parts.rev().reduce(|rest, part| quote!(#krate::state::Both<#part, #rest>));
    let state = state.unwrap_or_else(|| quote!(#krate::NoState));
    let cx = Ident::new("__cx", Span::mixed_site());
    let body = match signature.is_valid {
        true => body(krate, function, signature, &cx, is_result),
        false => quote!(#krate::macro_support::finish_now::<false, ()>(())),
    };
    let allowed = allowed(&function.attrs);
    let (this, blocks) = (quote!(self), !function.is_async());
    // A future that is not `Send` is blamed on the function's name.
    let future = quote_spanned! {name.span()=>
        impl ::core::future::Future<Output = #krate::macro_support::BodyResult<Self::Output>> + ::core::marker::Send
    };
    quote! {
        #[automatically_derived]
        #(#allowed)*
        impl #krate::Run for #name {
            type State = #state;
            type Output = #output;
            const __BLOCKS: ::core::primitive::bool = #blocks;

            fn call(#this, #cx: #krate::Cx<'_, Self>) -> #future {
                #body
            }
        }
    }
}

/// The inside of `Run::call`.
fn body(
    krate: &TokenStream,
    function: &Function,
    signature: &Signature<'_>,
    cx: &Ident,
    is_result: &TokenStream,
) -> TokenStream {
    let name = &function.name;
    let mut parts_left = signature.parameters.iter().filter(|(_, role)| matches!(role, Role::State(_))).count();
    let mut rest = quote!(#cx.state());
    let values = signature.parameters.iter().map(|(_, role)| match role {
        Role::Argument(field, _) => quote!(self.#field),
        Role::Context(value) => quote!(#cx.context::<#value>()),
        Role::Cx => quote!(#cx),
        Role::State(_) => {
            parts_left -= 1;
            let part = if parts_left == 0 { rest.clone() } else { quote!(#rest.parts().0) };
            rest = quote!(#rest.parts().1);
            part
        }
    });
    let parameters = signature.parameters.iter().map(|(parameter, role)| {
        let attrs = parameter.attrs.iter().filter(|attr| is_lint(attr)).cloned().collect();
        let ty = parameter.ty.as_ref().map(|ty| if matches!(role, Role::Cx) { cx_of(ty, name) } else { ty.clone() });
        Parameter { attrs, pattern: parameter.pattern.clone(), ty }
    });
    let attrs = function.attrs.iter().filter(|attr| !is_of_the_struct(attr));
    let inner = function.with_parameters(quote!(#(#parameters),*));

    let blamed = if let ReturnType::Type(_, ty) = &function.output { ty.span() } else { name.span() };
    let finish = Ident::new(if function.is_async() { "finish" } else { "finish_now" }, blamed);
    let returned = quote!(#name(#(#values),*));
    let path = located_at(krate, blamed);
    let finish = quote_spanned!(blamed=> #path::macro_support::#finish::<#is_result, _>(#returned));
    // Each argument of the tool needs a parameter, and `async` also chooses the thread that the body runs on.
    quote!(#[allow(clippy::too_many_arguments, clippy::unused_async)] #(#attrs)* #inner #finish)
}

/// The same path, for an expression whose errors should point at `place`.
fn located_at(path: &TokenStream, place: Span) -> TokenStream {
    let moved = path.clone().into_iter().map(|mut token| {
        token.set_span(place);
        token
    });
    moved.collect()
}

/// `Cx<'_, Self>` or `Cx<'_>`, as a function outside the `impl` has to write it.
fn cx_of(ty: &Type, tool: &Ident) -> Type {
    let mut ty = bare(ty).clone();
    if let Type::Path(path) = &mut ty
        && let Some(last) = path.path.segments.last_mut().filter(|last| last.ident == "Cx")
    {
        let names_a_tool = type_arguments(&last.arguments).any(|it| it.to_token_stream().to_string() != "Self");
        if !names_a_tool {
            last.arguments = PathArguments::AngleBracketed(parse_quote!(<'_, #tool>));
        }
    }
    ty
}

pub(super) struct Output {
    ty: TokenStream,
    /// A constant that says whether the function returns it in a `Result`.
    is_result: TokenStream,
    /// The cheapest way to name it outside the `impl Run`.
    pub(super) outside: TokenStream,
}

pub(super) fn output(krate: &TokenStream, function: &Function, signature: &Signature<'_>) -> Output {
    let (ReturnType::Type(_, ty), true) = (&function.output, signature.is_valid) else {
        return Output { ty: quote!(()), is_result: quote!(false), outside: quote!(()) };
    };
    if let Type::Path(path) = bare(ty)
        && let Some(last) = path.path.segments.last().filter(|last| last.ident == "Result")
        && let [output, _error] = type_arguments(&last.arguments).collect::<Vec<_>>()[..]
    {
        return Output { ty: quote!(#output), is_result: quote!(true), outside: quote!(#output) };
    }
    // Any other name may be an alias of `Result`, which only the compiler can tell.
    let is_result = quote!({
        use #krate::macro_support::NoResult as _;
        #krate::macro_support::Returns::<#ty>::IS_RESULT
    });
    let (name, ty) =
        (&function.name, quote_spanned!(ty.span()=> <#ty as #krate::macro_support::Returned<#is_result>>::Output));
    Output { ty, is_result, outside: quote!(<#name as #krate::Run>::Output) }
}

fn type_arguments(arguments: &PathArguments) -> impl Iterator<Item = &Type> {
    let list = if let PathArguments::AngleBracketed(list) = arguments { Some(&list.args) } else { None };
    list.into_iter().flatten().filter_map(|it| if let GenericArgument::Type(ty) = it { Some(ty) } else { None })
}
