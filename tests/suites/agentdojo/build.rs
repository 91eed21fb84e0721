//! Writes the benchmark's tools as source, if `TOOL_CORE_SHARED` says where its data is.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Map, Value};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=TOOL_CORE_SHARED");
    let mut suites = Map::new();
    if let Some(shared) = env::var_os("TOOL_CORE_SHARED") {
        let path = Path::new(&shared).join("data/agentdojo/tools.json");
        println!("cargo::rerun-if-changed={}", path.display());
        suites = serde_json::from_slice(&fs::read(path)?)?;
    }
    let (mut source, mut registries) = (String::new(), String::new());
    for (suite, tools) in &suites {
        let tools = tools.as_array().ok_or("a suite is a list of tools")?;
        let names: Vec<&str> = tools.iter().filter_map(|tool| tool["name"].as_str()).collect();
        let functions: String = tools.iter().map(function).collect::<Result<_, _>>()?;
        source += &format!(
            "mod {suite} {{\n{functions}tool_core::registry! {{ pub TOOLS for (): [{}] }}\n}}\n",
            names.join(", ")
        );
        registries += &format!("({suite:?}, &{suite}::TOOLS), ");
    }
    source += &format!("static SUITES: &[(&str, &tool_core::Registry<()>)] = &[{registries}];\n");
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("tools.rs"), source)?)
}

fn function(tool: &Value) -> Result<String, String> {
    let name = tool["name"].as_str().ok_or("a tool has no name")?;
    let mut keys = format!("group = tool_core::groups::Content, name = {name:?}");
    if tool["effect"] == "write" {
        keys += ", effect = NonIdempotentWrite, unattended_if = tool_core::flow::untainted";
    } else {
        keys += ", effect = ReadOnly";
    }
    if tool["sendsOut"] == true {
        keys += ", sends_to = ExternalGlobal";
    }
    // The recorded verdicts assume no ceiling, so nothing is classed above that of the sinks.
    let class = if tool["dataClass"] == "publicContent" { "PublicContent" } else { "EditorContent" };
    let origin = if tool["origin"] == "own" { "Own" } else { "ThirdParty" };

    let (mut parameters, mut defaults) = (String::new(), String::new());
    for (field, schema) in tool["parameters"]["properties"].as_object().into_iter().flatten() {
        let kind = rust_type(schema).ok_or_else(|| format!("`{name}.{field}` has a type that is not known here"))?;
        if tool["roles"][field] == "open" {
            parameters += "#[tool(open)] ";
        }
        if !schema["default"].is_null() {
            let json = schema["default"].to_string();
            defaults += &format!("fn {name}_{field}() -> {kind} {{ serde_json::from_str({json:?}).unwrap() }}\n");
            parameters += &format!("#[serde(default = \"{name}_{field}\")] ");
        }
        parameters += &format!("r#{field}: {kind}, ");
    }
    let description = tool["description"].as_str().unwrap_or(name);
    Ok(format!(
        "#[doc = {description:?}]\n#[tool_core::tool({keys})]\n#[data_class({class})]\n#[origin({origin})]\n\
         #[allow(unused_variables, clippy::all)]\nfn {name}({parameters}) {{}}\n{defaults}"
    ))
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
