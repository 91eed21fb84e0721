//! A type's label at compile time, with the fields to blame for each part of it.

use crate::label::{DataClass, Label};
use crate::support::const_text::{self, CompileError};

/// How many of a claim's tags remember their source. For a later one, an error names the whole type.
const TRACED_TAGS: usize = 8;

/// What a type says of its label. Most say nothing, which costs the compiler next to nothing to evaluate.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Claim(pub(crate) Option<Traced>);

/// A label, and for each part the type, variant or field that states it. The names are carried along because
/// `type_name` is not const.
#[derive(Clone, Copy)]
pub(crate) struct Traced {
    pub(crate) label: Label,
    /// The outermost derived type.
    pub(crate) holder: &'static str,
    pub(crate) class_source: &'static str,
    pub(crate) origin_source: &'static str,
    /// Whether an `Untrusted` is inside.
    has_untrusted: bool,
    /// In the order in which the label got its tags.
    tag_sources: [&'static str; TRACED_TAGS],
}

impl Claim {
    pub const NONE: Self = Self(None);

    pub(super) const UNTRUSTED: Self = match Self::new(Label::new(DataClass::PublicContent), "Untrusted").0 {
        Some(traced) => Self(Some(Traced { has_untrusted: true, ..traced })),
        None => Self::NONE,
    };

    pub const fn new(label: Label, source: &'static str) -> Self {
        let tag_sources = [source; TRACED_TAGS];
        Self(Some(Traced {
            label,
            holder: source,
            class_source: source,
            origin_source: source,
            has_untrusted: false,
            tag_sources,
        }))
    }

    pub(crate) const fn label(&self) -> Label {
        match &self.0 {
            Some(traced) => traced.label,
            None => Label::LOWEST,
        }
    }

    pub const fn join(self, other: Self) -> Self {
        match (self.0, other.0) {
            (Some(first), Some(second)) => Self(Some(first.join(&second))),
            (Some(_), None) => self,
            (None, _) => other,
        }
    }

    /// Takes an array, because rustc would make a constant of its own out of a slice.
    pub const fn join_all<const N: usize>(claims: [Self; N]) -> Self {
        let (mut joined, mut rest): (Self, &[Self]) = (Self::NONE, &claims);
        while let [claim, tail @ ..] = rest {
            // This runs for every tool, and in const a call costs more than the test.
            if let Self(Some(_)) = claim {
                joined = joined.join(*claim);
            }
            rest = tail;
        }
        joined
    }

    pub const fn held_by(mut self, holder: &'static str) -> Self {
        if let Some(traced) = &mut self.0 {
            traced.holder = holder;
        }
        self
    }

    pub const fn unless(self, hidden: bool) -> Self {
        if hidden { Self::NONE } else { self }
    }

    pub(super) const fn without_class(mut self) -> Self {
        if let Some(traced) = &mut self.0 {
            traced.label.class = DataClass::PublicContent;
        }
        self
    }

    /// Stops the build if this, the claim of an `Own` tool's argument, has an `Untrusted` in it.
    #[track_caller]
    pub const fn check_own_argument(self, error: &str) {
        if let Some(Traced { has_untrusted: true, .. }) = self.0 {
            const_text::fail(&[error]);
        }
    }

    /// Stops the build unless a type's stated claim, `self`, repeats the origin and tags that are `inside` its lowered `field`.
    #[track_caller]
    pub const fn check_lowered(self, field: &str, inside: Self) {
        let (stated, Some(inside)) = (self.label(), inside.without_class().0) else { return };
        if stated.covers(&inside.label) {
            return;
        }
        let mut error = CompileError::new();
        error.add_line(&["the reason on `", field, "` lowers its class, and not the origin and tags inside it"]);
        if inside.label.is_tainted() && !stated.is_tainted() {
            error.add_line(&["add `#[origin(ThirdParty)]` for `", inside.origin_source, "`"]);
        }
        let mut index = 0;
        while let Some(tag) = inside.label.tags.get(index) {
            if !stated.tags.contains(tag) {
                error.add_line(&["add the tag `", tag, "` with `#[holds(…)]` for `", inside.source_of(tag), "`"]);
            }
            index += 1;
        }
        error.add_line(&["or, if nothing of that is written out, add `drops_origin_and_tags` after the reason"]);
        error.raise()
    }
}

impl Traced {
    /// The class, the origin and each tag are blamed on the first source that gave them their present value.
    const fn join(mut self, other: &Self) -> Self {
        self.has_untrusted |= other.has_untrusted;
        let before = self.label;
        if before.covers(&other.label) {
            return self;
        }
        self.label = before.join(&other.label);
        if other.label.class.is_above(before.class) {
            (self.holder, self.class_source) = (other.holder, other.class_source);
        }
        if !before.is_tainted() {
            self.origin_source = other.origin_source;
        }
        let mut index = 0;
        while index < TRACED_TAGS
            && let Some(tag) = self.label.tags.get(index)
        {
            if !before.tags.contains(tag) {
                self.tag_sources[index] = other.source_of(tag);
            }
            index += 1;
        }
        self
    }

    pub(crate) const fn source_of(&self, tag: &str) -> &'static str {
        match self.label.tags.position(tag) {
            Some(index) if index < TRACED_TAGS => self.tag_sources[index],
            _ => self.holder,
        }
    }
}
