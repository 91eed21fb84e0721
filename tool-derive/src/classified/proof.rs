//! Writes the `Proven` impl, which tells a `Fields` tool what each field writes out.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Fields, Type, parse_quote};

use super::parts::Splitter;
use crate::errors::Errors;
use crate::{attr, label, serde_attr};

/// serde's keys that put other code or another type between a value and what is written.
const CONVERSIONS: &[&str] = &["with", "serialize_with", "into", "remote"];

/// The generic types that take `()` in place of any other argument.
const CONTAINERS: &str = "Option Result Vec VecDeque LinkedList BinaryHeap BTreeSet HashSet BTreeMap HashMap \
    Box Rc Arc Weak Cell RefCell Mutex RwLock PhantomData Untrusted";

pub(super) fn expand(input: &DeriveInput, krate: &TokenStream) -> TokenStream {
    let mut splitter = Splitter::new(input);
    splitter.skips_untrusted = true;
    let mut writer = ProofWriter { input, krate, splitter, proofs: Vec::new() };
    let (ident, name) = (&input.ident, input.ident.unraw().to_string());
    if let Some(origin) = writer.enter(&input.attrs, &name, Stated::Nothing) {
        match &input.data {
            Data::Struct(data) => writer.fields(&data.fields, &name, origin),
            Data::Enum(data) => {
                for variant in &data.variants {
                    let name = format!("{name}::{}", variant.ident.unraw());
                    if let Some(origin) = writer.enter(&variant.attrs, &name, origin) {
                        writer.fields(&variant.fields, &name, origin);
                    }
                }
            }
            Data::Union(_) => {}
        }
    }

    let (proofs, open) = (writer.proofs, writer.splitter.open);
    let mut generics = input.generics.clone();
    generics.params.push(parse_quote!(__Lazy));
    let bounds =
        open.iter().map(|ty| -> syn::WherePredicate { parse_quote!(#ty: #krate::macro_support::Proven<__Lazy>) });
    generics.make_where_clause().predicates.extend(bounds);
    let ((impl_generics, _, where_clause), (_, type_generics, _)) =
        (generics.split_for_impl(), input.generics.split_for_impl());
    quote! {
        #[automatically_derived]
        impl #impl_generics #krate::macro_support::Proven<__Lazy> for #ident #type_generics #where_clause {
            const PROOF: #krate::macro_support::Proof = #krate::macro_support::Proof::all(const {
                use #krate::macro_support::Unproven as _;
                &[#(#proofs),*]
            });
        }
    }
}

/// What the nearest `#[origin(…)]` says.
#[derive(Clone, Copy, PartialEq)]
enum Stated {
    Nothing,
    Own,
    ThirdParty,
}

struct ProofWriter<'a> {
    input: &'a DeriveInput,
    krate: &'a TokenStream,
    /// Gathers the type parameters that reach the output unhidden.
    splitter: Splitter<'a>,
    proofs: Vec<TokenStream>,
}

impl ProofWriter<'_> {
    /// The origin of what is inside a type, variant or field. `None` if serde does not write that as it is.
    fn enter(&mut self, attrs: &[Attribute], name: &str, outer: Stated) -> Option<Stated> {
        if serde_attr::is_skipped(attrs) {
            return None;
        }
        // Mistakes are reported when the label is parsed.
        let origin = match label::origin(attrs, label::ORIGINS, &mut Errors::default()) {
            Some(origin) if origin == "Own" => Stated::Own,
            Some(_) => Stated::ThirdParty,
            None => outer,
        };
        if CONVERSIONS.iter().all(|key| serde_attr::key(attrs, key).is_none()) {
            return Some(origin);
        }
        let (krate, proof) = (self.krate, if origin == Stated::Own { quote!(OWN) } else { quote!(CONVERTED) });
        self.proofs.push(quote!(#krate::macro_support::Proof::#proof.in_field(#name)));
        None
    }

    fn fields(&mut self, fields: &Fields, owner: &str, outer: Stated) {
        let krate = self.krate;
        for (index, field) in fields.iter().enumerate() {
            let member = field.ident.as_ref().map_or_else(|| index.to_string(), |ident| ident.unraw().to_string());
            let name = format!("{owner}.{member}");
            let proof = match self.enter(&field.attrs, &name, outer) {
                None => continue,
                Some(Stated::Own) => quote!(#krate::macro_support::Proof::OWN),
                Some(origin) => {
                    let ty = without_itself(&field.ty, self.input);
                    self.splitter.split(&ty, &mut Vec::new());
                    let distrusted = (origin == Stated::ThirdParty).then(|| quote!(.distrusted()));
                    quote!(#krate::macro_support::Prover::<#krate::macro_support::Type<#ty>, __Lazy>::PROOF #distrusted)
                }
            };
            self.proofs.push(quote!(#proof.in_field(#name)));
        }
    }
}

/// A field's type with `()` for the type that is being derived, whose other fields are proved anyway.
/// It is left as it is if some generic type in it might not take `()`.
fn without_itself(ty: &Type, input: &DeriveInput) -> Type {
    let ident = &input.ident;
    let (_, arguments, _) = input.generics.split_for_impl();
    let itself: Vec<String> = quote!(#ident #arguments).into_iter().map(|token| token.to_string()).collect();
    replace(ty.to_token_stream(), &itself).and_then(|ty| syn::parse2(ty).ok()).unwrap_or_else(|| ty.clone())
}

fn replace(ty: TokenStream, itself: &[String]) -> Option<TokenStream> {
    let tokens: Vec<TokenTree> = ty.into_iter().collect();
    let is_punct = |index: usize, mark| tokens.get(index).is_some_and(|token| attr::is_punct(token, mark));
    let (mut replaced, mut index) = (TokenStream::new(), 0);
    while let Some(token) = tokens.get(index) {
        let is_spelt_out =
            tokens[index..].iter().take(itself.len()).map(ToString::to_string).eq(itself.iter().cloned());
        let length = if is_spelt_out { itself.len() } else { 1 };
        let is_in_path = (index > 0 && is_punct(index - 1, ':')) || is_punct(index + length, ':');
        if (is_spelt_out || attr::is_word(token, "Self")) && !is_in_path {
            replaced.extend(quote!(()));
            index += length;
            continue;
        }
        let takes_unit = CONTAINERS.split_whitespace().any(|name| attr::is_word(token, name));
        // A leading `<` starts a qualified path, and a `!` a macro.
        if is_punct(index, '!') || is_punct(0, '<') || (is_punct(index + 1, '<') && !takes_unit) {
            return None;
        }
        replaced.extend([match token {
            TokenTree::Group(group) => Group::new(group.delimiter(), replace(group.stream(), itself)?).into(),
            other => other.clone(),
        }]);
        index += 1;
    }
    Some(replaced)
}
