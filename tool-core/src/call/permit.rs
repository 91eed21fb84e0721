//! Leave for one body to begin.

use serde::{Deserialize, Serialize};

use crate::conversation::ConversationClass;
use crate::gate::{Access, Actor, Current, Need};
use crate::label::{Label, Origin};
use crate::tool::ToolInfo;

/// Who or what lets a call run that needs it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Release {
    Person {
        by: Actor,
        /// Whether they neither own the run nor have edited the call.
        is_second: bool,
    },
    Rule,
    Grant {
        id: u32,
        given_by: Option<Actor>,
    },
    /// The release of the compound write that makes this call.
    Compound,
    /// An older release of this crate stored the call without saying. It counts for no more than a rule's.
    Unrecorded,
}

impl Release {
    /// The person whom the trail names for it.
    pub(crate) fn person(&self) -> Option<&Actor> {
        match self {
            Self::Person { by, .. } => Some(by),
            Self::Grant { given_by, .. } => given_by.as_ref(),
            Self::Rule | Self::Compound | Self::Unrecorded => None,
        }
    }

    /// Its word in a `released` record.
    pub(crate) fn unattended_word(&self) -> Option<&'static str> {
        match self {
            Self::Rule => Some("rule"),
            Self::Grant { .. } => Some("grant"),
            Self::Compound => Some("compound"),
            Self::Person { .. } | Self::Unrecorded => None,
        }
    }
}

/// How much of a call's result is kept from the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hiding {
    Nothing,
    /// Each `Untrusted` value of a `Fields` tool, and any message that is no constant.
    Fields,
    /// All of it, since the call was given hidden text where no type keeps track of it.
    Whole,
}

/// The only way to a [`Cx`](crate::Cx). It is not `Clone`, and making one raises the conversation's label.
pub(crate) struct Permit<'a> {
    access: Current<'a>,
    tool: &'static ToolInfo,
    /// The label of all that could have gone into the arguments.
    seen: &'a Label,
    is_released: bool,
    hiding: Hiding,
}

impl<'a> Permit<'a> {
    /// There is one if the policy in force at this moment offers `tool`, and `release` is all that the call needs.
    pub(crate) fn new(
        access: &'a Access,
        tool: &'static ToolInfo,
        seen: &'a Label,
        release: Option<&Release>,
        hiding: Hiding,
        conversation: &mut ConversationClass,
    ) -> Option<Self> {
        let access = access.current();
        let is_enough = match (access.need(tool, seen), release) {
            (Need::Nothing, _) | (Need::Release { .. }, Some(_)) => true,
            (Need::Person(_), Some(Release::Person { .. })) => true,
            (Need::SecondPerson, Some(Release::Person { is_second, .. })) => *is_second,
            (Need::Release { .. } | Need::Person(_) | Need::SecondPerson | Need::Refused(_), _) => false,
        };
        if !is_enough || !access.decide(tool.name()).is_offered() {
            return None;
        }
        // A result taints unless it is hidden, and the body's encoder hides whatever this permit says.
        let is_clean = !conversation.label().is_tainted();
        let hiding = if is_clean { hiding } else { Hiding::Nothing };
        let origin = match hiding {
            Hiding::Fields | Hiding::Whole => Origin::Own,
            Hiding::Nothing if is_clean && seen.is_tainted() => Origin::ThirdParty,
            Hiding::Nothing => tool.label().origin(),
        };
        conversation.join(tool.name(), Label { origin, ..*tool.label() });
        Some(Self { access, tool, seen, is_released: release.is_some(), hiding })
    }

    /// A task for another thread, which hands this permit to `work` there.
    #[cfg(feature = "runtime")]
    pub(super) fn hand_over<T, F: FnOnce(Permit<'_>) -> T>(self, work: F) -> impl FnOnce() -> T + use<T, F> {
        let Self { access, tool, seen, is_released, hiding } = self;
        let (access, seen) = (Access::clone(&access), *seen);
        move || work(Permit { access: Current::Same(&access), tool, seen: &seen, is_released, hiding })
    }

    pub(crate) fn tool(&self) -> &'static ToolInfo {
        self.tool
    }

    pub(super) fn access(&self) -> &Access {
        &self.access
    }

    pub(super) fn seen(&self) -> &Label {
        self.seen
    }

    pub(super) fn hiding(&self) -> Hiding {
        self.hiding
    }

    pub(super) fn is_released(&self) -> bool {
        self.is_released
    }
}
