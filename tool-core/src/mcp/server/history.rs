//! What the server knows of a client's conversation, which the client keeps.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::conversation::ConversationClass;
use crate::label::{DataClass, Label, Origin};
use crate::tool::ToolInfo;

/// What an approver is told tainted a conversation that the server has not seen all of.
pub(super) const UNSEEN: &str = "the client's history";

/// The class and tags of all that one actor was given, and their unknown outcomes. A client can carry a
/// conversation from one session into another, so these count in each.
#[derive(Clone, Default)]
pub(super) struct AcrossSessions(Arc<Mutex<ConversationClass>>);

/// The label of all that one session was given, and its releases by rule. The session's calls share it.
pub(super) struct History {
    class: Mutex<ConversationClass>,
    actor: AcrossSessions,
}

impl History {
    /// Of a conversation that holds only its user's words and what this server gives it.
    pub(super) fn empty(actor: &AcrossSessions) -> Self {
        Self { class: Mutex::default(), actor: actor.clone() }
    }

    /// Of a conversation that began out of the server's sight.
    pub(super) fn unseen(actor: &AcrossSessions) -> Self {
        let history = Self::empty(actor);
        history.mark_incomplete();
        history
    }

    /// From now on the conversation may hold anyone's text, and data that this server gave out and has forgotten.
    pub(super) fn mark_incomplete(&self) {
        let mut class = lock(&self.class);
        class.join(UNSEEN, Label::new(DataClass::PublicContent));
        class.unattended.incomplete = true;
    }

    pub(super) fn is_incomplete(&self) -> bool {
        lock(&self.class).unattended.incomplete
    }

    pub(super) fn class(&self) -> ConversationClass {
        let mut class = lock(&self.class).clone();
        let actor = lock(&self.actor.0);
        class.absorb(&actor);
        if class.unattended.incomplete {
            class.unattended.in_doubt.extend(actor.unattended.in_doubt.iter().cloned());
        }
        class
    }

    /// Comes before any of the tool's text can leave: its preview, progress, error or output.
    pub(super) fn expect_text_of(&self, tool: &ToolInfo) {
        lock(&self.class).join(tool.name(), tool.label());
        // Taint stays with the session: another one starts tainted anyway, unless it is declared to be new.
        lock(&self.actor.0).join(tool.name(), Label { origin: Origin::Own, ..*tool.label() });
    }

    /// Counts one release by a rule, unless calls that ran at once have reached `most` meanwhile.
    pub(super) fn count_release(&self, most: u32) -> bool {
        let writes = &mut lock(&self.class).unattended.writes;
        let is_within = *writes < most;
        *writes += u32::from(is_within);
        is_within
    }

    /// Takes over what one call's own copy has learnt of unknown outcomes.
    pub(super) fn note_doubts(&self, ended: &ConversationClass) {
        for class in [&self.class, &self.actor.0] {
            lock(class).unattended.in_doubt.extend(ended.unattended.in_doubt.iter().cloned());
        }
    }
}

/// Whether `tool` has a rule that is never asked in an [unseen](History::unseen) conversation.
pub(super) fn keeps_rule_out_if_unseen(tool: &ToolInfo) -> bool {
    tool.rule().is_some() && (!tool.asks_rule_if_tainted() || tool.sends_to().is_some())
}

fn lock(class: &Mutex<ConversationClass>) -> MutexGuard<'_, ConversationClass> {
    class.lock().unwrap_or_else(PoisonError::into_inner)
}
