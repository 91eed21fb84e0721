//! An owner's threads.

use serde::Serialize;

use super::error::ThreadError;
use crate::agent::listing::Page;
use crate::agent::setup::Agent;
use crate::agent::status::RunStatus;
use crate::agent::stored::ThreadHead;
use crate::gate::Actor;
use crate::store::{StoredThread, ThreadQuery};
use crate::support::Timestamp;

/// One page of an owner's threads.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ThreadList {
    /// The one with the newest step first.
    pub threads: Vec<ThreadSummary>,
    /// If there are more, the cursor to give to [`Page::after`].
    pub next: Option<String>,
}

/// A thread in a [`ThreadList`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ThreadSummary {
    /// Its name.
    pub name: String,
    /// The start of its first message. It is empty if the thread is unreadable, or is a transcript of an older
    /// release that has not been opened yet.
    pub title: String,
    /// When its last step was stored.
    pub saved: Timestamp,
    /// How its latest run stands. There is none in those two cases.
    pub status: Option<RunStatus>,
}

impl ThreadSummary {
    fn of(StoredThread { row, head, .. }: StoredThread) -> Self {
        let head = ThreadHead::read(&head).ok();
        let status = head.as_ref().map(|head| head.status);
        Self {
            name: row.key.name,
            title: head.map(|head| head.title.into_owned()).unwrap_or_default(),
            saved: row.saved,
            status,
        }
    }
}

impl Agent {
    /// One page of the threads that `owner` has, newest first. The anonymous actor has none.
    pub async fn threads(&self, owner: &Actor, page: &Page) -> Result<ThreadList, ThreadError> {
        if !(page.keys.is_empty() && page.words.is_empty()) {
            return Err(ThreadError::Filtered);
        }
        let Some(id) = owner.id() else { return Ok(ThreadList { threads: Vec::new(), next: None }) };
        let mut query = ThreadQuery::new(owner.tenant().map(str::to_owned), id.to_owned());
        query.limit = page.limit.saturating_add(1);
        if !page.after.is_empty() {
            let after = page.after.split_once('.').and_then(|(saved, name)| Some((saved.parse().ok()?, name)));
            let (saved, name) = after.ok_or(ThreadError::InvalidCursor)?;
            query.after = Some((Timestamp::from_unix_millis(saved), name.to_owned()));
        }
        let stored = self.store.threads(&query).await?.into_iter();
        let own = stored.filter(|it| (it.row.key.tenant.as_deref(), Some(&*it.row.key.owner)) == owner.identity());
        let mut threads: Vec<_> = own.map(ThreadSummary::of).collect();
        let has_more = threads.len() > page.limit as usize;
        threads.truncate(page.limit as usize);
        let next =
            threads.last().filter(|_| has_more).map(|last| format!("{}.{}", last.saved.unix_millis(), last.name));
        Ok(ThreadList { threads, next })
    }
}
