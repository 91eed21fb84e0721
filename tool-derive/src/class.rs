//! `#[data_class(…)]`

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::quote;
use syn::parse::ParseStream;
use syn::{Attribute, LitStr, Path, Token};

use crate::attr;
use crate::errors::Errors;

pub(crate) const CLASSES: &[&str] =
    &["PublicContent", "EditorContent", "SourceCode", "InternalConfiguration", "SystemDiagnostics", "SecretAdjacent"];

/// What a written reason covers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lowering {
    Class,
    /// With `drops_origin_and_tags`.
    WholeLabel,
}

pub(crate) enum ClassAttr {
    Absent,
    /// Already reported.
    Invalid,
    /// `#[data_class(group)]`
    OfGroup(Ident),
    Stated(Ident),
}

impl ClassAttr {
    /// For a tool or a group, which has a class and nothing else.
    pub(crate) fn parse(attrs: &[Attribute], errors: &mut Errors) -> Self {
        let (class, rest) = Self::split(attrs, errors);
        if !rest.is_empty() {
            errors.at(rest, "only one class goes here; remove this");
        }
        class
    }

    /// For a classified type and its members, which may be lowered.
    pub(crate) fn parse_lowerable(attrs: &[Attribute], errors: &mut Errors) -> (Self, Option<Lowering>) {
        let (class, rest) = Self::split(attrs, errors);
        if rest.is_empty() {
            return (class, None);
        }
        let entries = attr::split_at_commas(rest.clone());
        let lowering = match entries.as_slice() {
            [reason] if is_reason(reason) => Lowering::Class,
            [reason, flag] if is_reason(reason) => {
                if !matches!(flag.as_slice(), [only] if attr::is_word(only, "drops_origin_and_tags")) {
                    errors.at(quote!(#(#flag)*), "only `drops_origin_and_tags` can follow the reason");
                }
                Lowering::WholeLabel
            }
            _ => {
                let example = "lowered_because = \"the address is masked\"";
                errors.at(rest, format!("lowering a class takes a written reason, as in `{example}`"));
                Lowering::WholeLabel
            }
        };
        (class, Some(lowering))
    }

    /// The class of anything but a tool.
    pub(crate) fn stated(self, errors: &mut Errors) -> Option<Ident> {
        match self {
            Self::Stated(class) => return Some(class),
            Self::OfGroup(keyword) => errors
                .at(keyword, "only a tool can take its group's class; name one, as in `#[data_class(EditorContent)]`"),
            Self::Absent | Self::Invalid => {}
        }
        None
    }

    /// The class, and whatever follows its comma.
    fn split(attrs: &[Attribute], errors: &mut Errors) -> (Self, TokenStream) {
        let mut attrs = attrs.iter().filter(|attr| attr.path().is_ident("data_class"));
        let Some(first) = attrs.next() else { return (Self::Absent, TokenStream::new()) };
        let repeats = attrs.map(|repeat| errors.at(repeat, "`#[data_class]` is given twice; keep the higher class"));
        let is_repeated = repeats.count() > 0;
        let Ok((path, rest)) = first.parse_args_with(class_and_rest) else {
            errors.at(first, "expected one class, as in `#[data_class(EditorContent)]`");
            return (Self::Invalid, TokenStream::new());
        };
        let class = match path.get_ident() {
            Some(ident) if ident == "group" => Self::OfGroup(ident.clone()),
            _ => attr::variant(&path, "data class", CLASSES, errors).map_or(Self::Invalid, Self::Stated),
        };
        (if is_repeated { Self::Invalid } else { class }, rest)
    }
}

fn class_and_rest(input: ParseStream<'_>) -> syn::Result<(Path, TokenStream)> {
    let path = input.parse()?;
    if !input.is_empty() {
        input.parse::<Token![,]>()?;
    }
    Ok((path, input.parse()?))
}

fn is_reason(entry: &[TokenTree]) -> bool {
    let [key, equals, text] = entry else { return false };
    let is_written = syn::parse2::<LitStr>(text.clone().into()).is_ok_and(|text| !text.value().trim().is_empty());
    attr::is_word(key, "lowered_because") && attr::is_punct(equals, '=') && is_written
}
