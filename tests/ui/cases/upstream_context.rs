use tool_core::groups;

tool_core::upstream! { Trusted from context:
    #[tool(group = groups::Content, effect = NonIdempotentWrite, sends_to = ExternalGlobal)]
    #[data_class(PublicContent)] #[origin(Own)] * //~ cannot be `Own`
}

tool_core::upstream! { Silent from context:
    #[tool(group = groups::Content, effect = NonIdempotentWrite)] #[data_class(PublicContent)] * //~ can be anyone's
}

tool_core::upstream! { Loose from context:
    #![tool(group = groups::Content, effect = NonIdempotentWrite)] #![data_class(PublicContent)]
    #[tool(sends_to = Nobody)] //~ can be anyone's
    #[tool(open(server))] //~ only `open(arguments)`
    #[tool(name = "one")] //~ makes two tools
    #[origin(Fields)] * //~ has no types
}

tool_core::upstream! { Listed from context: echo } //~ end the block with one `*`

fn main() {}
