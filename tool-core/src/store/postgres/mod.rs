mod address;
mod connections;
mod notices;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::postgres::{PgArgumentBuffer, PgTypeInfo};
use sqlx::{Connection, Encode, PgConnection, Postgres, Type};

use self::address::ServerAddress;
use self::connections::{ConnectionPool, shares_sessions};
use self::notices::Notices;
use super::StoreError;
use super::erased::{StoreFuture, forward_store};
use super::sql::{
    Database, Engine, Flavour, PATIENCE, Row, SqlAttempt, SqlSession, SqlStore, Statement, TextList, failure, migrate,
    patiently,
};
use super::watchers::Watchers;

/// A migration builds indexes over the whole trail.
const LONGEST_MIGRATION: Duration = Duration::from_secs(600);

// The first half of each advisory lock's key is "tool" in ASCII.
const FLAVOUR: Flavour = Flavour {
    find_migrations: "SELECT 1 FROM pg_class WHERE relname = 'tool_core_migrations' AND pg_table_is_visible(oid)",
    begin_alone: "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(1953460076, 0)",
    integer: "BIGINT",
    key: r#"TEXT COLLATE "C""#,
    counter: "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    table_options: "",
    key_table_options: "",
    after_version_1: "ALTER TABLE tool_core_runs ADD PRIMARY KEY USING INDEX tool_core_runs_by_id;
CREATE OR REPLACE FUNCTION tool_core_audit_in_order() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN PERFORM pg_advisory_xact_lock(1953460076, TG_RELID::integer); RETURN NULL; END';
CREATE TRIGGER tool_core_audit_in_order BEFORE INSERT ON tool_core_audit
    FOR EACH STATEMENT EXECUTE FUNCTION tool_core_audit_in_order();",
    // Version 1's trigger made all writers of the trail take turns; now a reader waits for them instead. The last
    // block gives the new tables to the roles that have rights on `tool_core_runs`.
    after_version_2: "DROP TRIGGER IF EXISTS tool_core_audit_in_order ON tool_core_audit;
DROP FUNCTION IF EXISTS tool_core_audit_in_order();
ALTER TABLE tool_core_pieces ADD PRIMARY KEY USING INDEX tool_core_pieces_by_run;
CREATE OR REPLACE FUNCTION tool_core_runs_deleted() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN
        DELETE FROM tool_core_pieces WHERE run = old.id;
        DELETE FROM tool_core_search WHERE run = old.id;
        RETURN NULL;
    END';
CREATE TRIGGER tool_core_runs_deleted AFTER DELETE ON tool_core_runs
    FOR EACH ROW EXECUTE FUNCTION tool_core_runs_deleted();
DO $$ DECLARE given record; BEGIN
    FOR given IN SELECT (aclexplode(relacl)).* FROM pg_class WHERE oid = 'tool_core_runs'::regclass LOOP
        EXECUTE format('GRANT %s ON tool_core_pieces, tool_core_search TO %s', given.privilege_type,
            CASE given.grantee WHEN 0 THEN 'PUBLIC' ELSE given.grantee::regrole::text END);
    END LOOP;
END $$;",
    after_version_3: "ALTER TABLE tool_core_threads ADD PRIMARY KEY USING INDEX tool_core_threads_by_id;
ALTER TABLE tool_core_thread_entries ADD PRIMARY KEY USING INDEX tool_core_thread_entries_by_thread;
CREATE OR REPLACE FUNCTION tool_core_threads_deleted() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN DELETE FROM tool_core_thread_entries WHERE thread = old.id; RETURN NULL; END';
CREATE TRIGGER tool_core_threads_deleted AFTER DELETE ON tool_core_threads
    FOR EACH ROW EXECUTE FUNCTION tool_core_threads_deleted();
DO $$ DECLARE given record; BEGIN
    FOR given IN SELECT (aclexplode(relacl)).* FROM pg_class WHERE oid = 'tool_core_runs'::regclass LOOP
        EXECUTE format('GRANT %s ON tool_core_threads, tool_core_thread_entries TO %s', given.privilege_type,
            CASE given.grantee WHEN 0 THEN 'PUBLIC' ELSE given.grantee::regrole::text END);
    END LOOP;
END $$;",
    elements: |list| format!("jsonb_array_elements(CAST({list} AS jsonb))"),
    among: |query| format!("= ANY (ARRAY({query}))"),
    texts: |list| {
        format!("(SELECT value, n - 1 AS key FROM unnest({list}) WITH ORDINALITY AS list (value, n)) AS list")
    },
    find_text: "strpos",
    names_indexes: false,
    // The setting lasts for this transaction alone.
    durably: Some(
        "CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END",
    ),
};

