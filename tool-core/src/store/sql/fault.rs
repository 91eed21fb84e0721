//! Which failures may pass by themselves, and how long to wait for that.

use std::time::Duration;

use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::store::StoreError;
use crate::support::{BoxFuture, ids};

/// The longest wait for a connection, for a statement's answer, and for an outage to end.
pub(in crate::store) const PATIENCE: Duration = Duration::from_secs(30);

const FIRST_PAUSE: Duration = Duration::from_millis(4);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// Why one attempt failed. After either kind, the statement may have taken effect.
pub(in crate::store) enum SqlFault {
    /// Another attempt may succeed.
    Passing(StoreError),
    Lasting(StoreError),
}

pub(in crate::store) type SqlAttempt<T> = BoxFuture<'static, Result<T, SqlFault>>;

impl From<sqlx::Error> for SqlFault {
    fn from(error: sqlx::Error) -> Self {
        let passes = match &error {
            sqlx::Error::Io(_) | sqlx::Error::Protocol(_) => true,
            sqlx::Error::Database(error) => {
                // A rival stored a new run while a commit of it and a thread was under way.
                let lost_race = error.is_unique_violation() && error.constraint() == Some("tool_core_runs_by_id");
                lost_race || error.code().is_some_and(|code| is_outage(&code))
            }
            _ => false,
        };
        if passes { Self::Passing(failure(error)) } else { Self::Lasting(failure(error)) }
    }
}

/// PostgreSQL's codes for a broken connection, a server that stops, has crashed or starts, one with too many
/// clients, one that has become a standby, a deadlock, and a race that was lost under a stricter isolation level.
fn is_outage(code: &str) -> bool {
    code.starts_with("08")
        || matches!(code, "57P01" | "57P02" | "57P03" | "57P05" | "53300" | "25006" | "40P01" | "40001")
}

/// Makes attempts until one ends in anything but a passing fault, or [`PATIENCE`] has gone by since the first fault.
/// Each is told whether there was one before it.
///
/// An attempt is a task of its own: a run whose events nobody reads stands still, and must not hold a connection or a
/// lock meanwhile.
pub(super) async fn retrying<T: Send + 'static>(
    mut attempt: impl FnMut(bool) -> SqlAttempt<T>,
) -> Result<T, StoreError> {
    let (mut first_fault, mut pause) = (None, FIRST_PAUSE);
    loop {
        let task = AbortOnDropHandle::new(tokio::spawn(attempt(first_fault.is_some()).in_current_span()));
        let error = match task.await.map_err(StoreError::new)? {
            Ok(answer) => return Ok(answer),
            Err(SqlFault::Lasting(error)) => return Err(error),
            Err(SqlFault::Passing(error)) => error,
        };
        if first_fault.get_or_insert_with(Instant::now).elapsed() >= PATIENCE {
            return Err(StoreError::new(format!("gave up after {} seconds: {}", PATIENCE.as_secs(), error.0)));
        }
        tracing::debug!(%error, "trying a statement again");
        tokio::time::sleep(pause + pause * ids::jitter() / 256).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

pub(in crate::store) async fn patiently<T>(answer: impl Future<Output = T>) -> Result<T, StoreError> {
    let silence = |_| StoreError::new(format!("the database did not answer within {} seconds", PATIENCE.as_secs()));
    tokio::time::timeout(PATIENCE, answer).await.map_err(silence)
}

/// Keeps the message alone: the rest of a PostgreSQL error may quote a row.
pub(in crate::store) fn failure(error: sqlx::Error) -> StoreError {
    const POSTGRES_DISK_FULL: &str = "53100";
    const SQLITE_FULL: &str = "13";
    const SQLITE_IOERR_SHMSIZE: &str = "4874";

    StoreError::new(match error {
        sqlx::Error::Database(error) => match error.code().as_deref() {
            Some(POSTGRES_DISK_FULL) => format!("the database server's disk is full: {}", error.message()),
            Some(SQLITE_FULL) => "the disk is full".to_owned(),
            Some(SQLITE_IOERR_SHMSIZE) => "the disk is full: the store's -shm file cannot grow".to_owned(),
            _ => error.message().to_owned(),
        },
        sqlx::Error::PoolClosed => "the store was closed".to_owned(),
        sqlx::Error::PoolTimedOut => format!("no connection to the database within {} seconds", PATIENCE.as_secs()),
        other => other.to_string(),
    })
}
