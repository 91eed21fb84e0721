use tool_core::groups;

tool_core::upstream! { Server from "snapshot.json", name = "server":
    #[tool(group = groups::Content)] #[data_class(PublicContent)] echo, //~ a server's own hints are never believed
    #[tool(group = groups::Content, effect = ReadOnly)] act, //~ has no data class
    #[tool(effect = ReadOnly)] #[data_class(PublicContent)] unlisted, //~ has no group
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(PublicContent)] count_words, //~ did you mean `count-words`?
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(PublicContent)] delete, //~ the snapshot has no tool `delete`; it has `act`
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(PublicContent)] "mail.send", //~ some providers refuse the name
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(PublicContent)] type, //~ the server gives `type` no description
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(PublicContent)] echo, //~ is listed twice
}

tool_core::registry! { TOOLS for (): [..Server] }

fn main() {}
