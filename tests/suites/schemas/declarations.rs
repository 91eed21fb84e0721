//! What particular shapes look like once declared.

use serde_json::{Value, json};
use tool_core::{ChangeKind, Dialect};

use crate::corpus::{self, formats, shapes};
use crate::harness::{entries, input_schema, is_strict};

fn property(tool: &str, name: &str, dialect: Dialect) -> Value {
    input_schema(&shapes::tools().entry(tool, dialect)).unwrap()["properties"][name].clone()
}

#[test]
fn each_dialect_has_its_envelope() {
    let open = r#"{"type":"object","properties":{"x":{"type":"boolean"}},"required":["x"]"#;
    let closed = format!(r#"{open},"additionalProperties":false}}"#);
    let head = r#""name":"switch","description":"Returns its arguments.""#;
    let expected = [
        (Dialect::OpenAiChat, r#"{"type":"function","function":{HEAD,"parameters":CLOSED}}"#),
        (Dialect::OpenAiChatStrict, r#"{"type":"function","function":{HEAD,"parameters":CLOSED,"strict":true}}"#),
        (Dialect::OpenAiResponses, r#"{"type":"function",HEAD,"parameters":CLOSED,"strict":false}"#),
        (Dialect::OpenAiResponsesStrict, r#"{"type":"function",HEAD,"parameters":CLOSED,"strict":true}"#),
        (Dialect::Anthropic, r#"{HEAD,"input_schema":CLOSED}"#),
        (Dialect::AnthropicStrict, r#"{HEAD,"input_schema":CLOSED,"strict":true}"#),
        (Dialect::Gemini, r#"{"functionDeclarations":[{HEAD,"parameters":OPEN}}]}"#),
        (Dialect::Ollama, r#"{"type":"function","function":{HEAD,"parameters":OPEN}}}"#),
        (Dialect::Bedrock, r#"{"toolSpec":{HEAD,"inputSchema":{"json":CLOSED}}}"#),
    ];
    for (dialect, entry) in expected {
        let entry = entry.replace("HEAD", head).replace("CLOSED", &closed).replace("OPEN", open);
        let declarations = shapes::tools().declarations_of(&["switch"], dialect);
        assert_eq!(declarations.json(), format!("[{entry}]"));
        assert_eq!(declarations.changes(), []);
    }
}

#[test]
fn the_value_is_the_text_and_both_are_the_same_every_time() {
    for (tools, again) in corpus::all().iter().zip(corpus::all()) {
        for &dialect in Dialect::ALL {
            let declarations = tools.declarations(dialect);
            assert_eq!(declarations.to_value(), serde_json::from_str::<Value>(declarations.json()).unwrap());
            assert_eq!(declarations.json(), again.declarations(dialect).json());
        }
    }
}

#[test]
fn a_list_holds_what_each_of_its_tools_gets_alone() {
    let (tools, mut rng) = (shapes::tools(), fastrand::Rng::with_seed(1));
    // Anthropic's strict mode has a budget, so there a tool depends on those before it.
    for &dialect in Dialect::ALL.iter().filter(|&&dialect| dialect != Dialect::AnthropicStrict) {
        let names = Vec::from_iter(tools.cases.iter().map(|case| case.name).filter(|_| rng.bool()));
        let alone = Vec::from_iter(names.iter().map(|name| tools.declarations_of(&[name], dialect)));
        let together = tools.declarations_of(&names, dialect);
        assert_eq!(together.len(), names.len());
        assert_eq!(entries(&together), Vec::from_iter(alone.iter().flat_map(entries)));
        assert_eq!(together.changes(), Vec::from_iter(alone.iter().flat_map(|list| list.changes())));
    }
}

#[test]
fn a_tool_without_arguments_has_empty_properties_or_for_gemini_no_schema() {
    for name in ["unit", "no_fields"] {
        for &dialect in Dialect::ALL {
            let entry = shapes::tools().entry(name, dialect);
            let properties = input_schema(&entry).map(|schema| schema["properties"].clone());
            assert_eq!(properties, (dialect != Dialect::Gemini).then(|| json!({})), "{entry}");
        }
    }
}

#[test]
fn doc_comments_are_kept_in_every_dialect() {
    for &dialect in Dialect::ALL {
        let unit = json!({"type": "string", "description": "Scale to use.", "enum": ["Celsius", "Fahrenheit"]});
        assert_eq!(property("plain_enum", "unit", dialect), unit);
        let description = "\"Fast\": Quick.\n\"Slow\": Careful.";
        let mode = json!({"type": "string", "description": description, "enum": ["Auto", "Fast", "Slow"]});
        assert_eq!(property("documented", "mode", dialect), mode);
        assert_eq!(property("nested", "from", dialect)["description"], "Where to start.\nA place on the plane.");
        assert_eq!(property("internal", "figure", dialect)["anyOf"][0]["description"], "A round one.");
        assert_eq!(property("tree", "tree", dialect)["description"], "The top of the tree.");
        let family = shapes::tools().entry("family", dialect);
        assert!(!input_schema(&family).unwrap().to_string().contains("Returns its arguments."), "{family}");
    }
}

#[test]
fn an_optional_list_has_one_type_for_gemini_and_mcp() {
    let list = json!({"type": "array", "items": {"type": "string"}});
    assert_eq!(property("optionals", "globs", Dialect::Mcp), list);
    let nullable = json!({"type": "array", "items": {"type": "string"}, "nullable": true});
    assert_eq!(property("optionals", "globs", Dialect::Gemini), nullable);
}

#[test]
fn integer_widths_become_bounds() {
    let declared = |name| property("widths", name, Dialect::Mcp);
    assert_eq!(declared("b"), json!({"type": "integer", "minimum": -128, "maximum": 127}));
    assert_eq!(declared("e"), json!({"type": "integer", "minimum": 0, "maximum": u32::MAX}));
    assert_eq!(declared("g"), json!({"type": "integer", "minimum": 0}));
    assert_eq!(declared("h"), json!({"type": "integer"}));
}

#[test]
fn what_a_dialect_lacks_moves_to_the_description_and_is_reported() {
    let limit = json!({"type": "integer", "description": "Must be at least 1 and at most 100."});
    assert_eq!(property("bounded", "limit", Dialect::AnthropicStrict), limit);
    assert_eq!(property("bounded", "limit", Dialect::Ollama), limit);

    let link = formats::tools().declarations_of(&["link"], Dialect::OpenAiChatStrict);
    assert!(link.json().contains(r#"{"type":"string","description":"Must be an absolute URI."}"#));
    let [change] = &link.changes()[..] else { panic!("{:?}", link.changes()) };
    assert_eq!((change.tool(), change.path(), change.kind()), ("link", "page", ChangeKind::Described));
    assert_eq!(change.to_string(), "link: `page`: `format` is in the description");
}

#[test]
fn only_shapes_that_cannot_be_said_fall_back_and_each_is_reported() {
    let open = "contested_map contested_tuple collects payload free_object map_tool";
    let recursive = "tree chain family mutual query nesting generic";
    let gemini = "empty_inside external internal adjacent untagged untagged_objects flattened_enum two_flattened \
        flattened_option tags map_of_maps number_keys tuples standard internal_tool adjacent_tool source_tool";
    let expected = [
        (Dialect::OpenAiChatStrict, vec![open]),
        (Dialect::AnthropicStrict, vec![open, recursive]),
        (Dialect::Gemini, vec![open, recursive, gemini]),
    ];
    let tools = shapes::tools();
    for (dialect, names) in expected {
        for case in &tools.cases {
            let falls_back = names.join(" ").split(' ').any(|name| name == case.name);
            let entry = tools.entry(case.name, dialect);
            let preferred = match dialect {
                Dialect::Gemini => entry.get("parametersJsonSchema").is_none(),
                _ => is_strict(&entry),
            };
            let changes = tools.declarations_of(&[case.name], dialect).changes();
            let reported = changes.iter().any(|change| change.kind() == ChangeKind::FellBack);
            assert_eq!((!preferred, reported), (falls_back, falls_back), "{dialect}: {entry}");
        }
    }
    let changes = tools.declarations_of(&["payload"], Dialect::OpenAiResponsesStrict).changes();
    assert_eq!(changes[0].to_string(), "payload: `payload`: not strict: strict mode cannot hold a value of any type");
    assert_eq!(tools.entry("payload", Dialect::OpenAiResponsesStrict)["strict"], false);
}

#[test]
fn recursion_is_a_reference_where_that_works_and_an_outline_elsewhere() {
    let reference = json!({"$ref": "#/$defs/Chain"});
    assert_eq!(property("chain", "next", Dialect::OpenAiChatStrict)["anyOf"][0], reference);
    assert_eq!(property("chain", "next", Dialect::Gemini), reference);
    for dialect in [Dialect::Gemini, Dialect::Ollama] {
        let outline = json!({"type": "object", "description": "Has the same shape as `tree`."});
        assert_eq!(property("tree", "tree", dialect)["properties"]["children"]["items"], outline);
    }
}

mod patterns {
    use tool_core::Dialect;

    use crate::harness::input_schema;

    echo_tools! {
        Patterns => struct Patterns {
            #[schemars(regex(pattern = r"^\d{2,4}\\[a-z]$"))]
            shared: String,
            #[schemars(regex(pattern = r"\bword\b"))]
            boundary: String,
            #[schemars(regex(pattern = "^a{1,100}$"))]
            long: String,
            #[schemars(regex(pattern = "(?i)^yes$"))]
            flag: String,
        }
    }

    #[test]
    fn a_pattern_is_declared_only_where_it_would_be_understood() {
        let expected =
            [(Dialect::Mcp, [true, true, true, false]), (Dialect::AnthropicStrict, [true, false, false, false])];
        for (dialect, declared) in expected {
            let entry = tools().entry("patterns", dialect);
            for (name, declared) in ["shared", "boundary", "long", "flag"].into_iter().zip(declared) {
                let property = &input_schema(&entry).unwrap()["properties"][name];
                assert_eq!(property.get("pattern").is_some(), declared, "{property}");
                assert_eq!(property.get("description").is_none(), declared, "{property}");
            }
        }
    }
}

mod mcp {
    use schemars::JsonSchema;
    use serde::{Deserialize, Serialize};
    use serde_json::{Value, json};
    use tool_core::prelude::*;
    use tool_core::{Actor, Caller, Dialect, Gate, Policy};

    #[derive(Default, Serialize, JsonSchema)]
    struct Report {
        note: Option<String>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        extra: Vec<Value>,
    }

    macro_rules! returning {
        ($($name:ident($($attribute:tt)*) -> $output:ty;)*) => {
            $(
                /// Returns a default.
                #[derive(Tool, Deserialize, JsonSchema)]
                #[tool($($attribute)*)]
                #[data_class(PublicContent)]
                struct $name;

                impl Run for $name {
                    type State = NoState;
                    type Output = $output;

                    async fn call(self, _: Cx<'_, Self>) -> Result<$output, ToolError> {
                        Ok(Default::default())
                    }
                }
            )*
            registry! { TOOLS for (): [$($name),*] }
        };
    }

    returning! {
        Read(group = groups::Content, effect = ReadOnly) -> Report;
        Search(group = groups::Rag, effect = ReadOnly) -> Option<Report>;
        Set(group = groups::Editing, effect = IdempotentWrite) -> String;
        Add(group = groups::Editing, effect = NonIdempotentWrite) -> ();
    }

    fn listed() -> Value {
        let access = Gate::new(&TOOLS, (), Policy::new()).unwrap().access(Caller::new(Actor::anonymous())).unwrap();
        access.declarations(Dialect::Mcp).unwrap().to_value()
    }

    #[test]
    fn annotations_follow_the_effect_and_the_egress_scope() {
        let expected = [(true, true, false), (true, true, true), (false, true, false), (false, false, false)];
        for (index, (reads, idempotent, open)) in expected.into_iter().enumerate() {
            let hints = json!({
                "readOnlyHint": reads, "destructiveHint": !reads, "idempotentHint": idempotent, "openWorldHint": open,
            });
            assert_eq!(listed()[index]["annotations"], hints);
        }
    }

    #[test]
    fn an_output_schema_is_an_object_and_text_has_none() {
        let report = json!({
            "type": "object",
            "properties": {
                "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
                "extra": {"type": "array", "items": {"description": "Any JSON value."}},
            },
            "required": ["note"],
        });
        let tools = listed();
        assert_eq!(tools[0]["outputSchema"], report);
        let result = json!({"anyOf": [report, {"type": "null"}]});
        let wrapped = json!({"type": "object", "properties": {"result": result}, "required": ["result"]});
        assert_eq!(tools[1]["outputSchema"], wrapped);
        assert_eq!((tools[2].get("outputSchema"), tools[3].get("outputSchema")), (None, None));
    }
}
