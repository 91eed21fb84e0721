//! Reads `pub NAME for State, zone = Zone, explicit: [Tool, ..Set]`.

use proc_macro2::{Ident, TokenTree};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Path, Token, Type, Visibility, bracketed};

const SYNTAX: &str = "expected `NAME for App: [Tool, ..Set]` for a registry, or `Name: [Tool, ..Set]` for a library's set; \
                      either may have `, zone = ExternalGlobal` and `, explicit` before the colon";

pub(crate) struct Invocation {
    pub(super) krate: TokenTree,
    pub(super) attrs: Vec<Attribute>,
    pub(super) visibility: Visibility,
    pub(super) name: Ident,
    /// A set has none.
    pub(super) state: Option<Type>,
    pub(super) zone: Option<Path>,
    /// Whether every tool must state its origin.
    pub(super) explicit: bool,
    pub(super) members: Vec<Member>,
}

pub(super) struct Member {
    pub(super) attrs: Vec<Attribute>,
    pub(super) is_set: bool,
    pub(super) path: Path,
}

impl Parse for Invocation {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        Self::parse_parts(input).map_err(|error| syn::Error::new(error.span(), SYNTAX))
    }
}

impl Invocation {
    fn parse_parts(input: ParseStream<'_>) -> syn::Result<Self> {
        let krate = input.parse()?;
        let attrs = input.call(Attribute::parse_outer)?;
        let visibility = input.parse()?;
        let name = input.parse()?;
        let state = input.parse::<Option<Token![for]>>()?.map(|_| input.parse()).transpose()?;
        let (mut zone, mut explicit) = (None, false);
        while input.parse::<Option<Token![,]>>()?.is_some() {
            match input.parse::<Ident>()? {
                key if key == "explicit" && !explicit => explicit = true,
                key if key == "zone" && zone.is_none() => {
                    input.parse::<Token![=]>()?;
                    zone = Some(input.parse()?);
                }
                key => return Err(syn::Error::new(key.span(), SYNTAX)),
            }
        }
        input.parse::<Token![:]>()?;
        let list;
        bracketed!(list in input);
        let members = Punctuated::<Member, Token![,]>::parse_terminated(&list)?.into_iter().collect();
        input.parse::<Option<Token![;]>>()?;
        Ok(Self { krate, attrs, visibility, name, state, zone, explicit, members })
    }
}

impl Parse for Member {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        Ok(Self {
            attrs: input.call(Attribute::parse_outer)?,
            is_set: input.parse::<Option<Token![..]>>()?.is_some(),
            path: input.parse()?,
        })
    }
}
