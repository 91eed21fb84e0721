use tool_core::AuditKind;

use crate::site::{JOB, Site};

#[tokio::test]
async fn a_call_prints_what_the_model_would_get_and_is_audited() {
    let site = Site::without_model().await;
    let plain = site.run(r#"call read_page {"id":7}"#).await.exits(0);
    assert_eq!(plain.json()["title"], "Spring sale");
    assert_eq!(site.run(r#"call read_page {"id":7} --json --as user"#).await.exits(0).stdout, plain.stdout);
    assert_eq!(site.audit().await, [(AuditKind::Called, None), (AuditKind::Called, Some("cli:user".to_owned()))]);

    site.run(r#"call read_page {"id":99}"#).await.exits(1).prints("There is no page 99.");
    site.run("call read_page {").await.exits(1).remarks("invalidArguments");
}

#[tokio::test]
async fn a_withheld_tool_looks_unknown_unless_the_operator_asks_why() {
    let site = Site::without_model().await;
    let (withheld, unknown) = (site.run("call get_env --as admin").await, site.run("call nothing --as admin").await);
    assert_eq!((&withheld.stdout, &withheld.stderr), (&unknown.stdout, &unknown.stderr));
    withheld.exits(1);
    site.run("call get_env --as admin --verbose").await.remarks("the ceiling of externalGlobal").remarks("`--zone`");
    site.run("call get_env --as admin --configuration main").await.exits(0).prints("OPS_ASSISTANT_DATA");
    site.run("call get_env --as admin --zone private_hosted").await.exits(0);
}

#[tokio::test]
async fn without_a_terminal_a_write_runs_only_with_the_yes_flag() {
    let site = Site::without_model().await;
    site.run(&format!("call start_job {JOB}")).await.exits(1).remarks("add `--yes`");
    assert_eq!(site.jobs().await, 0);
    site.run(&format!("call start_job {JOB} --yes")).await.exits(0);
    assert_eq!(site.jobs().await, 1);
    let kinds: Vec<_> = site.audit().await.into_iter().map(|(kind, _)| kind).collect();
    assert!(kinds.ends_with(&[AuditKind::Approved, AuditKind::Called, AuditKind::WriteEnded]), "{kinds:?}");
}

#[tokio::test]
async fn yes_does_not_open_the_gate() {
    let site = Site::without_model().await;
    let rename = r#"call rename_page {"id":7,"title":"Sale"} --yes --as user"#;
    site.run(rename).await.exits(1).prints("Unknown tool");
    site.run(&format!("{rename} --permission pages.edit")).await.exits(0).prints("Page 7 is now titled");
}

#[tokio::test]
async fn control_characters_in_a_result_are_escaped_and_its_json_keeps_its_value() {
    let site = Site::without_model().await;
    let title = "a\u{1b}[2J\u{9b}31m\u{7f}\u{202e}\u{e0041}é";
    site.run("list").await.exits(0);
    let update = sqlx::query("UPDATE pages SET title = ? WHERE id = 7").bind(title);
    update.execute(&mut site.database().await).await.unwrap();
    let ran = site.run(r#"call read_page {"id":7}"#).await.prints(r"a\u001b[2J\u009b31m\u007f\u202e\udb40\udc41é");
    assert_eq!(ran.json()["title"], title);
}

#[tokio::test]
async fn a_store_that_cannot_be_opened_is_named_without_its_password() {
    let site = Site::without_model().await;
    let ran = site.run("call search_pages --store mysql://me:hunter2@localhost/db").await.exits(1);
    assert!(!ran.remarks("a SQLite file, or a postgres:// URL").stderr.contains("hunter2"));

    let policy = site.policy();
    site.run("call search_pages --store policy.toml").await.exits(1).remarks("policy.toml");
    assert_eq!(site.policy(), policy);
}

#[tokio::test]
async fn a_usage_error_repeats_no_control_character() {
    let site = Site::without_model().await;
    for start in
        ["", "list --", "list ", "list --as ", "list --zone ", "call --", "purge --older-than 1", "mcp --http "]
    {
        let mut command = site.command(&format!("{start}x\u{1b}]0;t\u{7}\r\u{9b}\u{202e}\nforged"));
        let ran = crate::site::Ran::from(command.env("CLICOLOR_FORCE", "1").output().await.unwrap());
        let shown = ran.exits(2).remarks(r"x\u{1b}]0;t\u{7}\r\u{9b}\u{202e}\nforged").stderr;
        assert!(
            shown.chars().all(|c| c == '\n' || (' '..='~').contains(&c)) && !shown.contains("\nforged"),
            "{shown:?}"
        );
    }
}