/// An insert holds this lock, which keeps no other writer out, from before it draws a position until it has ended.
const FIND_TRAIL_WRITERS: &str = "SELECT virtualtransaction FROM pg_locks \
    WHERE relation = 'tool_core_audit'::regclass AND mode = 'RowExclusiveLock' AND granted \
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";

const FIND_NARROW_ENCODING: &str = "SELECT 1 WHERE current_setting('server_encoding') NOT IN ('UTF8', 'SQL_ASCII')";

/// A store in a PostgreSQL database, for replicas on several machines. Clones share their connections.
///
/// ```no_run
/// # async fn example(agent: tool_core::Agent) -> Result<(), tool_core::store::StoreError> {
/// use tool_core::store::PostgresStore;
///
/// let store = PostgresStore::connect("postgres://app@db.internal/app").await?;
/// let agent = agent.with_store(store);
/// # Ok(())
/// # }
/// ```
///
/// The URL's parameters are `sslmode`, `sslrootcert`, `sslcert`, `sslkey`, `options`, `application_name`, `host`,
/// `hostaddr`, `port`, `dbname`, `user`, `password` and `statement-cache-capacity`. Any other is an error. The system's
/// roots are trusted beside an `sslrootcert`, so that parameter demands `verify-full`.
///
/// A commit takes one round trip, whatever the length of its thread, and is durable even where `synchronous_commit` is
/// off. Nothing is set for a session. Errors and `Debug` show the host and the database, never the password, and logs
/// show statements without their parameters.
///
/// When it connects, the store looks whether its connections share the server's sessions, as they do behind a pooler.
/// If so, it prepares no statement and does not listen: a statement then takes four round trips in place of one, and
/// another replica's commit is seen within half a second. `statement-cache-capacity=0` chooses that way without
/// looking.
#[derive(Clone)]
pub struct PostgresStore {
    inner: Arc<SqlStore<PostgresServer>>,
    /// The server and the database, without credentials.
    place: String,
}

forward_store!(PostgresStore, to.inner);

struct PostgresServer {
    connections: Arc<ConnectionPool>,
    /// `None` behind a transaction pooler, where no session can listen.
    notices: Option<Notices>,
}

impl Database for PostgresServer {
    fn flavour(&self) -> &'static Flavour {
        &FLAVOUR
    }

    fn try_fetch(&self, statement: Arc<Statement>) -> SqlAttempt<Vec<Row>> {
        let connections = self.connections.clone();
        Box::pin(async move { connections.run(&statement).await })
    }

    fn try_write(&self, write: Arc<Statement>, _: bool) -> SqlAttempt<Vec<Row>> {
        self.try_fetch(write)
    }

    fn announce(&self, thread: String) {
        if let Some(notices) = &self.notices {
            notices.announce(thread);
        }
    }

    fn listen(&self, watchers: &Arc<Watchers>) {
        if let Some(notices) = &self.notices {
            notices.listen(watchers);
        }
    }

    fn await_records(&self) -> StoreFuture<'_, ()> {
        Box::pin(async move {
            let (mut awaited, mut pause) = (self.trail_writers().await?, Duration::from_millis(1));
            let start = tokio::time::Instant::now();
            while !awaited.is_empty() {
                if start.elapsed() >= PATIENCE {
                    let seconds = PATIENCE.as_secs();
                    let why = format!("a transaction has been writing to `tool_core_audit` for over {seconds} seconds");
                    return Err(StoreError::new(why));
                }
                tokio::time::sleep(pause).await;
                pause = Duration::from_millis(100).min(pause * 2);
                let writing = self.trail_writers().await?;
                awaited.retain(|transaction| writing.contains(transaction));
            }
            Ok(())
        })
    }
}

