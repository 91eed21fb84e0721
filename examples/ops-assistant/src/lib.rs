//! An assistant for the operators of a small website: its state, its tools and their registry.

mod app;
mod sample;
pub mod tools;

use page_tools::PageTools;
use tool_core::registry;

pub use crate::app::App;
use crate::tools::{
    DescribeTable, GetEnv, ListAccounts, ListTables, ProbeUrl, SearchLog, SearchManual, SearchSource, StartJob,
};

registry! {
    pub TOOLS for App: [
        SearchManual,
        ..PageTools,
        StartJob,
        SearchSource,
        ListTables,
        DescribeTable,
        SearchLog,
        GetEnv,
        ProbeUrl,
        ListAccounts,
    ]
}
