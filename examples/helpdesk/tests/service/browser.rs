#[tokio::test]
#[ignore = "needs Chromium and Node; run .ci/steps/browser"]
async fn the_chat_works_in_chromium() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/interop/console/helpdesk.js");
    let mut node = tokio::process::Command::new("node");
    assert!(node.args([script, env!("CARGO_BIN_EXE_helpdesk")]).kill_on_drop(true).status().await.unwrap().success());
}
