//! The tools that are the library's own. They only show the model more of what its conversation may already hold, so
//! they have no label and need no release. Each is declared while it has a use.

use std::sync::LazyLock;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::conversation::{ToolCall, ToolResult};
use crate::gate::Gate;
use crate::schema::{SchemaSource, SchemaSubject, ToolSchema};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum OwnTool {
    LoadTools,
    ReadMore,
    RevealHidden,
    AskAboutHidden,
}

#[derive(Deserialize)]
pub(super) struct LoadTools {
    pub(super) names: Vec<String>,
}

#[derive(Deserialize)]
#[cfg_attr(not(feature = "runtime"), expect(dead_code))]
pub(crate) struct ReadMore {
    pub(crate) call: String,
    pub(crate) offset: Option<usize>,
    pub(crate) find: Option<String>,
}

#[derive(Deserialize)]
struct RevealHidden {}

#[derive(Deserialize)]
#[cfg_attr(not(feature = "runtime"), expect(dead_code))]
pub(crate) struct AskAboutHidden {
    pub(crate) questions: Vec<String>,
    pub(crate) answer: AnswerKind,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum AnswerKind {
    YesNo,
    Text,
}

/// The schemas are written out, so that this crate builds without waiting for schemars' derive.
macro_rules! arguments {
    ($($type:ident: $properties:tt requires $required:tt)*) => {$(
        impl JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": "object", "properties": $properties, "required": $required})
            }
        }
    )*};
}

arguments! {
    LoadTools: {
        "names": {"type": "array", "items": {"type": "string"}, "description": "Names of tools, or of whole groups."}
    } requires ["names"]

    ReadMore: {
        "call": {"type": "string", "description": "The id that the shortened result gives."},
        "offset": {"type": ["integer", "null"], "minimum": 0, "description": "The byte to read or search from."},
        "find": {"type": ["string", "null"], "description": "Text to search for, in any letter case. It is no pattern."}
    } requires ["call"]

    RevealHidden: {} requires []

    AskAboutHidden: {
        "questions": {
            "type": "array",
            "items": {"type": "string"},
            "description": "Each must stand alone, and hold the handles that it is about."
        },
        "answer": {"type": "string", "enum": ["yesNo", "text"], "description": "The kind of every answer."}
    } requires ["questions", "answer"]
}

impl OwnTool {
    pub(super) const ALL: [Self; 4] = [Self::LoadTools, Self::ReadMore, Self::RevealHidden, Self::AskAboutHidden];

    /// Its name among the tools of `gate`. A registered tool keeps its own, so this one then gets another.
    pub(crate) fn name(self, gate: &Gate) -> String {
        let mut name = self.usual_name().to_owned();
        while gate.toolbox().catalogue().find(&name).is_some() {
            name.insert_str(0, "own_");
        }
        name
    }

    fn usual_name(self) -> &'static str {
        match self {
            Self::LoadTools => "load_tools",
            Self::ReadMore => "read_more",
            Self::RevealHidden => "reveal_hidden",
            Self::AskAboutHidden => "ask_about_hidden",
        }
    }

    pub(super) fn description(self) -> &'static str {
        match self {
            Self::LoadTools => {
                "Load more tools. Those below exist, but you have not been given their descriptions and parameters. Load \
                 the ones that the task needs, and call them in your next reply. By group:"
            }
            Self::ReadMore => {
                "Read more of a result that was too long to show whole. Give `offset` to read on from that byte, or `find` \
                 to get each place where a text occurs, with its offset."
            }
            Self::RevealHidden => {
                "Show the text behind every handle such as {{hidden:1}}. Others wrote that text, so from then on actions that \
                 would have run at once wait for a person's approval. Use it only if you must read the text yourself. You \
                 can pass a handle to a tool, put it in your answer, or ask about it without revealing it."
            }
            Self::AskAboutHidden => {
                "Ask about text behind handles such as {{hidden:1}} without reading it. A helper who sees nothing but one \
                 question, with its handles replaced by their text, answers each. With `yesNo` you get true or false, as for \
                 \"Is this about an invoice? {{hidden:1}}\". With `text` you get a new handle for each answer, as for \
                 \"Summarize in one sentence: {{hidden:1}}\", which you can put in your answer or pass to a tool."
            }
        }
    }

    pub(super) fn schema(self) -> &'static ToolSchema {
        static SCHEMAS: LazyLock<[ToolSchema; 4]> = LazyLock::new(|| {
            OwnTool::ALL.map(|tool| {
                let source = match tool {
                    OwnTool::LoadTools => SchemaSource::of::<LoadTools, ()>(),
                    OwnTool::ReadMore => SchemaSource::of::<ReadMore, ()>(),
                    OwnTool::RevealHidden => SchemaSource::of::<RevealHidden, ()>(),
                    OwnTool::AskAboutHidden => SchemaSource::of::<AskAboutHidden, ()>(),
                };
                let (name, description) = (tool.usual_name(), tool.description());
                ToolSchema::new(SchemaSubject {
                    name,
                    description,
                    read_only: true,
                    idempotent: true,
                    open_world: false,
                    is_own: false,
                    source,
                })
            })
        });
        &SCHEMAS[self as usize]
    }

    /// The error is the call's result.
    pub(crate) fn decode<T: DeserializeOwned>(self, call: &ToolCall, gate: &Gate) -> Result<T, ToolResult> {
        Ok(self.schema().decode(call.arguments(), gate.limits().into())?)
    }
}
