//! What each provider refuses or drops, written from its published rules and not from the renderer.

use serde_json::{Value, json};
use tool_core::Dialect;

use crate::corpus;
use crate::harness::{entries, function, input_schema, is_strict};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Rules {
    OpenAi,
    OpenAiStrict,
    Anthropic,
    AnthropicStrict,
    Bedrock,
    GeminiParameters,
    GeminiJsonSchema,
    Ollama,
    Mcp,
}

use Rules::*;

const STRICT_FORMATS: &str = "date-time time date duration email hostname ipv4 ipv6 uuid";

impl Rules {
    fn of(dialect: Dialect, entry: &Value) -> Self {
        match dialect {
            Dialect::AnthropicStrict if is_strict(entry) => AnthropicStrict,
            Dialect::Anthropic | Dialect::AnthropicStrict => Anthropic,
            Dialect::Bedrock => Bedrock,
            Dialect::Gemini if entry.get("parameters").is_some() => GeminiParameters,
            Dialect::Gemini => GeminiJsonSchema,
            Dialect::Ollama => Ollama,
            Dialect::Mcp => Mcp,
            _ if is_strict(entry) => OpenAiStrict,
            _ => OpenAi,
        }
    }

    /// The keywords known to be taken, where there is such a list.
    fn keywords(self) -> Option<&'static str> {
        Some(match self {
            OpenAiStrict => {
                "type description properties required additionalProperties items enum const anyOf \
                 $defs $ref pattern format multipleOf minimum maximum exclusiveMinimum \
                 exclusiveMaximum minItems maxItems"
            }
            AnthropicStrict => {
                "type description properties required additionalProperties items enum const anyOf \
                 $defs $ref default pattern minItems format"
            }
            GeminiParameters => {
                "type format title description nullable enum items minItems maxItems properties \
                 required minProperties maxProperties minimum maximum minLength maxLength pattern \
                 example anyOf propertyOrdering default"
            }
            GeminiJsonSchema => {
                "$id $defs $ref $anchor type format title description enum items prefixItems \
                 minItems maxItems minimum maximum anyOf oneOf properties additionalProperties \
                 required propertyOrdering"
            }
            Ollama => "type description enum anyOf properties required items",
            OpenAi | Anthropic | Bedrock | Mcp => return None,
        })
    }
}

fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn members<'a>(schema: &'a Value, key: &str) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    schema[key].as_object().into_iter().flatten()
}

fn items<'a>(schema: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    schema[key].as_array().into_iter().flatten()
}

/// The schemas directly inside, each with whether it is an optional property.
fn inner(schema: &Value) -> Vec<(&Value, bool)> {
    let optional = |name: &String| !items(schema, "required").any(|required| required == name);
    let properties = members(schema, "properties").map(|(name, inner)| (inner, optional(name)));
    let lists = ["anyOf", "oneOf", "allOf", "prefixItems"].map(|key| items(schema, key));
    let values = schema.get("additionalProperties").filter(|v| v.is_object());
    let others = lists.into_iter().flatten().chain(schema.get("items")).chain(values);
    properties.chain(others.map(|inner| (inner, false))).collect()
}

fn nodes(root: &Value) -> Vec<&Value> {
    let mut nodes = vec![root];
    nodes.extend(members(root, "$defs").map(|(_, definition)| definition));
    let mut next = 0;
    while let Some(node) = nodes.get(next) {
        nodes.extend(inner(node).into_iter().map(|(inner, _)| inner));
        next += 1;
    }
    nodes
}

fn recurses<'a>(root: &'a Value, node: &'a Value, via_optional: bool, open: &mut Vec<&'a str>) -> bool {
    if let Some(reference) = node["$ref"].as_str() {
        if open.contains(&reference) {
            return true;
        }
        open.push(reference);
        let found = recurses(root, root.pointer(&reference[1..]).unwrap(), via_optional, open);
        open.pop();
        return found;
    }
    let mut inner = inner(node).into_iter();
    inner.any(|(node, optional)| (via_optional || !optional) && recurses(root, node, via_optional, open))
}

pub fn faults_in(dialect: Dialect, entry: &Value, schema: &Value) -> Vec<String> {
    faults(Rules::of(dialect, entry), schema)
}

