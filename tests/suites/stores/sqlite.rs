//! The file behind a `SqliteStore`.

use std::fs;
use std::time::Duration;

use sqlx::Executor;
use tool_core::Timestamp;
use tool_core::store::{SqliteStore, Store, Tenants};
use tool_core_tests::stores::SaveWhole;

use crate::place::{Place, stored};
use crate::threads;

#[cfg(unix)]
mod modes {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn mode(place: &Place, name: &str) -> u32 {
        fs::metadata(place.path(name)).unwrap().permissions().mode() & 0o777
    }

    #[tokio::test]
    async fn a_new_store_and_its_folder_are_private() {
        let place = Place::sqlite();
        let store = SqliteStore::open(place.path("new/runs.db")).await.unwrap();
        store.save(&stored("a", 1, "{}")).await.unwrap();

        let modes = ["new", "new/runs.db", "new/runs.db-wal", "new/runs.db-shm"].map(|name| mode(&place, name));
        assert_eq!(modes, [0o700, 0o600, 0o600, 0o600]);
    }

    #[tokio::test]
    async fn opening_makes_an_exposed_store_private() {
        let (place, files) = (Place::sqlite(), ["runs.db", "runs.db-wal", "runs.db-shm"]);
        let in_use = place.open().await;
        in_use.save(&stored("a", 1, "{}")).await.unwrap();
        for name in files {
            fs::set_permissions(place.path(name), fs::Permissions::from_mode(0o664)).unwrap();
        }

        SqliteStore::open_existing(&place.address).await.unwrap().unwrap();
        assert_eq!(mode(&place, "runs.db"), 0o664);
        place.open().await;
        assert_eq!(files.map(|name| mode(&place, name)), [0o600; 3]);
    }

    #[tokio::test]
    async fn a_link_beside_the_store_changes_no_other_files_mode() {
        let place = Place::sqlite();
        fs::write(place.path("notes"), "").unwrap();
        fs::set_permissions(place.path("notes"), fs::Permissions::from_mode(0o644)).unwrap();
        std::os::unix::fs::symlink(place.path("notes"), place.path("runs.db-shm")).unwrap();

        SqliteStore::open(&place.address).await.unwrap_err();
        assert_eq!(mode(&place, "notes"), 0o644);
    }
}

#[tokio::test]
async fn open_existing_creates_nothing() {
    let place = Place::sqlite();
    assert!(SqliteStore::open_existing(place.path("absent/runs.db")).await.unwrap().is_none());
    assert!(SqliteStore::open_existing(&place.address).await.unwrap().is_none());
    assert_eq!(fs::read_dir(&place.folder).unwrap().count(), 0);

    place.execute("CREATE TABLE pages (id INTEGER)").await;
    let before = fs::read(&place.address).unwrap();
    assert!(SqliteStore::open_existing(&place.address).await.unwrap().is_none());
    assert!(fs::read(&place.address).unwrap() == before);

    let run = stored("a", 1, "{}");
    place.open().await.save(&run).await.unwrap();
    let existing = SqliteStore::open_existing(&place.address).await.unwrap().unwrap();
    assert_eq!(existing.load("a").await.unwrap(), Some(run));
}

#[tokio::test]
async fn a_file_that_cannot_be_read_keeps_every_byte() {
    let (newer, foreign) = (Place::sqlite(), Place::sqlite());
    newer.execute("CREATE TABLE tool_core_migrations (version); INSERT INTO tool_core_migrations VALUES (4)").await;
    fs::write(&foreign.address, "These are somebody's notes.\n".repeat(50)).unwrap();

    for (place, cause) in [(newer, "has version 4"), (foreign, "not a database")] {
        let snapshot = || (fs::read(&place.address).unwrap(), fs::metadata(&place.address).unwrap().permissions());
        let before = snapshot();
        let opened = SqliteStore::open(&place.address).await.unwrap_err();
        for error in [opened, SqliteStore::open_existing(&place.address).await.unwrap_err()] {
            assert!(error.to_string().contains(cause) && error.to_string().contains("runs.db"), "{error}");
        }
        assert!(snapshot() == before);
        assert_eq!(fs::read_dir(&place.folder).unwrap().count(), 1);
    }
}

