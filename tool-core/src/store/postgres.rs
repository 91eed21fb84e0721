use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgPoolOptions, PgSslMode};
use sqlx::{ConnectOptions, Connection, PgConnection, PgPool, Postgres};
use url::Url;

use super::sql::{
    Attempt, Database, Engine, Flavour, PATIENCE, Row, Session, Statement, failure, fetch_once, migrate, patiently,
};
use super::storage::Answer;
use super::{StoreError, native_store};

const CONNECTIONS: u32 = 8;

/// A connection that was idle for longer is tested before use. Testing each would double a commit's round trips.
const TRUSTED_IDLE: Duration = Duration::from_secs(1);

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
    elements: |list| format!("jsonb_array_elements(CAST({list} AS jsonb))"),
    among: |query| format!("= ANY (ARRAY({query}))"),
    writes_in_with: true,
};

/// Whatever the server's defaults, a save is durable, and one that loses a race is no error.
///
/// Each statement is planned once, since planning a commit takes longer than running it. That plan must still suit
/// a table that has grown, so it has to walk an index in order.
const SESSION_SETTINGS: &str = "SET default_transaction_isolation = 'read committed'; \
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'; \
    SELECT set_config(name, 'force_generic_plan', false) FROM pg_settings WHERE name = 'plan_cache_mode'; \
    SELECT set_config(name, 'off', false) FROM pg_settings \
    WHERE name IN ('enable_seqscan', 'enable_bitmapscan', 'enable_sort', 'enable_incremental_sort', 'jit')";

/// An insert holds this lock, which keeps no other writer out, from before it draws a position until it has ended.
const FIND_TRAIL_WRITERS: &str = "SELECT virtualtransaction FROM pg_locks \
    WHERE relation = 'tool_core_audit'::regclass AND mode = 'RowExclusiveLock' AND granted \
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";

const FIND_NARROW_ENCODING: &str = "SELECT 1 WHERE current_setting('server_encoding') NOT IN ('UTF8', 'SQL_ASCII')";

/// sqlx would ignore any other, and log its value, which may be a password.
const URL_PARAMETERS: &[&str] = &[
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "statement-cache-capacity",
    "user",
];

/// A store in a PostgreSQL database, for replicas on several machines. Clones share their connections.
///
/// ```no_run
/// # async fn example(agent: tool_core::Agent) -> Result<(), tool_core::store::StoreError> {
/// use tool_core::store::PostgresStore;
///
/// let store = PostgresStore::connect("postgres://app@db.internal/app?sslmode=verify-full").await?;
/// let agent = agent.with_store(store);
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct PostgresStore {
    storage: Arc<Server>,
    /// The server and the database, without credentials.
    place: String,
}

native_store!(PostgresStore);

struct Server(PgPool);

impl Database for Server {
    fn flavour(&self) -> &'static Flavour {
        &FLAVOUR
    }

    fn try_fetch(&self, statement: Arc<Statement>) -> Attempt<Vec<Row>> {
        Box::pin(fetch_once(self.0.clone(), statement))
    }

    fn try_write(&self, write: Arc<Statement>, _: bool) -> Attempt<bool> {
        let rows = fetch_once(self.0.clone(), write);
        Box::pin(async move { Ok(!rows.await?.is_empty()) })
    }

    fn await_records(&self) -> Answer<'_, ()> {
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

impl Server {
    async fn trail_writers(&self) -> Result<Vec<String>, StoreError> {
        let rows = <dyn Database>::fetch(self, Statement::plain(FIND_TRAIL_WRITERS)).await?;
        Ok(rows.into_iter().filter_map(|mut row| row.text()).collect())
    }
}

