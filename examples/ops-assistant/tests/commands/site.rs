//! A folder with its own data, policy and store, in which the program runs.

use std::fs;
use std::path::PathBuf;
use std::process::{Output, Stdio};

use serde_json::Value;
use sqlx::{Connection, SqliteConnection};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use tool_core::store::{AuditQuery, SqliteStore, Store};
use tool_core::{Adapter, AuditKind};
use tool_core_tests::mock_provider::{Answer, MockProvider};

pub const JOB: &str = r#"{"source_url":"https://www.example.org/a","artifacts":["summary"]}"#;

pub struct Site {
    folder: TempDir,
    program: &'static str,
    pub provider: MockProvider,
}

impl Site {
    /// Its policy has one configuration, `main`, whose provider is local and gives `answers`.
    pub async fn new(answers: impl IntoIterator<Item = Answer>) -> Self {
        let provider = MockProvider::start(Adapter::OpenAiChat, answers).await;
        let site =
            Self { folder: tempfile::tempdir().unwrap(), program: env!("CARGO_BIN_EXE_ops-assistant"), provider };
        site.write_policy(&format!(
            "tools.start_job = true\n\
             [providers.mock]\nadapter = 'openai-chat'\nurl = '{}'\ntrust_zone = 'local'\n\
             [configurations.main]\nprovider = 'mock'\nmodel = 'scripted'\n",
            site.provider.url()
        ));
        site
    }

    /// The same, with the program of `desk_fixture.rs`, and a provider that accepts personal data.
    pub async fn desk(answers: impl IntoIterator<Item = Answer>) -> Self {
        let site = Self { program: env!("CARGO_BIN_EXE_desk-fixture"), ..Self::new(answers).await };
        site.edit_policy("tools.start_job = true\n", "version = 1\n");
        site.edit_policy("trust_zone", "accepts = ['personal']\ntrust_zone");
        site
    }

    pub fn with_tool(self, tool: &str) -> Self {
        self.write_policy(&format!("tools.{tool} = true\n{}", self.policy()));
        self
    }

    /// What the desk's tools have done.
    pub fn done(&self) -> Vec<String> {
        fs::read_to_string(self.path("done.log")).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub async fn without_model() -> Self {
        Self::new([Answer::status(400)]).await
    }

    /// Its model starts a job, and then says "Done.".
    pub async fn with_job() -> Self {
        Self::new([Answer::call("start_job", JOB), Answer::text("Done.")]).await
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn policy(&self) -> String {
        fs::read_to_string(self.path("policy.toml")).unwrap()
    }

    pub fn write_policy(&self, text: &str) {
        fs::write(self.path("policy.toml"), text).unwrap();
    }

    #[track_caller]
    pub fn edit_policy(&self, from: &str, to: &str) {
        assert!(self.policy().contains(from));
        self.write_policy(&self.policy().replace(from, to));
    }

    /// The arguments are split at spaces. The environment is empty, so that no proxy or colour setting leaks in.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(self.program);
        command.args(arguments.split(' ')).current_dir(&self.folder).kill_on_drop(true);
        command.env_clear().env("OPS_ASSISTANT_DATA", self.path("data")).env("TERM", "xterm");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub async fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().await.unwrap().into()
    }

    /// What a command that must succeed prints with `--json`.
    pub async fn json(&self, arguments: &str) -> Value {
        self.run(&format!("{arguments} --json")).await.exits(0).json()
    }

    /// Starts a run that suspends, and gives the arguments that name it.
    pub async fn suspend(&self, options: &str) -> String {
        seen(&self.json(&format!("run Go. {options}")).await["pending"])
    }

    pub async fn database(&self) -> SqliteConnection {
        let options = sqlx::sqlite::SqliteConnectOptions::new().filename(self.path("data/site.db"));
        SqliteConnection::connect_with(&options).await.unwrap()
    }

    pub async fn jobs(&self) -> i64 {
        sqlx::query_scalar("SELECT count(*) FROM jobs").fetch_one(&mut self.database().await).await.unwrap()
    }

    /// Each record's kind and actor.
    pub async fn audit(&self) -> Vec<(AuditKind, Option<String>)> {
        let store = SqliteStore::open_existing(self.path("tool-core.db")).await.unwrap().unwrap();
        let records = store.audit(&AuditQuery::default()).await.unwrap();
        records.into_iter().map(|(_, record)| (record.kind, record.actor)).collect()
    }
}

/// `RUN --digest DIGEST`, for a listed run.
pub fn seen(run: &Value) -> String {
    format!("{} --digest {}", run["run"].as_str().unwrap(), run["digest"].as_str().unwrap())
}

/// The entry of `list` whose `key` is `name`.
pub fn entry<'a>(list: &'a Value, key: &str, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|entry| entry[key] == name).unwrap_or_else(|| panic!("no {name} in {list}"))
}

/// Reads up to and including `marker`.
pub async fn read_until(stream: &mut (impl AsyncRead + Unpin), marker: &str) -> String {
    let mut bytes = Vec::new();
    while !bytes.ends_with(marker.as_bytes()) {
        // The limit only turns a hang into a message.
        let Ok(Ok(byte)) = tokio::time::timeout(std::time::Duration::from_secs(120), stream.read_u8()).await else {
            panic!("no {marker:?} in {:?}", String::from_utf8_lossy(&bytes))
        };
        bytes.push(byte);
    }
    String::from_utf8(bytes).unwrap()
}

#[derive(Debug)]
pub struct Ran {
    code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn remarks(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}
