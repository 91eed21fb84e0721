use tool_core::prelude::*;

struct Pages;

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
async fn method(&self, id: u64) {} //~ a tool has no `self`

impl Pages {
    /// A tool.
    #[tool_core::tool(group = groups::Content, effect = ReadOnly)]
    #[data_class(EditorContent)]
    async fn count(&self) {} //~ a tool has no `self`
}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
async fn generic<T: ToString>(id: T) {} //~ cannot be generic

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
async fn parameters(
    id: impl ToString, //~ cannot be generic
    (x, y): (u8, u8), //~ cannot be a pattern
    _: u8, //~ cannot be a pattern
    text: &str, //~ cannot borrow
    words: Vec<std::borrow::Cow<'_, str>>, //~ cannot borrow
    #[state] owned: Pages, //~ write `&Pages`
    #[context] changed: &mut Pages, //~ take it by `&`
    #[state] #[context] both: &Pages, //~ already `#[state]`
    #[state] #[serde(default)] hidden: &Pages, //~ is no argument
    #[stat] misspelt: &Pages, //~ did you mean `state`?
    cx: Cx<'_, Self>, //~ mark the parameter `#[cx]`
    #[data_class(SourceCode)] classed: u8, //~ describes the whole tool
) {
}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
fn borrowed_output(#[state] pages: &Pages) -> &Pages { pages } //~ output cannot borrow

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
fn unnamed_output() -> impl Future<Output = u8> { async { 1 } } //~ needs a name

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
unsafe fn qualified() {} //~ remove `unsafe`

registry! { TOOLS for Pages: [generic, parameters, borrowed_output, unnamed_output, qualified] }

fn main() {}
