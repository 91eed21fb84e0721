//! The connections of a store. sqlx's pool would add a round trip to each statement, and knows nothing of tenants.
//!
//! Nothing is ever set for a session, so a pooler may hand the server's connection to anyone.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, PgConnection, Postgres};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};

use crate::store::StoreError;
use crate::store::sql::{Engine, Lane, Row, SqlFault, SqlSession, Statement, failure, patiently};
use crate::support::shares::Shares;

const CONNECTIONS: u32 = 12;

/// How many of them one tenant can take.
const SHARE: usize = 8;

/// A connection that was idle for longer is tested before use. Testing each would double a commit's round trips.
const TRUSTED_IDLE: Duration = Duration::from_secs(1);

/// A connection that takes longer to answer that test is taken for dead.
const LONGEST_PING: Duration = Duration::from_secs(2);

/// Leaves the planner only plans that walk an index in order, until the transaction ends.
const WALK_INDEXES: &str = "; SET LOCAL enable_sort = off; SET LOCAL enable_incremental_sort = off; \
    SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off";

pub(super) struct ConnectionPool {
    options: PgConnectOptions,
    /// Whether each has a session of the server to itself, and so can keep its statements prepared.
    have_sessions: bool,
    shares: Shares<Lane>,
    /// A permit for each connection that may be in use.
    places: Semaphore,
    /// Each with the time of its last answer, the latest last.
    idle: Mutex<Vec<(PgConnection, Instant)>>,
}

impl ConnectionPool {
    pub(super) fn new(options: PgConnectOptions, have_sessions: bool) -> Self {
        let places = Semaphore::new(CONNECTIONS as usize);
        Self { options, have_sessions, shares: Shares::new(SHARE), places, idle: Mutex::default() }
    }

    /// One attempt at a statement, as a transaction of its own. If it is cancelled, its connection closes.
    pub(super) async fn run(&self, statement: &Statement) -> Result<Vec<Row>, SqlFault> {
        let turn = async {
            let share = self.shares.enter(&statement.lane).await.map_err(StoreError::new)?;
            let place = self.places.acquire().await.map_err(|_| failure(sqlx::Error::PoolClosed))?;
            Ok::<_, StoreError>((share, place))
        };
        let _turn = patiently(turn).await.map_err(SqlFault::Passing)?.map_err(SqlFault::Lasting)?;
        let mut connection = patiently(self.take()).await.map_err(SqlFault::Passing)??;
        match patiently(self.execute(&mut connection, statement)).await {
            Ok(Ok(rows)) => {
                connection.shrink_buffers();
                self.idle().push((connection, Instant::now()));
                Ok(rows)
            }
            Ok(Err(error)) => Err(error.into()),
            Err(silence) => {
                self.forget_idle();
                Err(SqlFault::Passing(silence))
            }
        }
    }

    async fn execute(&self, connection: &mut PgConnection, statement: &Statement) -> sqlx::Result<Vec<Row>> {
        if self.have_sessions && !statement.walks_index {
            Postgres::session(connection).fetch(statement).await
        } else if self.have_sessions {
            in_transaction(&mut Postgres::session(connection), statement).await
        } else {
            // The transaction keeps the pooler from changing servers between the statement's parsing and its execution.
            in_transaction(&mut Postgres::unprepared_session(connection), statement).await
        }
    }

    async fn take(&self) -> sqlx::Result<PgConnection> {
        let latest = self.idle().pop();
        if let Some((mut connection, answered)) = latest {
            if answered.elapsed() < TRUSTED_IDLE || matches!(timeout(LONGEST_PING, connection.ping()).await, Ok(Ok(())))
            {
                return Ok(connection);
            }
            self.forget_idle();
        }
        PgConnection::connect_with(&self.options).await
    }

    /// After a failover, all old connections are as dead as the one that showed it, and each would cost another wait.
    fn forget_idle(&self) {
        self.idle().clear();
    }

    /// Waits for the statements that are under way.
    pub(super) async fn close(&self) {
        let _all = self.places.acquire_many(CONNECTIONS).await;
        self.places.close();
        let idle = std::mem::take(&mut *self.idle());
        for (connection, _) in idle {
            let _gone_either_way = timeout(LONGEST_PING, connection.close()).await;
        }
    }

    pub(super) fn are_closed(&self) -> bool {
        self.places.is_closed()
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(PgConnection, Instant)>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn in_transaction(session: &mut impl SqlSession, statement: &Statement) -> sqlx::Result<Vec<Row>> {
    let settings = if statement.walks_index { WALK_INDEXES } else { "" };
    session.run(format!("BEGIN ISOLATION LEVEL READ COMMITTED{settings}")).await?;
    let rows = session.fetch(statement).await?;
    session.run("COMMIT".to_owned()).await?;
    Ok(rows)
}

/// Whether a pooler stands in between that gives a connection another of the server's sessions for each transaction.
///
/// Two connections ask in turn which process serves them. With sessions of their own, each always has the same, and
/// not the other's. The turns are uneven, so that a pooler which rotates its servers cannot keep step with them.
pub(super) async fn shares_sessions(first: &mut PgConnection, options: &PgConnectOptions) -> sqlx::Result<bool> {
    const TURNS: [usize; 10] = [0, 1, 0, 0, 1, 0, 1, 1, 0, 1];
    let ask = Statement::plain("SELECT CAST(pg_backend_pid() AS BIGINT)");
    let mut second = PgConnection::connect_with(options).await?;
    let mut served = Vec::new();
    for turn in TURNS {
        let connection = if turn == 0 { &mut *first } else { &mut second };
        let process = Postgres::unprepared_session(connection).fetch(&ask).await?.pop();
        served.push((turn, process.and_then(|mut row| row.integer::<i64>())));
    }
    second.close().await?;
    let is_own = |(turn, process): &(usize, Option<i64>)| served.iter().all(|(by, it)| (by == turn) == (it == process));
    Ok(!served.iter().all(is_own))
}
