//! An assistant for the operators of a small website: its state, its tools and their registry.

mod app;
mod sample;
pub mod tools;

use page_tools::PageTools;
use tool_core::registry;

pub use crate::app::App;
use crate::tools::{
    StartJob, describe_table, get_env, list_accounts, list_tables, probe_url, search_log, search_manual, search_source,
};

registry! {
    pub TOOLS for App, explicit: [
        search_manual,
        ..PageTools,
        StartJob,
        search_source,
        list_tables,
        describe_table,
        search_log,
        get_env,
        probe_url,
        list_accounts,
    ]
}
