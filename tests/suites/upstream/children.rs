//! What a child gets, and when it ends.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::json;
use tool_core::Policy;
use tool_core::upstream::{self, Upstream};

use crate::{FIXTURE, Rig, call, caller, cause, eventually, gate};

/// Names the fixture's folder to a copy of this program, which is then killed.
const HOST: &str = "UPSTREAM_TEST_FOLDER";

async fn ends(pid: &str) {
    // An orphan stays a zombie in a container whose first process reaps none.
    let is_gone = || fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, |stat| stat.contains(") Z "));
    eventually(async || is_gone()).await;
}

#[tokio::test]
async fn it_gets_only_the_variables_that_the_policy_names() {
    let rig = Rig::with(|upstream| upstream.with_env(["CARGO_PKG_NAME", "COLOUR=a=b"]), |_| {});
    let result = rig.call("act", json!({"do": "environment"})).await;
    let mut got: BTreeMap<String, String> = serde_json::from_str(result.text()).unwrap();
    assert_eq!((got.remove("PATH"), got.remove("HOME")), (env::var("PATH").ok(), env::var("HOME").ok()));
    assert_eq!(json!(got), json!({"CARGO_PKG_NAME": env!("CARGO_PKG_NAME"), "COLOUR": "a=b"}));

    let rig = Rig::with(|upstream| upstream.with_env(["NO_SUCH_VARIABLE"]), |_| {});
    assert!(cause(&rig.call("echo", json!({"text": "a"})).await).ends_with("`NO_SUCH_VARIABLE` is not set"));
}

#[tokio::test]
async fn calls_at_once_share_one_child() {
    let rig = Rig::new();
    let calls = (0..50).map(|number| rig.call("echo", json!({"text": number.to_string()})));
    for (number, result) in futures_util::future::join_all(calls).await.iter().enumerate() {
        assert_eq!(result.text(), format!(r#"{{"text":"{number}"}}"#));
    }
    assert_eq!(rig.lines("starts").len(), 1);
}

#[tokio::test]
async fn closing_lets_it_exit_and_a_later_call_starts_another() {
    let rig = Rig::new();
    rig.assert_works().await;
    upstream::close(&rig.gate).await;
    assert_eq!(rig.received("the input ended").len(), 1);
    rig.assert_works().await;
    assert_eq!(rig.lines("starts").len(), 2);
}

#[tokio::test]
async fn one_that_outlasts_its_input_gets_sigterm_and_time_to_save() {
    const SAVING: &str = r#"trap 'echo saving >&2; sleep 1; echo >"$1/saved"; exit' TERM; "$0" "$1"; sleep 60 & wait"#;
    let with_saving_server = async |is_closed: bool| {
        let rig = Rig::new();
        let gate = gate(Upstream::command(["sh", "-c", SAVING, FIXTURE, rig.folder.path().to_str().unwrap()]), |_| {});
        assert!(!call(&gate.access(caller()).unwrap(), "echo", json!({"text": "a"})).await.is_error());
        if is_closed {
            upstream::close(&gate).await;
            assert!(rig.path("saved").exists());
        }
        drop(gate);
        eventually(async || rig.path("saved").exists()).await;
    };
    tokio::join!(with_saving_server(true), with_saving_server(false));
}

#[tokio::test]
async fn one_that_ignores_sigterm_is_killed() {
    let rig = Rig::new();
    rig.write("mode", "stubborn");
    let deaf = ["sh", "-c", r#"trap '' TERM; "$0" "$1"; true"#, FIXTURE, rig.folder.path().to_str().unwrap()];
    let gate = gate(Upstream::command(deaf), |_| {});
    assert!(!call(&gate.access(caller()).unwrap(), "echo", json!({"text": "a"})).await.is_error());
    upstream::close(&gate).await;
    ends(&rig.lines("starts")[0]).await;
}

#[tokio::test]
async fn it_ends_with_its_place_in_the_policy_or_with_the_gate() {
    let rig = Rig::new();
    rig.write("mode", "stubborn");
    rig.assert_works().await;
    let policy = rig.gate.policy();
    rig.gate.replace_policy(policy.clone().with_tool_switch("hello", false)).unwrap();
    rig.assert_works().await;
    let [first] = &rig.lines("starts")[..] else { panic!("an unrelated edit restarted it") };
    rig.gate.replace_policy(Policy::new()).unwrap();
    ends(first).await;

    rig.gate.replace_policy(policy).unwrap();
    rig.assert_works().await;
    let second = rig.lines("starts").remove(1);
    drop(rig.gate);
    ends(&second).await;
}

#[test]
fn a_gate_outlives_a_runtime() {
    let rig = Rig::new();
    for _ in 0..2 {
        tokio::runtime::Runtime::new().unwrap().block_on(rig.assert_works());
    }
}

#[tokio::test]
async fn a_stubborn_server_behind_a_launcher_ends_when_the_program_is_killed() {
    if let Ok(folder) = env::var(HOST) {
        let launcher = Upstream::command(["sh", "-c", r#""$0" "$1"; true"#, FIXTURE, &folder]);
        call(&gate(launcher, |_| {}).access(caller()).unwrap(), "act", json!({"do": "hang"})).await;
        return;
    }
    let rig = Rig::new();
    let mut program = Command::new(env::current_exe().unwrap());
    program.arg("ends_when_the_program_is_killed").env(HOST, rig.folder.path()).stdout(Stdio::null());
    let mut program = program.spawn().unwrap();
    eventually(async || !rig.received("tools/call").is_empty()).await;
    program.kill().unwrap();
    program.wait().unwrap();
    ends(&rig.lines("starts")[0]).await;
}
