#[tokio::test]
#[ignore = "needs Chromium and Node; run .ci/steps/browser"]
async fn the_tour_works_in_chromium() {
    let folder = tempfile::tempdir().unwrap();
    let service = crate::desk::start(&folder, &[]).await;
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/interop/console/helpdesk.js");
    let mut node = tokio::process::Command::new("node");
    assert!(node.args([script, &service.url]).kill_on_drop(true).status().await.unwrap().success());
}
