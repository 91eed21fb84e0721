//! A running service, and a client of it.

use std::process::Stdio;
use std::time::Duration;

use reqwest::{Client, RequestBuilder, Result};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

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

    pub fn visitor(&self, user: &str) -> Visitor {
        Visitor::new(&self.url, user)
    }
}

#[derive(Clone)]
pub struct Visitor {
    client: Client,
    url: String,
    cookie: String,
}

impl Visitor {
    /// `user` is a tenant and a role, such as `acme.clerk`.
    fn new(url: &str, user: &str) -> Self {
        #[allow(deprecated, reason = "reqwest wants a provider, though nothing here uses TLS")]
        let _installed_before = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder().no_proxy().tls_certs_only([]).timeout(LONGEST_WAIT).build().unwrap();
        Self { client, url: url.to_owned(), cookie: format!("demo_user={user}") }
    }

    async fn send(&self, request: RequestBuilder) -> Result<(u16, String)> {
        let response = request.header("cookie", &self.cookie).send().await?;
        Ok((response.status().as_u16(), response.text().await?))
    }

    pub async fn get(&self, path: &str) -> (u16, String) {
        self.send(self.client.get(format!("{}{path}", self.url))).await.unwrap()
    }

    async fn post(&self, path: &str, media_type: &str, body: String) -> Result<(u16, String)> {
        self.send(self.client.post(format!("{}{path}", self.url)).header("content-type", media_type).body(body)).await
    }

    /// The events that answer a message. There are none if it was refused.
    pub async fn chat(&self, text: &str, after: Option<&str>) -> Result<Vec<Value>> {
        let (_, stream) =
            self.post("/chat", "application/json", json!({"text": text, "after": after}).to_string()).await?;
        Ok(stream.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data:")?).ok()).collect())
    }

    /// The last event of a new chat.
    pub async fn say(&self, text: &str) -> Value {
        self.chat(text, None).await.unwrap().pop().unwrap()
    }

    /// Posts one of the review page's forms, and gives the status.
    pub async fn review(&self, run: &str, form: &str, fields: String) -> Result<u16> {
        Ok(self.post(&format!("/review/runs/{run}/{form}"), "application/x-www-form-urlencoded", fields).await?.0)
    }

    pub async fn approve(&self, pending: &Value) -> Result<u16> {
        let [run, digest] = ["run", "digest"].map(|key| pending[key].as_str().unwrap());
        self.review(run, "decide", format!("digest={digest}&call-0=approve")).await
    }
}
