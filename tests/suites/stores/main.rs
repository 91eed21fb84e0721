//! The stores, and the promises that rest on them. `.ci/steps/postgres` runs the tests that need a server.

/// Makes a test for each SQL store out of an `async fn(Place)`.
macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[tokio::test]
            async fn sqlite() {
                super::$test(crate::place::Place::sqlite()).await;
            }

            #[tokio::test]
            #[ignore = "needs a PostgreSQL server"]
            async fn postgres() {
                super::$test(crate::place::Place::postgres().await).await;
            }
        }
    )+};
}

mod any;
mod archive;
mod bank;
mod conformance;
mod cost;
mod crashes;
mod crowd;
mod damage;
mod fixture;
mod kills;
mod memory;
mod outages;
mod paging;
mod place;
mod pool;
mod pooler;
mod postgres;
mod races;
mod relay;
mod released;
mod secrecy;
mod simulation;
mod small_saves;
mod sqlite;
mod threads;
mod upgrade;
#[cfg(target_os = "linux")]
mod volume;
mod worker;
