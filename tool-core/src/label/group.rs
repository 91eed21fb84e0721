//! Groups: the unit in which operators switch and grant tools.

use crate::label::DataClass;
use crate::support::const_text;
use crate::support::named::named;

/// A family of tools. Derive it; the built-in ones are in [`groups`](crate::groups).
///
/// ```
/// use tool_core::prelude::*;
///
/// #[derive(Group)]
/// #[group(egress = ConfiguredEndpoint)]
/// #[data_class(EditorContent)]
/// struct Billing;
///
/// assert_eq!(Billing::INFO.name(), "billing");
/// ```
///
/// | Attribute | Meaning | Default |
/// |---|---|---|
/// | `#[data_class(…)]` | what `#[data_class(group)]` gives a tool; no floor for the others | `SecretAdjacent` |
/// | `name = "…"` | its name in a policy | the type's, in snake case |
/// | `egress = …` | an [`EgressScope`] | `None` |
/// | `crate = path` | where tool-core is, if renamed | `::tool_core` |
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a group",
    label = "not a group",
    note = "use one from `tool_core::groups`, or add `#[derive(Group)]` to `{Self}`"
)]
pub trait Group {
    /// What the attributes say.
    const INFO: &'static GroupInfo;
}

/// What a group's attributes say.
#[derive(Debug)]
pub struct GroupInfo {
    name: &'static str,
    pub(crate) name_hash: u32,
    pub(crate) type_path: &'static str,
    /// Tells two types of one name apart in const, where `TypeId` cannot be compared: their line, and a hash of their path.
    pub(crate) identity: u64,
    pub(crate) default_class: DataClass,
    pub(crate) egress: EgressScope,
}

impl GroupInfo {
    #[doc(hidden)]
    pub const fn __declare(
        name: &'static str,
        type_path: &'static str,
        line: u32,
        default_class: DataClass,
        egress: EgressScope,
    ) -> Self {
        let identity = (line as u64) << 32 | const_text::hash(type_path) as u64;
        Self { name, name_hash: const_text::hash(name), type_path, identity, default_class, egress }
    }

    /// Its name in a policy.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The class of its worst likely member.
    pub const fn default_class(&self) -> DataClass {
        self.default_class
    }

    /// Where its tools may send requests.
    pub const fn egress(&self) -> EgressScope {
        self.egress
    }
}

/// Where a group's tools may send requests.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EgressScope {
    /// Nowhere.
    None,
    /// To the operator's own sites.
    OwnSite,
    /// To the endpoints that the operator configured for the group.
    ConfiguredEndpoint,
    /// To any public address, and never to a private, loopback or link-local one. Its tools must say
    /// `sends_to = ExternalGlobal`.
    OpenWeb,
}

named!(EgressScope as "egress scope" {
    None = "none",
    OwnSite = "ownSite",
    ConfiguredEndpoint = "configuredEndpoint",
    OpenWeb = "openWeb",
});
