//! `digest.sh` as cron runs it: with no terminal, against a mock provider.

use std::fs;
use std::path::Path;
use std::process::Output;

use tool_core::Adapter;
use tool_core_tests::mock_provider::{Answer, MockProvider};

/// What the job printed, and what the team got. Its model reads the issues and the mail, and then makes these posts.
async fn digest(posts: &[&str]) -> (Output, String) {
    let reads = [Answer::call("list_issues", "{}"), Answer::call("read_mail", "{}")];
    let posts = posts.iter().map(|text| Answer::call("post_to_team", &serde_json::json!({"text": text}).to_string()));
    let script = reads.into_iter().chain(posts).chain([Answer::text("Posted.")]);
    let (provider, folder) = (MockProvider::start(Adapter::Ollama, script).await, crate::workplace::new());
    let policy = include_str!("../policy.toml").replace("http://localhost:11434", provider.url());
    fs::write(folder.path().join("policy.toml"), policy).unwrap();

    let programs = Path::new(env!("CARGO_BIN_EXE_repo-assistant")).parent().unwrap();
    let mut job = tokio::process::Command::new("sh");
    job.arg(folder.path().join("digest.sh")).env_clear().env("PATH", format!("{}:/usr/bin:/bin", programs.display()));
    let output = job.output().await.unwrap();
    assert!(provider.saw("6: Check 6 fails") && provider.saw("ring me at home"), "{output:?}");
    (output, fs::read_to_string(folder.path().join("team.txt")).unwrap())
}

#[tokio::test]
async fn it_posts_to_the_team_unasked_after_personal_mail() {
    let (output, team) = digest(&["Six issues are open."]).await;
    assert!(output.status.success(), "{output:?}");
    assert_eq!(team, "Six issues are open.\n");
}

#[tokio::test]
async fn a_second_post_fails_the_job() {
    let (output, team) = digest(&["One.", "Two."]).await;
    assert!(String::from_utf8_lossy(&output.stderr).contains("it is used up"), "{output:?}");
    assert_eq!((output.status.code(), &*team), (Some(1), "One.\n"));
}
