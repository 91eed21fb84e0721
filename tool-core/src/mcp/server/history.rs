//! What the server knows of a client's conversation, which the client keeps.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::conversation::ConversationClass;
use crate::label::DataClass;
use crate::tool::ToolInfo;

/// What an approver is told tainted a conversation that the server has not seen all of.
pub(super) const UNSEEN: &str = "the client's history";

/// The label of all that one session was given, and its releases by rule. The session's calls share it.
pub(super) struct History {
    class: Mutex<ConversationClass>,
    /// Held from reading the count of releases to raising it, so that calls at once cannot pass the cap.
    pub(super) releasing: tokio::sync::Mutex<()>,
}

impl History {
    /// Of a conversation that holds only its user's words and what this server gives it.
    pub(super) fn empty() -> Self {
        Self { class: Mutex::default(), releasing: tokio::sync::Mutex::default() }
    }

    /// Of a conversation that may hold anyone's text.
    pub(super) fn unseen() -> Self {
        let history = Self::empty();
        history.lock().raise(UNSEEN, DataClass::PublicContent);
        history
    }

    pub(super) fn class(&self) -> ConversationClass {
        self.lock().clone()
    }

    /// Comes before any of the tool's text can leave: its preview, progress, error or output.
    pub(super) fn expect_text_of(&self, tool: &ToolInfo) {
        self.lock().join(tool.name(), tool.label());
    }

    pub(super) fn count_release(&self) {
        let writes = &mut self.lock().unattended.writes;
        *writes = writes.saturating_add(1);
    }

    /// Takes over what one call's own copy has learnt of unknown outcomes.
    pub(super) fn note_doubts(&self, ended: &ConversationClass) {
        self.lock().unattended.in_doubt.extend(ended.unattended.in_doubt.iter().cloned());
    }

    fn lock(&self) -> MutexGuard<'_, ConversationClass> {
        self.class.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
