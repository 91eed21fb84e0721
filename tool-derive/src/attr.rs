//! Attribute syntax that the derives share.

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Data, DeriveInput, Fields, LitStr, Meta, Path};

use crate::case::snake_case;
use crate::errors::{self, Errors};

/// The keys that take several values: `key(a, b)`, or `key = a` once for each.
const LIST_KEYS: &[&str] = &["needs", "accepts", "open", "path", "reviewed_up_to", "calls"];

/// The keys that are attributes of their own, with what they state.
const OWN_ATTRIBUTES: &[(&str, &str, &str)] = &[
    ("class", "data_class", "the class"),
    ("data_class", "data_class", "the class"),
    ("origin", "origin", "the origin"),
    ("holds", "holds", "the list of tags"),
];

/// The `key` and `key = value` entries of all attributes with one name.
pub(crate) struct Entries {
    entries: Vec<Entry>,
    /// Keys that an unknown one probably meant. They are not also reported as missing.
    misspelt: Vec<&'static str>,
}

struct Entry {
    /// The key as text, which is much quicker to compare than its token.
    name: String,
    key: Ident,
    value: Option<TokenStream>,
}

impl Entries {
    pub(crate) fn parse(attrs: &[Attribute], name: &str, keys: &[&'static str], errors: &mut Errors) -> Self {
        let mut parsed = Self { entries: Vec::new(), misspelt: Vec::new() };
        for attr in attrs.iter().filter(|attr| attr.path().is_ident(name)) {
            let Meta::List(list) = &attr.meta else {
                errors.at(attr, format!("expected a list of keys: `#[{name}(key = value, …)]`"));
                continue;
            };
            for entry in split_at_commas(list.tokens.clone()) {
                parsed.push(&entry, keys, errors);
            }
        }
        parsed
    }

    fn push(&mut self, entry: &[TokenTree], keys: &[&'static str], errors: &mut Errors) {
        let (key, value) = match entry {
            [TokenTree::Ident(key)] => (key, None),
            [TokenTree::Ident(key), equals, value @ ..] if is_punct(equals, '=') => {
                (key, Some(value.iter().cloned().collect()))
            }
            [TokenTree::Ident(key), TokenTree::Group(list)]
                if list.delimiter() == Delimiter::Parenthesis && takes_list(&key.to_string()) =>
            {
                (key, Some(list.stream()))
            }
            _ => {
                let first = entry[0].to_string();
                self.misspelt.extend(keys.iter().find(|key| **key == first));
                return errors.at(quote!(#(#entry)*), "expected `key` or `key = value`");
            }
        };
        let name = key.to_string();
        if let Some((_, attribute, noun)) = OWN_ATTRIBUTES.iter().find(|(key, ..)| *key == name) {
            self.misspelt.push(attribute);
            errors.at(key, format!("{noun} has an attribute of its own; write `#[{attribute}(…)]`"));
        } else if !keys.contains(&name.as_str()) {
            self.misspelt.extend(errors::nearest(&name, keys));
            errors.at(key, errors::unknown("key", &name, keys));
        } else if self.find(&name).is_some() && !LIST_KEYS.contains(&name.as_str()) {
            errors.at(key, format!("`{key}` is given twice; remove one"));
        } else {
            self.entries.push(Entry { name, key: key.clone(), value });
        }
    }

    fn find(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    /// The key as the user wrote it, to point an error at.
    pub(crate) fn key(&self, name: &str) -> Option<&Ident> {
        self.find(name).map(|entry| &entry.key)
    }

    /// Whether the user wrote this key, or tried to.
    pub(crate) fn mentions(&self, name: &str) -> bool {
        self.find(name).is_some() || self.misspelt.contains(&name)
    }

    pub(crate) fn flag(&self, name: &str, errors: &mut Errors) -> bool {
        let entry = self.find(name);
        if let Some(Entry { key, value: Some(value), .. }) = entry {
            errors.at(quote!(#key #value), format!("`{key}` takes no value; write `{key}` alone, or leave it out"));
        }
        entry.is_some()
    }

    pub(crate) fn value<T: Parse>(&self, name: &str, example: &str, errors: &mut Errors) -> Option<T> {
        let Entry { key, value, .. } = self.find(name)?;
        let value = value.clone().filter(|value| !value.is_empty());
        let parsed = value.clone().and_then(|value| syn::parse2(value).ok());
        if parsed.is_none() {
            let culprit = value.unwrap_or_else(|| key.to_token_stream());
            errors.at(culprit, format!("expected a value like `{name} = {example}`"));
        }
        parsed
    }

    /// Every value of a key that takes several.
    pub(crate) fn list<T: Parse>(&self, name: &str, example: &str, errors: &mut Errors) -> Vec<T> {
        let entries = self.entries.iter().filter(|entry| entry.name == name);
        entries.flat_map(|entry| list(&entry.key, entry.value.clone().unwrap_or_default(), example, errors)).collect()
    }

    /// A value that names one of an enum's `variants`.
    pub(crate) fn variant(&self, name: &str, variants: &[&str], errors: &mut Errors) -> Option<Ident> {
        let path: Path = self.value(name, variants[0], errors)?;
        variant(&path, name, variants, errors)
    }

    /// The path to tool-core: `crate = path`, else `::tool_core`.
    pub(crate) fn crate_path(&self, errors: &mut Errors) -> TokenStream {
        let path = self.value::<Path>("crate", "::my_tool_core", errors);
        path.map_or_else(|| quote!(::tool_core), ToTokens::into_token_stream)
    }

    /// `name = "…"`, else the type's name in snake case; and the token to blame for it.
    pub(crate) fn name(&self, ident: &Ident, errors: &mut Errors) -> LitStr {
        let given = self.value("name", "\"read_page\"", errors);
        given.unwrap_or_else(|| LitStr::new(&snake_case(&ident.unraw().to_string()), ident.span()))
    }
}

/// A name that someone else chose: an identifier, or any text in quotes.
pub(crate) struct ForeignName(pub(crate) LitStr);

impl Parse for ForeignName {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        if input.peek(LitStr) {
            return input.parse().map(Self);
        }
        let name = input.call(Ident::parse_any)?;
        Ok(Self(LitStr::new(&name.unraw().to_string(), name.span())))
    }
}

/// The last segment of `path`, if it is one of `variants`.
pub(crate) fn variant(path: &Path, noun: &str, variants: &[&str], errors: &mut Errors) -> Option<Ident> {
    let ident = &path.segments.last()?.ident;
    if !variants.iter().any(|variant| ident == variant) {
        errors.at(ident, errors::unknown(noun, &ident.to_string(), variants));
        return None;
    }
    Some(ident.clone())
}

/// The comma-separated `values` of `owner`, of which there must be one at least.
pub(crate) fn list<T: Parse>(owner: impl ToTokens, values: TokenStream, example: &str, errors: &mut Errors) -> Vec<T> {
    let expected = format!("expected a list of names, as in `{example}`");
    let values = split_at_commas(values);
    if values.is_empty() {
        errors.at(owner, &expected);
    }
    let values = values.into_iter().map(TokenStream::from_iter);
    values.filter_map(|value| syn::parse2(value.clone()).map_err(|_| errors.at(value, &expected)).ok()).collect()
}

/// A key that is known to take a list, or one that will be reported as unknown or misplaced.
fn takes_list(key: &str) -> bool {
    errors::nearest(key, LIST_KEYS).is_some() || OWN_ATTRIBUTES.iter().any(|(own, ..)| *own == key)
}

/// Splits by hand, because syn's parsers stop at the first mistake. A comma in `Map<K, V>` does not split, and a `<` that
/// nothing closes, as in `1 << 20`, is no bracket.
pub(crate) fn split_at_commas(tokens: TokenStream) -> Vec<Vec<TokenTree>> {
    let tokens = Vec::from_iter(tokens);
    let (mut commas, mut open_brackets) = (Vec::new(), Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        let TokenTree::Punct(punct) = token else { continue };
        let ends_arrow = || index > 0 && is_punct(&tokens[index - 1], '-');
        match punct.as_char() {
            ',' => commas.push(index),
            '<' => open_brackets.push(commas.len()),
            '>' if !ends_arrow() => commas.truncate(open_brackets.pop().unwrap_or(commas.len())),
            _ => {}
        }
    }
    let (mut entries, mut start) = (Vec::new(), 0);
    for end in commas.into_iter().chain([tokens.len()]) {
        if start < end {
            entries.push(tokens[start..end].to_vec());
        }
        start = end + 1;
    }
    entries
}

/// A type or path as a person would write it.
pub(crate) fn written(tokens: impl ToTokens) -> String {
    let in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut text = String::new();
    for piece in tokens.to_token_stream().to_string().split_whitespace() {
        if text.ends_with([',', ';']) || text.ends_with(in_word) && piece.starts_with(in_word) {
            text.push(' ');
        }
        text.push_str(piece);
    }
    text
}

/// The condition of a `#[cfg(…)]`.
pub(crate) fn condition(attr: &Attribute) -> Option<&TokenStream> {
    match &attr.meta {
        Meta::List(list) if list.path.is_ident("cfg") => Some(&list.tokens),
        _ => None,
    }
}

pub(crate) fn is_punct(token: &TokenTree, expected: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == expected)
}

pub(crate) fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

/// Whether the test holds for any identifier in `tokens`, however deeply it is bracketed.
pub(crate) fn mentions(tokens: TokenStream, test: &dyn Fn(&Ident) -> bool) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => test(&ident),
        TokenTree::Group(group) => mentions(group.stream(), test),
        _ => false,
    })
}

/// The one rule that every provider, and a bare TOML key, accepts.
pub(crate) const NAME_RULE: &str = "1 to 64 ASCII letters, digits, `_` or `-`, starting with a letter or `_`";

pub(crate) fn is_name(text: &str) -> bool {
    let starts_well = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    let goes_on_well = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    starts_well && goes_on_well && text.len() <= 64
}

pub(crate) fn check_name(name: &LitStr, attribute: &str, errors: &mut Errors) {
    let text = name.value();
    if !is_name(&text) {
        let why = if attribute == "tool" { "some providers refuse" } else { "a policy cannot use" };
        errors.at(
            name,
            format!("{why} the name {text:?}; a name is {NAME_RULE}. Set one with `#[{attribute}(name = \"…\")]`"),
        );
    }
}

pub(crate) fn check_is_only_a_name(input: &DeriveInput, noun: &str, errors: &mut Errors) {
    let is_unit = matches!(&input.data, Data::Struct(data) if matches!(data.fields, Fields::Unit));
    if !is_unit || !input.generics.params.is_empty() {
        errors.at(&input.ident, format!("a {noun} is only a name; write `struct {};`", input.ident));
    }
}
