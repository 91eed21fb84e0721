//! Reads `pub Files from "files.json", name = "files": #[tool(…)] #[data_class(…)] read_file, …`, and
//! `pub Connected from context: #[tool(…)] #[data_class(…)] *`.

use proc_macro2::{Ident, TokenTree};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, LitStr, Token, Visibility};

use super::shared;
use crate::attr::{self, ForeignName};
use crate::tool;

const HEAD: &str = "expected `pub Files from \"upstream/files.json\", name = \"files\":`, and then the tools";
const ENTRY: &str = "expected a tool's attributes and its name on the server, as in \
                     `#[tool(group = groups::Files, effect = ReadOnly)] #[data_class(SourceCode)] read_file,`; \
                     a name that is no identifier goes in quotes";

const ALL: &str = "the tools of a server from the context are not known yet; end the block with one `*`, after the \
                   attributes that hold for all of them";

pub(crate) struct Invocation {
    pub(super) krate: TokenTree,
    pub(super) attrs: Vec<Attribute>,
    pub(super) visibility: Visibility,
    pub(super) set: Ident,
    pub(super) path: Expr,
    /// The upstream's name in the policy.
    pub(super) upstream: Option<LitStr>,
    pub(super) entries: Vec<Entry>,
}

pub(super) struct Entry {
    pub(super) attrs: Vec<Attribute>,
    /// The tool's name on the server.
    pub(super) name: LitStr,
}

impl Entry {
    pub(super) fn conditions(&self) -> impl Iterator<Item = &Attribute> {
        self.attrs.iter().filter(|attr| attr::condition(attr).is_some())
    }
}

impl Parse for Invocation {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let head = Self::parse_head(input).map_err(|error| syn::Error::new(error.span(), HEAD))?;
        let shared = shared::parse(input)?;
        let entries: Vec<Entry> = match head.is_from_context() {
            true => vec![Entry::parse_all(input)?],
            false => Punctuated::<Entry, Token![,]>::parse_terminated(input)?.into_iter().collect(),
        };
        let entries =
            entries.into_iter().map(|Entry { attrs, name }| Entry { attrs: shared::merge(&shared, attrs), name });
        Ok(Self { entries: entries.collect(), ..head })
    }
}

impl Invocation {
    pub(super) fn is_from_context(&self) -> bool {
        matches!(&self.path, Expr::Path(word) if word.path.is_ident("context"))
    }

    fn parse_head(input: ParseStream<'_>) -> syn::Result<Self> {
        let krate = input.parse()?;
        let attrs = input.call(Attribute::parse_outer)?;
        let (visibility, set) = (input.parse()?, input.parse()?);
        word(input, "from")?;
        let path = input.parse()?;
        let mut upstream = None;
        if input.parse::<Option<Token![,]>>()?.is_some() {
            word(input, "name")?;
            input.parse::<Token![=]>()?;
            upstream = Some(input.parse()?);
        }
        input.parse::<Token![:]>()?;
        Ok(Self { krate, attrs, visibility, set, path, upstream, entries: Vec::new() })
    }
}

fn word(input: ParseStream<'_>, expected: &str) -> syn::Result<()> {
    match input.parse::<Ident>()? {
        found if found == expected => Ok(()),
        found => Err(syn::Error::new(found.span(), HEAD)),
    }
}

impl Entry {
    /// The `*` that stands for every tool of every server.
    fn parse_all(input: ParseStream<'_>) -> syn::Result<Self> {
        let attrs = Self::parse_attributes(input)?;
        let star: Token![*] = input.parse().map_err(|error| syn::Error::new(error.span(), ALL))?;
        input.parse::<Option<Token![,]>>()?;
        if input.is_empty() { Ok(Self { attrs, name: LitStr::new("*", star.span) }) } else { Err(input.error(ALL)) }
    }

    fn parse_attributes(input: ParseStream<'_>) -> syn::Result<Vec<Attribute>> {
        if input.peek(Token![#]) && input.peek2(Token![!]) {
            return Err(input.error("what the tools share goes before the first of them; move this up"));
        }
        let attrs = input.call(Attribute::parse_outer)?;
        let is_known =
            |attr: &&Attribute| tool::is_ours(attr) || attr.path().is_ident("doc") || attr::condition(attr).is_some();
        if let Some(other) = attrs.iter().find(|attr| !is_known(attr)) {
            let known = "`#[tool]`, `#[data_class]`, `#[origin]`, `#[holds]`, `#[cfg]` and a doc comment";
            return Err(syn::Error::new_spanned(other, format!("an upstream's tool takes only {known}")));
        }
        Ok(attrs)
    }
}

impl Parse for Entry {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let attrs = Self::parse_attributes(input)?;
        let ForeignName(name) = input.parse().map_err(|error| syn::Error::new(error.span(), ENTRY))?;
        if !input.is_empty() && !input.peek(Token![,]) {
            return Err(input.error(ENTRY));
        }
        Ok(Self { attrs, name })
    }
}
