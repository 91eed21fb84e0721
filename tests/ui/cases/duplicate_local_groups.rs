//! Both groups have one path, since a function's name is no part of `module_path!`.

use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

#[derive(Group)]
struct Wiki;

/// A tool.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = Wiki, effect = ReadOnly)]
#[data_class(EditorContent)]
struct Search;
library::body!(Search);

fn main() {
    #[derive(Group)]
    struct Wiki;

    /// A tool.
    #[derive(Tool, Deserialize, JsonSchema)]
    #[tool(group = Wiki, effect = ReadOnly)]
    #[data_class(EditorContent)]
    struct Browse;
    library::body!(Browse);

    registry! { TOOLS for library::App: [
        Search,
        Browse, //~ two groups are named `wiki`
    ] }
}