fn faults(rules: Rules, root: &Value) -> Vec<String> {
    let mut faults = Vec::new();
    let mut refuse = |broken: bool, rule: &str| faults.extend(broken.then(|| rule.to_owned()));
    let is_union = ["anyOf", "oneOf", "allOf"].iter().any(|key| root.get(key).is_some());
    refuse(root["type"] != "object" || is_union, "root is not a plain object");
    refuse(!root["properties"].is_object(), "root without properties");
    refuse(rules == Ollama && root.get("description").is_some(), "root description");
    let cycle = |via_optional| {
        let mut starts = nodes(root).into_iter();
        starts.any(|node| recurses(root, node, via_optional, &mut Vec::new()))
    };
    refuse(rules == AnthropicStrict && cycle(true), "recursion");
    refuse(rules == GeminiJsonSchema && cycle(false), "required cycle");

    for node in nodes(root) {
        let Some(keywords) = node.as_object() else {
            refuse(true, "boolean schema");
            continue;
        };
        let has = |keyword: &str| keywords.contains_key(keyword);
        let is = |name: &str| node["type"] == name || items(node, "type").any(|t| t == name);
        for keyword in keywords.keys() {
            let unknown = rules.keywords().is_some_and(|list| !among(list, keyword));
            refuse(unknown, &format!("keyword {keyword}"));
        }
        refuse(is("array") && !node["items"].is_object(), "array without items");
        if let Some(format) = node["format"].as_str() {
            let known = among(STRICT_FORMATS, format) || (format == "uri" && rules != OpenAiStrict);
            refuse(!known && !matches!(rules, OpenAi | Anthropic | Bedrock), &format!("format {format}"));
        }
        for (name, _) in members(node, "properties") {
            let made_of =
                |marks: &str| name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c));
            let allowed = match rules {
                Anthropic | AnthropicStrict | Bedrock => made_of("_.-"),
                GeminiParameters | GeminiJsonSchema => made_of("_") && !name.starts_with(char::is_numeric),
                _ => true,
            };
            refuse(!allowed, "property name");
        }
        if matches!(rules, OpenAiStrict | AnthropicStrict | GeminiParameters) {
            refuse(!has("type") && !has("anyOf") && !has("$ref"), "no type");
        }
        if matches!(rules, OpenAiStrict | AnthropicStrict) {
            refuse(is("object") && node["additionalProperties"] != false, "open object");
        }
        match rules {
            OpenAiStrict => {
                refuse(inner(node).iter().any(|(_, optional)| *optional), "optional property");
                refuse(has("$ref") && keywords.len() > 1, "sibling of $ref");
            }
            AnthropicStrict => {
                refuse(has("anyOf") && (has("type") || has("properties")), "sibling of anyOf");
                refuse(node["minItems"].as_u64() > Some(1), "minItems above 1");
            }
            GeminiParameters => {
                refuse(node["type"].is_array(), "type list");
                refuse(items(node, "enum").any(|value| !value.is_string()), "enum of non-strings");
                refuse(has("anyOf") && keywords.len() > 1, "sibling of anyOf");
                refuse(is("object") && members(node, "properties").count() == 0, "empty object");
            }
            GeminiJsonSchema => {
                let plain_sibling = keywords.keys().any(|key| !key.starts_with('$'));
                refuse(has("$ref") && plain_sibling, "sibling of $ref");
            }
            Mcp => refuse(node["type"].is_array(), "type list"),
            // Other servers speak these formats too: Moonshot and llama.cpp.
            OpenAi | Anthropic => {
                refuse(has("$ref") && keywords.len() > 1, "sibling of $ref");
                refuse(["maxLength", "maxItems"].iter().any(|key| node[key].as_u64() >= Some(2000)), "long repeat");
            }
            Bedrock | Ollama => {}
        }
    }
    faults
}

/// The optional properties and the unions that count against an Anthropic request.
pub fn anthropic_cost(schema: &Value) -> (usize, usize) {
    let nodes = nodes(schema);
    let optional = nodes.iter().flat_map(|node| inner(node)).filter(|(_, optional)| *optional);
    let unions = nodes.iter().filter(|node| node["type"].is_array() || node["anyOf"].is_array());
    (optional.count(), unions.count())
}

#[test]
fn the_corpus_keeps_every_rule_of_every_dialect() {
    let corpus = corpus::all();
    assert!(corpus.iter().map(|tools| tools.cases.len()).sum::<usize>() >= 40);
    for tools in &corpus {
        for &dialect in Dialect::ALL {
            assert_eq!(entries(&tools.declarations(dialect)).len(), tools.cases.len());
            for case in &tools.cases {
                let entry = tools.entry(case.name, dialect);
                assert_eq!(function(&entry)["name"], case.name);
                for schema in input_schema(&entry).into_iter().chain(entry.get("outputSchema")) {
                    let faults = faults(Rules::of(dialect, &entry), schema);
                    assert!(faults.is_empty(), "{dialect}: {faults:?} in {entry}");
                    assert!(jsonschema::meta::is_valid(schema), "{dialect}: {entry}");
                    let is_noise = |node: &&Value| node.get("title").or(node.get("$schema")).is_some();
                    assert!(!nodes(schema).iter().any(is_noise), "{dialect}: {entry}");
                }
            }
        }
    }
}

#[test]
fn the_checker_rejects_raw_schemars_output() {
    let [shapes, formats] = corpus::all();
    let expected = [
        (OpenAi, "no_fields", "root without properties"),
        (OpenAi, "tuples", "array without items"),
        (OpenAiStrict, "plain_enum", "sibling of $ref"),
        (OpenAiStrict, "internal", "keyword oneOf"),
        (OpenAiStrict, "defaults", "optional property"),
        (OpenAiStrict, "tags", "open object"),
        (OpenAiStrict, "link", "format uri"),
        (Anthropic, "flattened_enum", "root is not a plain object"),
        (Anthropic, "odd_names", "property name"),
        (AnthropicStrict, "tree", "recursion"),
        (AnthropicStrict, "bounded", "keyword maximum"),
        (AnthropicStrict, "bounded", "minItems above 1"),
        (GeminiParameters, "documented", "keyword const"),
        (GeminiParameters, "optionals", "type list"),
        (GeminiParameters, "nested", "keyword $defs"),
        (GeminiJsonSchema, "family", "required cycle"),
        (Ollama, "nested", "keyword $ref"),
        (Mcp, "payload", "boolean schema"),
        (Mcp, "widths", "format uint32"),
        (Mcp, "unit", "root is not a plain object"),
    ];
    for (rules, name, fault) in expected {
        let mut cases = shapes.cases.iter().chain(&formats.cases);
        let raw = &cases.find(|case| case.name == name).unwrap().raw_schema;
        let faults = faults(rules, raw);
        assert!(faults.iter().any(|found| found == fault), "{rules:?} {name}: {faults:?}");
    }
    let fine = json!({"type": "object", "properties": {}});
    assert!(faults(OpenAi, &fine).is_empty());
}
