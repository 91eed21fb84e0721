use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use page_tools::Pages;
use sqlx::SqlitePool;
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions};
use tool_core::Provide;

use crate::sample;
use crate::tools::{LogFile, SourceTree};

/// Everything that tools work on. Each tool names the one part that it needs, and sees no other.
#[derive(Debug, Clone, Provide)]
pub struct App {
    #[provide]
    database: SqlitePool,
    #[provide]
    pages: Pages,
    #[provide]
    source: SourceTree,
    #[provide]
    log: LogFile,
}

impl App {
    /// Opens the site in `folder`: `site.db`, `site.log` and `source/`. A new folder gets a sample site.
    pub async fn open(folder: &Path) -> anyhow::Result<Self> {
        let options = SqliteConnectOptions::new().filename(folder.join("site.db")).create_if_missing(true);
        let options = options.busy_timeout(Duration::from_secs(20));
        sample::install(folder, &options).await.with_context(|| format!("cannot open the site in {folder:?}"))?;

        // With no upkeep task, the pool belongs to no runtime, and the commands can bring their own.
        let database = SqlitePoolOptions::new().idle_timeout(None).max_lifetime(None).connect_lazy_with(options);
        Ok(Self {
            pages: Pages::new(database.clone()),
            database,
            source: SourceTree(folder.join("source")),
            log: LogFile(folder.join("site.log")),
        })
    }

    /// `$OPS_ASSISTANT_DATA`, or else `ops-assistant` in the user's data folder.
    pub fn folder() -> anyhow::Result<PathBuf> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let user_data = || variable("XDG_DATA_HOME").or_else(|| Some(env::home_dir()?.join(".local/share")));
        variable("OPS_ASSISTANT_DATA")
            .or_else(|| Some(user_data()?.join("ops-assistant")))
            .context("there is no home folder; set OPS_ASSISTANT_DATA to a folder for the site's data")
    }
}
