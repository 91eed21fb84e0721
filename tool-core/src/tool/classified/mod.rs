//! Output types that carry a label, so that a tool's own stays true as its code changes.

mod claim;
mod containers;
mod probe;
mod proof;

pub use self::claim::Claim;
pub(crate) use self::claim::Traced;
pub use self::containers::{Lowered, Pair};
pub use self::probe::{NoClaim, Outline, Probe, Type};
pub use self::proof::{Proof, Proven, Prover, Unproven};
use crate::label::DataClass;

/// A type whose label is the join of its own and its fields'. The label of a tool that returns it must cover
/// that, in class, origin and tags, or the tool fails `cargo check`. It can only be derived.
///
/// ```
/// use tool_core::DataClass;
/// use tool_core::prelude::*;
///
/// #[derive(Classified)]
/// struct Author {
///     name: String,
///     #[data_class(SecretAdjacent)]
///     email: String,
/// }
///
/// #[derive(Classified)]
/// #[data_class(EditorContent)]
/// struct Page {
///     authors: Vec<Author>,
/// }
///
/// assert_eq!(Page::CLASS, DataClass::SecretAdjacent);
/// ```
///
/// | Attribute | On | Meaning |
/// |---|---|---|
/// | `#[data_class(Class)]` | the type, a variant or a field | at least this class |
/// | `#[data_class(Class, lowered_because = "…")]` | the same | exactly this class; the origin and tags inside must be repeated beside it |
/// | `#[data_class(Class, lowered_because = "…", drops_origin_and_tags)]` | the same | exactly this class; the labels of the types inside do not count |
/// | `#[origin(ThirdParty)]` | the same | a third party may have written it |
/// | `#[origin(Own)]` | the same | no third party wrote it, so a `Fields` tool may show it |
/// | `#[holds(Tag, …)]` | the same | it holds these [tags](crate::tags) |
/// | `#[serde(skip)]`, `#[serde(skip_serializing)]` | a variant or a field | it does not count |
/// | `#[classified(crate = path)]` | the type | where tool-core is, if renamed |
///
/// Types that do not derive it make no claim, and need no wrapper. What is inside them is not
/// seen; a [lock file](crate::lock) notices when that changes.
///
/// # The output of a `Fields` tool
///
/// A tool with `#[origin(Fields)]` compiles only if its output holds nothing but numbers, booleans, the standard
/// library's times, [`Timestamp`](crate::Timestamp), [`Untrusted`](crate::flow::Untrusted), and the standard containers
/// and `Classified` types of those. Any other field must be wrapped in `Untrusted` or marked `#[origin(Own)]`: text, a
/// map with text for keys, a list of bytes, a type from another crate that does not derive this, and whatever serde
/// writes through `with`, `serialize_with`, `into` or `remote`. A hand-written `Serialize` is believed, as `Own` is.
///
/// A type may hold itself, inside the standard containers. For any other cycle the compiler reports that it cannot
/// evaluate the proof, until a field in the cycle is wrapped or marked.
///
#[doc = include_str!("reference.md")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no data class",
    label = "not classified",
    note = "add `#[derive(Classified)]` to it"
)]
pub trait Classified {
    /// The type's class: `PublicContent` if nothing in it claims more. A map's is that of its values.
    const CLASS: DataClass = Self::__CLAIM.label().class;

    #[doc(hidden)]
    const __CLAIM: Claim;
}
