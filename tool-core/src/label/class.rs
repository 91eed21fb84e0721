//! How sensitive data is, and how far a provider is trusted with it.

use crate::support::named::named;

/// The sensitivity of what a tool returns, lowest first.
///
/// ```
/// use tool_core::{DataClass, TrustZone};
///
/// const _: () = assert!(DataClass::SourceCode.is_above(DataClass::EditorContent));
/// const _: () = assert!(!TrustZone::ExternalGlobal.permits(DataClass::SourceCode));
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum DataClass {
    /// Already world-readable.
    PublicContent,
    /// Unpublished records.
    EditorContent,
    /// The installation's code.
    SourceCode,
    /// Schemas and settings.
    InternalConfiguration,
    /// Logs and environment.
    SystemDiagnostics,
    /// Accounts, exception bodies and anything else that lives beside credentials.
    SecretAdjacent,
}

named!(DataClass as "data class" {
    PublicContent = "publicContent",
    EditorContent = "editorContent",
    SourceCode = "sourceCode",
    InternalConfiguration = "internalConfiguration",
    SystemDiagnostics = "systemDiagnostics",
    SecretAdjacent = "secretAdjacent",
});

impl DataClass {
    /// `self > other`, for const contexts.
    pub const fn is_above(self, other: Self) -> bool {
        self as u8 > other as u8
    }

    /// The more sensitive of the two.
    pub const fn max(self, other: Self) -> Self {
        if other.is_above(self) { other } else { self }
    }

    /// The spelling in Rust source, for compile errors.
    pub(crate) const fn variant(self) -> &'static str {
        match self {
            Self::PublicContent => "PublicContent",
            Self::EditorContent => "EditorContent",
            Self::SourceCode => "SourceCode",
            Self::InternalConfiguration => "InternalConfiguration",
            Self::SystemDiagnostics => "SystemDiagnostics",
            Self::SecretAdjacent => "SecretAdjacent",
        }
    }
}

/// Where a provider runs, as its operator declares it; least trusted first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum TrustZone {
    /// An outside service anywhere. A provider that declares no zone counts as this.
    #[default]
    ExternalGlobal,
    /// An outside service in the EU.
    ExternalEu,
    /// Hosted for the operator alone.
    PrivateHosted,
    /// On the premises.
    Local,
}

named!(TrustZone as "trust zone" {
    ExternalGlobal = "externalGlobal",
    ExternalEu = "externalEu",
    PrivateHosted = "privateHosted",
    Local = "local",
});

impl TrustZone {
    /// The highest class that may reach a provider in this zone.
    pub const fn ceiling(self) -> DataClass {
        match self {
            Self::ExternalGlobal => DataClass::EditorContent,
            Self::ExternalEu => DataClass::InternalConfiguration,
            Self::PrivateHosted => DataClass::SystemDiagnostics,
            Self::Local => DataClass::SecretAdjacent,
        }
    }

    /// Whether `class` is within this zone's ceiling.
    pub const fn permits(self, class: DataClass) -> bool {
        !class.is_above(self.ceiling())
    }

    /// The spelling in Rust source, for compile errors.
    pub(crate) const fn variant(self) -> &'static str {
        match self {
            Self::ExternalGlobal => "ExternalGlobal",
            Self::ExternalEu => "ExternalEu",
            Self::PrivateHosted => "PrivateHosted",
            Self::Local => "Local",
        }
    }
}
