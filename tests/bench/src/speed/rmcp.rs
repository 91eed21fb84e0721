//! The tools in rmcp, called through a kept router with no transport. They return text, which is
//! quicker there than `Json`.

use rmcp::handler::server::tool::{ToolCallContext, ToolRouter};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolRequestParams, CallToolResponse, RequestId};
use rmcp::service::{RequestContext, serve_directly};
use rmcp::{RoleServer, ServerHandler, tool, tool_router};

use super::tools::{Bounded, SearchPages, with_tools};
use crate::race::now;

struct Server;

impl ServerHandler for Server {}

macro_rules! declare {
    ($($type:ident $name:ident $attributes:tt)*) => {
        #[tool_router]
        impl Server {
            $(
                #[tool(description = "Find the entries that match a query, best first.")]
                fn $name(&self, Parameters(arguments): Parameters<SearchPages>) -> String {
                    serde_json::to_string(&arguments.body()).expect("JSON")
                }
            )*
        }
    };
}
with_tools!(declare);

#[tool_router(router = bounded_router)]
impl Server {
    #[tool(description = "Find the entries that match a query, best first.")]
    fn bounded(&self, Parameters(arguments): Parameters<Bounded>) -> Result<String, String> {
        Ok(serde_json::to_string(&arguments.checked_body()?).expect("JSON"))
    }
}

pub struct Rmcp {
    router: ToolRouter<Server>,
    /// Cloned for each call, which is cheaper than the new one that a server makes.
    context: RequestContext<RoleServer>,
}

impl Rmcp {
    pub fn new() -> Self {
        // A context needs a peer, and only a running service has one.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().expect("a runtime");
        let peer = runtime.block_on(async { serve_directly(Server, tokio::io::duplex(64).0, None).peer().clone() });
        Self { router: Server::tool_router(), context: RequestContext::new(RequestId::Number(1), peer) }
    }

    pub fn with_bounded() -> Self {
        let mut rmcp = Self::new();
        rmcp.router.merge(Server::bounded_router());
        rmcp
    }

    pub fn list(&self) -> String {
        serde_json::to_string(&self.router.list_all()).expect("JSON")
    }

    pub fn call(&self, name: &'static str, arguments: &str) -> Option<CallToolResponse> {
        let request = CallToolRequestParams::new(name).with_arguments(serde_json::from_str(arguments).ok()?);
        now(self.router.call(ToolCallContext::new(&Server, request, self.context.clone()))).ok()
    }

    pub fn text(response: Option<CallToolResponse>) -> Option<String> {
        let CallToolResponse::Complete(result) = response? else { return None };
        Some(result.content.first()?.as_text().filter(|_| result.is_error != Some(true))?.text.clone())
    }
}
