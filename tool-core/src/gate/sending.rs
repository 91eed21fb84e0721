//! What the writer of a request asks of the gate.

use super::Access;
use super::rules::Route;
use crate::label::Label;
use crate::schema::Dialect;

impl Access {
    /// Whether data with this label may be sent to this caller's destination.
    pub(crate) fn may_send(&self, label: &Label) -> bool {
        !self.enforces() || self.objection(label).is_none()
    }
}

impl Route {
    pub(crate) fn dialect(&self) -> Dialect {
        let plain = self.provider.adapter.dialect();
        plain.strict().filter(|_| self.configuration.strict).unwrap_or(plain)
    }
}
