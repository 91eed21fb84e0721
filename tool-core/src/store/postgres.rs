use std::fmt;
use std::sync::Arc;

use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, PgConnection, Postgres};
use url::Url;

use super::StoreError;
use super::sql::{Database, Engine, Flavour, PATIENCE, Session, failure, migrate, patiently, sql_store};

const CONNECTIONS: u32 = 8;

// The first half of each advisory lock's key is "tool" in ASCII.
const FLAVOUR: Flavour = Flavour {
    find_migrations: "SELECT 1 FROM pg_class WHERE relname = 'tool_core_migrations' AND pg_table_is_visible(oid)",
    begin_alone: "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(1953460076, 0)",
    integer: "BIGINT",
    key: r#"TEXT COLLATE "C""#,
    counter: "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    table_options: "",
    // Without the trigger a record could commit after one with a higher position, and a reader who pages
    // through the trail would never see it.
    after_version_1: "ALTER TABLE tool_core_runs ADD PRIMARY KEY USING INDEX tool_core_runs_by_id;
CREATE OR REPLACE FUNCTION tool_core_audit_in_order() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN PERFORM pg_advisory_xact_lock(1953460076, TG_RELID::integer); RETURN NULL; END';
CREATE TRIGGER tool_core_audit_in_order BEFORE INSERT ON tool_core_audit
    FOR EACH STATEMENT EXECUTE FUNCTION tool_core_audit_in_order();",
};

/// Whatever the server's defaults, a save is durable, and one that loses a race is no error.
const SESSION_SETTINGS: &str = "SET default_transaction_isolation = 'read committed'; \
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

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
    database: Arc<dyn Database>,
    /// The server and the database, without credentials.
    place: String,
}

sql_store!(PostgresStore);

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
        let pool = pool.after_connect(|connection, _| {
            Box::pin(async { Postgres::session(connection).run(SESSION_SETTINGS.to_owned()).await })
        });
        Ok(Self { database: Arc::new(pool.connect_lazy_with(options)), place })
    }

    /// Closes the connections of all clones, once their statements have ended. Nothing is lost without
    /// this call.
    pub async fn close(&self) {
        self.database.close().await;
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
    PgConnectOptions::from_url(&url)
        .map_err(|_| "`sslmode`, a number or an address has a wrong value, or an escape is not UTF-8".to_owned())
}

/// On a connection of its own: the pool would retry a refusal until it times out, and lose the cause.
async fn prepare(options: &PgConnectOptions) -> Result<(), StoreError> {
    let mut connection = patiently(PgConnection::connect_with(options)).await?.map_err(failure)?;
    patiently(async {
        let mut session = Postgres::session(&mut connection);
        if !session.fetch(FIND_NARROW_ENCODING, Vec::new()).await.map_err(failure)?.is_empty() {
            return Err(StoreError::new("the database's encoding cannot hold every text; create it with UTF8"));
        }
        migrate(&mut session, &FLAVOUR).await
    })
    .await??;
    connection.close().await.map_err(failure)
}
