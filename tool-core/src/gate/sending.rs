//! What the writer of a request asks of the gate.

use super::Access;
use super::rules::Route;
use crate::label::Label;
use crate::policy::{Provider, Service};
use crate::schema::{Adapter, Dialect};

impl Access {
    /// Whether data with this label may be sent to this caller's destination.
    pub(crate) fn may_send(&self, label: &Label) -> bool {
        !self.enforces() || self.objection(label).is_none()
    }
}

impl Provider {
    /// Bedrock refuses both `strict` and an answer's schema in Anthropic's format.
    pub(crate) fn is_claude_on_bedrock(&self) -> bool {
        self.adapter == Adapter::Anthropic && self.service() == Service::Bedrock
    }
}

impl Route {
    pub(crate) fn dialect(&self) -> Dialect {
        let plain = self.provider.adapter.dialect();
        let is_taken = !self.provider.is_claude_on_bedrock();
        plain.strict().filter(|_| self.configuration.strict && is_taken).unwrap_or(plain)
    }
}