#[tokio::test]
async fn a_path_is_only_a_path() {
    let place = Place::sqlite();
    assert!(SqliteStore::open(&place.folder).await.unwrap_err().to_string().contains("not a regular file"));
    assert!(SqliteStore::open("").await.is_err() && SqliteStore::open(place.path("a\0b")).await.is_err());

    if cfg!(unix) {
        let odd = place.path("runs %41.db?mode=memory");
        SqliteStore::open(&odd).await.unwrap().close().await;
        assert!(fs::read(odd).unwrap().starts_with(b"SQLite format 3"));
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_path_that_cannot_hold_a_store_is_refused_with_the_cause() {
    let place = Place::sqlite();
    let error = SqliteStore::open(place.path("absent/")).await.unwrap_err();
    assert!(error.to_string().contains("os error"), "{error}");

    place.execute("CREATE TABLE pages (id INTEGER)").await;
    let error = SqliteStore::open_existing(place.path("runs.db/runs.db")).await.unwrap_err();
    assert!(error.to_string().contains("Not a directory"), "{error}");

    std::os::unix::fs::symlink(place.path("absent/journal"), place.path("runs.db-journal")).unwrap();
    let error = SqliteStore::open(&place.address).await.unwrap_err();
    assert!(error.to_string().contains("unable to open"), "{error}");
}

#[tokio::test]
async fn opening_waits_for_another_writer_of_the_file() {
    let place = Place::sqlite();
    let mut holder = place.sqlite_connection().await;
    holder.execute("CREATE TABLE pages (id INTEGER); BEGIN IMMEDIATE").await.unwrap();

    let mut opening = std::pin::pin!(SqliteStore::open(&place.address));
    tokio::time::timeout(Duration::from_millis(300), &mut opening).await.unwrap_err();
    holder.execute("ROLLBACK").await.unwrap();
    assert!(opening.await.unwrap().save(&stored("a", 1, "{}")).await.unwrap());
}

#[tokio::test]
async fn a_statement_waits_30_seconds_for_a_lock() {
    let place = Place::sqlite();
    let store = place.open().await;
    store.save(&stored("a", 1, "{}")).await.unwrap();
    let mut holder = place.sqlite_connection().await;
    holder.execute("BEGIN IMMEDIATE").await.unwrap();

    let (start, blocked) = (tokio::time::Instant::now(), stored("b", 1, "{}"));
    let mut saving = std::pin::pin!(store.save(&blocked));
    // It gets its connection on the real clock, which a paused one would skip past.
    tokio::time::timeout(Duration::from_secs(1), &mut saving).await.unwrap_err();
    tokio::time::pause();
    let (error, waited) = (saving.await.unwrap_err(), start.elapsed());
    tokio::time::resume();

    assert!(error.to_string().contains("did not answer") && waited >= Duration::from_secs(30), "{error}");
    holder.execute("ROLLBACK").await.unwrap();
    assert!(store.save(&stored("a", 2, "{}")).await.unwrap());
}

#[cfg(unix)]
#[tokio::test]
async fn dropped_text_leaves_the_files_of_a_store_that_stays_open() {
    const SECRET: &str = "17 Mill Lane";
    let place = Place::sqlite();
    let store = place.open().await;
    let is_on_disk = async || {
        // Closing a file drops this process's locks on it, so another process reads them.
        let mut grep = tokio::process::Command::new("grep");
        grep.args(["-qa", SECRET])
            .args([place.path("runs.db"), place.path("runs.db-wal")])
            .status()
            .await
            .unwrap()
            .success()
    };
    let goes_soon = async || {
        assert!(is_on_disk().await);
        for _ in 0..600 {
            if !is_on_disk().await {
                return;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        panic!("it is still on disk");
    };

    store.save(&stored("purged", 1, SECRET)).await.unwrap();
    assert!(is_on_disk().await);
    store.purge(&Tenants::All, Timestamp::now().plus(Duration::from_secs(1))).await.unwrap();
    assert!(!is_on_disk().await);

    store.save(&stored("ended", 1, SECRET)).await.unwrap();
    store.save(&stored("ended", 2, "{}")).await.unwrap();
    goes_soon().await;

    store.commit(&threads::append("chat", 1, &[SECRET])).await.unwrap();
    store.commit(&threads::delete("chat", 2)).await.unwrap();
    goes_soon().await;
}
