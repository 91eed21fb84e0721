//! Finds the stated labels and the field types that reach the output.

use proc_macro2::{Ident, Span, TokenStream};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Fields, Path, Type};

use super::lowered::nameable;
use super::parts::{Part, Splitter};
use crate::attr::Entries;
use crate::class::{ClassAttr, Lowering};
use crate::errors::Errors;
use crate::{label, serde_attr};

pub(super) struct Classified<'a> {
    pub(super) input: &'a DeriveInput,
    pub(super) krate: TokenStream,
    pub(super) stated: Vec<Stated>,
    pub(super) parts: Vec<Part>,
    /// The type parameters that reach the output, and types that depend on one: `T`, or `T::Row`.
    pub(super) open: Vec<Type>,
    pub(super) lowered: Vec<Lowered>,
}

/// A field whose class is lowered, and whose types' origin and tags still count.
pub(super) struct Lowered {
    pub(super) name: String,
    pub(super) span: Span,
    pub(super) parts: Vec<Part>,
    pub(super) open: Vec<Type>,
}

/// What the attributes of one type, variant or field say.
pub(super) struct Stated {
    pub(super) class: Option<Ident>,
    pub(super) origin: Option<Ident>,
    pub(super) tags: Vec<Path>,
    pub(super) source: String,
}

impl<'a> Classified<'a> {
    pub(super) fn parse(input: &'a DeriveInput, errors: &mut Errors) -> Self {
        let krate = Entries::parse(&input.attrs, "classified", &["crate"], errors).crate_path(errors);
        let splitter = Splitter::new(input);
        let mut reader = Reader { input, stated: Vec::new(), parts: Vec::new(), lowered: Vec::new(), splitter, errors };
        let name = input.ident.unraw().to_string();
        let inside = reader.enter(&input.attrs, &name, Reach::Counts);
        match &input.data {
            Data::Struct(data) => reader.fields(&data.fields, &name, inside),
            Data::Enum(data) => {
                for variant in &data.variants {
                    let name = format!("{name}::{}", variant.ident.unraw());
                    let inside = reader.enter_member(&variant.attrs, &name, inside);
                    reader.fields(&variant.fields, &name, inside);
                }
            }
            Data::Union(data) => reader.errors.at(data.union_token, "a union cannot be classified; use an enum"),
        }
        if let Some(written_as) = serde_attr::into_type(&input.attrs) {
            reader.split(&written_as, name, inside);
        }
        Self {
            input,
            krate,
            stated: reader.stated,
            parts: reader.parts,
            open: reader.splitter.open,
            lowered: reader.lowered,
        }
    }
}

/// How the inside of a type, variant or field bears on the label.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Counts,
    /// It counts, and its author has stated a class for whatever cannot be seen.
    Vouched,
    /// Its classes do not count. An origin or a tag that is written on it always does.
    Lowered(Lowering),
    /// It is never written out.
    Skipped,
}

struct Reader<'a, 'e> {
    input: &'a DeriveInput,
    stated: Vec<Stated>,
    parts: Vec<Part>,
    lowered: Vec<Lowered>,
    splitter: Splitter<'a>,
    errors: &'e mut Errors,
}

impl Reader<'_, '_> {
    fn enter_member(&mut self, attrs: &[Attribute], name: &str, outer: Reach) -> Reach {
        for attr in attrs.iter().filter(|attr| attr.path().is_ident("classified")) {
            self.errors.at(attr, "`#[classified]` goes on the type; a member takes `#[data_class(…)]`");
        }
        self.enter(attrs, name, outer)
    }

    fn enter(&mut self, attrs: &[Attribute], name: &str, outer: Reach) -> Reach {
        let (class, lowering) = ClassAttr::parse_lowerable(attrs, self.errors);
        let vouched = !matches!(class, ClassAttr::Absent);
        let class = class.stated(self.errors);
        let (origin, tags) = (label::origin(attrs, label::ORIGINS, self.errors), label::tags(attrs, self.errors));
        if outer == Reach::Skipped || serde_attr::is_skipped(attrs) {
            return Reach::Skipped;
        }
        let inherited = if let Reach::Lowered(lowering) = outer { Some(lowering) } else { None };
        let class = class.filter(|_| inherited.is_none());
        if class.is_some() || origin.is_some() || !tags.is_empty() {
            self.stated.push(Stated { class, origin, tags, source: name.to_owned() });
        }
        match lowering.max(inherited) {
            Some(lowering) => Reach::Lowered(lowering),
            None if vouched => Reach::Vouched,
            None => Reach::Counts,
        }
    }

    fn fields(&mut self, fields: &Fields, owner: &str, outer: Reach) {
        for (index, field) in fields.iter().enumerate() {
            let member = field.ident.as_ref().map_or_else(|| index.to_string(), |ident| ident.unraw().to_string());
            let name = format!("{owner}.{member}");
            let inside = self.enter_member(&field.attrs, &name, outer);
            self.split(&field.ty, name, inside);
        }
    }

    fn split(&mut self, ty: &Type, name: String, reach: Reach) {
        match reach {
            Reach::Skipped | Reach::Lowered(Lowering::WholeLabel) => {}
            Reach::Lowered(Lowering::Class) => {
                let (mut splitter, mut parts) = (Splitter::new(self.input), Vec::new());
                splitter.split(ty, &mut parts);
                let parts = nameable(parts, &self.input.generics);
                self.lowered.push(Lowered { name, span: ty.span(), parts, open: splitter.open });
            }
            Reach::Counts | Reach::Vouched => self.splitter.split(ty, &mut self.parts),
        }
        for (opaque, noun) in self.splitter.opaque.drain(..).filter(|_| reach == Reach::Counts) {
            let fix = "state the most that the field may hold, as in `#[data_class(EditorContent)]`";
            self.errors.at(opaque, format!("{noun} could hide a classified type; {fix}"));
        }
    }
}
