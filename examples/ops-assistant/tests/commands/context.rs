//! `Commands::on_resume`.

use std::fs;

use tool_core_tests::mock_provider::Answer;

use crate::site::{Site, entry};

#[tokio::test]
async fn a_tool_is_offered_only_to_an_actor_who_has_what_it_needs() {
    let site = Site::desk([Answer::status(400)]).await;
    for (actor, reason) in [("anonymous", Some("missingContext")), ("user", None)] {
        let tools = &site.json(&format!("explain --zone local --as {actor}")).await["tools"];
        assert_eq!(entry(tools, "name", "book")["reason"].as_str(), reason);
    }
    site.run("explain --zone local").await.prints("missingContext").prints("ApiToken");
    site.run("call book --yes").await.exits(1);
    site.run("call book --yes --as user").await.exits(0);
    assert_eq!(site.done(), ["book cli:user for none"]);
    assert!(!site.run("check").await.exits(0).stderr.contains("book"));
}

#[tokio::test]
async fn a_resumed_run_gets_its_owners_context_or_stays_as_it_was() {
    let site = Site::desk([Answer::call("book", "{}"), Answer::text("Done.")]).await;
    let approve = format!("approve {} --as admin", site.suspend("--as user --metadata ticket=T-7").await);
    fs::write(site.path("vault-is-down"), "").unwrap();
    for command in [&approve, "run Go.", "call read_mail"] {
        site.run(command).await.exits(1).remarks("the vault is down");
    }
    fs::remove_file(site.path("vault-is-down")).unwrap();
    site.run(&approve).await.exits(0);

    let token = "cli:user for T-7";
    assert_eq!(site.done(), [format!("book {token}")]);
    let store = fs::read(site.path("tool-core.db")).unwrap();
    assert!(!site.provider.saw(token) && !String::from_utf8_lossy(&store).contains(token));
}
