//! Finds and reads the snapshot's file.

use std::path::PathBuf;
use std::{env, fs};

use serde_json::Value;
use syn::punctuated::Punctuated;
use syn::{Expr, ExprLit, Lit, Token};

const TAKE_ONE: &str = "write it with your program's `upstream snapshot NAME`";

pub(super) struct Snapshot {
    pub(super) path: PathBuf,
    pub(super) tools: Vec<Definition>,
}

pub(super) struct Definition {
    pub(super) name: String,
    pub(super) description: String,
    /// The names of the top-level arguments.
    pub(super) arguments: Vec<String>,
    /// The whole entry.
    pub(super) json: String,
}

impl Snapshot {
    pub(super) fn read(written: &Expr) -> Result<Self, String> {
        let written = evaluate(written)?;
        let path = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join(&written);
        let bytes = fs::read(&path).map_err(|error| {
            format!(
                "cannot read `{written}`, which is relative to this crate's Cargo.toml: {}; {TAKE_ONE}",
                error.kind()
            )
        })?;
        let tools = tools(&bytes).map_err(|problem| format!("`{written}` {problem}"))?;
        Ok(Self { path, tools })
    }
}

/// A string, or `concat!` and `env!` of strings, as `include_str!` takes.
fn evaluate(path: &Expr) -> Result<String, String> {
    let expected = || "expected the snapshot's path, as a string or made with `concat!` and `env!`".to_owned();
    match path {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Ok(text.value()),
        Expr::Group(group) => evaluate(&group.expr),
        Expr::Macro(call) => {
            let parts = call.mac.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
            let parts = parts.map_err(|_| expected())?.iter().map(evaluate).collect::<Result<Vec<_>, _>>()?;
            match (call.mac.path.segments.last().map(|last| last.ident.to_string()).as_deref(), parts.first()) {
                (Some("concat"), _) => Ok(parts.concat()),
                (Some("env"), Some(name)) => env::var(name).map_err(|_| format!("the variable `{name}` is not set")),
                _ => Err(expected()),
            }
        }
        _ => Err(expected()),
    }
}

/// The error continues a sentence about the file.
fn tools(bytes: &[u8]) -> Result<Vec<Definition>, String> {
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err("is UTF-16, as Windows PowerShell's `>` writes it; save it as UTF-8".to_owned());
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if bytes.trim_ascii().is_empty() {
        let why = "a shell empties the target of `>` before `cargo run` builds, so write to another file and move that";
        return Err(format!("is empty; {why}"));
    }
    let file: Value = serde_json::from_slice(bytes).map_err(|error| format!("is not JSON: {error}; {TAKE_ONE}"))?;
    let (Some(version), Some(entries)) = (file["version"].as_u64(), file["tools"].as_array()) else {
        return Err(format!("is no snapshot, since it lacks `version` or `tools`; {TAKE_ONE}"));
    };
    if version != 1 {
        return Err(format!("has the format version {version}, and this tool-core reads version 1; upgrade tool-core"));
    }
    let mut tools = Vec::<Definition>::new();
    for entry in entries {
        let tool =
            definition(entry).ok_or_else(|| format!("has a tool with a part missing or malformed; {TAKE_ONE}"))?;
        if tools.iter().any(|earlier| earlier.name == tool.name) {
            return Err(format!("has the tool {:?} twice; {TAKE_ONE}", tool.name));
        }
        tools.push(tool);
    }
    Ok(tools)
}

fn definition(entry: &Value) -> Option<Definition> {
    let description = entry.get("description").map_or(Some(""), Value::as_str)?.to_owned();
    let has_schemas = entry["inputSchema"].is_object() && entry.get("outputSchema").is_none_or(Value::is_object);
    let (name, arguments) = (entry["name"].as_str()?.to_owned(), properties(&entry["inputSchema"]));
    has_schemas.then_some(Definition { name, description, arguments, json: entry.to_string() })
}

/// The properties that a schema names, itself or in its alternatives.
fn properties(schema: &Value) -> Vec<String> {
    let own = schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys().cloned());
    let branches = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
    own.chain(branches.flat_map(properties)).collect()
}
