//! The lists that were joined last. Most requests offer the same tools as an earlier one.

use std::collections::VecDeque;
use std::sync::{PoisonError, RwLock};

use super::{Declarations, Dialect, TooManyTools, ToolSchema};

const KEPT: usize = 16;

/// Each list with the bit set of its tools, newest first.
#[derive(Default)]
pub(crate) struct RecentLists(RwLock<VecDeque<(Box<[u64]>, Declarations)>>);

impl RecentLists {
    /// The list of `tools`, which must be the same whenever the bit set `offered` is.
    #[inline]
    pub(crate) fn get_or_join<'a>(
        &self,
        dialect: Dialect,
        offered: impl Iterator<Item = u64> + Clone,
        tools: impl Iterator<Item = &'a ToolSchema> + Clone,
    ) -> Result<Declarations, TooManyTools> {
        for (set, list) in self.0.read().unwrap_or_else(PoisonError::into_inner).iter() {
            if list.dialect() == dialect && set.iter().copied().eq(offered.clone()) {
                return Ok(list.clone());
            }
        }
        let list = Declarations::join(dialect, tools)?;
        // No request waits to save another a join.
        if let Ok(mut lists) = self.0.try_write() {
            lists.truncate(KEPT - 1);
            lists.push_front((offered.collect(), list.clone()));
        }
        Ok(list)
    }
}
