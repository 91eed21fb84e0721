//! Writes the declarations that `.ci/steps/local-model` sends to llama.cpp.

use std::path::PathBuf;
use std::{env, fs};

use serde_json::json;
use tool_core::Dialect;

use crate::harness::{self, Tools};
use crate::{corpus, foreign, patterns, serde_forms};

#[test]
#[ignore = "run by .ci/steps/local-model, which sends what it writes to llama.cpp"]
fn declarations() {
    let folder = PathBuf::from(env::var_os("TOOL_CORE_EXPORT").expect("TOOL_CORE_EXPORT names a folder"));
    let mut entries = Vec::new();
    let mut add = |tools: Tools| entries.extend(harness::entries(&tools.declarations(Dialect::OpenAiChat)));
    corpus::all().into_iter().chain([serde_forms::tools()]).for_each(&mut add);
    foreign::samples().into_iter().for_each(|(schema, _)| add(foreign::with_schema(schema)));
    patterns::CASES.iter().for_each(|(pattern, ..)| add(patterns::with_pattern(pattern)));
    for most in [1_000, 1_999, 2_000, 100_000] {
        let list = json!({"type": "array", "maxItems": most, "items": {"type": "string", "maxLength": most}});
        add(foreign::with_schema(json!({"type": "object", "properties": {"list": list}})));
    }
    fs::write(folder.join("chat-tools.json"), json!(entries).to_string()).unwrap();
}
