//! Takes a field's type apart, so that no foreign type hides a classified one beside or inside it.

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::{DeriveInput, GenericArgument, Path, PathArguments, Type, TypeParamBound, TypePath};

use crate::attr;

/// Not worth a probe, which costs compile time.
const PLAIN: &[&str] = &[
    "String", "str", "bool", "char", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32",
    "u64", "u128", "usize", "Option", "Vec",
];

/// A named type to ask for its class.
pub(super) struct Part {
    pub(super) ty: TokenStream,
    /// It holds the type being derived, whose class is not known yet.
    pub(super) is_recursive: bool,
    pub(super) arguments: Vec<Part>,
}

pub(super) struct Splitter<'a> {
    input: &'a DeriveInput,
    pub(super) open: Vec<Type>,
    /// Types that cannot be seen into, each with what it is.
    pub(super) opaque: Vec<(Type, &'static str)>,
    /// How often the type being derived has been met.
    recursions: usize,
    /// Whether what is inside an `Untrusted` is left out.
    pub(super) skips_untrusted: bool,
}

impl<'a> Splitter<'a> {
    pub(super) fn new(input: &'a DeriveInput) -> Self {
        Self { input, open: Vec::new(), opaque: Vec::new(), recursions: 0, skips_untrusted: false }
    }

    pub(super) fn split(&mut self, ty: &Type, parts: &mut Vec<Part>) {
        match ty {
            Type::Array(array) => self.split(&array.elem, parts),
            Type::Group(group) => self.split(&group.elem, parts),
            Type::Paren(paren) => self.split(&paren.elem, parts),
            Type::Ptr(pointer) => self.split(&pointer.elem, parts),
            Type::Reference(reference) => self.split(&reference.elem, parts),
            Type::Slice(slice) => self.split(&slice.elem, parts),
            Type::Tuple(tuple) => tuple.elems.iter().for_each(|member| self.split(member, parts)),
            Type::Path(path) => self.named(ty, path, parts),
            Type::FnPtr(_) | Type::Never(_) => {}
            Type::TraitObject(object) => {
                self.opaque.push((ty.clone(), "a trait object"));
                for bound in &object.bounds {
                    if let TypeParamBound::Trait(bound) = bound {
                        self.arguments(&bound.path, parts);
                    }
                }
            }
            _ => {
                self.opaque.push((ty.clone(), "a macro"));
                parts.push(Part { ty: ty.to_token_stream(), is_recursive: false, arguments: Vec::new() });
            }
        }
    }

    fn named(&mut self, ty: &Type, named: &TypePath, parts: &mut Vec<Part>) {
        let path = &named.path;
        let only = path.segments.first().filter(|_| path.segments.len() == 1 && path.leading_colon.is_none());
        let is = |name: &str| named.qself.is_none() && only.is_some_and(|only| only.ident == name);
        if self.is_open(named) {
            let text = ty.to_token_stream().to_string();
            if self.open.iter().all(|known| known.to_token_stream().to_string() != text) {
                self.open.push(ty.clone());
            }
        } else if is("Self") || is(&self.input.ident.to_string()) {
            self.recursions += 1;
            self.arguments(path, parts);
        } else if PLAIN.iter().any(|name| is(name)) {
            self.arguments(path, parts);
        } else if path.segments.last().is_some_and(|last| last.ident == "PhantomData") {
            // Nothing of its argument is written out.
        } else if self.skips_untrusted && path.segments.last().is_some_and(|last| last.ident == "Untrusted") {
            // Its argument is hidden, whatever it holds.
        } else {
            let (before, mut arguments) = (self.recursions, Vec::new());
            self.arguments(path, &mut arguments);
            parts.push(Part { ty: ty.to_token_stream(), is_recursive: self.recursions > before, arguments });
        }
    }

    fn arguments(&mut self, path: &Path, parts: &mut Vec<Part>) {
        for segment in &path.segments {
            let PathArguments::AngleBracketed(list) = &segment.arguments else { continue };
            for argument in &list.args {
                match argument {
                    GenericArgument::Type(ty) if !self.is_const(ty) => self.split(ty, parts),
                    GenericArgument::AssocType(binding) => self.split(&binding.ty, parts),
                    _ => {}
                }
            }
        }
    }

    fn is_open(&self, named: &TypePath) -> bool {
        match &named.qself {
            Some(_) => attr::mentions(named.to_token_stream(), &|word| self.is_parameter(word)),
            None => named.path.segments.first().is_some_and(|first| self.is_parameter(&first.ident)),
        }
    }

    fn is_parameter(&self, ident: &Ident) -> bool {
        self.input.generics.type_params().any(|parameter| parameter.ident == *ident)
    }

    /// The `N` of `ArrayVec<T, N>` parses as a type. Any other constant needs braces, as in `{ MAX }`.
    fn is_const(&self, ty: &Type) -> bool {
        let Type::Path(named) = ty else { return false };
        let Some(ident) = named.path.get_ident() else { return false };
        self.input.generics.const_params().any(|parameter| parameter.ident == *ident)
    }
}
