//! Every model here is a script. The tests that need the two servers and bubblewrap are run by `.ci/steps/repo-assistant`.
#![cfg(unix)]

mod digest;
mod replay;
mod workplace;

#[test]
fn the_lock_file_is_current() {
    tool_core::lock::assert_current(&repo_assistant::TOOLS, concat!(env!("CARGO_MANIFEST_DIR"), "/tools.lock"));
}

#[test]
fn the_policy_has_no_warning() {
    let mut check = std::process::Command::new(env!("CARGO_BIN_EXE_repo-assistant"));
    let output = check.args(["check", "--deny-warnings"]).current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}
