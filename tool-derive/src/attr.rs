//! Attribute syntax that the derives share.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::Parse;
use syn::{Attribute, LitStr, Meta, Path};

use crate::errors::{self, Errors};

/// The `key` and `key = value` entries of all attributes with one name.
pub(crate) struct Entries {
    entries: Vec<(Ident, Option<TokenStream>)>,
    /// Keys that an unknown one probably meant. They are not also reported as missing.
    misspelt: Vec<&'static str>,
}

impl Entries {
    pub(crate) fn parse(attrs: &[Attribute], name: &str, keys: &[&'static str], errors: &mut Errors) -> Self {
        let mut parsed = Self { entries: Vec::new(), misspelt: Vec::new() };
        for attr in attrs.iter().filter(|attr| attr.path().is_ident(name)) {
            let Meta::List(list) = &attr.meta else {
                errors.at(attr, format!("expected a list of keys: `#[{name}(key = value, …)]`"));
                continue;
            };
            // Split by hand, because syn's parsers stop at the first mistake.
            let tokens: Vec<TokenTree> = list.tokens.clone().into_iter().collect();
            for entry in tokens.split(|token| is_punct(token, ',')).filter(|entry| !entry.is_empty()) {
                parsed.push(entry, keys, errors);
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
            _ => {
                let first = entry[0].to_string();
                self.misspelt.extend(keys.iter().find(|key| **key == first));
                return errors.at(quote!(#(#entry)*), "expected `key` or `key = value`");
            }
        };
        let name = key.to_string();
        if name == "class" || name == "data_class" {
            self.misspelt.push("data_class");
            errors.at(key, "the class has an attribute of its own; write `#[data_class(…)]`");
        } else if !keys.contains(&name.as_str()) {
            self.misspelt.extend(errors::nearest(&name, keys));
            errors.at(key, errors::unknown("key", &name, keys));
        } else if self.find(&name).is_some() {
            errors.at(key, format!("`{key}` is given twice; remove one"));
        } else {
            self.entries.push((key.clone(), value));
        }
    }

    fn find(&self, name: &str) -> Option<&(Ident, Option<TokenStream>)> {
        self.entries.iter().find(|(key, _)| key == name)
    }

    /// Whether the user wrote this key, or tried to.
    pub(crate) fn mentions(&self, name: &str) -> bool {
        self.find(name).is_some() || self.misspelt.contains(&name)
    }

    pub(crate) fn flag(&self, name: &str, errors: &mut Errors) -> bool {
        let entry = self.find(name);
        if let Some((key, Some(value))) = entry {
            errors.at(quote!(#key #value), format!("`{key}` takes no value; write `{key}` alone, or leave it out"));
        }
        entry.is_some()
    }

    pub(crate) fn value<T: Parse>(&self, name: &str, example: &str, errors: &mut Errors) -> Option<T> {
        let (key, value) = self.find(name)?;
        let value = value.clone().filter(|value| !value.is_empty());
        let parsed = value.clone().and_then(|value| syn::parse2(value).ok());
        if parsed.is_none() {
            let culprit = value.unwrap_or_else(|| key.to_token_stream());
            errors.at(culprit, format!("expected a value like `{name} = {example}`"));
        }
        parsed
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

/// The last segment of `path`, if it is one of `variants`.
pub(crate) fn variant(path: &Path, noun: &str, variants: &[&str], errors: &mut Errors) -> Option<Ident> {
    let ident = &path.segments.last()?.ident;
    if !variants.iter().any(|variant| ident == variant) {
        errors.at(ident, errors::unknown(noun, &ident.to_string(), variants));
        return None;
    }
    Some(ident.clone())
}

fn is_punct(token: &TokenTree, expected: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == expected)
}

/// `ReadPage` to `read_page`, and `ProbeURLList` to `probe_url_list`.
fn snake_case(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let mut snake = String::new();
    for (index, letter) in letters.iter().enumerate() {
        if letter.is_uppercase() && index > 0 {
            let previous = letters[index - 1];
            let ends_acronym =
                previous.is_uppercase() && letters.get(index + 1).is_some_and(|next| next.is_lowercase());
            if previous.is_lowercase() || previous.is_numeric() || ends_acronym {
                snake.push('_');
            }
        }
        snake.extend(letter.to_lowercase());
    }
    snake
}

/// Reports a name outside the one rule that every provider, and a bare TOML key, accepts.
pub(crate) fn check_name(name: &LitStr, attribute: &str, errors: &mut Errors) {
    let text = name.value();
    let starts_well = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    let goes_on_well = text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    if !(starts_well && goes_on_well && text.len() <= 64) {
        let why = if attribute == "tool" { "some providers refuse" } else { "a policy cannot use" };
        let rule = "1 to 64 ASCII letters, digits, `_` or `-`, starting with a letter or `_`";
        errors.at(
            name,
            format!("{why} the name {text:?}; a name is {rule}. Set one with `#[{attribute}(name = \"…\")]`"),
        );
    }
}
