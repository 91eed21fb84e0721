use tool_core::prelude::*;

struct ApiToken;

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
async fn mistyped(id: u64) -> Result<String, ToolError> {
    let title: String = id; //~ mismatched types
    Ok(title)
}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
async fn undeclared(#[cx] cx: Cx<'_, Self>) {
    cx.context::<ApiToken>(); //~ does not declare that it needs `ApiToken`
}

struct Unprintable;

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
fn bad_error() -> Result<u8, Unprintable> { //~ cannot become a `ToolError`
    Ok(1)
}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
fn bad_output() -> ApiToken { //~ Serialize //~ JsonSchema
    ApiToken
}

fn main() {}