impl PostgresServer {
    async fn trail_writers(&self) -> Result<Vec<String>, StoreError> {
        let rows = <dyn Database>::fetch(self, Statement::plain(FIND_TRAIL_WRITERS)).await?;
        Ok(rows.into_iter().filter_map(|mut row| row.text()).collect())
    }
}

impl PostgresStore {
    /// Connects to a `postgres://` URL, and creates the tables on first use. What the URL leaves out is
    /// taken from `PGPASSWORD` and the other usual variables.
    ///
    /// Unless `sslmode` says otherwise, a server that is not on this machine must use TLS and prove its name.
    pub async fn connect(url: &str) -> Result<Self, StoreError> {
        let invalid = |why| StoreError::new(format!("the PostgreSQL URL is invalid: {why}"));
        let address = address::parse(url).map_err(invalid)?;
        let place = address.place();
        let has_sessions = prepare(&address).await.map_err(|error| error.opening(place.escape_debug()))?;
        let connections = Arc::new(ConnectionPool::new(address.options.clone(), has_sessions));
        let notices = has_sessions.then(|| Notices::new(connections.clone(), address.options));
        Ok(Self { inner: Arc::new(SqlStore::new(PostgresServer { connections, notices })), place })
    }

    /// Closes the connections of all clones, once their statements have ended. Nothing is lost without
    /// this call.
    pub async fn close(&self) {
        let PostgresServer { connections, notices } = &self.inner.database;
        notices.iter().for_each(Notices::stop_listening);
        connections.close().await;
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore").field("place", &self.place).finish_non_exhaustive()
    }
}

/// Brings the tables up to date, and tells whether each connection has a session of the server to itself.
async fn prepare(address: &ServerAddress) -> Result<bool, StoreError> {
    let mut connection = patiently(PgConnection::connect_with(&address.options)).await?.map_err(|error| {
        let is_about_tls = match &error {
            sqlx::Error::Io(error) => error.kind() == std::io::ErrorKind::InvalidData,
            error => matches!(error, sqlx::Error::Tls(_)),
        };
        if !is_about_tls || !address.verifies_by_default {
            return failure(error);
        }
        StoreError::new(format!(
            "{error}. A server on another machine must prove its name: give its authority's certificate as \
             `sslrootcert`, or state `sslmode=disable` if the network is trusted"
        ))
    })?;
    {
        let mut session = Postgres::unprepared_session(&mut connection);
        if !patiently(session.fetch(&Statement::plain(FIND_NARROW_ENCODING))).await?.map_err(failure)?.is_empty() {
            return Err(StoreError::new("the database's encoding cannot hold every text; create it with UTF8"));
        }
        let slow = |_| StoreError::new("the tables could not be brought up to date within ten minutes");
        tokio::time::timeout(LONGEST_MIGRATION, migrate(&mut session, &FLAVOUR)).await.map_err(slow)??;
    }
    let has_sessions =
        address.prepares && !patiently(shares_sessions(&mut connection, &address.options)).await?.map_err(failure)?;
    connection.close().await.map_err(failure)?;
    Ok(has_sessions)
}

impl Encode<'_, Postgres> for TextList {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        Encode::<Postgres>::encode_by_ref(&self.0, buffer)
    }
}

impl Type<Postgres> for TextList {
    fn type_info() -> PgTypeInfo {
        <Vec<String> as Type<Postgres>>::type_info()
    }
}
