//! What the file records of one tool.

use std::collections::BTreeSet;
use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::shape;
use crate::label::{DataClass, EgressScope, Origin, TrustZone};
use crate::schema::SchemaSource;
use crate::tool::{Effect, ToolInfo};

pub(super) type NameSet = BTreeSet<String>;

/// A key that version 1 lacks is left out at its default, so that older files still match their tools.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct LockEntry {
    pub(super) class: DataClass,
    #[serde(default, skip_serializing_if = "is_third_party")]
    pub(super) origin: Origin,
    #[serde(default, skip_serializing_if = "NameSet::is_empty")]
    pub(super) holds: NameSet,
    /// Whether it is `#[origin(Fields)]`.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(super) hides_fields: bool,
    /// The fields in such a tool's output that are marked `Own`.
    #[serde(default, skip_serializing_if = "NameSet::is_empty")]
    pub(super) own_fields: NameSet,
    /// The places in its arguments that take a handle, each with the kind of handle.
    #[serde(default, skip_serializing_if = "NameSet::is_empty")]
    pub(super) untrusted: NameSet,
    pub(super) group: String,
    pub(super) effect: Effect,
    pub(super) approval: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) needs_approval_if: Option<String>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(super) second_person: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) second_person_if: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) unattended_if: Option<String>,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub(super) even_if_tainted: bool,
    #[serde(default, skip_serializing_if = "NameSet::is_empty")]
    pub(super) open: NameSet,
    #[serde(default, skip_serializing_if = "NameSet::is_empty")]
    pub(super) paths: NameSet,
    pub(super) admin: bool,
    pub(super) permission: Option<String>,
    #[serde(default, skip_serializing_if = "NameSet::is_empty")]
    pub(super) needs: NameSet,
    pub(super) enabled: bool,
    pub(super) egress: EgressScope,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) sends_to: Option<Recipient>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) reviewed_up_to: Option<ReviewBound>,
    #[serde(default, skip_serializing_if = "NameSet::is_empty")]
    pub(super) calls: NameSet,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) result_bytes: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) upstream: Option<Home>,
    pub(super) output: shape::Paths,
}

/// A [`Sink`](crate::label::Sink), with any number of tags, since a file may have been edited.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Recipient {
    pub(super) zone: TrustZone,
    pub(super) accepts: NameSet,
}

/// What `reviewed_up_to` lets a person send.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReviewBound {
    pub(super) class: DataClass,
    pub(super) tags: NameSet,
}

/// Where an upstream's tool lives, and a SHA-256 of its entry in the snapshot.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Home {
    pub(super) name: String,
    pub(super) tool: String,
    pub(super) definition: String,
}

impl LockEntry {
    pub(super) fn new(tool: &ToolInfo, source: SchemaSource) -> Self {
        let mut own_fields = Vec::new();
        if let Some(proof) = tool.proof {
            proof.own_fields(&mut own_fields);
        }
        // An upstream's schema is someone else's, and takes no handle whatever it says.
        let input = source.plain_input().filter(|_| tool.pinned.is_none());
        Self {
            class: tool.class(),
            origin: tool.label().origin(),
            holds: names(tool.label().tags()),
            hides_fields: tool.hides_fields(),
            own_fields: names(own_fields.into_iter()),
            untrusted: input.map(|input| shape::untrusted(&input)).unwrap_or_default(),
            group: tool.group().name().to_owned(),
            effect: tool.effect(),
            approval: tool.needs_approval(),
            needs_approval_if: tool.needs_approval_if.map(str::to_owned),
            second_person: tool.needs_second_person(),
            second_person_if: tool.second_person_if.map(str::to_owned),
            unattended_if: tool.rule().map(str::to_owned),
            even_if_tainted: tool.asks_rule_if_tainted(),
            open: names(tool.open.iter().copied()),
            paths: names(tool.paths.iter().copied()),
            admin: tool.is_admin_only(),
            permission: tool.permission().map(str::to_owned),
            needs: names(tool.needs()),
            enabled: tool.is_enabled_by_default(),
            egress: tool.group().egress(),
            sends_to: tool.sends_to().map(|sink| Recipient { zone: sink.zone(), accepts: names(sink.accepts()) }),
            reviewed_up_to: tool
                .reviewed_up_to()
                .map(|bound| ReviewBound { class: bound.class(), tags: names(bound.tags()) }),
            calls: names(tool.calls().iter().map(|inner| inner.name())),
            result_bytes: tool.result_bytes(),
            upstream: tool.pinned.map(|pinned| Home {
                name: pinned.upstream.to_owned(),
                tool: pinned.name.to_owned(),
                definition: (pinned.driver.digest)(pinned.definition),
            }),
            output: shape::paths(&(source.output)()),
        }
    }
}

fn names<'a>(names: impl Iterator<Item = &'a str>) -> NameSet {
    // Collecting a set would compile a sort and a bulk builder into every user's build.
    let mut set = NameSet::new();
    set.extend(names.map(str::to_owned));
    set
}

fn is_third_party(origin: &Origin) -> bool {
    *origin == Origin::ThirdParty
}
