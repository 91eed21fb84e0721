//! The program at a pseudo-terminal.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use rustix::fs::OFlags;
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};
use tool_core_tests::mock_provider::Answer;

use crate::site::{JOB, Site, read_until};

/// What Ctrl-C does.
pub fn interrupt(process: &Child) {
    signal(process, Signal::INT);
}

pub fn signal(process: &Child, signal: Signal) {
    kill_process(Pid::from_raw(process.id().unwrap().cast_signed()).unwrap(), signal).unwrap();
}

pub struct Terminal {
    pub process: Child,
    screen: tokio::fs::File,
    keyboard: File,
}

impl Terminal {
    pub fn start(mut command: Command) -> Self {
        let ours = File::from(pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        fcntl_setfd(&ours, FdFlags::CLOEXEC).unwrap();
        pty::grantpt(&ours).and_then(|()| pty::unlockpt(&ours)).unwrap();
        let name = pty::ptsname(&ours, Vec::new()).unwrap().into_string().unwrap();
        let no_control = OFlags::NOCTTY.bits().cast_signed();
        let theirs = || OpenOptions::new().read(true).write(true).custom_flags(no_control).open(&name).unwrap();
        let process = command.stdin(theirs()).stdout(theirs()).stderr(theirs()).spawn().unwrap();
        Self { process, screen: ours.try_clone().unwrap().into(), keyboard: ours }
    }

    /// Waits for `question`, types `keys`, and gives what was shown.
    pub async fn answer(&mut self, question: &str, keys: &str) -> String {
        let shown = read_until(&mut self.screen, question).await;
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        shown
    }

    /// The rest of what is shown.
    pub async fn exits(mut self, code: i32) -> String {
        let mut shown = Vec::new();
        // Linux ends the output with an error.
        while let Ok(byte) = self.screen.read_u8().await {
            shown.push(byte);
        }
        let shown = String::from_utf8(shown).unwrap();
        assert_eq!(self.process.wait().await.unwrap().code(), Some(code), "{shown}");
        shown
    }
}

#[tokio::test]
async fn colour_is_for_terminals_and_respects_no_color() {
    let site = Site::without_model().await;
    assert!(Terminal::start(site.command("explain")).exits(0).await.contains("\u{1b}[32moffered\u{1b}[0m"));
    assert!(!Terminal::start(site.command("explain --json")).exits(0).await.contains('\u{1b}'));

    let piped = site.run("explain").await.stdout;
    assert!(!piped.contains('\u{1b}'));
    let mut plain = site.command("explain");
    plain.env("NO_COLOR", "1");
    assert_eq!(Terminal::start(plain).exits(0).await.replace("\r\n", "\n"), piped);
}

#[tokio::test]
async fn a_run_asks_until_the_answer_is_plain() {
    let site = Site::with_job().await;
    let mut terminal = Terminal::start(site.command("run Go. --as user"));
    assert!(terminal.answer("Approve?", "yolo\n").await.contains("https://www.example.org/a"));
    terminal.answer("Approve?", "").await;
    assert_eq!(site.jobs().await, 0);
    terminal.answer("]", " Yes \n").await;
    assert!(terminal.exits(0).await.contains("Done."));
    assert_eq!(site.jobs().await, 1);
}

#[tokio::test]
async fn a_yes_typed_before_the_question_is_no_answer() {
    let site = Site::with_job().await;
    let mut terminal = Terminal::start(site.command("run Go. --as user"));
    terminal.answer("Approve?", "what\ny\n").await;
    terminal.answer("Approve?", "\n").await;
    terminal.exits(0).await;
    assert_eq!(site.jobs().await, 0);
}

#[tokio::test]
async fn a_chat_sends_each_line_to_its_thread_and_first_asks_about_what_waits() {
    let answers = [Answer::call("start_job", JOB), Answer::text("Started."), Answer::status(400), Answer::text("Yes.")];
    let site = Site::new(answers).await;
    site.run("chat T --as user").await.exits(2).remarks("needs a terminal");
    site.suspend("--thread T --as user").await;
    let mut terminal = Terminal::start(site.command("chat T --as user"));
    terminal.answer("Approve?", "y\n").await;
    terminal.answer("Started.", "\nDid it?\n").await;
    terminal.answer("status 400", "Well?\n").await;
    terminal.answer("Yes.", "\u{4}").await;
    terminal.exits(0).await;
    let last = site.provider.requests()[3].json().to_string();
    assert!(["Go.", "Started.", "Did it?", "Well?"].iter().all(|said| last.contains(said)), "{last}");
    assert_eq!(site.jobs().await, 1);
}

#[tokio::test]
async fn the_question_says_who_wanted_a_call_and_what_else_runs_and_offers_a_grant() {
    let (small, large) = (("refund", r#"{"amount":5}"#), ("refund", r#"{"amount":50}"#));
    let site = Site::desk([Answer::calls([small, large]), Answer::calls([large]), Answer::text("Done.")]).await;
    let mut terminal = Terminal::start(site.command("run Refund:50 --thread T --as user"));
    let shown = terminal.answer("a for yes and again", "a\n").await;
    for told in ["amount is in the owner's own words", "whether you approve or deny", "up to 50 more times"] {
        assert!(shown.contains(told), "{shown}");
    }
    assert!(terminal.exits(0).await.contains("Done."));
    assert_eq!(site.done(), ["refund 5", "refund 50", "refund 50"]);
}

#[tokio::test]
async fn a_no_takes_a_reason() {
    let site = Site::with_job().await;
    let mut terminal = Terminal::start(site.command("run Go. --as user"));
    terminal.answer("Approve?", "n\n").await;
    terminal.answer("Reason", "Not that page.\n").await;
    terminal.exits(0).await;
    assert!(site.provider.saw("Not that page."));
    assert_eq!(site.jobs().await, 0);
}

#[tokio::test]
async fn enter_the_end_of_input_and_ctrl_c_leave_a_run_pending_and_anonymous_is_not_asked() {
    let site = Site::new([Answer::call("start_job", JOB)]).await;
    for keys in [Some("\n"), Some("\u{4}"), None] {
        let mut terminal = Terminal::start(site.command("run Go. --as user"));
        terminal.answer("Approve?", keys.unwrap_or_default()).await;
        if keys.is_none() {
            interrupt(&terminal.process);
        }
        assert!(terminal.exits(0).await.contains("The run is suspended."));
    }
    assert!(!Terminal::start(site.command("run Go.")).exits(0).await.contains("Approve?"));
    assert_eq!((site.json("pending --as admin").await.as_array().unwrap().len(), site.jobs().await), (4, 0));
}

#[tokio::test]
async fn a_tool_switched_off_while_the_question_stands_does_not_run() {
    let site = Site::with_job().await;
    for command in ["run Go. --as user".to_owned(), format!("call start_job {JOB}")] {
        let mut terminal = Terminal::start(site.command(&command));
        terminal.answer("Approve?", "").await;
        site.edit_policy("= true", "= false");
        terminal.answer("]", "y\n").await;
        assert!(terminal.exits(1).await.contains("ended as unavailable"));
        site.edit_policy("= false", "= true");
    }
    assert_eq!(site.jobs().await, 0);
}

#[tokio::test]
async fn a_call_asks_and_defaults_to_no() {
    let site = Site::without_model().await;
    for (keys, code, jobs) in [("\n", 1, 0), ("y\n", 0, 1)] {
        let mut terminal = Terminal::start(site.command(&format!("call start_job {JOB}")));
        terminal.answer("Approve? [y/N]", keys).await;
        terminal.exits(code).await;
        assert_eq!(site.jobs().await, jobs);
    }
}

#[tokio::test]
async fn the_question_shows_every_character_of_the_arguments() {
    let arguments = r#"{"id":7,"title":"a\u001b[2K\r\u009b1A\u202e\u200b\nCall  read_page"}"#;
    let site = Site::new([Answer::call("rename_page", arguments)]).await;
    let mut terminal = Terminal::start(site.command("run Go. --as admin"));
    let shown = terminal.answer("Approve?", "\n").await;
    assert!(shown.contains(arguments) && shown.contains("Rename page 7 from"), "{shown}");
    assert!(shown.is_ascii() && !shown.contains("\u{1b}[2K"), "{shown:?}");
    terminal.exits(0).await;
}

#[tokio::test]
async fn yes_and_again_is_offered_with_its_warning_in_a_thread_alone_and_covers_the_folder() {
    let save = |path| Answer::call("save_draft", &serde_json::json!({"path": path, "text": "x"}).to_string());
    let answers = [save("drafts/a"), save("drafts/a"), Answer::text("One."), save("drafts/b"), save("other/c")];
    let site = Site::desk(answers).await.with_tool("save_draft");
    let mut alone = Terminal::start(site.command("run Go. --as user"));
    assert!(!alone.answer("pending]", "a\n").await.contains("again"));
    alone.answer("pending]", "\n").await;
    alone.exits(0).await;

    let mut chat = Terminal::start(site.command("chat T --as user"));
    chat.answer(">", "Go.\n").await;
    let question = chat.answer("pending]", "a\n").await;
    assert!(question.contains("a stranger's too") && question.contains("any path in drafts/"), "{question}");
    chat.answer("One.", "More.\n").await;
    assert!(chat.answer("pending]", "\n").await.contains("other/c"));
    chat.answer("The run is suspended.", "\u{4}").await;
    chat.exits(0).await;
    assert_eq!(site.done(), ["save drafts/a x", "save drafts/b x"]);
}
