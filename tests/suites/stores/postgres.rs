//! Connecting to PostgreSQL, and settings that its administrator may have chosen.

use tool_core::store::{PostgresStore, Store};
use tool_core::testing::check_store;
use tool_core_tests::stores::SaveWhole;

use crate::place::{Place, server, stored};

pub fn password() -> String {
    server().split([':', '@']).nth(2).unwrap().to_owned()
}

async fn refusal(url: &str) -> String {
    let error = PostgresStore::connect(url).await.unwrap_err();
    format!("{error} {error:?}")
}

#[tokio::test]
async fn a_malformed_url_is_refused_without_quoting_it() {
    // It never answers, so a URL that got as far as connecting would fail in another way.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap();
    for url in [
        "hunter2".to_owned(),
        format!("mysql://app:hunter2@{host}/app"),
        format!("postgres:app:hunter2@{host}/app"),
        format!("postgres://app:hunter2/x@{host}/app"),
        format!("postgres://{host}/hunter2@{host}/app"),
        format!("postgres://{host}#hunter2@{host}/app"),
        format!("postgres://{host}?hunter2@{host}/app"),
        format!("postgres://app@{host}/app?sslpassword=hunter2"),
        format!("postgres://app@{host}/app?sslmode=hunter2"),
        format!("postgres://app:hunter2%ff@{host}/app"),
    ] {
        let error = refusal(&url).await;
        assert!(error.contains("URL is invalid") && !error.contains("hunter2"), "{url}: {error}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_root_certificate_demands_that_the_server_is_verified() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://app@{}/app?sslrootcert=ca.pem", listener.local_addr().unwrap());
    for mode in ["", "&sslmode=allow", "&sslmode=prefer", "&sslmode=require", "&sslmode=verify-ca"] {
        assert!(refusal(&format!("{url}{mode}")).await.contains("without `sslmode=verify-full`"), "{mode}");
    }
    for mode in ["&sslmode=verify-full", "&sslmode=disable"] {
        assert!(refusal(&format!("{url}{mode}")).await.contains("did not answer"), "{mode}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_local_socket_needs_no_verification() {
    let folder = tempfile::TempDir::new().unwrap();
    let error = refusal(&format!("postgres:///app?host={}&sslrootcert=ca.pem", folder.path().display())).await;
    assert!(error.contains("No such file") && !error.contains("verify-full"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_root_certificate_from_the_environment_demands_it_too() {
    let Ok(file) = std::env::var("PGSSLROOTCERT") else {
        // A test cannot safely set a variable in its own process.
        for file in ["ca.pem", ""] {
            let mut again = std::process::Command::new(std::env::current_exe().unwrap());
            again.arg("a_root_certificate_from_the_environment").env("PGSSLROOTCERT", file);
            let report = String::from_utf8(again.output().unwrap().stdout).unwrap();
            assert!(report.contains("ok. 1 passed"), "{report}");
        }
        return;
    };
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let error = refusal(&format!("postgres://app@{}/app", listener.local_addr().unwrap())).await;
    assert_eq!(error.contains("without `sslmode=verify-full`"), !file.is_empty(), "{error}");
}

#[tokio::test(start_paused = true)]
async fn a_silent_server_is_given_up_after_30_seconds() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let error = refusal(&format!("postgres://app:hunter2@{}/app", listener.local_addr().unwrap())).await;
    assert!(error.contains("did not answer within 30 seconds") && !error.contains("hunter2"), "{error}");
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn a_refused_connection_names_the_cause_and_no_password() {
    let wrong = refusal(&format!("{}/postgres", server().replace(&password(), "hunter2"))).await;
    assert!(wrong.contains("password authentication failed") && !wrong.contains("hunter2"), "{wrong}");

    let absent = refusal(&format!("{}/absent", server())).await;
    assert!(absent.contains("\"absent\" does not exist") && !absent.contains(&password()), "{absent}");

    let narrow = Place::postgres_with("TEMPLATE template0 ENCODING LATIN1 LOCALE_PROVIDER libc").await;
    assert!(refusal(&narrow.address).await.contains("create it with UTF8"));
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn the_servers_defaults_do_not_weaken_a_save() {
    let place = Place::postgres().await;
    let name = place.address.rsplit('/').next().unwrap();
    place.execute(&format!("ALTER DATABASE {name} SET default_transaction_isolation = serializable")).await;
    place.execute(&format!("ALTER DATABASE {name} SET synchronous_commit = off")).await;
    let store = place.open().await;
    // A deferred trigger runs as the transaction commits. A renewal changes no revision, and need not be durable.
    let insist = "CREATE FUNCTION insist() RETURNS trigger LANGUAGE plpgsql AS
            $$BEGIN ASSERT current_setting('synchronous_commit') = 'on'; RETURN NULL; END$$;
        CREATE CONSTRAINT TRIGGER insist AFTER INSERT OR UPDATE OF revision ON tool_core_runs
            INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION insist();
        CREATE CONSTRAINT TRIGGER insist AFTER INSERT ON tool_core_audit
            INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION insist()";
    place.execute(insist).await;

    check_store(store).await.unwrap();
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn a_role_that_cannot_create_tables_uses_a_store_in_its_own_schema() {
    let (place, role) = (Place::postgres().await, format!("role_{}", fastrand::u64(..)));
    place.execute("CREATE SCHEMA agents").await;
    let url = format!("{}?options=-c%20search_path%3Dagents", place.address);
    PostgresStore::connect(&url).await.unwrap().close().await;
    place
        .execute(&format!(
            "CREATE ROLE {role} LOGIN PASSWORD '{}';
             GRANT USAGE ON SCHEMA agents TO {role};
             GRANT SELECT ON agents.tool_core_migrations TO {role};
             GRANT SELECT, INSERT ON agents.tool_core_audit TO {role};
             GRANT SELECT, INSERT, UPDATE, DELETE
                 ON agents.tool_core_runs, agents.tool_core_pieces, agents.tool_core_search,
                    agents.tool_core_threads, agents.tool_core_thread_entries TO {role}",
            password()
        ))
        .await;

    check_store(PostgresStore::connect(&url.replace("tester", &role)).await.unwrap()).await.unwrap();
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn a_lost_connection_is_replaced() {
    let place = Place::postgres().await;
    let store = place.open().await;
    assert!(store.save(&stored("a", 1, "{}")).await.unwrap());

    let ended = "SELECT pg_terminate_backend(pid, 10000)::text FROM pg_stat_activity \
                 WHERE datname = current_database() AND pid <> pg_backend_pid()";
    assert!(!place.texts(ended).await.is_empty());

    assert!(store.save(&stored("a", 2, "{}")).await.unwrap());
}

#[tokio::test]
#[ignore = "needs a PostgreSQL server"]
async fn an_id_too_long_for_an_index_is_refused() {
    let (store, mut random) = (Place::postgres().await.open().await, fastrand::Rng::with_seed(5));
    let id: String = (0..2700).map(|_| random.alphanumeric()).collect();

    assert!(store.save(&stored(&id[..2600], 1, "{}")).await.unwrap());
    assert!(store.save(&stored(&id, 1, "{}")).await.unwrap_err().to_string().contains("index row size"));
    assert_eq!(store.load(&id).await.unwrap(), None);

    let mut shared = stored(&id[..1350], 1, "{}");
    shared.row.owner = Some(id[1350..].to_owned());
    assert!(store.save(&shared).await.unwrap_err().to_string().contains("index row size"));
}

/// The error from a server on this machine that has no TLS, and whether the client went on in clear. The URL's
/// `hostaddr` takes any host's name to that server.
async fn without_tls(host: &str, parameters: &str) -> (String, bool) {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url =
        format!("postgres://app@{host}:{}/app?hostaddr=127.0.0.1{parameters}", listener.local_addr().unwrap().port());
    let server = async {
        let (mut client, _) = listener.accept().await.unwrap();
        let mut request = [0; 8];
        client.read_exact(&mut request).await.unwrap();
        let asks_for_tls = request[..4] == [0, 0, 0, 8];
        !asks_for_tls || (client.write_all(b"N").await.is_ok() && client.read_u8().await.is_ok())
    };
    tokio::join!(refusal(&url), server)
}

#[tokio::test]
async fn a_server_on_another_machine_must_use_tls_unless_the_url_says_otherwise() {
    let (error, in_clear) = without_tls("db.test", "").await;
    assert!(!in_clear && error.contains("must prove its name") && error.contains("sslmode=disable"), "{error}");

    for (host, parameters) in
        [("db.test", "&sslmode=disable"), ("db.test", "&sslmode=prefer"), ("localhost", ""), ("[::1]", "")]
    {
        assert!(without_tls(host, parameters).await.1, "{host} {parameters}");
    }
}

#[tokio::test]
async fn a_misspelt_mode_in_the_environment_is_refused() {
    if std::env::var("PGSSLMODE").as_deref() != Ok("verify_full") {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        again.arg("a_misspelt_mode_in_the_environment").env("PGSSLMODE", "verify_full");
        let report = String::from_utf8(again.output().unwrap().stdout).unwrap();
        return assert!(report.contains("ok. 1 passed"), "{report}");
    }
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let error = refusal(&format!("postgres://app@{}/app", listener.local_addr().unwrap())).await;
    assert!(error.contains("PGSSLMODE must be"), "{error}");
}
