//! A running service, and a client of it.

use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use reqwest::{Client, RequestBuilder, Response, Result};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tool_core_tests::mock_provider::MockProvider;

/// Only turns a hang into a failure.
pub const LONGEST_WAIT: Duration = Duration::from_secs(120);

pub struct Service {
    pub process: Child,
    /// Without a slash at its end.
    pub url: String,
}

impl Service {
    pub async fn start(database: &str, arguments: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_helpdesk"));
        command.args(["--http", "127.0.0.1:0", "--database", database]).args(arguments);
        let mut process = command.env_clear().stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines();
        let line = tokio::time::timeout(LONGEST_WAIT, lines.next_line()).await.unwrap().unwrap().expect("it starts");
        Self { url: line.strip_prefix("Open ").unwrap().trim_end_matches('/').to_owned(), process }
    }

    /// A service whose model is `provider`, which speaks Ollama's format.
    pub async fn asking(provider: &MockProvider, database: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let (policy, sample) = (folder.path().join("policy.toml"), include_str!("../../policy.toml"));
        assert!(sample.contains("http://localhost:11434"));
        std::fs::write(&policy, sample.replace("http://localhost:11434", provider.url())).unwrap();
        Self::start(database, &["--policy", policy.to_str().unwrap()]).await
    }

    pub fn visitor(&self, user: &str) -> Visitor {
        Visitor::new(&self.url, user)
    }
}

#[derive(Clone)]
pub struct Visitor {
    client: Client,
    url: String,
    account: String,
}

impl Visitor {
    /// `account` is a tenant and a role, such as `acme.clerk`.
    fn new(url: &str, account: &str) -> Self {
        #[allow(deprecated, reason = "reqwest wants a provider, though nothing here uses TLS")]
        let _installed_before = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder().no_proxy().tls_certs_only([]).timeout(LONGEST_WAIT).build().unwrap();
        Self { client, url: url.to_owned(), account: account.to_owned() }
    }

    async fn request(&self, request: RequestBuilder) -> Result<Response> {
        request.header("cookie", format!("demo_user={}", self.account)).header("x-account", &self.account).send().await
    }

    pub async fn get(&self, path: &str) -> (u16, String) {
        let response = self.request(self.client.get(format!("{}{path}", self.url))).await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }

    pub async fn post(&self, path: &str, media_type: &str, body: String) -> Result<Response> {
        self.request(self.client.post(format!("{}{path}", self.url)).header("content-type", media_type).body(body))
            .await
    }

    /// The events of a message's run.
    pub async fn send(&self, chat: &str, text: &str, key: &str) -> Result<Events> {
        let body = json!({"text": text, "key": key}).to_string();
        Events::of(self.post(&format!("/chats/{chat}/send"), "application/json", body).await?)
    }

    /// The last event of a new message.
    pub async fn say_in(&self, chat: &str, text: &str) -> Value {
        self.send(chat, text, &fresh_name()).await.unwrap().rest().await.pop().unwrap()
    }

    /// The last event of a new chat.
    pub async fn say(&self, text: &str) -> Value {
        self.say_in(&fresh_name(), text).await
    }

    /// A chat's steps after `cursor`. The empty one is its start.
    pub async fn watch(&self, chat: &str, cursor: &str) -> Events {
        let request = self.client.get(format!("{}/chats/{chat}/steps", self.url)).header("last-event-id", cursor);
        Events::of(self.request(request).await.unwrap()).unwrap()
    }

    /// How many refunds the desk lists. It lists ten at most.
    pub async fn refunds(&self) -> usize {
        self.get("/").await.1.matches(" for order ").count()
    }

    /// Posts one of the review page's forms, and gives the status.
    pub async fn review(&self, run: &str, form: &str, fields: String) -> Result<u16> {
        let path = format!("/review/runs/{run}/{form}");
        Ok(self.post(&path, "application/x-www-form-urlencoded", fields).await?.status().as_u16())
    }

    pub async fn approve(&self, pending: &Value) -> Result<u16> {
        let [run, digest] = ["run", "digest"].map(|key| pending[key].as_str().unwrap());
        self.review(run, "decide", format!("digest={digest}&call-0=approve")).await
    }
}

fn fresh_name() -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    format!("n{}", COUNT.fetch_add(1, Ordering::Relaxed))
}

/// The JSON of server-sent events.
pub struct Events {
    response: Response,
    unread: Vec<u8>,
}

impl Events {
    fn of(response: Response) -> Result<Self> {
        Ok(Self { response: response.error_for_status()?, unread: Vec::new() })
    }

    /// `None` once the stream has ended or broken.
    pub async fn next(&mut self) -> Option<Value> {
        loop {
            while let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') {
                let line: Vec<u8> = self.unread.drain(..=end).collect();
                if let Some(data) = line.strip_prefix(b"data:") {
                    return Some(serde_json::from_slice(data).unwrap());
                }
            }
            self.unread.extend(self.response.chunk().await.ok()??);
        }
    }

    pub async fn rest(mut self) -> Vec<Value> {
        let mut events = Vec::new();
        while let Some(event) = self.next().await {
            events.push(event);
        }
        events
    }

    /// A watched chat's steps up to the one with this status, each as its status or else its type.
    pub async fn steps_until(&mut self, status: &str) -> Vec<String> {
        let mut steps: Vec<String> = Vec::new();
        while steps.last().is_none_or(|last| last != status) {
            let step = self.next().await.unwrap_or_else(|| panic!("no `{status}` after {steps:?}"))["step"].take();
            steps.push(step["status"].as_str().or(step["type"].as_str()).unwrap().to_owned());
        }
        steps
    }
}
