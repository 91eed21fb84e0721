//! The MCP server, on a pair of streams in this process. A request is timed until the last byte of its reply.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tool_core::mcp::Server;
use tool_core::{Caller, Gate};

use super::desk::{connected_arguments, search_arguments};
use super::site::{Site, admin, caller, gate, searches};
use super::{Answer, FLAT, LINEAR, row};
use crate::Figure;

const DESCRIPTION: &str = "Find the entries that match a query";

pub async fn figures(sites: &[Site; 2]) -> Vec<Figure> {
    let searching = async |site: &Site| {
        let caller = Caller::new(admin()).with_configuration("deferring");
        Client::connect(site, gate(searches(site.scale), site.folder.path()), caller).await
    };
    let at_desk = async |site: &Site| Client::connect(site, site.agent.gate().clone(), caller()).await;
    let searching = &mut [searching(&sites[0]).await, searching(&sites[1]).await];
    let at_desk = &mut [at_desk(&sites[0]).await, at_desk(&sites[1]).await];
    vec![
        row("MCP: `tools/list`, of 50 and 500 tools of a deferred group", LINEAR, searching, async |client| {
            client.request("tools/list", json!({})).await.repeats(DESCRIPTION, 50 * client.scale)
        })
        .await,
        row("MCP: a call of the last of them", FLAT, searching, async |client| {
            client.call(client.tool, search_arguments()).await.says(r#""text":"true""#)
        })
        .await,
        row("MCP: a result of 0.4 and 4 MB, which is cut", LINEAR, at_desk, async |client| {
            let lines = 8000 * client.scale;
            let result = client.call("read_log", json!({ "lines": lines })).await;
            result.says("Line 1:").says("bytes are left out here").says(&format!("Line {lines}:"))
        })
        .await,
        row("MCP: `connected_list`, of a server of 50 and 500 tools", LINEAR, at_desk, async |client| {
            client.call("connected_list", json!({})).await.repeats(DESCRIPTION, 50 * client.scale)
        })
        .await,
        row("MCP: `connected_call` of the last of them, with its approval", LINEAR, at_desk, async |client| {
            let result = client.call("connected_call", connected_arguments(client.tool, &client.version)).await;
            result.says(&format!("Calls `{}` on the server `crm`", client.tool)).says(r#""text":"true"#)
        })
        .await,
    ]
}

/// Its user approves every call at once.
struct Client {
    stream: BufReader<DuplexStream>,
    requests: u64,
    scale: usize,
    /// The last of the searches, and its version on the server `crm`.
    tool: &'static str,
    version: String,
}

impl Client {
    async fn connect(site: &Site, gate: Gate, caller: Caller) -> Self {
        let (server, (stream, served)) = (Server::new(gate, caller).expect("a server"), tokio::io::duplex(1 << 16));
        let (input, output) = tokio::io::split(served);
        tokio::spawn(async move { server.serve_streams(input, output).await });
        let (tool, version) = site.last_search().await;
        let mut client = Self { stream: BufReader::new(stream), requests: 0, scale: site.scale, tool, version };
        let greeting = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": { "elicitation": { "form": {} } },
            "clientInfo": { "name": "comparison", "version": "1" },
        });
        client.request("initialize", greeting).await.says("serverInfo");
        client.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).await;
        client
    }

    async fn call(&mut self, tool: &str, arguments: Value) -> Answer {
        let result = self.request("tools/call", json!({ "name": tool, "arguments": arguments })).await;
        result.says(r#""isError":false"#)
    }

    /// The text holds the server's questions, and then its reply.
    async fn request(&mut self, method: &str, params: Value) -> Answer {
        self.requests += 1;
        Answer::of(async {
            self.send(json!({ "jsonrpc": "2.0", "id": self.requests, "method": method, "params": params })).await;
            let mut text = String::new();
            loop {
                let start = text.len();
                self.stream.read_line(&mut text).await.expect("a message");
                if !text[start..].contains("elicitation/create") {
                    return text;
                }
                let question: Value = serde_json::from_str(&text[start..]).expect("JSON");
                let yes = json!({ "action": "accept", "content": { "approve": true } });
                self.send(json!({ "jsonrpc": "2.0", "id": question["id"], "result": yes })).await;
            }
        })
        .await
    }

    async fn send(&mut self, message: Value) {
        self.stream.write_all(format!("{message}\n").as_bytes()).await.expect("an open stream");
    }
}
