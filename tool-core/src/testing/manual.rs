//! Compiles the Rust snippets of the README and of docs/ as doctests.

macro_rules! pages {
    ($($name:ident = $path:literal,)*) => {
        $(#[doc = include_str!(concat!("../../../", $path))] mod $name {})*
    };
}

pages! {
    stores = "docs/stores.md",
    readme = "README.md",
    gate = "docs/gate.md",
    labels = "docs/labels.md",
    approvals = "docs/approvals.md",
    the_loop = "docs/loop.md",
    tools = "docs/tools.md",
    operating = "docs/operating.md",
    mcp = "docs/mcp.md",
    upstream = "docs/upstream.md",
    own_client = "docs/own-client.md",
    providers = "docs/providers.md",
    tables_and_egress = "docs/tables-and-egress.md",
    testing = "docs/testing.md",
    performance = "docs/performance.md",
}
