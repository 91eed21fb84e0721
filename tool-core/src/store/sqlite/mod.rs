mod writes;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{fmt, fs, io};

use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::sqlite::{SqliteArgumentsBuffer, SqliteConnectOptions, SqlitePoolOptions, SqliteSynchronous, SqliteTypeInfo};
use sqlx::{Connection, Encode, Sqlite, SqliteConnection, SqlitePool, Type};

use self::writes::Writes;
use super::StoreError;
use super::erased::{StoreFuture, forward_store};
use super::sql::{
    Database, Engine, Flavour, Lane, PATIENCE, Row, SqlAttempt, SqlFault, SqlSession, SqlStore, Statement, TextList,
    failure, installed_version, migrate, patiently,
};
use crate::support::shares::Shares;

/// For reading. Writes have one more.
const CONNECTIONS: u32 = 6;

/// How many of them one tenant can take.
const SHARE: usize = 4;

const FLAVOUR: Flavour = Flavour {
    find_migrations: "SELECT name FROM sqlite_schema WHERE name = 'tool_core_migrations'",
    begin_alone: "PRAGMA busy_timeout = 600000; BEGIN IMMEDIATE",
    integer: "INTEGER",
    key: "TEXT",
    counter: "INTEGER PRIMARY KEY",
    table_options: " STRICT",
    key_table_options: " STRICT, WITHOUT ROWID",
    after_version_1: "",
    after_version_2: "CREATE TRIGGER tool_core_runs_deleted AFTER DELETE ON tool_core_runs BEGIN
    DELETE FROM tool_core_pieces WHERE run = old.id;
    DELETE FROM tool_core_search WHERE run = old.id;
END;",
    after_version_3: "CREATE TRIGGER tool_core_threads_deleted AFTER DELETE ON tool_core_threads BEGIN
    DELETE FROM tool_core_thread_entries WHERE thread = old.id;
END;",
    elements: |list| format!("json_each({list})"),
    among: |query| format!("IN ({query})"),
    texts: |list| format!("json_each({list})"),
    find_text: "instr",
    names_indexes: true,
    durably: None,
};

/// A store in one file, for any number of processes on one machine. Clones share their connections.
///
/// ```no_run
/// # async fn example(agent: tool_core::Agent) -> Result<(), tool_core::store::StoreError> {
/// use tool_core::store::SqliteStore;
///
/// let agent = agent.with_store(SqliteStore::open("runs.db").await?);
/// # Ok(())
/// # }
/// ```
///
/// Commits that queue up in one process share a transaction, which takes up to 8 of each tenant, and up to 64 that have no
/// tenant. So a disk that syncs 100 times a second stores at most 800 commits a second for one tenant.
///
/// A reader of a thread learns of another process's commit within half a second.
///
/// Deleted text is overwritten. The write-ahead log is emptied after a purge, and five seconds after a run has changed
/// or a thread was deleted. If a reader is in the way, that is tried again every five seconds.
#[derive(Clone)]
pub struct SqliteStore {
    inner: Arc<SqlStore<File>>,
    path: PathBuf,
}

forward_store!(SqliteStore, to.inner);

struct File {
    pool: SqlitePool,
    shares: Arc<Shares<Lane>>,
    writes: Arc<Writes>,
}

impl Database for File {
    fn flavour(&self) -> &'static Flavour {
        &FLAVOUR
    }

    fn try_fetch(&self, statement: Arc<Statement>) -> SqlAttempt<Vec<Row>> {
        let (pool, shares) = (self.pool.clone(), self.shares.clone());
        let read = async move {
            let _share = shares.enter(&statement.lane).await.map_err(StoreError::new).map_err(SqlFault::Lasting)?;
            let mut connection = pool.acquire().await?;
            Ok(Sqlite::session(&mut connection).fetch(&statement).await?)
        };
        Box::pin(async move { patiently(read).await.map_err(SqlFault::Lasting)? })
    }

    fn try_write(&self, write: Arc<Statement>, repeated: bool) -> SqlAttempt<Vec<Row>> {
        let writes = self.writes.clone();
        let stored = async move { if repeated { writes.alone(&write).await } else { writes.together(write).await } };
        Box::pin(async move { patiently(stored).await.map_err(SqlFault::Lasting)? })
    }

    fn scrub_soon(&self) {
        self.writes.empty_log_soon();
    }

    fn scrub(&self) -> StoreFuture<'_, ()> {
        Box::pin(async {
            if !self.writes.empty_log().await.map_err(failure)? {
                self.writes.empty_log_soon();
            }
            Ok(())
        })
    }
}

/// SQLite has no arrays, so a list goes as JSON.
impl Encode<'_, Sqlite> for TextList {
    fn encode_by_ref(&self, buffer: &mut SqliteArgumentsBuffer) -> Result<IsNull, BoxDynError> {
        Encode::<Sqlite>::encode(serde_json::to_string(&self.0)?, buffer)
    }
}

