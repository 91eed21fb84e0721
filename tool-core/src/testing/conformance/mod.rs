//! What every [`Store`] must do.

mod entries;
mod runs;
mod tenants;
mod threads;
mod trail;

use std::fmt::Debug;
use std::sync::Arc;

use crate::store::{AuditQuery, Phase, RunQuery, Store, StoreError};

/// Checks an empty store against the contract of [`Store`]. The error names the first rule it breaks.
///
/// This is the suite that the built-in stores pass. It needs tokio's executor, and leaves data behind. One
/// process cannot tell whether a commit survives a crash or is atomic across processes: test those yourself.
///
/// ```
/// use tool_core::store::MemoryStore;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), tool_core::store::StoreError> {
/// tool_core::testing::check_store(MemoryStore::new()).await?;
/// # Ok(())
/// # }
/// ```
pub async fn check_store(store: impl Store) -> Result<(), StoreError> {
    let store = Arc::new(store);
    // The suite purges, so it must never be let loose on real runs.
    let mut found = store.audit(&AuditQuery::default()).await?.len();
    for &phase in Phase::ALL {
        found += store.list(&RunQuery::new(phase)).await?.len();
    }
    if found > 0 {
        return Err(StoreError::new("the conformance suite needs an empty store"));
    }
    runs::listing(&store).await?;
    runs::revisions(&store).await?;
    runs::races(&store).await?;
    runs::any_text(&store).await?;
    entries::keeping(&store).await?;
    trail::queries(&store).await?;
    trail::commits(&store).await?;
    runs::due(&store).await?;
    runs::summaries(&store).await?;
    runs::purging(&store).await?;
    tenants::listing(&store).await?;
    tenants::purging(&store).await?;
    threads::revisions(&store).await?;
    threads::listing(&store).await?;
    threads::with_runs(&store).await?;
    threads::races(&store).await?;
    threads::purging(&store).await?;
    threads::waiting(&store).await?;
    trail::races(&store).await
}

type CheckResult = Result<(), StoreError>;

fn require<T: PartialEq + Debug>(rule: &str, found: T, expected: T) -> CheckResult {
    if found == expected {
        return Ok(());
    }
    Err(StoreError::new(format!("breaks the rule that {rule}: expected {expected:?}, found {found:?}")))
}

/// Runs each future as a task of its own.
async fn at_once<T: Send + 'static>(
    futures: impl Iterator<Item = impl Future<Output = Result<T, StoreError>> + Send + 'static>,
) -> Result<Vec<T>, StoreError> {
    futures.collect::<tokio::task::JoinSet<_>>().join_all().await.into_iter().collect()
}
