//! The commands that only read.

use std::fs;

use ops_assistant::TOOLS;
use serde_json::json;

use crate::site::{Ran, Site, entry};

#[tokio::test]
async fn they_create_no_store() {
    let site = Site::without_model().await;
    for command in ["list", "schema --dialect mcp", "explain", "check", "stamp", "report", "policy-schema"] {
        site.json(command).await;
    }
    for command in ["pending", "unsettled", "purge --older-than 1d"] {
        site.run(&format!("{command} --as admin")).await.exits(0).remarks("there is no store at tool-core.db");
    }
    site.run("approve nothing --digest none --as admin").await.exits(1);
    assert!(!site.path("tool-core.db").exists());
}

#[tokio::test]
async fn only_the_default_policy_may_be_absent() {
    let site = Site::without_model().await;
    fs::rename(site.path("policy.toml"), site.path("other.toml")).unwrap();
    assert_eq!(site.json("list").await.as_array().unwrap().len(), TOOLS.tools().len());
    assert_eq!(site.json("schema --dialect anthropic").await.as_array().unwrap().len(), TOOLS.tools().len());
    site.run("explain").await.exits(0).prints("privateHosted").remarks("there is no policy.toml here");
    site.run("run Go.").await.exits(1).remarks("`--policy FILE`");
    site.run("list --policy missing.toml").await.exits(1).remarks("missing.toml: the policy file cannot be read");
    site.run("--policy other.toml check").await.exits(0);
    Ran::from(site.command("check").env("TOOL_CORE_POLICY", "other.toml").output().await.unwrap()).exits(0);
}

#[tokio::test]
async fn the_catalogue_is_aligned_and_its_json_has_a_fixed_order() {
    let site = Site::without_model().await;
    let table = site.run("list").await.exits(0).stdout;
    let column = table.find("CLASS").unwrap();
    assert_eq!(table.lines().count(), TOOLS.tools().len() + 1);
    for (line, tool) in table.lines().skip(1).zip(TOOLS.tools()) {
        assert!(line[column..].starts_with(tool.class().as_str()) && !line.ends_with(' '), "{line}");
    }
    site.run("list --json").await.prints(concat!(
        r#"{"name":"rename_page","group":"editing","class":"editorContent","effect":"idempotentWrite","#,
        r#""approval":true,"admin":false,"permission":"pages.edit","enabledByDefault":true,"egress":"none","#,
    ));
}

#[tokio::test]
async fn schema_prints_what_a_configuration_is_offered() {
    let site = Site::without_model().await;
    site.edit_policy("model =", "allowed_groups = ['content']\nmodel =");
    let tools = site.json("schema --dialect openai-responses --strict --configuration main").await;
    assert_eq!((tools.as_array().unwrap().len(), &entry(&tools, "name", "read_page")["strict"]), (2, &json!(true)));
    for dialect in ["openai-chat", "Anthropic", "gemini", "ollama", "bedrock", "mcp"] {
        assert!(site.run(&format!("schema --dialect {dialect}")).await.exits(0).prints("get_env").json().is_array());
    }
    site.run("schema --dialect ollama --strict").await.exits(0).remarks("has no strict mode");
}

#[tokio::test]
async fn explain_names_the_fallback_that_sets_the_zone() {
    let site = Site::without_model().await;
    site.write_policy(&format!(
        "{}fallback = ['予備']\n[configurations.'予備']\nprovider = 'vendor'\nmodel = 'm'\n\
         [providers.vendor]\nadapter = 'anthropic'\nurl = '{}'\n",
        site.policy(),
        site.provider.url()
    ));
    let source = "provider `vendor` (which declares no zone) of the fallback `予備`; `mock` alone is local";
    let one = site.run("explain --configuration main").await.exits(0).prints(source).prints("needs approval");
    one.prints("sourceCode is above editorContent").prints("needs the permission `pages.edit`");
    let matrix = site.run("explain").await.exits(0).prints(source).prints("offered (approval)");
    matrix.prints("\nmain           externalGlobal").prints("\n予備           externalGlobal");

    let all = site.json("explain").await;
    let main = entry(&all["configurations"], "configuration", "main");
    assert_eq!(main, &site.json("explain --configuration main").await);
    assert_eq!(main["zoneProvider"], "vendor");
    assert_eq!(
        entry(&main["tools"], "name", "start_job"),
        &json!({"name": "start_job", "offered": true, "reason": null, "observed": false, "approval": true})
    );
    assert_eq!(
        entry(&main["tools"], "name", "get_env"),
        &json!({"name": "get_env", "offered": false, "reason": "notPermitted", "observed": false, "approval": false})
    );
    assert!(site.provider.requests().is_empty());
}

#[tokio::test]
async fn report_counts_callers_that_declared_only_a_zone() {
    let site = Site::without_model().await;
    site.edit_policy("tools.", "enforcement = 'observe'\ntools.");
    for _ in 0..2 {
        site.run("call get_env --as admin --zone externalEu").await.exits(0);
    }
    for (since, calls) in [("1h", json!(2)), ("0s", json!(0))] {
        let report = site.json(&format!("report --zone externalEu --since {since}")).await;
        assert_eq!(entry(&report["configurations"][0]["tools"], "name", "get_env")["calls"], calls);
    }
    let report = site.run("report").await.prints("`main` (local, up to secretAdjacent) would lose nothing.");
    report.prints("A caller without a configuration (externalEu, up to internalConfiguration) would lose 4 tools");
}

#[tokio::test]
async fn wrong_usage_exits_with_2() {
    let site = Site::without_model().await;
    for arguments in [
        "lst",
        "--json",
        "schema",
        "schema --dialect cobol",
        "explain --as root",
        "explain --zone moon",
        "--zone local explain --configuration main",
        "explain --permission pages.edit",
        "approve run",
    ] {
        assert_eq!(site.run(arguments).await.exits(2).stdout, "", "{arguments}");
    }
    site.run("--help").await.exits(0).prints("explain");
}

#[tokio::test]
async fn a_closed_pipe_is_no_failure() {
    let site = Site::without_model().await;
    for command in ["list", "explain --json", "policy-schema", "--help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let process = site.command(command).stdout(writer).spawn().unwrap();
        assert_eq!(Ran::from(process.wait_with_output().await.unwrap()).exits(0).stderr, "", "{command}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_is_one() {
    let site = Site::without_model().await;
    let full = fs::OpenOptions::new().write(true).open("/dev/full").unwrap();
    let process = site.command("list").stdout(full).spawn().unwrap();
    Ran::from(process.wait_with_output().await.unwrap()).exits(1).remarks("the output could not be written");
}
