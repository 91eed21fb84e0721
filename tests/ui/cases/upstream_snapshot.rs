use tool_core::groups;

tool_core::upstream! { Missing from "missing.json": //~ cannot read `missing.json`
    #[tool(group = groups::Content, effect = ReadOnly, sends_to = Nobody)] #[data_class(PublicContent)] echo,
}
tool_core::upstream! { Empty from "empty.json": } //~ is empty
tool_core::upstream! { Wide from "utf-16.json": } //~ is UTF-16
tool_core::upstream! { Newer from "newer.json": } //~ format version 2
tool_core::upstream! { Other from "Cargo.toml": } //~ is not JSON
tool_core::upstream! { Unset from concat!(env!("NO_SUCH_VARIABLE"), "/a.json"): } //~ is not set
tool_core::upstream! { Spaced from "snapshot.json", name = "my server": } //~ a policy cannot use the name

fn main() {}
