//! Reads a tool's attributes, and reports those that are wrong on their own.

use proc_macro2::{Ident, TokenStream};
use syn::{Attribute, Data, DeriveInput, Expr, ExprLit, Field, Lit, LitStr, Meta, Path, Type};

use super::marks;
use crate::attr::{self, Entries, ForeignName};
use crate::class::{CLASSES, ClassAttr};
use crate::errors::Errors;
use crate::label::{self, ZONES};
use crate::serde_attr;

const KEYS: &[&str] = &[
    "group",
    "name",
    "admin",
    "permission",
    "disabled",
    "effect",
    "approval",
    "timeout",
    "needs",
    "unattended_if",
    "even_if_tainted",
    "second_person",
    "second_person_if",
    "sends_to",
    "accepts",
    "preview",
    "needs_approval",
    "reviewed_up_to",
    "calls",
    "result_bytes",
    "open",
    "path",
    "crate",
];
/// In place of a zone: the arguments travel on to no one whom the model chooses.
pub(super) const NOBODY: &str = "Nobody";
const EFFECTS: &[&str] = &["ReadOnly", "IdempotentWrite", "NonIdempotentWrite"];
const MILLIS_PER_UNIT: &[(&str, u64)] = &[("ms", 1), ("s", 1000), ("m", 60_000), ("h", 3_600_000)];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// The derive, or a function.
    Local,
    Upstream,
}

pub(crate) struct Tool<'a> {
    pub(super) form: Form,
    pub(crate) input: &'a DeriveInput,
    pub(crate) entries: Entries,
    pub(crate) krate: TokenStream,
    pub(super) name: LitStr,
    pub(super) doc_comment: Vec<DocLine<'a>>,
    /// From `#[schemars(description = …)]`, which overrides the doc comment.
    pub(super) description: Option<TokenStream>,
    pub(super) class: ClassAttr,
    pub(crate) origin: Option<Ident>,
    pub(super) holds: Vec<Path>,
    /// A zone, or [`NOBODY`].
    pub(crate) sends_to: Option<Ident>,
    pub(super) accepts: Vec<Path>,
    /// The class and the tags up to which a person may send what the sink would be refused.
    pub(super) reviewed_up_to: Option<(Ident, Vec<Path>)>,
    pub(super) calls: Vec<Path>,
    pub(super) result_bytes: Option<Expr>,
    pub(super) needs: Vec<Type>,
    pub(crate) open: Vec<LitStr>,
    pub(crate) paths: Vec<LitStr>,
    pub(super) rule: Option<Path>,
    pub(super) even_if_tainted: bool,
    pub(super) second_person: bool,
    pub(super) second_person_if: Option<Path>,
    pub(super) group: Option<Path>,
    pub(super) effect: Option<Ident>,
    pub(super) permission: Option<LitStr>,
    pub(super) timeout_millis: Option<u64>,
    pub(super) admin: bool,
    pub(super) disabled: bool,
    pub(super) approval: bool,
    pub(super) preview: Option<Path>,
    pub(super) needs_approval: Option<Path>,
    /// The type of its output, where the macro writes the `impl Run` too.
    pub(super) output: Option<TokenStream>,
    /// The expression of an upstream tool's `Pinned`.
    pub(super) pinned: Option<TokenStream>,
    /// The expression of its `Brought`, if it is for the servers in a caller's context.
    pub(super) brought: Option<TokenStream>,
    /// The function that says whether such a server would be sent a call.
    pub(super) can_be_sent: Option<Path>,
}

pub(super) enum DocLine<'a> {
    Text(String),
    /// Such as `#[doc = include_str!("…")]`.
    Computed(&'a Expr),
}

impl<'a> Tool<'a> {
    pub(crate) fn parse(input: &'a DeriveInput, form: Form, errors: &mut Errors) -> Self {
        let entries = entries(&input.attrs, errors);
        Self {
            form,
            input,
            krate: entries.crate_path(errors),
            name: entries.name(&input.ident, errors),
            doc_comment: doc_lines(&input.attrs),
            description: serde_attr::description(&input.attrs),
            class: ClassAttr::parse(&input.attrs, errors),
            origin: label::origin(&input.attrs, label::ORIGINS_OF_TOOLS, errors),
            holds: label::tags(&input.attrs, errors),
            sends_to: entries.variant("sends_to", &[ZONES, &[NOBODY]].concat(), errors),
            accepts: entries.list("accepts", "accepts(tags::Personal)", errors),
            reviewed_up_to: reviewed_up_to(&entries, errors),
            calls: entries.list("calls", "calls(git_add, git_commit)", errors),
            result_bytes: entries.value("result_bytes", "200_000", errors),
            needs: entries.list("needs", "needs = ApiToken", errors),
            open: marked(input, form, &entries, "open", errors),
            paths: marked(input, form, &entries, "path", errors),
            rule: entries.value("unattended_if", "flow::untainted", errors),
            even_if_tainted: entries.flag("even_if_tainted", errors),
            second_person: entries.flag("second_person", errors),
            second_person_if: entries.value("second_person_if", "is_large", errors),
            group: entries.value("group", "groups::Content", errors),
            effect: entries.variant("effect", EFFECTS, errors),
            permission: entries.value("permission", "\"pages.edit\"", errors),
            timeout_millis: entries.value("timeout", "\"30s\"", errors).and_then(|text| timeout(&text, errors)),
            admin: entries.flag("admin", errors),
            disabled: entries.flag("disabled", errors),
            approval: entries.flag("approval", errors),
            preview: entries.value("preview", "describe_change", errors),
            needs_approval: entries.value("needs_approval", "is_large", errors),
            output: None,
            pinned: None,
            brought: None,
            can_be_sent: None,
            entries,
        }
    }

