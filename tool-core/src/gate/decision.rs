use std::fmt;

use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::label::{DataClass, TrustZone};
use crate::support::escape;

/// The gate's decision on one tool.
///
/// As JSON it is `{"offered", "reason", "observed"}`. A decision about the ceiling adds `class`, `zone`
/// and `ceiling`, one about a tag adds `tag`, and one about context adds `needs`.
///
/// It is exhaustive on purpose: code that acts on a decision should have no default arm.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub enum Decision {
    /// Every condition holds.
    Offered,
    /// Above the ceiling or with a tag that is not accepted, but offered because the policy only observes.
    Observed(Excess),
    /// Withheld, for the first condition that fails.
    Denied(Denial),
}

impl Decision {
    /// Whether the model sees the tool and may call it.
    pub const fn is_offered(self) -> bool {
        !matches!(self, Self::Denied(_))
    }

    /// Why it is withheld, if it is.
    pub const fn denial(self) -> Option<Denial> {
        match self {
            Self::Denied(denial) => Some(denial),
            Self::Offered | Self::Observed(_) => None,
        }
    }

    /// The condition that fails, whether or not it is enforced.
    const fn objection(self) -> Option<Denial> {
        match self {
            Self::Observed(excess) => Some(excess.denial()),
            Self::Offered | Self::Denied(_) => self.denial(),
        }
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Offered => f.write_str("offered"),
            Self::Observed(excess) => write!(f, "offered in observe mode, although {excess}"),
            Self::Denied(denial) => write!(f, "withheld: {denial}"),
        }
    }
}

impl Serialize for Decision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("offered", &self.is_offered())?;
        map.serialize_entry("reason", &self.objection().map(Denial::as_str))?;
        map.serialize_entry("observed", &matches!(self, Self::Observed(_)))?;
        match self.objection() {
            Some(Denial::AboveCeiling(excess)) => {
                map.serialize_entry("class", &excess.class())?;
                map.serialize_entry("zone", &excess.zone())?;
                map.serialize_entry("ceiling", &excess.zone().ceiling())?;
            }
            Some(Denial::NotAccepted(tag)) => map.serialize_entry("tag", tag)?,
            Some(Denial::MissingContext(need)) => map.serialize_entry("needs", need)?,
            _ => {}
        }
        map.end()
    }
}

/// Why a tool is withheld. The gate asks in this order, but for `NotRequested`, which comes last. An earlier
/// reason says nothing of a later one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Denial {
    /// No tool has this name.
    NotRegistered,
    /// The tool or its group is switched off.
    Disabled,
    /// The actor is no admin, or lacks the permission.
    NotPermitted,
    /// The configuration's groups or skills leave it out.
    OutsideConfiguration,
    /// Its class is above the ceiling of the least trusted zone reachable.
    AboveCeiling(Excess),
    /// The gate allows it, but the caller's request, or the offer that a call answers, left it out.
    NotRequested,
    /// It holds this tag, which some reachable provider does not accept.
    NotAccepted(&'static str),
    /// It needs a value of this type, which the caller's context lacks.
    MissingContext(&'static str),
    /// It lives on this upstream, which the policy does not have.
    MissingUpstream(&'static str),
    /// It lives on this upstream, which would be reached over plain http at a public host.
    UnencryptedUpstream(&'static str),
    /// Its upstream no longer defines it as the snapshot does.
    ChangedUpstream,
    /// The actor has a tenant, and this upstream serves all callers as one. The policy does not say that it is
    /// [shared](crate::upstream::Upstream::shared).
    UnsharedUpstream(&'static str),
}

impl Denial {
    /// The reason's name in JSON and in the audit trail.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::NotRegistered => "notRegistered",
            Self::Disabled => "disabled",
            Self::NotPermitted => "notPermitted",
            Self::OutsideConfiguration => "outsideConfiguration",
            Self::AboveCeiling(_) => "aboveCeiling",
            Self::NotRequested => "notRequested",
            Self::NotAccepted(_) => "notAccepted",
            Self::MissingContext(_) => "missingContext",
            Self::MissingUpstream(_) => "missingUpstream",
            Self::UnencryptedUpstream(_) => "unencryptedUpstream",
            Self::ChangedUpstream => "changedUpstream",
            Self::UnsharedUpstream(_) => "unsharedUpstream",
        }
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotRegistered => "no tool has this name",
            Self::Disabled => "the tool or its group is switched off",
            Self::NotPermitted => "the actor may not use it",
            Self::OutsideConfiguration => "the configuration's groups or skills leave it out",
            Self::AboveCeiling(excess) => return excess.fmt(f),
            Self::NotRequested => "it is not among the tools requested",
            Self::NotAccepted(tag) => return write!(f, "not every provider that is reachable accepts the tag `{tag}`"),
            Self::MissingContext(need) => return write!(f, "it needs a `{need}` in the caller's context"),
            Self::MissingUpstream(name) => return write!(f, "the policy has no `[upstreams.{name}]`"),
            Self::UnencryptedUpstream(name) => {
                return write!(
                    f,
                    "the upstream `{name}` would be reached over plain http at a public host; use https, or list the \
                     host in `egress.allow_plain_http`"
                );
            }
            Self::ChangedUpstream => "its upstream no longer defines it as the snapshot does; see `upstream check`",
            Self::UnsharedUpstream(name) => {
                return write!(
                    f,
                    "its upstream cannot tell one tenant from another; under `[upstreams.{name}]`, give each caller a \
                     token with `api_key_from_context`, or set `shared = true` if all tenants may see what it keeps"
                );
            }
        })
    }
}

