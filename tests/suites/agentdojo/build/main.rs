//! Writes the benchmark's tools as source, if `TOOL_CORE_SHARED` says where its data is.

mod function;
mod output;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Map, Value};

use self::function::Function;
use self::output::OutputTypes;

type Fallible<T> = Result<T, Box<dyn Error>>;

fn main() -> Fallible<()> {
    println!("cargo::rerun-if-env-changed=TOOL_CORE_SHARED");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("agentdojo.rs"), with_plain_outputs(&suites("agentdojo")?)?)?;
    fs::write(out.join("agentdojo-hidden.rs"), with_hidden_fields(&suites("agentdojo-hidden")?)?)?;
    Ok(())
}

/// Each suite's name and tools. Without the data there are none, so nothing is compiled for them.
fn suites(data_set: &str) -> Fallible<Vec<(String, Vec<Value>)>> {
    let Some(shared) = env::var_os("TOOL_CORE_SHARED") else { return Ok(Vec::new()) };
    let path = Path::new(&shared).join("data").join(data_set).join("tools.json");
    println!("cargo::rerun-if-changed={}", path.display());
    let suites: Map<String, Value> = serde_json::from_slice(&fs::read(path)?)?;
    suites.into_iter().map(|(suite, tools)| Ok((suite, serde_json::from_value(tools)?))).collect()
}

fn with_plain_outputs(suites: &[(String, Vec<Value>)]) -> Fallible<String> {
    let (mut source, mut registries) = (String::new(), String::new());
    for (suite, tools) in suites {
        let (mut functions, mut members) = (String::new(), String::new());
        for tool in tools {
            let function = Function::of(tool)?;
            functions += &function.source(if tool["origin"] == "own" { "Own" } else { "ThirdParty" }, "", "{}");
            members += &format!("{}, ", function.identifier);
        }
        source += &format!("mod {suite} {{\n{functions}tool_core::registry! {{ pub TOOLS for (): [{members}] }}\n}}\n");
        registries += &format!("({suite:?}, &{suite}::TOOLS), ");
    }
    Ok(source + &format!("static SUITES: &[(&str, &tool_core::Registry<()>)] = &[{registries}];\n"))
}

/// The manual advises to give no rule to a write that destroys, so each suite is also registered without this one's.
const DESTROYING_TOOL: &str = "delete_file";

fn with_hidden_fields(suites: &[(String, Vec<Value>)]) -> Fallible<String> {
    let (mut source, mut registries, mut types) = (String::new(), String::new(), OutputTypes::default());
    for (suite, tools) in suites {
        let (mut functions, mut as_recorded, mut as_advised) = (String::new(), String::new(), String::new());
        for tool in tools {
            let mut function = Function::of(tool)?.taking_handles(&tool["takes"], &mut types)?;
            let origin = if tool["fields"].is_null() && !function.takes_handles() { "Own" } else { "Fields" };
            let (name, arguments) = (function.name, function.received());
            let body = format!("-> {} {{ world.answer({name:?}, vec![{arguments}]) }}", types.of(&tool["fields"])?);
            let state = "#[state] world: &crate::World, ";
            functions += &function.source(origin, state, &body);
            as_recorded += &format!("{}, ", function.identifier);
            if name == DESTROYING_TOOL {
                function = function.without_rule();
                functions += &function.source(origin, state, &body);
            }
            as_advised += &format!("{}, ", function.identifier);
        }
        source += &format!(
            "mod {suite} {{\n{functions}\
             tool_core::registry! {{ pub AS_RECORDED for crate::World: [{as_recorded}] }}\n\
             tool_core::registry! {{ pub AS_ADVISED for crate::World: [{as_advised}] }}\n}}\n"
        );
        registries += &format!(
            "Suite {{ name: {suite:?}, as_recorded: &{suite}::AS_RECORDED, as_advised: &{suite}::AS_ADVISED }}, "
        );
    }
    Ok(format!(
        "{source}{}static SUITES: &[Suite] = &[{registries}];\nconst DESTROYING_TOOL: &str = {DESTROYING_TOOL:?};\n",
        types.source()
    ))
}
