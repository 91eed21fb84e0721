//! Writes `Tool::__fields`, through which the gate holds a typed call to the bounds in its schema.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::{Attribute, Data, Field, Fields, GenericArgument, PathArguments, Type, Variant};

use super::parse::{Form, Tool, is_ours};
use crate::{case, serde_attr};

pub(super) fn method(tool: &Tool<'_>) -> Option<TokenStream> {
    let (krate, attrs) = (&tool.krate, &tool.input.attrs);
    let out = Ident::new("__out", Span::mixed_site());
    let rename_all = serde_attr::renaming(attrs, "rename_all");
    let writer = Writer { krate, out: &out };
    let arms: Vec<_> = match &tool.input.data {
        // A derived tool's schema may be written by hand, so its fields do not show that it has no bound.
        Data::Struct(data) if tool.form == Form::Function && has_no_bounds(attrs, &data.fields) => return None,
        Data::Struct(data) if !data.fields.is_empty() => {
            let (bindings, steps) = writer.fields(&data.fields, rename_all.as_deref(), None);
            vec![quote!(Self { #bindings .. } => { #steps })]
        }
        Data::Enum(data) => {
            let (tag, content) = (serde_attr::renaming(attrs, "tag")?, serde_attr::renaming(attrs, "content"));
            let arm = |variant: &Variant| {
                let ident = &variant.ident;
                let name = serde_attr::renaming(&variant.attrs, "rename").unwrap_or_else(|| {
                    case::renamed_variant(&ident.unraw().to_string(), rename_all.as_deref().unwrap_or_default())
                });
                let rule = serde_attr::renaming(&variant.attrs, "rename_all")
                    .or_else(|| serde_attr::renaming(attrs, "rename_all_fields"));
                let (bindings, steps) = writer.fields(&variant.fields, rule.as_deref(), content.as_deref());
                quote!(Self::#ident { #bindings .. } => { #out.variant(#tag, #name); #steps })
            };
            data.variants.iter().map(arm).collect()
        }
        _ => return None,
    };
    // Then the schema is another type's, whose fields may be others.
    let converted = ["from", "try_from"].iter().any(|key| serde_attr::key(attrs, key).is_some());
    let converted = converted.then(|| quote!(#out.incomplete();));
    Some(quote! {
        #[allow(deprecated)]
        fn __fields(&self, #out: &mut #krate::__private::Fields) {
            #converted
            match *self { #(#arms)* }
        }
    })
}

struct Writer<'a> {
    krate: &'a TokenStream,
    out: &'a Ident,
}

impl Writer<'_> {
    /// A pattern's bindings, and the statements that hand them over. `content` is an adjacently tagged enum's key.
    fn fields(&self, fields: &Fields, rule: Option<&str>, content: Option<&str>) -> (TokenStream, TokenStream) {
        let Self { krate, out } = self;
        let (mut bindings, mut steps) = (TokenStream::new(), TokenStream::new());
        match (fields, content) {
            (Fields::Unnamed(_), _) if fields.len() > 1 => return (bindings, quote!(#out.incomplete();)),
            (Fields::Named(_), Some(content)) => steps.extend(quote!(#out.inside(#content);)),
            _ => {}
        }
        for (index, (field, member)) in fields.iter().zip(fields.members()).enumerate() {
            if ["skip", "skip_deserializing"].iter().any(|key| serde_attr::key(&field.attrs, key).is_some()) {
                continue;
            }
            let value = Ident::new(&format!("__{index}"), Span::mixed_site());
            let probed = quote!({
                use #krate::__private::Reveal as _;
                (&&&&&#krate::__private::Field(#value)).reveal()
            });
            let step = match name(field, rule, content) {
                // Most fields are of such a type, and this form is the quickest to compile.
                Some(name) if is_plain(&field.ty) => quote!(#out.plain(#name, #value)),
                Some(name) => quote!(#out.add(#name, #probed)),
                None => quote!(#out.flatten(#probed)),
            };
            bindings.extend(quote!(#member: ref #value,));
            steps.extend(quote!(#step;));
        }
        (bindings, steps)
    }
}

/// `None` if the field's own fields take its place.
fn name(field: &Field, rule: Option<&str>, content: Option<&str>) -> Option<String> {
    let Some(ident) = &field.ident else { return content.map(str::to_owned) };
    let name = serde_attr::renaming(&field.attrs, "rename")
        .unwrap_or_else(|| case::renamed(&ident.unraw().to_string(), rule.unwrap_or_default()));
    serde_attr::key(&field.attrs, "flatten").is_none().then_some(name)
}

/// Whether no attribute or type could give a derived schema a bound. The gate then never asks for the fields.
fn has_no_bounds(attrs: &[Attribute], fields: &Fields) -> bool {
    let says_nothing = |attrs: &[Attribute]| attrs.iter().all(|attr| attr.path().is_ident("doc") || is_ours(attr));
    says_nothing(attrs) && fields.iter().all(|field| says_nothing(&field.attrs) && is_plain(&field.ty))
}

/// Whether the type is sure to be `Serialize`.
fn is_plain(ty: &Type) -> bool {
    const PLAIN: &str = "String bool f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize";
    let Type::Path(path) = ty else { return false };
    let Some(only) = path.path.segments.first().filter(|_| path.path.segments.len() == 1) else { return false };
    match &only.arguments {
        PathArguments::None => PLAIN.split(' ').any(|name| only.ident == name),
        PathArguments::AngleBracketed(list) if only.ident == "Option" || only.ident == "Vec" => {
            matches!(list.args.first(), Some(GenericArgument::Type(inner)) if is_plain(inner))
        }
        _ => false,
    }
}
