//! Finds the stated labels and the field types that reach the output.

use proc_macro2::{Ident, TokenStream};
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Fields, Path, Type};

use super::parts::{Part, Splitter};
use crate::attr::Entries;
use crate::class::ClassAttr;
use crate::errors::Errors;
use crate::{label, serde_attr};

pub(super) struct Classified<'a> {
    pub(super) input: &'a DeriveInput,
    pub(super) krate: TokenStream,
    pub(super) stated: Vec<Stated>,
    pub(super) parts: Vec<Part>,
    /// The types that only a user of a generic type knows: `T`, or `T::Row`.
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
        let mut reader = Reader { stated: Vec::new(), parts: Vec::new(), splitter: Splitter::new(input), errors };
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
            reader.split(&written_as, inside);
        }
        Self { input, krate, stated: reader.stated, parts: reader.parts, open: reader.splitter.open }
    }
}

/// How the inside of a type, variant or field bears on the label.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Counts,
    /// It counts, and its author has stated a class for whatever cannot be seen.
    Vouched,
    /// Its classes and types do not count. An origin or a tag that is written on it still does.
    Lowered,
    /// It is never written out.
    Skipped,
}

struct Reader<'a, 'e> {
    stated: Vec<Stated>,
    parts: Vec<Part>,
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
        let (class, lowered) = ClassAttr::parse_lowerable(attrs, self.errors);
        let vouched = !matches!(class, ClassAttr::Absent);
        let class = class.stated(self.errors);
        let (origin, tags) = (label::origin(attrs, self.errors), label::tags(attrs, self.errors));
        if outer == Reach::Skipped || serde_attr::is_skipped(attrs) {
            return Reach::Skipped;
        }
        let class = class.filter(|_| outer != Reach::Lowered);
        if class.is_some() || origin.is_some() || !tags.is_empty() {
            self.stated.push(Stated { class, origin, tags, source: name.to_owned() });
        }
        match (lowered || outer == Reach::Lowered, vouched) {
            (true, _) => Reach::Lowered,
            (false, true) => Reach::Vouched,
            (false, false) => Reach::Counts,
        }
    }

    fn fields(&mut self, fields: &Fields, owner: &str, outer: Reach) {
        for (index, field) in fields.iter().enumerate() {
            let member = field.ident.as_ref().map_or_else(|| index.to_string(), |ident| ident.unraw().to_string());
            let inside = self.enter_member(&field.attrs, &format!("{owner}.{member}"), outer);
            self.split(&field.ty, inside);
        }
    }

    fn split(&mut self, ty: &Type, reach: Reach) {
        if matches!(reach, Reach::Lowered | Reach::Skipped) {
            return;
        }
        self.splitter.split(ty, &mut self.parts);
        for (opaque, noun) in self.splitter.opaque.drain(..).filter(|_| reach == Reach::Counts) {
            let fix = "state the most that the field may hold, as in `#[data_class(EditorContent)]`";
            self.errors.at(opaque, format!("{noun} could hide a classified type; {fix}"));
        }
    }
}