    /// The zone of the outside party that its arguments reach.
    pub(super) fn sink(&self) -> Option<&Ident> {
        self.sends_to.as_ref().filter(|zone| *zone != NOBODY)
    }

    /// Whether its author named such a party, or tried to.
    pub(super) fn mentions_sink(&self) -> bool {
        self.entries.mentions("sends_to") && self.sends_to.as_ref().is_none_or(|zone| zone != NOBODY)
    }

    pub(super) fn has_origin(&self, origin: &str) -> bool {
        self.origin.as_ref().is_some_and(|stated| stated == origin)
    }

    pub(super) fn argument_types(&self) -> Vec<&Type> {
        let fields: Vec<&Field> = match &self.input.data {
            Data::Struct(data) => data.fields.iter().collect(),
            Data::Enum(data) => data.variants.iter().flat_map(|variant| &variant.fields).collect(),
            Data::Union(_) => Vec::new(),
        };
        let is_read = |field: &&Field| {
            ["skip", "skip_deserializing"].iter().all(|key| serde_attr::key(&field.attrs, key).is_none())
        };
        fields.into_iter().filter(is_read).map(|field| &field.ty).collect()
    }

    pub(super) fn is_named_by(&self, path: &Path) -> bool {
        path.is_ident("Self") || path.is_ident(&self.input.ident)
    }

    /// Adds the types of a function's `#[context]` parameters.
    pub(crate) fn needing(mut self, needs: impl Iterator<Item = Type>) -> Self {
        self.needs.extend(needs);
        self
    }

    pub(crate) fn returning(self, output: TokenStream) -> Self {
        Self { output: Some(output), ..self }
    }
}

#[cfg(feature = "upstream")]
impl Tool<'_> {
    /// Takes a snapshot's description, letter for letter, in place of a doc comment.
    pub(crate) fn described(mut self, description: Option<String>) -> Self {
        self.description = description.as_ref().map(quote::ToTokens::to_token_stream);
        self.doc_comment.extend(description.map(DocLine::Text));
        self
    }

    pub(crate) fn pinned(self, pinned: Option<TokenStream>) -> Self {
        Self { pinned, ..self }
    }

    /// Makes it one of the two tools for the servers in a caller's context.
    pub(crate) fn brought(self, is_call: bool) -> Self {
        let krate = &self.krate;
        let support = quote::quote!(#krate::macro_support);
        Self {
            brought: Some(quote::quote!(#support::Brought { is_call: #is_call, driver: #support::DRIVER })),
            can_be_sent: is_call.then(|| syn::parse_quote!(#support::brought::can_be_sent)),
            preview: self.preview.or_else(|| is_call.then(|| syn::parse_quote!(#support::brought::preview))),
            ..self
        }
    }
}

fn reviewed_up_to(entries: &Entries, errors: &mut Errors) -> Option<(Ident, Vec<Path>)> {
    let mut bound = entries.list("reviewed_up_to", "reviewed_up_to(SourceCode, tags::Personal)", errors).into_iter();
    let class = attr::variant(&bound.next()?, "data class", CLASSES, errors)?;
    Some((class, bound.collect()))
}

/// The arguments that have this mark. An upstream's tool has no fields to mark, so it lists them.
fn marked(input: &DeriveInput, form: Form, entries: &Entries, mark: &str, errors: &mut Errors) -> Vec<LitStr> {
    if form == Form::Upstream {
        let names = entries.list(mark, &format!("{mark}(first, \"second-one\")"), errors);
        return names.into_iter().map(|ForeignName(name)| name).collect();
    }
    if let Some(key) = entries.key(mark) {
        errors.at(key, format!("`{mark}` describes one argument; write `#[tool({mark})]` on that argument"));
    }
    marks::fields(input, mark, errors).iter().map(|name| LitStr::new(name, input.ident.span())).collect()
}

/// The keys in `#[tool(…)]`.
pub(crate) fn entries(attrs: &[Attribute], errors: &mut Errors) -> Entries {
    Entries::parse(attrs, "tool", KEYS, errors)
}

/// Whether this is one of the derive's helper attributes.
pub(crate) fn is_ours(attr: &Attribute) -> bool {
    ["tool", "data_class", "origin", "holds"].iter().any(|name| attr.path().is_ident(name))
}

/// The path to tool-core, without the other keys. Mistakes are reported when the whole tool is parsed.
pub(crate) fn crate_path(attrs: &[Attribute]) -> TokenStream {
    let unreported = &mut Errors::default();
    entries(attrs, unreported).crate_path(unreported)
}

fn doc_lines(attrs: &[Attribute]) -> Vec<DocLine<'_>> {
    let values = attrs.iter().filter_map(|attr| match &attr.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => Some(&doc.value),
        _ => None,
    });
    let line = |value| match value {
        &Expr::Lit(ExprLit { lit: Lit::Str(ref text), .. }) => {
            let text = text.value();
            DocLine::Text(text.strip_prefix(' ').unwrap_or(&text).trim_end().to_owned())
        }
        computed => DocLine::Computed(computed),
    };
    values.map(line).collect()
}

fn timeout(literal: &LitStr, errors: &mut Errors) -> Option<u64> {
    let text = literal.value();
    let (count, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = MILLIS_PER_UNIT.iter().find(|(name, _)| *name == unit);
    let millis =
        unit.and_then(|(_, millis)| count.parse::<u64>().ok()?.checked_mul(*millis)).filter(|millis| *millis > 0);
    if millis.is_none() {
        errors.at(
            literal,
            "a timeout is a whole number above zero and a unit (`ms`, `s`, `m` or `h`), as in `timeout = \"30s\"`",
        );
    }
    millis
}