impl PostgresStore {
    /// Connects to a `postgres://` URL, and creates the tables on first use. What the URL leaves out is
    /// taken from `PGPASSWORD` and the other usual variables.
    pub async fn connect(url: &str) -> Result<Self, StoreError> {
        let options = parse(url).map_err(|why| StoreError::new(format!("the PostgreSQL URL is invalid: {why}")))?;
        let host = options.get_socket().map_or(options.get_host().into(), |folder| folder.to_string_lossy());
        let name = options.get_database().unwrap_or(options.get_username());
        let place = format!("{host}:{}/{name}", options.get_port());
        prepare(&options).await.map_err(|error| error.opening(place.escape_debug()))?;
        let pool = PgPoolOptions::new().max_connections(CONNECTIONS).acquire_timeout(PATIENCE);
        let pool = pool.test_before_acquire(false).before_acquire(|connection, history| {
            Box::pin(async move { Ok(history.idle_for < TRUSTED_IDLE || connection.ping().await.is_ok()) })
        });
        let pool = pool.after_connect(|connection, _| {
            Box::pin(async { Postgres::session(connection).run(SESSION_SETTINGS.to_owned()).await })
        });
        Ok(Self { storage: Arc::new(Server(pool.connect_lazy_with(options))), place })
    }

    /// Closes the connections of all clones, once their statements have ended. Nothing is lost without
    /// this call.
    pub async fn close(&self) {
        self.storage.0.close().await;
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore").field("place", &self.place).finish_non_exhaustive()
    }
}

/// No message quotes the URL: where it is malformed, any part may be a piece of the password.
fn parse(url: &str) -> Result<PgConnectOptions, String> {
    const ENCODE: &str = "percent-encode any of `/?#@&` in the password";
    let url = Url::parse(url).map_err(|error| format!("{error}; {ENCODE}"))?;
    if !matches!(url.scheme(), "postgres" | "postgresql") || !url.has_authority() {
        return Err("it must start with `postgres://`".to_owned());
    }
    if url.path().contains('@') || url.fragment().is_some() {
        return Err(format!("it has a stray `@` or `#`; {ENCODE}"));
    }
    if url.query_pairs().any(|(name, _)| !URL_PARAMETERS.contains(&&*name)) {
        return Err(format!("it has a parameter other than {}", URL_PARAMETERS.join(", ")));
    }
    let options = PgConnectOptions::from_url(&url)
        .map_err(|_| "`sslmode`, a number or an address has a wrong value, or an escape is not UTF-8".to_owned())?;
    let has_root = url.query_pairs().any(|(name, _)| name == "sslrootcert")
        || std::env::var_os("PGSSLROOTCERT").is_some_and(|file| !file.is_empty());
    let is_local = options.get_socket().is_some() || options.get_host().starts_with('/');
    // Below `verify-ca` sqlx ignores the file. At `verify-ca` it trusts the system's roots too, and so anyone's
    // public certificate.
    if has_root && !is_local && !matches!(options.get_ssl_mode(), PgSslMode::VerifyFull | PgSslMode::Disable) {
        return Err("a root certificate (`sslrootcert` or PGSSLROOTCERT) protects nothing without \
                    `sslmode=verify-full`; add that. The system's roots are trusted as well"
            .to_owned());
    }
    Ok(options)
}

/// On a connection of its own: the pool would retry a refusal until it times out, and lose the cause.
async fn prepare(options: &PgConnectOptions) -> Result<(), StoreError> {
    let mut connection = patiently(PgConnection::connect_with(options)).await?.map_err(failure)?;
    {
        let mut session = Postgres::session(&mut connection);
        if !patiently(session.fetch(&Statement::plain(FIND_NARROW_ENCODING))).await?.map_err(failure)?.is_empty() {
            return Err(StoreError::new("the database's encoding cannot hold every text; create it with UTF8"));
        }
        let slow = |_| StoreError::new("the tables could not be brought up to date within ten minutes");
        tokio::time::timeout(LONGEST_MIGRATION, migrate(&mut session, &FLAVOUR)).await.map_err(slow)??;
    }
    connection.close().await.map_err(failure)
}
