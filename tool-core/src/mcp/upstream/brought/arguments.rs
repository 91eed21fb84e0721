//! The arguments of the two tools. The structs that `upstream!` writes have the same fields, and convert to these.

use schemars::{Schema, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[doc(hidden)]
#[derive(Serialize, Deserialize)]
pub struct ListArguments {
    pub server: Option<String>,
    pub tools: Option<Vec<String>>,
}

impl ListArguments {
    pub fn schema() -> Schema {
        json_schema!({
            "type": "object",
            "properties": {
                "server": {"type": ["string", "null"], "description": "Only this server."},
                "tools": {
                    "type": ["array", "null"],
                    "items": {"type": "string"},
                    "description": "Only the tools with these names, each in full.",
                },
            },
            "additionalProperties": false,
        })
    }
}

#[doc(hidden)]
#[derive(Serialize, Deserialize)]
pub struct CallArguments {
    pub server: String,
    pub tool: String,
    pub version: String,
    #[serde(default)]
    pub arguments: Map<String, Value>,
}

impl CallArguments {
    pub fn schema() -> Schema {
        json_schema!({
            "type": "object",
            "properties": {
                "server": {"type": "string", "description": "The server's name."},
                "tool": {"type": "string", "description": "The tool's name."},
                "version": {"type": "string", "description": "The tool's `version`, exactly as it was listed."},
                "arguments": {
                    "type": "object",
                    "additionalProperties": true,
                    "default": {},
                    "description": "The tool's arguments, by its `inputSchema`.",
                },
            },
            "required": ["server", "tool", "version"],
            "additionalProperties": false,
        })
    }
}
