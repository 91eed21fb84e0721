//! `#[data_class(…)]`

use proc_macro2::{Ident, TokenStream};
use syn::parse::ParseStream;
use syn::{Attribute, LitStr, Path, Token};

use crate::attr;
use crate::errors::Errors;

pub(crate) const CLASSES: &[&str] =
    &["PublicContent", "EditorContent", "SourceCode", "InternalConfiguration", "SystemDiagnostics", "SecretAdjacent"];

syn::custom_keyword!(lowered_because);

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

    /// For a classified type and its members. Also says whether the class is lowered.
    pub(crate) fn parse_lowerable(attrs: &[Attribute], errors: &mut Errors) -> (Self, bool) {
        let (class, rest) = Self::split(attrs, errors);
        let lowered = !rest.is_empty();
        if lowered && !syn::parse::Parser::parse2(reason, rest.clone()).is_ok_and(|text| !text.trim().is_empty()) {
            errors.at(
                rest,
                "lowering a class takes a written reason, as in `lowered_because = \"the address is masked\"`",
            );
        }
        (class, lowered)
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

fn reason(input: ParseStream<'_>) -> syn::Result<String> {
    input.parse::<lowered_because>()?;
    input.parse::<Token![=]>()?;
    let reason: LitStr = input.parse()?;
    input.parse::<Option<Token![,]>>()?;
    Ok(reason.value())
}
