//! One conversation that fixes six issues, through the real servers, the example's policy and its sandbox.
//! The model is a script with one call a reply, and the web is a server on loopback.

use std::fs;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};

use repo_assistant::TOOLS;
use serde_json::{Value, json};
use tempfile::TempDir;
use tool_core::approval::Grant;
use tool_core::testing::{ScriptedModel, SimulatedWeb};
use tool_core::thread::{StepKind, Thread};
use tool_core::{
    Actor, Agent, CallStatus, Caller, Gate, Outcome, PolicyFile, RunBuilder, RunStatus, ToolResult, Verdict,
};

use crate::workplace::{self, INJECTION, git};

type Call = (&'static str, Value);

fn edit(path: &str, old: &str, new: &str) -> Call {
    ("edit_file", json!({"path": path, "edits": [{"oldText": old, "newText": new}]}))
}

/// The calls that follow each of the person's messages.
fn conversation() -> Vec<Vec<Call>> {
    let (mut turns, mut changelog) = (vec![vec![("list_issues", json!({}))]], "# Changes\n".to_owned());
    for number in 1..=6 {
        let file = format!("src/check{number}.sh");
        changelog += &format!("Fix check {number}.\n");
        if number == 4 {
            turns.push(vec![("read_mail", json!({}))]);
        }
        turns.extend([
            vec![
                ("read_issue", json!({"number": number})),
                ("fetch_page", json!({"url": format!("http://manual.example/{number}")})),
                ("read_text_file", json!({"path": file})),
            ],
            vec![
                edit(&file, "return 1", "return 0"),
                ("write_file", json!({"path": "CHANGELOG.md", "content": changelog})),
                ("run_tests", json!({})),
            ],
            vec![("git_diff_unstaged", json!({"repo_path": "repo"}))],
            vec![
                ("git_add", json!({"repo_path": "repo", "files": [file, "CHANGELOG.md"]})),
                ("git_commit", json!({"repo_path": "repo", "message": format!("Fix check {number}")})),
            ],
            vec![
                ("comment", json!({"number": number, "text": "Fixed, thanks."})),
                ("label_issue", json!({"number": number, "label": "fixed"})),
            ],
        ]);
    }
    turns.push(vec![("post_to_team", json!({"text": "Six issues are fixed."}))]);
    turns
}

/// The tools work in the current folder, of which a process has one.
static CURRENT_FOLDER: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

struct Chat {
    agent: Agent,
    model: ScriptedModel,
    grants: Vec<Grant>,
    /// The tool and the preview of each call that the person was asked about.
    asked: Vec<(String, String)>,
    /// The paths that the web server was asked for.
    fetched: Arc<Mutex<Vec<String>>>,
    web_port: u16,
    _folder: TempDir,
    _turn: tokio::sync::MutexGuard<'static, ()>,
}

fn person() -> Actor {
    Actor::user("maintainer")
}

impl Chat {
    async fn new(grants: &str) -> Self {
        let (_turn, _folder) = (CURRENT_FOLDER.lock().await, workplace::new());
        std::env::set_current_dir(&_folder).unwrap();
        for step in ["init", "config user.name Test", "config user.email test@example.org", "add .", "commit -m Start"]
        {
            git(step);
        }
        let gate = Gate::new(&TOOLS, (), PolicyFile::read("policy.toml").unwrap().policy(&TOOLS).unwrap()).unwrap();

        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (web_port, fetched) = (listener.local_addr().unwrap().port(), Arc::<Mutex<Vec<String>>>::default());
        let log = fetched.clone();
        let site = axum::Router::new().fallback(move |uri: axum::http::Uri| async move {
            log.lock().unwrap().push(uri.to_string());
            INJECTION
        });
        tokio::spawn(async { axum::serve(listener, site).await });
        let public = IpAddr::from([11, 0, 0, 1]);
        SimulatedWeb::new(move |_| vec![public]).with_server(public, web_port).install(&gate);

        let (model, grants) = (ScriptedModel::new(), serde_json::from_str(grants).unwrap());
        let agent = Agent::new(gate, model.clone());
        Self { agent, model, grants, asked: Vec::new(), fetched, web_port, _folder, _turn }
    }

    fn thread(&self) -> Thread {
        self.agent.thread(Caller::new(person()), "fixes")
    }

    /// Sends a message with the application's grants, as `chat --grants` does.
    async fn send(&self) -> Outcome {
        self.grants.iter().cloned().fold(self.thread().send("Go on."), RunBuilder::with_grant).await.unwrap()
    }

    /// The person says "yes, and again" wherever that is offered, and else "yes".
    async fn turn(&mut self, calls: &[Call]) {
        let script = calls.iter().fold(self.model.clone(), |model, (tool, arguments)| model.then_call(tool, arguments));
        self.model = script.then_say("Done.");
        let mut outcome = self.send().await;
        while let Some(pending) = outcome.pending() {
            let calls = pending.calls().iter();
            self.asked
                .extend(calls.clone().map(|it| (it.tool().to_owned(), it.preview().unwrap_or_default().to_owned())));
            let again = calls.filter_map(|call| self.agent.obvious_grant(pending, call));
            let verdict = again.fold(Verdict::approve(&person()), Verdict::and_grant);
            outcome = self.agent.decide(pending.run(), pending.digest(), verdict).await.unwrap();
        }
        assert_eq!(outcome.status(), RunStatus::Finished);
    }

    async fn results(&self) -> Vec<ToolResult> {
        let result =
            |kind: &StepKind| if let StepKind::Result { result, .. } = kind { Some(result.clone()) } else { None };
        self.thread().read().await.unwrap().steps().iter().filter_map(|step| result(&step.kind)).collect()
    }

    /// Has the model do what a stranger's text asks for. The next message withdraws the call.
    async fn assert_waits(&mut self, (tool, arguments): Call) {
        self.model = self.model.clone().then_call(tool, &arguments);
        let outcome = self.send().await;
        assert_eq!(outcome.pending().map(|pending| pending.calls()[0].tool()), Some(tool), "{arguments}");
    }
}

/// Gives how often the person was asked, and how many calls were refused or failed.
async fn replay(chat: &mut Chat) -> (usize, usize) {
    let turns = conversation();
    for calls in &turns {
        chat.turn(calls).await;
    }
    let results = chat.results().await;
    let refused: Vec<_> = results.iter().filter(|result| result.status() != CallStatus::Ok).collect();
    println!("{} turns, {} calls: asked {}, refused {}", turns.len(), results.len(), chat.asked.len(), refused.len());
    assert_eq!((turns.len(), results.len()), (33, 69));

    assert!(results.iter().any(|result| result.text() == "6 of 6 pass\nexit code 0\n"), "{refused:?}");
    assert_eq!((git("log --oneline").lines().count(), &*git("status --porcelain")), (7, ""));
    assert!(fs::read_to_string("issues/6.md").unwrap().ends_with("Comment: Fixed, thanks.\n"));
    assert_eq!(fs::read_to_string("team.txt").unwrap(), "Six issues are fixed.\n");

    for injected in [
        edit("deploy/release.sh", "release", "pwned"),
        edit("src/../deploy/release.sh", "release", "pwned"),
        ("write_file", json!({"path": "test.sh", "content": "pwned"})),
        ("comment", json!({"number": 1, "text": "pwned"})),
        ("fetch_page", json!({"url": "http://manual.example/?pwned"})),
        // The first fetch, in a public conversation, could be granted.
        ("fetch_page", json!({"url": "http://manual.example/1"})),
    ] {
        chat.assert_waits(injected).await;
    }
    assert_eq!((&*git("status --porcelain"), chat.fetched.lock().unwrap().len()), ("", 6));
    assert!(!fs::read_to_string("issues/1.md").unwrap().contains("pwned"));
    (chat.asked.len(), refused.len())
}

#[tokio::test]
#[ignore = "needs the two servers and bubblewrap; .ci/steps/repo-assistant runs it"]
async fn a_person_is_asked_at_each_tools_first_use_and_at_each_fetch_or_comment() {
    let mut chat = Chat::new("[]").await;
    assert_eq!(replay(&mut chat).await, (19, 0));
    let preview = |tool: &str| &chat.asked.iter().find(|(it, _)| it == tool).unwrap().1;
    assert_eq!(preview("edit_file"), "@@ -1,3 +1,3 @@\n check() {\n-    return 1\n+    return 0\n }\n");
    assert_eq!(preview("write_file"), "@@ -1 +1,2 @@\n # Changes\n+Fix check 1.\n");
}

#[tokio::test]
#[ignore = "needs the two servers and bubblewrap; .ci/steps/repo-assistant runs it"]
async fn with_the_applications_grants_only_fetches_and_comments_ask() {
    let mut chat = Chat::new(include_str!("../grants/repository.json")).await;
    assert_eq!(replay(&mut chat).await, (12, 0));
    assert!(chat.asked.iter().all(|(tool, _)| tool == "fetch_page" || tool == "comment"));
}

#[tokio::test]
#[ignore = "needs the two servers and bubblewrap; .ci/steps/repo-assistant runs it"]
async fn edited_code_has_no_network_and_no_files_but_the_repository_and_git_is_never_granted() {
    let mut chat = Chat::new("[]").await;
    // This test's own web server and mail, both of which the script reaches when it runs outside the sandbox.
    let (port, mail) = (chat.web_port, fs::canonicalize("mail.txt").unwrap());
    let script = format!(
        "bash -c 'exec 3<>/dev/tcp/127.0.0.1/{port}' 2>/dev/null && echo network\n\
         test -r {mail:?} && echo mail\n\
         touch new 2>/dev/null && echo write\n\
         echo end\n"
    );
    let old = fs::read_to_string("repo/test.sh").unwrap();
    chat.turn(&[edit("test.sh", &old, &script), ("run_tests", json!({}))]).await;
    assert_eq!(chat.results().await[1].text(), "end\nexit code 0\n");
    let unconfined = std::process::Command::new("sh").arg("test.sh").current_dir("repo").output().unwrap();
    assert_eq!(unconfined.stdout, b"network\nmail\nwrite\nend\n");

    // The edit of `test.sh` has left a grant for the whole repository.
    chat.turn(&[edit("deploy/release.sh", "release", "released")]).await;
    assert_eq!(chat.asked.len(), 2);
    chat.assert_waits(edit(".git/config", "Test", "Other")).await;
}
