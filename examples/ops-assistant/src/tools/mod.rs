//! The application's own tools, one topic a file.

mod accounts;
mod environment;
mod files;
mod jobs;
mod manual;
mod probe;
mod schema;

pub use self::accounts::ListAccounts;
pub use self::environment::GetEnv;
pub use self::files::{LogFile, SearchLog, SearchSource, SourceTree};
pub use self::jobs::StartJob;
pub use self::manual::SearchManual;
pub use self::probe::ProbeUrl;
pub use self::schema::{DescribeTable, ListTables};
