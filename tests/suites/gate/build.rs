//! Writes two registries as source, since tools only exist at compile time: a grid of our own, and
//! the catalogue that the recorded gate cases speak of, if `TOOL_CORE_SHARED` says where it is.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};

const CLASSES: [&str; 6] =
    ["publicContent", "editorContent", "sourceCode", "internalConfiguration", "systemDiagnostics", "secretAdjacent"];
const GROUPS: [&str; 5] = ["content", "editing", "code", "system", "accounts"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=TOOL_CORE_SHARED");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("grid.rs"), source(&(0..150).map(grid_tool).collect::<Vec<_>>()))?;
    let catalogue: Vec<Value> = match env::var_os("TOOL_CORE_SHARED") {
        Some(shared) => serde_json::from_slice(&fs::read(Path::new(&shared).join("data/catalogue.json"))?)?,
        None => Vec::new(),
    };
    Ok(fs::write(out.join("catalogue.rs"), source(&catalogue))?)
}

/// Periods without a common factor, so that the attributes meet in many combinations.
fn grid_tool(index: usize) -> Value {
    let permission = [None, None, Some("a"), None, None, Some("b"), None][index % 7];
    json!({
        "name": format!("tool_{}{index}", "long_".repeat(index % 4)),
        "group": GROUPS[index % 5],
        "dataClass": CLASSES[index % 6],
        "permission": permission,
        "admin": index % 11 < 3,
        "enabledByDefault": index % 13 > 2,
        "effect": "readOnly",
    })
}

fn source(tools: &[Value]) -> String {
    let (mut source, mut types) = (String::new(), String::new());
    for (index, tool) in tools.iter().enumerate() {
        let ident = |key: &str| {
            let (first, rest) = tool[key].as_str().unwrap_or("?").split_at(1);
            first.to_uppercase() + rest
        };
        let mut keys =
            format!("name = {}, group = groups::{}, effect = {}", tool["name"], ident("group"), ident("effect"));
        for (applies, key) in [
            (tool["admin"] == true, "admin".to_owned()),
            (tool["enabledByDefault"] == false, "disabled".to_owned()),
            (tool["permission"].is_string(), format!("permission = {}", tool["permission"])),
        ] {
            keys += &if applies { format!(", {key}") } else { String::new() };
        }
        source += &format!("tool!(Tool{index}, {}, {keys});\n", ident("dataClass"));
        types += &format!("Tool{index}, ");
    }
    let attributes = Value::from(tools).to_string();
    source
        + &format!(
            "tool_core::registry! {{ pub TOOLS for (): [{types}] }}\npub const ATTRIBUTES: &str = {attributes:?};\n"
        )
}
