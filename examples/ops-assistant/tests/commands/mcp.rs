use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::process::Child;
use tool_core::AuditKind;
use tool_core_tests::mock_provider::Answer;

use crate::site::{Site, read_until};

fn request(id: u32, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

fn initialize() -> Value {
    let client = json!({"name": "test", "version": "1"});
    request(0, "initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}))
}

struct Client {
    server: Child,
    requests: u32,
}

impl Client {
    async fn start(site: &Site, arguments: &str) -> Self {
        let mut client = Self { server: site.command(arguments).stdin(Stdio::piped()).spawn().unwrap(), requests: 0 };
        client.send(initialize()).await;
        client.receive().await;
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        client
    }

    async fn send(&mut self, message: Value) {
        self.server.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn receive(&mut self) -> Value {
        serde_json::from_str(&read_until(self.server.stdout.as_mut().unwrap(), "\n").await).unwrap()
    }

    async fn ask(&mut self, method: &str, params: Value) -> Value {
        self.requests += 1;
        self.send(request(self.requests, method, params)).await;
        self.receive().await["result"].take()
    }

    async fn is_offered(&mut self, name: &str) -> bool {
        self.ask("tools/list", json!({})).await["tools"].as_array().unwrap().iter().any(|tool| tool["name"] == name)
    }
}

#[tokio::test]
async fn it_needs_no_policy_and_only_a_call_creates_a_store() {
    let site = Site::without_model().await;
    std::fs::remove_file(site.path("policy.toml")).unwrap();
    let mut trusted = Client::start(&site, "mcp --as admin --zone local").await;
    assert!(trusted.is_offered("get_env").await);
    let mut client = Client::start(&site, "mcp --as admin").await;
    assert!(!client.is_offered("get_env").await);
    assert!(!site.path("tool-core.db").exists());

    let page = client.ask("tools/call", json!({"name": "read_page", "arguments": {"id": 7}})).await;
    assert_eq!(page["structuredContent"]["title"], "Spring sale");
    drop(client.server.stdin.take());
    assert!(client.server.wait().await.unwrap().success());
    assert_eq!(site.audit().await, [(AuditKind::Called, Some("cli:admin".to_owned()))]);
}

#[tokio::test]
async fn it_follows_the_policy_file_and_keeps_the_last_good_one() {
    let site = Site::without_model().await;
    let mut client = Client::start(&site, "mcp --as admin --configuration main").await;

    site.edit_policy("'local'", "'nowhere'");
    read_until(client.server.stderr.as_mut().unwrap(), "the last good policy stays in force").await;
    assert!(client.is_offered("get_env").await);

    site.edit_policy("'nowhere'", "'externalEu'");
    assert_eq!(client.receive().await["method"], "notifications/tools/list_changed");
    assert!(!client.is_offered("get_env").await);
}

#[tokio::test]
async fn http_serves_anonymous_clients_on_loopback() {
    let site = Site::without_model().await;
    site.run("mcp --http 0 --as admin").await.exits(2).remarks("every client is anonymous");
    site.run("mcp --http 0.0.0.0:0").await.exits(2).remarks("only a loopback address");

    let mut server = site.command("mcp --http 127.0.0.1:0").spawn().unwrap();
    read_until(server.stderr.as_mut().unwrap(), "http://").await;
    let address = read_until(server.stderr.as_mut().unwrap(), "/mcp").await.replace("/mcp", "");
    let body = initialize().to_string();
    let post = format!(
        "POST /mcp HTTP/1.1\r\nHost: {address}\r\nContent-Type: application/json\r\n\
         Accept: application/json, text/event-stream\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    let mut connection = TcpStream::connect(&address).await.unwrap();
    connection.write_all(post.as_bytes()).await.unwrap();
    assert_eq!(read_until(&mut connection, "\r\n").await, "HTTP/1.1 200 OK\r\n");
    #[cfg(unix)]
    {
        crate::terminal::interrupt(&server);
        assert!(server.wait().await.unwrap().success());
    }
}

#[tokio::test]
async fn a_session_starts_untainted_only_for_the_only_source() {
    let site = Site::desk([Answer::status(400)]).await;
    let search = json!({"name": "search_web"});
    let mut one_of_many = Client::start(&site, "mcp").await;
    assert_eq!(one_of_many.ask("tools/call", search.clone()).await["isError"], true);
    assert!(!one_of_many.is_offered("read_profile").await);
    read_until(one_of_many.server.stderr.as_mut().unwrap(), "without `--only-source`, no rule releases `").await;

    let mut alone = Client::start(&site, "mcp --only-source --accepts personal").await;
    assert!(alone.is_offered("read_profile").await);
    assert_eq!(alone.ask("tools/call", search.clone()).await["isError"], false);
    assert_eq!(alone.ask("tools/call", search).await["isError"], true);
    assert_eq!(site.done(), ["search"]);
}

#[cfg(unix)]
#[tokio::test]
async fn ctrl_c_ends_a_server_on_stdio() {
    let site = Site::without_model().await;
    let mut client = Client::start(&site, "mcp").await;
    let _still_open = client.server.stdin.take();
    crate::terminal::interrupt(&client.server);
    assert!(client.server.wait().await.unwrap().success());
}
