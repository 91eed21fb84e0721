//! The server behind the gateway. It knows nothing of tool-core, guards nothing, and forgets its notes when it ends.

use std::sync::Mutex;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;

struct Notes(Mutex<Vec<String>>);

impl ServerHandler for Notes {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let nothing = json!({"type": "object", "properties": {}});
        let text = json!({"type": "object", "properties": {"text": {"type": "string", "maxLength": 200}}, "required": ["text"]});
        let tools = json!([
            {"name": "list_notes", "description": "List the notes, one a line.", "inputSchema": nothing},
            {"name": "add_note", "description": "Add a note.", "inputSchema": text},
            {"name": "erase_notes", "description": "Erase every note.", "inputSchema": nothing},
        ]);
        Ok(ListToolsResult::with_all_items(serde_json::from_value(tools).expect("these are tools")))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut notes = self.0.lock().expect("no call panics");
        let text = call.arguments.as_ref().and_then(|arguments| arguments.get("text")?.as_str());
        let answer = match (&*call.name, text) {
            ("list_notes", _) => notes.join("\n"),
            ("add_note", Some(text)) => {
                notes.push(text.to_owned());
                format!("Added note {}.", notes.len())
            }
            ("erase_notes", _) => format!("Erased {} notes.", notes.drain(..).count()),
            _ => return Err(ErrorData::invalid_params("no such tool, or no `text`", None)),
        };
        Ok(CallToolResult::success(vec![ContentBlock::text(answer)]).into())
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let notes = Notes(Mutex::new(vec!["The staging database moves on Friday.".to_owned()]));
    notes.serve((tokio::io::stdin(), tokio::io::stdout())).await?.waiting().await?;
    Ok(())
}