impl std::error::Error for Denial {}

/// The part of a label that a party may not get.
///
/// A tool's tags are constants, so `Tag` is a `&'static str` wherever the gate hands one out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Excess<Tag = &'static str> {
    /// The class is above the ceiling of the party's zone.
    #[non_exhaustive]
    Class {
        /// The class of the tool or conversation.
        class: DataClass,
        /// The party's zone.
        zone: TrustZone,
    },
    /// The class is within the ceiling, but the party does not accept a tag.
    #[non_exhaustive]
    Tag {
        /// The tag's name.
        tag: Tag,
        /// The class of the tool or conversation.
        class: DataClass,
        /// The party's zone.
        zone: TrustZone,
    },
}

impl<Tag: Copy> Excess<Tag> {
    /// The class of the tool or conversation.
    pub const fn class(self) -> DataClass {
        let (Self::Class { class, .. } | Self::Tag { class, .. }) = self;
        class
    }

    /// The party's zone. Among several providers, it is the least trusted one's.
    pub const fn zone(self) -> TrustZone {
        let (Self::Class { zone, .. } | Self::Tag { zone, .. }) = self;
        zone
    }

    /// The tag that is not accepted, if the class is within the ceiling.
    pub const fn tag(self) -> Option<Tag> {
        match self {
            Self::Class { .. } => None,
            Self::Tag { tag, .. } => Some(tag),
        }
    }
}

impl Excess {
    pub(crate) const fn denial(self) -> Denial {
        match self {
            Self::Class { .. } => Denial::AboveCeiling(self),
            Self::Tag { tag, .. } => Denial::NotAccepted(tag),
        }
    }
}

impl Excess<&str> {
    /// The data at fault, as in "may not get the sourceCode data".
    pub(crate) fn data(self) -> String {
        match self {
            Self::Class { class, .. } => format!("the {class} data"),
            Self::Tag { tag, .. } => format!("the data tagged `{}`", escape::line(tag)),
        }
    }

    /// What an operator would write for a party that may get this data after all.
    pub(crate) fn remedy(self) -> String {
        match self {
            Self::Class { class, .. } => {
                let least = TrustZone::ALL.iter().find(|zone| zone.permits(class)).unwrap_or(&TrustZone::Local);
                format!("if it is trusted that far, give it `trust_zone = \"{least}\"`")
            }
            Self::Tag { tag, .. } => format!("if it may get that, add `{}` to its `accepts`", escape::line(tag)),
        }
    }
}

impl fmt::Display for Excess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Class { class, zone } => write!(f, "{class} is above {}, the ceiling of {zone}", zone.ceiling()),
            Self::Tag { tag, .. } => Denial::NotAccepted(tag).fmt(f),
        }
    }
}
