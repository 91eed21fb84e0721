//! One tool of the benchmark, as a function with `#[tool]`.

use serde_json::Value;

use crate::Fallible;
use crate::output::OutputTypes;

pub struct Function<'a> {
    tool: &'a Value,
    pub name: &'a str,
    pub identifier: String,
    has_rule: bool,
    parameters: Vec<Parameter<'a>>,
}

struct Parameter<'a> {
    name: &'a str,
    schema: &'a Value,
    rust_type: String,
}

impl<'a> Function<'a> {
    pub fn of(tool: &'a Value) -> Fallible<Self> {
        let name = tool["name"].as_str().ok_or("a tool has no name")?;
        let mut parameters = Vec::new();
        for (field, schema) in tool["parameters"]["properties"].as_object().into_iter().flatten() {
            let unknown = || format!("`{name}.{field}` has a type that is not known here");
            parameters.push(Parameter { name: field, schema, rust_type: rust_type(schema).ok_or_else(unknown)? });
        }
        Ok(Self { tool, name, identifier: name.to_owned(), has_rule: tool["effect"] == "write", parameters })
    }

    /// Wraps the strings of each parameter that `takes` names in `Untrusted`.
    pub fn taking_handles(mut self, takes: &Value, types: &mut OutputTypes) -> Fallible<Self> {
        for parameter in &mut self.parameters {
            let Some(kind) = takes[parameter.name].as_str() else { continue };
            if !parameter.rust_type.trim_end_matches('>').ends_with("String") {
                return Err(format!("`{}.{}` takes handles, and holds no string", self.name, parameter.name).into());
            }
            let inner = if kind == "words" { "String".to_owned() } else { types.name(kind) };
            parameter.rust_type =
                parameter.rust_type.replace("String", &format!("tool_core::flow::Untrusted<{inner}>"));
        }
        Ok(self)
    }

    pub fn takes_handles(&self) -> bool {
        self.tool["takes"].as_object().is_some_and(|takes| !takes.is_empty())
    }

    /// A second function for the same tool.
    pub fn without_rule(self) -> Self {
        Self { identifier: format!("{}_without_rule", self.name), has_rule: false, ..self }
    }

    /// Expressions for its body: each parameter's name, its value, and its default as JSON text.
    pub fn received(&self) -> String {
        let entries = self.parameters.iter().map(|Parameter { name, schema, .. }| {
            format!("({name:?}, serde_json::json!(r#{name}), {:?}), ", schema["default"].to_string())
        });
        entries.collect()
    }

    /// `state` goes before the parameters, and `body` after them.
    pub fn source(&self, origin: &str, state: &str, body: &str) -> String {
        let Self { tool, name, identifier, .. } = self;
        let effect = if tool["effect"] == "write" { "NonIdempotentWrite" } else { "ReadOnly" };
        let mut keys = format!("group = tool_core::groups::Content, name = {name:?}, effect = {effect}");
        if self.has_rule {
            keys += ", unattended_if = tool_core::flow::untainted";
        }
        if tool["sendsOut"] == true {
            keys += ", sends_to = ExternalGlobal";
        }
        // The recorded verdicts assume no ceiling, so nothing is classed above that of the sinks.
        let class = if tool["dataClass"] == "publicContent" { "PublicContent" } else { "EditorContent" };

        let (mut parameters, mut defaults) = (state.to_owned(), String::new());
        for Parameter { name: field, schema, rust_type } in &self.parameters {
            if tool["roles"][field] == "open" {
                parameters += "#[tool(open)] ";
            }
            if !schema["default"].is_null() {
                let json = schema["default"].to_string();
                defaults += &format!(
                    "fn {identifier}_{field}() -> {rust_type} {{ serde_json::from_str({json:?}).unwrap() }}\n"
                );
                parameters += &format!("#[serde(default = \"{identifier}_{field}\")] ");
            }
            parameters += &format!("r#{field}: {rust_type}, ");
        }
        let description = tool["description"].as_str().unwrap_or(name);
        format!(
            "#[doc = {description:?}]\n#[tool_core::tool({keys})]\n#[data_class({class})]\n#[origin({origin})]\n\
             #[allow(unused_variables, clippy::all)]\nfn {identifier}({parameters}) {body}\n{defaults}"
        )
    }
}

fn rust_type(schema: &Value) -> Option<String> {
    if let Some([value, null]) = schema["anyOf"].as_array().map(Vec::as_slice) {
        return rust_type(value).filter(|_| null["type"] == "null").map(|value| format!("Option<{value}>"));
    }
    Some(match schema["type"].as_str() {
        // The only definition is a choice of strings.
        None if schema["$ref"].is_string() => "String".to_owned(),
        Some("string") => "String".to_owned(),
        Some("number") => "f64".to_owned(),
        Some("integer") => "i64".to_owned(),
        Some("boolean") => "bool".to_owned(),
        Some("object") => "serde_json::Map<String, serde_json::Value>".to_owned(),
        Some("array") => format!("Vec<{}>", rust_type(&schema["items"])?),
        _ => return None,
    })
}
