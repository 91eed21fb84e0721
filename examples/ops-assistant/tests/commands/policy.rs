//! `check`, `stamp` and `lock`.

use std::fs;

use serde_json::json;
use tool_core_tests::mock_provider::Answer;

use crate::site::{Site, entry};

#[tokio::test]
async fn check_reports_every_error_with_its_place() {
    let site = Site::without_model().await;
    site.edit_policy("'local'", "'lokal'");
    site.edit_policy("start_job", "start_jobs");
    let checked = site.run("check").await.exits(1).prints("policy.toml is not valid: 2 errors.");
    assert_eq!(
        checked.stderr,
        "error: policy.toml:1:7: tools.start_jobs: unknown tool `start_jobs`; did you mean `start_job`?\n\
         error: policy.toml:5:14: providers.mock.trust_zone: unknown trust zone `lokal`; did you mean `local`?\n"
    );
    let found = site.run("check --json").await.exits(1).json();
    assert_eq!((&found["valid"], &found["errors"][1]["line"]), (&json!(false), &json!(5)));
    for command in ["list", "explain", "stamp", "report", "run Go.", "call search_pages", "mcp"] {
        assert_eq!(site.run(command).await.exits(1).stderr, checked.stderr, "{command}");
    }
}

#[tokio::test]
async fn check_names_a_tool_whose_schema_is_faulty_and_does_not_blame_the_policy() {
    let site = Site::desk([]).await;
    std::fs::write(site.path("faulty-schema"), "").unwrap();
    let fault = "route: left out of every request, as making its schema panics";
    let checked = site.run("check").await.exits(1).remarks(&format!("error: {fault}\n"));
    assert_eq!(checked.stdout, "policy.toml is valid, but 1 tool cannot be declared.\n");
    let found = site.run("check --json").await.exits(1).json();
    let errors = json!([{"line": null, "column": null, "key": "", "message": fault}]);
    assert_eq!((&found["valid"], &found["errors"]), (&json!(false), &errors));

    site.edit_policy("'local'", "'lokal'");
    site.run("check").await.exits(1).remarks(fault).prints("policy.toml is not valid: 1 error.");
}

#[tokio::test]
async fn check_warns_of_a_thinking_budget_that_leaves_no_room_to_answer() {
    let site = Site::without_model().await;
    site.edit_policy("openai-chat", "anthropic");
    let thinking = format!("{}options.thinking = {{ type = 'enabled', budget_tokens = 2048 }}\n", site.policy());
    let warning = "options.thinking: thinking counts against `max_tokens`, so 2048 must be above the budget of 2048";
    for limit in ["max_tokens = 2048", "max_tokens = 9000\noptions.max_tokens = 2048"] {
        site.write_policy(&format!("{thinking}{limit}"));
        site.run("check --deny-warnings").await.exits(1).remarks(warning);
    }
    for limit in ["max_tokens = 2049", ""] {
        site.write_policy(&format!("{thinking}{limit}"));
        site.run("check --deny-warnings").await.exits(0);
    }
}

#[tokio::test]
async fn a_warning_fails_check_only_on_request() {
    let site = Site::without_model().await;
    site.run("check --deny-warnings").await.exits(0).prints("policy.toml is valid.");
    site.edit_policy("tools.", "enforcement = 'observe'\ntools.");
    assert_eq!(site.json("check").await["warnings"][0]["key"], "enforcement");
    site.run("check --deny-warnings").await.exits(1).remarks("warning: policy.toml:1:15: enforcement: observe mode");
}

#[tokio::test]
async fn explain_and_run_show_the_warnings_of_check() {
    let site = Site::new([Answer::text("Hello.")]).await;
    site.edit_policy("tools.", "egress.endpoints.rag = ['search.internal']\ntools.");
    let warnings =
        site.run("check").await.remarks("egress.endpoints.rag: entry 1 may not get the secretAdjacent").stderr;
    for command in ["explain", "run Go."] {
        site.run(command).await.exits(0).remarks(&warnings);
    }
    let flows = &site.json("explain --zone local --as admin").await["flows"];
    let from_accounts = &entry(&flows["sources"], "name", "list_accounts")["sinks"];
    assert_eq!(from_accounts, &json!([{"name": "search_manual", "passage": "refused"}]));
}

#[tokio::test]
async fn the_sample_policy_has_no_warning() {
    let site = Site::without_model().await;
    site.write_policy(include_str!("../../policy.toml"));
    site.run("check --deny-warnings").await.exits(0);
}

#[tokio::test]
async fn stamp_says_what_it_wrote() {
    let site = Site::without_model().await;
    site.write_policy("[providers.gpu]\nadapter = 'ollama'\nurl = 'http://gpu.example.org'\n");
    site.run("stamp --dry-run").await.exits(0).remarks("`gpu.example.org`, which is not this machine");
    let stamped = site.json("stamp").await;
    assert_eq!(stamped["zones"], json!([{"provider": "gpu", "zone": "externalGlobal"}]));
    assert_eq!((&stamped["written"], &stamped["startsObserving"]), (&json!(true), &json!(false)));
    assert_eq!(
        site.json("stamp").await,
        json!({"written": false, "startsObserving": false, "zones": [], "warnings": []})
    );
}

#[tokio::test]
async fn lock_check_says_what_differs_and_writes_nothing() {
    let site = Site::without_model().await;
    site.run("lock --check").await.exits(1).remarks("`lock` writes it");
    site.run("lock").await.exits(0);
    site.run("lock --check").await.exits(0).prints("matches");

    let edited = fs::read_to_string(site.path("tools.lock")).unwrap().replace("\"sourceCode\"", "\"secretAdjacent\"");
    fs::write(site.path("tools.lock"), &edited).unwrap();
    site.run("lock --check").await.exits(1).prints("search_source");
    assert_eq!(site.run("lock --check --json").await.exits(1).json()["differences"][0]["widens"], true);
    assert_eq!(fs::read_to_string(site.path("tools.lock")).unwrap(), edited);
    site.run("lock").await.exits(0).prints("search_source");
    site.run("lock --check").await.exits(0);

    let policy = site.policy();
    site.run("lock --file policy.toml").await.exits(1);
    assert_eq!(site.policy(), policy);
}
