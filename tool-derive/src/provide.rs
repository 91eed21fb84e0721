//! `#[derive(Provide)]`

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Field, GenericArgument, Index, Meta, PathArguments, Type};

use crate::attr::{Entries, written};
use crate::errors::Errors;

pub(crate) fn derive(input: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let krate = Entries::parse(&input.attrs, "provide", &["crate"], &mut errors).crate_path(&mut errors);
    let parts = parse(input, &mut errors);
    errors.before(parts.iter().map(|part| expand(input, &krate, part)).collect())
}

/// A type that tools may ask for, and the expression that lends it.
struct Part {
    state: Type,
    place: TokenStream,
}

fn parse(input: &DeriveInput, errors: &mut Errors) -> Vec<Part> {
    let Data::Struct(data) = &input.data else {
        errors.at(&input.ident, "only a struct has fields to provide; implement `Provide` by hand");
        return Vec::new();
    };
    let mut parts = Vec::new();
    for (index, field) in data.fields.iter().enumerate() {
        let member =
            field.ident.as_ref().map_or_else(|| Index::from(index).to_token_stream(), ToTokens::to_token_stream);
        let pointee = pointee(field);
        let this = quote!(self);
        let deref = pointee.map(|_| quote!(*));
        // If the field is not what it is provided as, the caret belongs on the field.
        let place = quote_spanned!(field.ty.span()=> &#deref (#this.#member));
        for attr in field.attrs.iter().filter(|attr| attr.path().is_ident("provide")) {
            let state = match &attr.meta {
                Meta::Path(_) => Some(pointee.unwrap_or(&field.ty).clone()),
                _ => attr.parse_args().ok(),
            };
            match state {
                Some(state) if parts.iter().any(|part: &Part| written(&part.state) == written(&state)) => {
                    let fix = "a tool asks by type, so wrap one of the fields in a type of its own";
                    errors.at(attr, format!("`{}` is provided twice; {fix}", written(&state)));
                }
                Some(state) => parts.push(Part { state, place: place.clone() }),
                None => errors
                    .at(attr, "write `#[provide]`, or name a trait that the field implements: `#[provide(dyn Pages)]`"),
            }
        }
    }
    if parts.is_empty() && errors.is_empty() {
        errors.at(&input.ident, "nothing is provided; put `#[provide]` on each field that tools may ask for");
    }
    parts
}

/// The `T` of an `Arc<T>` or `Box<T>`: a tool should not care how the application holds its state.
fn pointee(field: &Field) -> Option<&Type> {
    let Type::Path(path) = &field.ty else { return None };
    let last = path.path.segments.last().filter(|last| last.ident == "Arc" || last.ident == "Box")?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    match arguments.args.first()? {
        GenericArgument::Type(pointee) => Some(pointee),
        _ => None,
    }
}

fn expand(input: &DeriveInput, krate: &TokenStream, Part { state, place }: &Part) -> TokenStream {
    let ident = &input.ident;
    let (impl_generics, type_generics, where_clause) = input.generics.split_for_impl();
    quote! {
        #[automatically_derived]
        impl #impl_generics #krate::Provide<#state> for #ident #type_generics #where_clause {
            fn provide(&self) -> &#krate::macro_support::Exactly<#state> {
                #place
            }
        }
    }
}
