//! One call of a server's tool over stdio: through the gate, and by a bare rmcp client.
//!
//! The server does no work, so whatever the gate adds shows in full.

use std::process::Stdio;
use std::rc::Rc;
use std::{env, process};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, PaginatedRequestParams,
    ProtocolVersion, ServerCapabilities, ServerConfig,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::runtime::Runtime;
use tool_core::upstream::Upstream;
use tool_core::{Actor, Caller, ConversationClass, Gate, Policy, groups};

use crate::race::{Contender, Race, Target, runtime};

/// Set for the copies of this program that are the server.
const SERVE: &str = "BENCH_UPSTREAM";
const ARGUMENTS: &str = r#"{"id":7,"language":"de"}"#;
const PAGE: &str = "Opening hours: Monday to Friday, 9 to 17.";

tool_core::upstream! { Pages from "src/upstream/snapshot.json", name = "pages":
    #![tool(sends_to = Nobody)]
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(EditorContent)] read_page,
}

tool_core::registry! { TOOLS for (): [..Pages] }

pub fn calls() -> Vec<Race> {
    let runtime = Rc::new(runtime());
    vec![Race {
        work: "Call an upstream's tool over stdio".to_owned(),
        contenders: vec![through_the_gate(runtime.clone()), bare(runtime)],
        targets: vec![Target::TimeWithin(1.15, "rmcp's client")],
    }]
}

fn through_the_gate(runtime: Rc<Runtime>) -> Contender {
    let program = env::current_exe().expect("this program").display().to_string();
    let policy = Policy::new().with_upstream("pages", Upstream::command([program]).with_env([format!("{SERVE}=1")]));
    let gate = Gate::new(&TOOLS, (), policy).expect("a valid policy");
    let access = gate.access(Caller::new(Actor::user("u1"))).expect("no configuration");
    let mut class = ConversationClass::new();
    Contender::new("tool-core", move || {
        assert_eq!(runtime.block_on(access.call("read_page", ARGUMENTS, &mut class)).text(), PAGE);
    })
}

/// It speaks the same revision, and starts from the same text of a model's.
fn bare(runtime: Rc<Runtime>) -> Contender {
    let client = runtime.block_on(async {
        let mut command = tokio::process::Command::new(env::current_exe().expect("this program"));
        let mut child = command.env(SERVE, "1").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("a child");
        let pipes = child.stdout.take().zip(child.stdin.take()).expect("its pipes");
        let mode = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        ().serve_with_lifecycle(pipes, mode).await.expect("a connection")
    });
    Contender::new("rmcp's client", move || {
        let call =
            CallToolRequestParams::new("read_page").with_arguments(serde_json::from_str(ARGUMENTS).expect("JSON"));
        let result = runtime.block_on(client.peer().call_tool(call)).expect("an answer");
        assert_eq!(result.content[0].as_text().expect("text").text, PAGE);
    })
}

/// In a copy of this program that a contender started, serves until the input ends, and exits.
pub fn serve_if_asked() {
    if env::var_os(SERVE).is_some() {
        runtime().block_on(async {
            Server.serve(rmcp::transport::stdio()).await.expect("a client").waiting().await.expect("no panic");
        });
        process::exit(0);
    }
}

struct Server;

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut snapshot: serde_json::Value = serde_json::from_str(include_str!("snapshot.json")).expect("JSON");
        Ok(ListToolsResult::with_all_items(serde_json::from_value(snapshot["tools"].take()).expect("tools")))
    }

    async fn call_tool(
        &self,
        _: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        Ok(CallToolResult::success(vec![ContentBlock::text(PAGE)]).into())
    }
}
