//! What the writer of a request asks of the gate.

use super::Access;
use crate::label::Label;

impl Access {
    /// Whether data with this label may be sent to this caller's destination.
    pub(crate) fn may_send(&self, label: &Label) -> bool {
        !self.enforces() || self.excess(label).is_none()
    }
}
