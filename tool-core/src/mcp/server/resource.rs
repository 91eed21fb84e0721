use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A text with an address, such as a file.
///
/// A tool whose `Output` is this type gives an MCP client an embedded resource. Any other model gets
/// it as JSON.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
// The keyword says that this is sent as a content block of its own, so no `outputSchema` is declared.
#[schemars(description = "A text with an address.", extend("x-content-block" = "Resource"))]
pub struct Resource {
    pub(super) uri: String,
    pub(super) media_type: String,
    pub(super) text: String,
}

impl Resource {
    /// The `uri` only names the text: the server has no `resources/read`.
    pub fn new(uri: impl Into<String>, media_type: impl Into<String>, text: impl Into<String>) -> Self {
        Self { uri: uri.into(), media_type: media_type.into(), text: text.into() }
    }
}
