//! What the commands say of labels and sinks.

use serde_json::json;
use tool_core_tests::mock_provider::Answer;

use crate::site::{Site, entry};

async fn with_notify() -> Site {
    let site = Site::desk([Answer::status(400)]).await;
    site.edit_policy("version = 1", "tools.notify = true");
    site
}

#[tokio::test]
async fn the_approver_sees_why_a_call_waits_and_where_it_sends() {
    let site = Site::desk([Answer::call("read_mail", "{}"), Answer::call("search_web", "{}")]).await;
    let shown = site.run("run Go. --as user").await.exits(0);
    shown.prints("read_mail, whose text").prints("a third party's text is in").prints("anywhere in the world");
    let run = &site.json("pending --as user").await[0];
    let call = &run["calls"][0];
    assert_eq!([&run["taintedBy"], &call["reason"], &call["sendsTo"]], ["read_mail", "tainted", "externalGlobal"]);
    assert_eq!(site.done(), ["mail"]);
}

#[tokio::test]
async fn a_tag_must_be_accepted() {
    let site = Site::desk([Answer::status(400)]).await;
    let tools = &site.json("explain --zone local").await["tools"];
    assert_eq!(entry(tools, "name", "read_profile")["reason"], "notAccepted");
    site.run("call read_profile --zone local").await.exits(1);
    site.run("call read_profile --zone local --accepts personal").await.exits(0);
    site.run("call read_profile --configuration main --accepts personal").await.exits(2);
    site.run("run Go. --accepts personal").await.exits(2);
    site.edit_policy("accepts = ['personal']\n", "");
    site.run("explain --configuration main").await.prints("`personal` is not in `accepts` of the provider `mock`");
}

#[tokio::test]
async fn explain_shows_which_sources_reach_which_sinks() {
    let site = with_notify().await;
    let flows = &site.json("explain --configuration main").await["flows"];
    assert_eq!(flows["providers"], json!([{"name": "mock", "zone": "local"}]));
    for (source, search_web, notify) in [
        ("read_mail", "person", "rule"),
        ("read_notes", "free", "rule"),
        ("read_profile", "refused", "rule"),
        ("read_keys", "refused", "refused"),
    ] {
        let expected = json!([{"name": "search_web", "passage": search_web}, {"name": "notify", "passage": notify}]);
        assert_eq!(entry(&flows["sources"], "name", source)["sinks"], expected, "{source}");
    }
    let shown = site.run("explain").await.exits(0).prints("reach mock (local), and these sinks:").stdout;
    let row = shown.lines().rfind(|line| line.starts_with("read_mail")).unwrap();
    assert!(row.contains("by a person") && row.ends_with("by a rule"), "{shown}");
}

#[tokio::test]
async fn the_graph_is_mermaid_whatever_the_names() {
    let site = with_notify().await;
    site.edit_policy("configurations.main", r#"configurations.'a"] --> <b>'"#);
    let graph = site.run("explain --graph").await.exits(0);
    assert!(graph.stdout.starts_with("flowchart LR\n  subgraph c0[\"a#34;#93; --#62; #60;b#62;\"]\n"), "{graph:?}");
    let mail = "c0s0[\"read_mail (publicContent, thirdParty)\"]\n    c0s0 --> c0p0\n    c0s0 -.->|by a person| c0k0\n";
    let keys = "c0s3[\"read_keys (secretAdjacent, own)\"]\n    c0s3 --> c0p0\n    c0s4[";
    graph.prints(r#"c0k0[/"search_web (externalGlobal)"/]"#).prints(mail).prints(keys);
    site.run("explain --graph --json").await.exits(2);
}

#[tokio::test]
async fn check_warns_of_private_data_third_party_text_and_an_unattended_way_out() {
    let site = with_notify().await;
    let warned = site.run("check --deny-warnings").await.exits(1).remarks("configurations.main: it joins");
    warned.remarks("private data (`read_notes`), third-party text (`read_mail`)").remarks("(`notify`, whose rule");

    let policy = site.policy();
    for remedy in [
        "approvals.always = ['notify']",
        // The keys stay, since that sink is refused them.
        "tools.read_notes = false\ntools.read_profile = false",
        "tools.read_mail = false\ntools.search_web = false\ntools.close_account = false\ntools.book = false",
    ] {
        site.write_policy(&format!("{remedy}\n{policy}"));
        let checked = site.run("check").await.exits(0).remarks("the sink `notify` may not get the secretAdjacent data");
        assert!(!checked.stderr.contains("it joins"), "{checked:?}");
    }
    site.write_policy(&format!("{}options.web_search_options = {{}}\n", site.policy()));
    site.run("check").await.exits(0).remarks("a way out that needs no person: its model or options");
}

#[tokio::test]
async fn explain_shows_what_only_a_person_who_reads_it_can_send() {
    let site = Site::desk([]).await.with_tool("publish");
    let sources = &site.json("explain --configuration main").await["flows"]["sources"];
    for (source, passage) in [("read_notes", "person"), ("read_profile", "reviewed"), ("read_keys", "refused")] {
        assert_eq!(entry(&entry(sources, "name", source)["sinks"], "name", "publish")["passage"], passage, "{source}");
    }
    let shown = site.run("explain").await.exits(0).stdout;
    assert!(shown.lines().rfind(|line| line.starts_with("read_profile")).unwrap().ends_with("after review"), "{shown}");
    site.run("explain --graph").await.exits(0).prints("c0s2 -.->|after review| c0k1");
}

#[tokio::test]
async fn check_warns_of_a_reviewed_sink_only_for_what_is_beyond_its_review() {
    let site = Site::desk([]).await.with_tool("publish");
    site.run("check").await.exits(0).remarks("the sink `publish` may not get the secretAdjacent data of `read_keys`");
    site.write_policy(&format!("tools.read_keys = false\n{}", site.policy()));
    let checked = site.run("check").await.exits(0).remarks("the sink `search_web` may not get");
    assert!(!checked.stderr.contains("`publish`"), "{checked:?}");
}
