use serde::{Deserialize, Serialize};

/// Whether a model's next reply must call a tool. It can only narrow what the gate offers.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum ToolChoice {
    /// As the model sees fit.
    #[default]
    Auto,
    /// It must not.
    None,
    /// It must call some tool.
    Any,
    /// It must call this tool, and no other.
    One(String),
}

impl ToolChoice {
    /// The choice of the tool with this name.
    pub fn one(tool: impl Into<String>) -> Self {
        Self::One(tool.into())
    }
}
