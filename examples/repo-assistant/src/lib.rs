//! An assistant for the repository in `./repo`. Each tool's label says what it really returns and where it really sends.

mod outside;
mod repository;
mod sandbox;

use outside::{comment, fetch_page, label_issue, list_issues, post_to_team, read_issue, read_mail};
use repository::{Files, Git};
use sandbox::run_tests;

tool_core::registry! { pub TOOLS for (): [
    ..Files, ..Git, run_tests, list_issues, read_issue, comment, label_issue, fetch_page, read_mail, post_to_team,
] }
