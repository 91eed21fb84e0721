//! The proof behind `#[origin(Fields)]`: that all text in a type is `Untrusted`, or marked as its author's own.
//!
//! Unlike a [`Claim`](super::Claim), it fails for a type of which nothing is known.

use std::marker::PhantomData;

use super::probe::Subject;
use crate::support::const_text::CompileError;

/// A type that knows what it writes out. `Lazy` is always `()`: as a parameter, it keeps the compiler from evaluating
/// a proof that no tool asks for, which for two types that hold each other would be a cycle.
#[doc(hidden)]
pub trait Proven<Lazy> {
    const PROOF: Proof;
}

/// Asks any type for its proof, as [`Probe`](super::Probe) does for its claim.
#[doc(hidden)]
pub struct Prover<S, Lazy = ()>(PhantomData<(S, Lazy)>);

impl<S: Subject<Type: Proven<Lazy>>, Lazy> Prover<S, Lazy> {
    pub const PROOF: Proof = <S::Type as Proven<Lazy>>::PROOF;
}

#[doc(hidden)]
pub trait Unproven {
    const PROOF: Proof = Proof::of(ProvenContent::Unknown);
}

impl<S, Lazy> Unproven for Prover<S, Lazy> {}

/// What a type or a field writes out, as a tree.
#[doc(hidden)]
#[derive(Debug, Clone, Copy)]
pub struct Proof {
    /// Such as `Mail.body`. It is empty for a type or an item.
    field: &'static str,
    content: ProvenContent,
    parts: &'static [Proof],
    /// Whether neither it nor any part could show a third party's text.
    holds: bool,
    has_own: bool,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum ProvenContent {
    /// Numbers, times, `Untrusted`, or nothing but its parts.
    Harmless,
    /// A number, but a list of them can spell a text.
    Byte,
    Own,
    Text,
    Bytes,
    TextAsKey,
    /// Written by a function or as another type.
    Converted,
    /// Marked `ThirdParty`, around a field that is marked `Own`.
    Distrusted,
    Unknown,
}

impl Proof {
    pub const OWN: Self = Self::of(ProvenContent::Own);
    pub const CONVERTED: Self = Self::of(ProvenContent::Converted);

    pub(super) const fn of(content: ProvenContent) -> Self {
        let holds = matches!(content, ProvenContent::Harmless | ProvenContent::Byte | ProvenContent::Own);
        Self { field: "", content, parts: &[], holds, has_own: matches!(content, ProvenContent::Own) }
    }

    pub const fn all(parts: &'static [Self]) -> Self {
        let (mut whole, mut rest) = (Self { parts, ..Self::of(ProvenContent::Harmless) }, parts);
        while let [part, others @ ..] = rest {
            whole.holds &= part.holds;
            whole.has_own |= part.has_own;
            rest = others;
        }
        whole
    }

    pub const fn in_field(self, field: &'static str) -> Self {
        Self { field, ..self }
    }

    /// For a field that is marked `ThirdParty`, which overrules what the types inside say of themselves.
    pub const fn distrusted(self) -> Self {
        if self.has_own { Self::of(ProvenContent::Distrusted) } else { self }
    }

    pub(super) const fn repeated(self) -> Self {
        if matches!(self.content, ProvenContent::Byte) { Self::of(ProvenContent::Bytes) } else { self }
    }

    pub(super) const fn as_key(self) -> Self {
        if matches!(self.content, ProvenContent::Text) { Self::of(ProvenContent::TextAsKey) } else { self }
    }

    pub(crate) const fn holds(&self) -> bool {
        self.holds
    }

    /// Adds the fields that are believed because they are marked `Own`.
    pub(crate) fn own_fields(&self, found: &mut Vec<&'static str>) {
        let mut seen = std::collections::HashSet::new();
        let mut next = vec![self];
        while let Some(proof) = next.pop() {
            if matches!(proof.content, ProvenContent::Own) {
                found.push(proof.field);
            }
            next.extend(proof.parts.iter().filter(|part| part.has_own && seen.insert(std::ptr::from_ref(*part))));
        }
    }

    /// Names the first few fields at fault, each by its path, and the two fixes.
    pub(crate) const fn explain(&self, tool: &str, error: &mut CompileError) {
        const MOST_NAMED: usize = 8;
        error.add_line(&[
            "the tool `",
            tool,
            "` is Fields, but the model could read a third party's text in its output",
        ]);
        self.name_faults(None, MOST_NAMED, error);
        error.add_line(&[
            "wrap it in `Untrusted<…>` if a third party may write it, or else mark the field `#[origin(Own)]`",
        ]);
    }

    /// Names at most `room` faults, and returns the room that is left.
    const fn name_faults(&self, outer: Option<&FieldPath<'_>>, mut room: usize, error: &mut CompileError) -> usize {
        if self.holds || room == 0 {
            return room;
        }
        let here = FieldPath { outer, field: self.field };
        let path = if self.field.is_empty() { outer } else { Some(&here) };
        let problem = match self.content {
            ProvenContent::Harmless | ProvenContent::Byte | ProvenContent::Own => {
                let mut rest = self.parts;
                while let [part, others @ ..] = rest {
                    (room, rest) = (part.name_faults(path, room, error), others);
                }
                return room;
            }
            ProvenContent::Text => " holds bare text",
            ProvenContent::Bytes => " holds bytes, which can spell a text",
            ProvenContent::TextAsKey => " holds a map whose keys are bare text",
            ProvenContent::Converted => " is written through serde's `with`, `serialize_with`, `into` or `remote`",
            ProvenContent::Distrusted => " is marked `ThirdParty`, but holds a field that is marked `Own`",
            ProvenContent::Unknown => " holds a type that proves nothing, as it does not derive `Classified`",
        };
        error.add_line(&[]);
        match path {
            Some(path) => path.write(error),
            None => error.add(&["the output"]),
        }
        error.add(&[problem]);
        room - 1
    }
}

struct FieldPath<'a> {
    outer: Option<&'a FieldPath<'a>>,
    field: &'static str,
}

impl FieldPath<'_> {
    const fn write(&self, error: &mut CompileError) {
        if let Some(outer) = self.outer {
            outer.write(error);
            error.add(&[" > "]);
        }
        error.add(&["`", self.field, "`"]);
    }
}
