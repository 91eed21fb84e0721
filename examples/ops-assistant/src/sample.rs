//! A made-up bicycle shop, so that the tools have something to work on.

use std::path::Path;

use page_tools::Pages;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection};
use tokio::fs;

const FILES: [(&str, &str); 3] = [
    ("site.log", include_str!("../sample/site.log")),
    ("source/checkout.rs", include_str!("../sample/source/checkout.rs")),
    ("source/shipping.rs", include_str!("../sample/source/shipping.rs")),
];

/// Installs the sample if the database has no tables. It never replaces a file.
pub(crate) async fn install(folder: &Path, database: &SqliteConnectOptions) -> anyhow::Result<()> {
    fs::create_dir_all(folder).await?;
    let mut connection = database.connect().await?;
    // Of two processes that start at once, the second waits here and then finds the tables.
    let mut transaction = connection.begin_with("BEGIN IMMEDIATE").await?;
    let tables: u32 = sqlx::query_scalar("SELECT count(*) FROM sqlite_schema").fetch_one(&mut *transaction).await?;
    if tables == 0 {
        sqlx::raw_sql(Pages::SCHEMA).execute(&mut *transaction).await?;
        sqlx::raw_sql(include_str!("../sample/site.sql")).execute(&mut *transaction).await?;
        fs::create_dir_all(folder.join("source")).await?;
        for (name, text) in FILES {
            if !fs::try_exists(folder.join(name)).await? {
                fs::write(folder.join(name), text).await?;
            }
        }
    }
    transaction.commit().await?;
    Ok(connection.close().await?)
}
