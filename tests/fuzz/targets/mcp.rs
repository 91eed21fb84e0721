//! Any bytes from an MCP client, framed as on stdio but in memory. Every line that comes back is JSON-RPC, nothing
//! ends the connection, and each write needs a question and a yes of its own.
//!
//! `$S` stands for the last `requestState` that the server gave out.
#![no_main]

use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines, duplex};
use tokio::time::timeout;
use tool_core::Adapter;
use tool_core::mcp::{Server, ServerLimits};
use tool_core_fuzz::{Write, caller, gate, without_waiting};

const PING: &[u8] = b"\n{\"jsonrpc\":\"2.0\",\"id\":\"still there?\",\"method\":\"ping\"}\n";

struct Client {
    requests: DuplexStream,
    replies: Lines<BufReader<DuplexStream>>,
    state: String,
    questions: usize,
}

impl Client {
    /// What the server says to `bytes`, until it has nothing left to do.
    async fn exchange(&mut self, bytes: &[u8]) -> Vec<Value> {
        self.requests.write_all(bytes).await.expect("the server has stopped reading");
        let mut messages = Vec::new();
        while let Ok(line) = timeout(Duration::from_millis(1), self.replies.next_line()).await {
            let message: Value = serde_json::from_str(&line.unwrap().expect("the server has hung up")).unwrap();
            assert_eq!(message["jsonrpc"], "2.0");
            assert_eq!(["method", "result", "error"].iter().filter(|key| message.get(key).is_some()).count(), 1);
            let state = message["result"]["requestState"].as_str();
            self.questions += usize::from(state.is_some() || message["method"] == "elicitation/create");
            self.state = state.unwrap_or(&self.state).to_owned();
            messages.push(message);
        }
        messages
    }
}

fn says_yes(line: &str) -> bool {
    // An escape can spell any word.
    line.contains("true") && (line.contains("accept") || line.contains("\\u"))
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| without_waiting(async {
    let (gate, journal) = gate(Adapter::OpenAiChat);
    let mut limits = ServerLimits::default();
    limits.message_bytes = 600;
    let server = Server::new(gate, caller()).unwrap().with_limits(limits);
    let ((requests, from_client), (to_client, replies)) = (duplex(1 + input.len() % 200), duplex(1 << 20));
    let serving = tokio::spawn(async move { server.serve_streams(from_client, to_client).await });
    let mut client = Client { requests, replies: BufReader::new(replies).lines(), state: String::new(), questions: 0 };

    let mut writes = 0;
    for line in input.split_inclusive(|&byte| byte == b'\n') {
        let text = String::from_utf8_lossy(line);
        let with_state = text.contains("$S").then(|| text.replace("$S", &client.state));
        let mut line = with_state.as_ref().map_or(line, String::as_bytes).to_vec();
        line.extend((!line.ends_with(b"\n")).then_some(b'\n'));
        client.exchange(&line).await;

        let ran = journal.take();
        writes += ran.len();
        assert!(ran.len() <= usize::from(says_yes(&text)) && writes <= client.questions, "{ran:?}");
        assert!(!matches!(ran.first(), Some(Write::Pay(_))), "the caller was their own second person");
    }
    let replies = client.exchange(PING).await;
    assert!(replies.iter().any(|reply| reply["id"] == "still there?"), "{replies:?}");

    client.requests.shutdown().await.unwrap();
    timeout(Duration::from_secs(60), serving).await.expect("the server outlives its input").unwrap().unwrap();
    assert_eq!(journal.take(), []);
}));
