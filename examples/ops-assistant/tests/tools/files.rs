use std::fs;

use ops_assistant::App;
use ops_assistant::tools::{get_env, search_log, search_source};
use serde_json::json;
use tool_core::testing::call;

use crate::{Site, output};

#[tokio::test]
async fn source_search_gives_file_and_line() {
    let site = Site::new().await;
    let found = output(call::<search_source>(site.app.clone(), json!({ "text": "const gateway_timeout" })).await);
    let text = "const GATEWAY_TIMEOUT: Duration = Duration::from_secs(2);";
    assert_eq!(found, json!([{ "file": "checkout.rs", "line": 1, "text": text }]));
}

#[cfg(unix)]
#[tokio::test]
async fn source_search_enters_folders_but_no_link_or_hidden_file() {
    let site = Site::new().await;
    let source = site.folder.path().join("source");
    fs::create_dir(source.join("deep")).unwrap();
    fs::write(source.join("deep/note"), b"\xff\r\nerror\r\n").unwrap();
    fs::write(source.join(".env"), "error").unwrap();
    std::os::unix::fs::symlink(site.folder.path().join("site.log"), source.join("log")).unwrap();
    fs::remove_file(source.join("checkout.rs")).unwrap();

    let found = output(call::<search_source>(site.app.clone(), json!({ "text": "error" })).await);
    assert_eq!(found, json!([{ "file": "deep/note", "line": 2, "text": "error" }]));
}

#[tokio::test]
async fn log_search_gives_the_matching_lines() {
    let site = Site::new().await;
    let found = output(call::<search_log>(site.app.clone(), json!({ "text": "warn" })).await);
    assert_eq!(found, json!(["2026-03-02T09:30:07Z WARN  payments: the gateway took 1.9 s"]));
}

#[tokio::test]
async fn of_many_long_lines_source_gives_the_first_and_log_the_latest() {
    let site = Site::new().await;
    let lines: Vec<String> = (1..=21).map(|number| format!("{number:é<301}")).collect();
    let cut: Vec<&str> = lines.iter().map(|line| line.strip_suffix('é').unwrap()).collect();
    for file in ["site.log", "source/long"] {
        fs::write(site.folder.path().join(file), lines.join("\n")).unwrap();
    }
    assert_eq!(output(call::<search_log>(site.app.clone(), json!({ "text": "É" })).await), json!(cut[1..]));
    let source = output(call::<search_source>(site.app.clone(), json!({ "text": "É" })).await);
    assert_eq!(source.as_array().unwrap().iter().map(|line| line["text"].clone()).collect::<Vec<_>>(), cut[..20]);
}

#[tokio::test]
async fn the_sample_replaces_no_file() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("site.log"), "a real line").unwrap();
    let app = App::open(folder.path()).await.unwrap();
    assert_eq!(output(call::<search_log>(app, json!({ "text": "" })).await), json!(["a real line"]));
}

#[tokio::test]
async fn the_environment_shows_harmless_values_only() {
    let variables = output(call::<get_env>((), "{}").await);
    assert_eq!(variables["PATH"], std::env::var("PATH").unwrap());
    // Cargo sets this one for every test.
    assert_eq!(variables.get("CARGO_PKG_NAME"), Some(&json!(null)));
}
