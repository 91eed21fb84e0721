use tool_core::prelude::*;

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
async fn local() { //~ cannot be sent between threads
    let _shared = std::rc::Rc::new(1);
    std::future::ready(()).await;
}

fn main() {}
