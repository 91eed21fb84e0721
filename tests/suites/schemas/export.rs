//! Writes the files that `.ci/steps/vendor-schemas` checks.

use std::path::PathBuf;
use std::{env, fs};

use serde_json::json;
use tool_core::Dialect;

use crate::corpus;

#[path = "../../interop/schemas/transcript.rs"]
mod transcript;

#[test]
#[ignore = "run by .ci/steps/vendor-schemas, which checks what it writes"]
fn for_other_programs() {
    let folder = PathBuf::from(env::var_os("TOOL_CORE_EXPORT").expect("TOOL_CORE_EXPORT names a folder"));
    let mut lines = String::new();
    for tools in corpus::all() {
        for &dialect in Dialect::ALL {
            // Each tool alone too, so that a request's budget keeps none from being strict.
            let alone = tools.cases.iter().map(|case| tools.declarations_of(&[case.name], dialect));
            for declarations in alone.chain([tools.declarations(dialect)]) {
                lines += &format!("{}\n", json!({"dialect": dialect.to_string(), "tools": declarations.json()}));
            }
        }
    }
    fs::write(folder.join("declarations.jsonl"), lines).unwrap();
    fs::write(folder.join("transcript.txt"), transcript::of(&corpus::shapes::tools())).unwrap();
}
