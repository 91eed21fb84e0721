//! A running system adopts zones.

use serde_json::json;
use tool_core::AuditKind;
use tool_core_tests::mock_provider::Answer;

use crate::site::{JOB, Site, entry, seen};

#[tokio::test]
async fn from_an_old_policy_to_an_enforced_one_and_a_write_approved_by_a_second_process() {
    let get_env = || Answer::call("get_env", "{}");
    let site = Site::new([
        get_env(),
        Answer::text("I saw the environment."),
        get_env(),
        Answer::call("start_job", JOB),
        Answer::text("The job is queued."),
    ])
    .await;
    let old = format!(
        "# From before zones.\n\n[tools]\nstart_job = true\n\n\
         [providers.vendor]\nadapter = \"openai-chat\"\nurl = \"{}\"\n\n\
         [configurations.support]\nprovider = \"vendor\"\nmodel = \"scripted\"\n",
        site.provider.url()
    );
    site.write_policy(&old);
    site.run("check").await.exits(0).remarks("providers.vendor: it has no `trust_zone`");

    site.run("stamp --dry-run").await.exits(0).prints("Would write 1 zone");
    assert_eq!(site.policy(), old);
    site.run("stamp --observe").await.exits(0).prints("Wrote `enforcement = \"observe\"`").prints("no ceiling holds");
    assert!(site.policy().starts_with("# From before zones.\n\nenforcement = \"observe\"\n"));
    site.run("stamp").await.exits(0).prints("Nothing was written");

    // Observe mode strips no tool, so the environment does reach the provider.
    let observed = site.json("run Look. --configuration support --as admin").await;
    assert_eq!((&observed["status"], &observed["answer"]), (&json!("finished"), &json!("I saw the environment.")));
    assert!(site.provider.requests()[1].body.contains("OPS_ASSISTANT_DATA"));

    let report = site.json("report").await;
    let support = entry(&report["configurations"], "configuration", "support");
    assert_eq!(entry(&support["tools"], "name", "get_env")["calls"], 1);
    assert_eq!(entry(&support["tools"], "name", "search_log")["calls"], 0);
    assert_eq!(support["observedSends"], 1);
    site.run("report").await.exits(0).prints("`support` (externalGlobal, up to editorContent) would lose 7 tools");

    site.edit_policy("\"observe\"", "\"enforce\"");
    let explained = site.json("explain --configuration support --as admin").await;
    assert_eq!((&explained["zone"], &explained["ceiling"]), (&json!("externalGlobal"), &json!("editorContent")));
    let get_env = entry(&explained["tools"], "name", "get_env");
    assert_eq!((&get_env["offered"], &get_env["reason"]), (&json!(false), &json!("aboveCeiling")));

    // The model asks for the environment again, is refused, and goes on to a write.
    let suspended = site.json("run Again. --configuration support --as admin").await;
    assert_eq!((&suspended["status"], &suspended["answer"]), (&json!("suspended"), &json!(null)));
    assert_eq!(site.jobs().await, 0);
    let pending = site.json("pending --as admin").await;
    assert_eq!((&pending[0]["run"], &pending[0]["calls"][0]["tool"]), (&suspended["run"], &json!("start_job")));

    let approve = format!("approve {} --as admin", seen(&pending[0]));
    assert_eq!(site.json(&approve).await["answer"], "The job is queued.");
    site.run(&approve).await.exits(1);
    assert_eq!(site.jobs().await, 1);
    assert_eq!(site.json("pending --as admin").await, json!([]));

    let under_enforce = &site.provider.requests()[2..];
    assert_eq!(under_enforce.len(), 3);
    assert!(under_enforce.iter().all(|request| !request.body.contains("OPS_ASSISTANT_DATA")));
    assert!(site.audit().await.contains(&(AuditKind::Approved, Some("cli:admin".to_owned()))));
}
