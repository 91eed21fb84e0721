use serde_json::json;
use tool_core_tests::mock_provider::Answer;

use crate::site::{Site, read_until};

const FIRST_PIECE: &str = "data: {\"choices\":[{\"index\":0,\"delta\":{\"content\":\"So far\"}}]}\n\n";

#[tokio::test]
async fn only_the_answer_goes_to_standard_output() {
    let script = || [Answer::call("read_page", r#"{"id":7}"#), Answer::text("It is a sale.")];
    let site = Site::new([script(), script()].into_iter().flatten()).await;
    for run in ["run Read. --system Briefly.", "run Read. --stream"] {
        let ran = site.run(run).await.exits(0);
        assert_eq!((&*ran.stdout, &*ran.stderr), ("It is a sale.\n", "call: read_page\n"));
    }
    assert!(site.provider.saw("Briefly."));
    assert_eq!(site.json("run Read. --stream").await["answer"], "It is a sale.");
    assert_eq!(site.provider.requests()[4].json()["stream"], true);
}

#[tokio::test]
async fn a_streamed_answer_is_shown_before_it_ends() {
    let unfinished = Answer::body(FIRST_PIECE).with_header("content-type", "text/event-stream").then_stall();
    let site = Site::new([unfinished]).await;
    let mut running = site.command("run Go. --stream").spawn().unwrap();
    assert_eq!(read_until(running.stdout.as_mut().unwrap(), "So far").await, "So far");
    #[cfg(unix)]
    {
        crate::terminal::interrupt(&running);
        crate::site::Ran::from(running.wait_with_output().await.unwrap()).exits(1).remarks("the run was cancelled");
    }
}

#[tokio::test]
async fn a_request_for_tools_can_only_narrow() {
    let site = Site::new([Answer::text("Hi.")]).await;
    site.run("run Go. --tools read_page,serch_pages").await.exits(1).remarks("did you mean `search_pages`?");
    site.run("run Go. --tools read_page,get_env").await.exits(0).remarks("`get_env` is withheld");
    let tools = &site.provider.requests()[0].json()["tools"];
    assert_eq!((tools.as_array().unwrap().len(), &tools[0]["function"]["name"]), (1, &json!("read_page")));
}

#[tokio::test]
async fn the_files_options_reach_the_provider() {
    let site = Site::new([Answer::text("Hi.")]).await;
    site.edit_policy("model =", "strict = true\noptions = { temperature = 0.25 }\nmodel =");
    site.run("run Go. --tools read_page").await.exits(0);
    let request = site.provider.requests()[0].json();
    assert_eq!((&request["temperature"], &request["tools"][0]["function"]["strict"]), (&json!(0.25), &json!(true)));
}

#[tokio::test]
async fn a_run_needs_a_configuration_unless_there_is_only_one() {
    let site = Site::without_model().await;
    site.write_policy(&format!("{}[configurations.other]\nprovider = 'mock'\nmodel = 'm'", site.policy()));
    site.run("run Go.").await.exits(2).remarks("the policy has main, other");
    site.run("run Go. --configuration mian").await.exits(1).remarks("did you mean `main`?");
    assert!(site.provider.requests().is_empty() && !site.path("tool-core.db").exists());
}

#[tokio::test]
async fn a_failed_run_exits_with_1() {
    let site = Site::without_model().await;
    let failed = site.run("run Go. --json").await.exits(1).remarks("status 400").json();
    assert_eq!((&failed["status"], &failed["answer"]), (&json!("failed"), &json!(null)));
}

#[tokio::test]
async fn control_characters_from_a_model_are_escaped() {
    let said = "a\u{1b}]0;title\u{7}\rb\u{9b}2J\u{202e}\n\tc 👩\u{200d}💻 हिन्दी";
    let script = || [Answer::call("x\u{1b}[2J\nerror: forged", "{}"), Answer::text(said)];
    let site = Site::new([script(), script()].into_iter().flatten()).await;
    for run in ["run Go.", "run Go. --stream"] {
        // With colour on, nothing is stripped on the way out.
        let ran = crate::site::Ran::from(site.command(run).env("CLICOLOR_FORCE", "1").output().await.unwrap());
        assert_eq!(ran.stdout, "a\\u{1b}]0;title\\u{7}\\rb\\u{9b}2J\\u{202e}\n\tc 👩\u{200d}💻 हिन्दी\n");
        ran.remarks(r"`x\u{1b}[2J\nerror: forged` ended as unavailable");
    }
    let ran = site.run("run Go. --json").await.prints(r"\u009b2J\u202e");
    assert_eq!(ran.json()["answer"], said);
}

#[tokio::test]
async fn an_attached_file_goes_with_the_prompt_if_its_label_allows() {
    let site = Site::new([Answer::text("A chart.")]).await;
    site.edit_policy("'local'", "'privateHosted'");
    std::fs::write(site.path("chart"), b"GIF89a").unwrap();
    std::fs::write(site.path("notes.png"), b"plain text").unwrap();
    site.run("run Look. --attach missing.png").await.exits(1).remarks(r#""missing.png" cannot be read"#);
    site.run("run Look. --attach notes.png").await.exits(1).remarks("is not a PNG, JPEG, GIF, WebP or PDF");
    site.run("run Look. --attach chart --attach-class secretAdjacent").await.exits(1).remarks("`chart`");
    assert!(site.provider.requests().is_empty());
    site.run("run Look. --attach chart").await.exits(0).prints("A chart.");
    assert!(site.provider.saw("data:image/gif;base64,R0lGODlh"));
}
