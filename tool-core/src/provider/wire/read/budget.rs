//! The bounds on what a reader holds in memory.

use super::Fault;
use crate::provider::wire::error::ReadError;
use crate::provider::wire::json::{List, Object, Raw, raw};

/// The most fields that one reply may keep apart. Each takes over a hundred bytes of memory however short it
/// is, so a bound on bytes alone would be a loose one. Arguments stay one text, and count as one.
const MAX_FIELDS: usize = 1 << 16;

/// What a reply has kept so far. A stream's framing is not kept, and so costs nothing.
pub(super) struct Budget {
    pub(super) max_bytes: usize,
    bytes: usize,
    fields: usize,
}

impl Budget {
    pub(super) fn new(max_bytes: usize) -> Self {
        Self { max_bytes, bytes: 0, fields: 0 }
    }

    pub(super) fn spend(&mut self, bytes: usize, fields: usize) -> Result<(), Fault> {
        self.bytes = self.bytes.saturating_add(bytes);
        self.fields += fields;
        if self.bytes > self.max_bytes {
            return Err(ReadError::TooLarge { limit: self.max_bytes }.into());
        }
        if self.fields > MAX_FIELDS {
            return Err(Fault::invalid(format_args!("it has more than {MAX_FIELDS} fields")));
        }
        Ok(())
    }

    pub(super) fn keep(&mut self, object: &Object) -> Result<(), Fault> {
        self.spend(raw(object).get().len(), object.len() + 1)
    }
}

/// The list of objects at `key`. It is refused as soon as their fields together are too many.
pub(super) fn objects(holder: &Object, key: &str) -> Result<Vec<Object>, Fault> {
    let mut budget = Budget::new(0);
    let read = |member: Raw| {
        let object: Object = serde_json::from_str(member.get())?;
        budget.spend(0, object.len()).map(|()| object)
    };
    holder.read::<List<Raw>>(key)?.into_iter().map(read).collect()
}