impl Type<Sqlite> for TextList {
    fn type_info() -> SqliteTypeInfo {
        <String as Type<Sqlite>>::type_info()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum IfAbsent {
    Create,
    Leave,
}

impl SqliteStore {
    /// Opens the store at `path`, creating it and its folder on first use. On Unix, only the file's
    /// owner can read it afterwards.
    ///
    /// `path` is always a file's name, never a URI or `:memory:`.
    pub async fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        let path = path.as_ref();
        create_file(path).map_err(|error| StoreError::new(error).opening(format_args!("{path:?}")))?;
        let gone = || StoreError::new("it leads to no file").opening(format_args!("{path:?}"));
        Self::open_file(path, IfAbsent::Create).await?.ok_or_else(gone)
    }

    /// Opens the store at `path` if there is one. It creates no store and changes no permissions, which
    /// suits commands that only read.
    pub async fn open_existing(path: impl AsRef<Path>) -> Result<Option<Self>, StoreError> {
        Self::open_file(path.as_ref(), IfAbsent::Leave).await
    }

    /// Closes the connections of all clones, once their statements have ended. The last process to close
    /// folds the write-ahead log into the file. Nothing is lost without this call.
    pub async fn close(&self) {
        self.inner.database.writes.close_with_pool().await;
    }

    async fn open_file(path: &Path, if_absent: IfAbsent) -> Result<Option<Self>, StoreError> {
        let open = async {
            let Some(path) = find_file(path).map_err(StoreError::new)? else { return Ok(None) };
            let options = SqliteConnectOptions::new()
                .filename(&path)
                .busy_timeout(PATIENCE)
                .synchronous(SqliteSynchronous::Full)
                // On macOS a plain fsync stops at the drive's cache.
                .pragma("fullfsync", "ON")
                // A dropped transcript must not live on in free pages.
                .pragma("secure_delete", "ON")
                // Nor may it spill into a temporary file while a statement works on it.
                .pragma("temp_store", "MEMORY");
            let mut connection = SqliteConnection::connect_with(&options).await.map_err(failure)?;
            let found = prepare(&mut Sqlite::session(&mut connection), &path, if_absent).await;
            connection.close().await.map_err(failure)?;
            let pool = SqlitePoolOptions::new().max_connections(CONNECTIONS).acquire_timeout(PATIENCE);
            let pool = pool.test_before_acquire(false).connect_lazy_with(options);
            let file = File { writes: Arc::new(Writes::new(pool.clone())), pool, shares: Arc::new(Shares::new(SHARE)) };
            Ok(found?.then(|| Self { inner: Arc::new(SqlStore::new(file)), path }))
        };
        open.await.map_err(|error: StoreError| error.opening(format_args!("{path:?}")))
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqliteStore").field("path", &self.path).finish_non_exhaustive()
    }
}

/// Whether there is a store now. Nothing is changed before the file is known to be one that we can read.
async fn prepare(session: &mut dyn SqlSession, path: &Path, if_absent: IfAbsent) -> Result<bool, StoreError> {
    let installed = installed_version(session, &FLAVOUR).await?;
    match if_absent {
        IfAbsent::Leave if installed == 0 => return Ok(false),
        IfAbsent::Leave => {}
        IfAbsent::Create => {
            let exposed = |error| StoreError::new(format!("it cannot be made private to its owner: {error}"));
            make_private(path).map_err(exposed)?;
            patiently(switch_to_wal(session)).await?.map_err(failure)?;
        }
    }
    migrate(session, &FLAVOUR).await.map(|()| true)
}

/// SQLite does not wait for the lock that this needs, lest two processes wait for each other.
async fn switch_to_wal(session: &mut dyn SqlSession) -> sqlx::Result<()> {
    const BUSY: u32 = 5;
    let is_busy = |code: &str| code.parse::<u32>().is_ok_and(|extended| extended & 0xff == BUSY);
    loop {
        match session.run("PRAGMA journal_mode = WAL".to_owned()).await {
            Err(sqlx::Error::Database(error)) if error.code().is_some_and(|code| is_busy(&code)) => {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            done => return done,
        }
    }
}

/// Closing any descriptor of a file drops every lock that the process has on it, SQLite's included. So
/// only a new file is opened here, and nobody finds it before it is closed again.
static CREATING: Mutex<()> = Mutex::new(());

fn create_file(path: &Path) -> io::Result<()> {
    let (mut folder, mut file) = (fs::DirBuilder::new(), fs::OpenOptions::new());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        folder.mode(0o700);
        file.mode(0o600);
    }
    path.parent().map_or(Ok(()), |parent| folder.recursive(true).create(parent))?;
    let _alone = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
    match file.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

/// The absolute path, which SQLite cannot take for a URI and a change of directory cannot move.
fn find_file(path: &Path) -> io::Result<Option<PathBuf>> {
    let _alone = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
    match path.canonicalize() {
        Ok(path) if path.is_file() => Ok(Some(path)),
        Ok(_) => Err(io::Error::other("it is not a regular file")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// SQLite gives the files that it creates later the mode of the main one.
#[cfg(unix)]
fn make_private(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;

    for suffix in ["", "-wal", "-shm"] {
        let mut file = path.as_os_str().to_owned();
        file.push(suffix);
        let narrowed = fs::symlink_metadata(&file).and_then(|found| match found.permissions().mode() {
            mode if mode & 0o077 == 0 || !found.is_file() => Ok(()),
            mode => fs::set_permissions(&file, fs::Permissions::from_mode(mode & 0o700)),
        });
        narrowed.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
    }
    Ok(())
}

#[cfg(not(unix))]
fn make_private(_: &Path) -> io::Result<()> {
    Ok(())
}
