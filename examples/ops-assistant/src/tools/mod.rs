//! The application's own tools, one topic a file.

mod accounts;
mod environment;
mod files;
mod jobs;
mod manual;
mod probe;
mod schema;

pub use self::accounts::list_accounts;
pub use self::environment::get_env;
pub use self::files::{LogFile, SourceTree, search_log, search_source};
pub use self::jobs::StartJob;
pub use self::manual::search_manual;
pub use self::probe::probe_url;
pub use self::schema::{describe_table, list_tables};
