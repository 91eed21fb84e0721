//! Grants that last, and runs that nobody watches.

use serde_json::json;
use tool_core_tests::mock_provider::Answer;

use crate::site::Site;

const GRANT: &str = r#"{"tool":"save_draft","under":{"path":"drafts/"},"open":["text"],"times":5,"lasts":"thread"}"#;

/// For each message, its model saves one of these drafts and answers.
async fn saving(paths: &[&str]) -> Site {
    let save = |path| Answer::call("save_draft", &json!({"path": path, "text": "x"}).to_string());
    Site::desk(paths.iter().flat_map(|path| [save(path), Answer::text("Done.")])).await.with_tool("save_draft")
}

#[tokio::test]
async fn a_grant_that_comes_with_an_approval_lasts_until_it_is_revoked() {
    for revoke in ["revoke RUN 1 --as admin", "thread T --revoke 1 --as user"] {
        let site = saving(&["drafts/a", "drafts/b", "drafts/c"]).await;
        let approve = format!("approve {} --as admin --grant", site.suspend("--thread T --as user").await);
        site.run(&format!("{approve} {}", GRANT.replace("drafts", "other"))).await.exits(1).remarks("must cover");
        site.run(&format!("{approve} {GRANT}")).await.exits(0).remarks("a stranger's too");
        let run = site.json("run More. --thread T --as user").await["run"].as_str().unwrap().to_owned();
        assert_eq!(site.done(), ["save drafts/a x", "save drafts/b x"]);

        site.run(&format!("receipt {run} --as user")).await.exits(0).prints("a grant from cli:admin");
        for list in [&format!("grants {run} --as admin"), "thread T --as user"] {
            site.run(list).await.exits(0).prints("save_draft, for 4 more calls");
        }
        site.run(&format!("grants {run} --as admin --tenant acme")).await.exits(1);
        let revoke = revoke.replace("RUN", &run);
        assert_eq!(site.json(&revoke).await, json!({"revoked": 1}));
        site.run(&revoke).await.exits(1).remarks("nothing was revoked");
        assert_eq!(site.json(&format!("grants {run} --as user")).await, json!([]));
        assert_eq!(site.json("run More. --thread T --as user").await["status"], "suspended");
    }
}

#[tokio::test]
async fn an_unattended_run_fails_where_it_would_wait_and_says_why_its_grant_missed() {
    let site = saving(&["drafts/a", "drafts/../b"]).await;
    let run = "run Go. --unattended --grants grants.json";
    site.run(run).await.exits(1).remarks(r#"the grants in "grants.json" cannot be read"#);
    std::fs::write(site.path("grants.json"), format!("[{}]", GRANT.replace("thread", "run"))).unwrap();
    site.run(run).await.exits(0).prints("Done.");
    site.run(run).await.exits(1).remarks("needs a person").remarks("`path` is not in `drafts/`");
    assert_eq!(site.done(), ["save drafts/a x"]);
    assert_eq!(site.json("pending --as admin").await, json!([]));
}
