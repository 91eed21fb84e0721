//! What a list shows of a run's calls. It is kept in the run's head, so that a list reads no arguments.

use serde::{Deserialize, Serialize};

use super::state::State;
use crate::support::is_default;
use crate::turn::{Appears, Mark, Proposal, Slot};

/// How many calls of each kind an outline names, and how much it keeps of each.
const MOST_CALLS: usize = 3;
const GIST_CHARACTERS: usize = 140;

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RunOutline {
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) waiting: Vec<Gist>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) unknown: Vec<Gist>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) wanted_by: WantedBy,
    /// Whether a waiting call sends its arguments to an outside party.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) sends: bool,
}

/// Enough to recognize a call by: its tool, and the start of its preview or else of its arguments.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Gist(pub(crate) String, pub(crate) String);

/// What the marks of some calls add up to.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum WantedBy {
    /// Every marked value is in the user's words.
    User,
    /// Some are in a third party's text, and none is in the user's words.
    ThirdParty,
    /// Some are in a third party's text, and others in the user's words.
    Both,
    #[default]
    Unclear,
}

impl WantedBy {
    pub(crate) fn of<'a>(marks: impl Iterator<Item = &'a Mark> + Clone) -> Self {
        let is_users = |mark: &Mark| mark.appears == Appears::InUserWords;
        let has_third_party = marks.clone().any(|mark| matches!(mark.appears, Appears::InThirdPartyText(_)));
        match (marks.clone().any(is_users), has_third_party) {
            (true, true) => Self::Both,
            (false, true) => Self::ThirdParty,
            (true, false) if marks.clone().all(is_users) => Self::User,
            _ => Self::Unclear,
        }
    }
}

impl RunOutline {
    pub(super) fn of(state: &State) -> Self {
        let waiting: Vec<_> = state.open_slots().filter(|slot| slot.waits()).filter_map(Slot::proposal).collect();
        // A call that only a third party wanted must not hide behind one that the user did.
        let is_strangers = waiting.iter().any(|it| WantedBy::of(it.marks.iter()) == WantedBy::ThirdParty);
        let together = WantedBy::of(waiting.iter().flat_map(|it| &it.marks));
        Self {
            unknown: state.unknown_writes().filter_map(Slot::proposal).take(MOST_CALLS).map(Gist::of).collect(),
            wanted_by: if is_strangers { WantedBy::ThirdParty } else { together },
            sends: waiting.iter().any(|proposal| proposal.sends_to.is_some()),
            waiting: waiting.into_iter().take(MOST_CALLS).map(Gist::of).collect(),
        }
    }
}

impl Gist {
    fn of(proposal: &Proposal) -> Self {
        let text = proposal.preview.as_deref().unwrap_or(&proposal.arguments);
        let mut characters = text.lines().next().unwrap_or_default().chars();
        let mut start: String = characters.by_ref().take(GIST_CHARACTERS).collect();
        start.extend(characters.next().map(|_| '…'));
        Self(proposal.tool.clone(), start)
    }
}
