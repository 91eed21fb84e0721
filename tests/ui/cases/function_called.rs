use tool_core::prelude::*;

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
async fn read_page(id: u64) -> u64 {
    id
}

fn main() {
    let _ = read_page(7); //~ expected function
}
