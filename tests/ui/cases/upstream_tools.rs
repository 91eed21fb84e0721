use tool_core::groups;

tool_core::upstream! { Server from "snapshot.json", name = "server":
    #![tool(sends_to = Nobody)]
    #[tool(group = groups::Content)] #[data_class(PublicContent)] echo, //~ a server's own hints are never believed
    #[tool(group = groups::Content, effect = ReadOnly)] act, //~ has no data class
    #[tool(effect = ReadOnly)] #[data_class(PublicContent)] unlisted, //~ has no group
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(PublicContent)] count_words, //~ did you mean `count-words`?
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(PublicContent)] delete, //~ the snapshot has no tool `delete`; it has `act`
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(PublicContent)] "mail.send", //~ some providers refuse the name
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(PublicContent)] type, //~ the server gives `type` no description
    #[tool(group = groups::Content, effect = ReadOnly)] #[data_class(PublicContent)] echo, //~ is listed twice
}

mod shared {
    tool_core::upstream! { Server from "snapshot.json":
        #![tool(group = tool_core::groups::Content, effect = ReadOnly)] #![data_class(PublicContent)]
        act, //~ does not say where its arguments go
        #[tool(sends_to = Nobody, open(txet))] echo, //~ did you mean `text`?
        #[tool(sends_to = Nobody, calls(act))] #[origin(Fields)] unlisted, //~ has no body //~ has no types
    }
}

tool_core::registry! { TOOLS for (): [..Server] }

fn main() {}
