//! The tools of a help desk, and a scripted model for them that speaks OpenAI's chat format.

use serde_json::{Value, json};
use tool_core::prelude::*;

use crate::growth::features::{close, note, subjects};

/// Forward texts to a colleague.
#[tool(group = groups::Editing, effect = NonIdempotentWrite)]
#[data_class(EditorContent)]
#[origin(Fields)]
async fn forward(texts: Vec<Untrusted<String>>) -> usize {
    texts.len()
}

/// Read the log.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
async fn read_log(lines: usize) -> String {
    (1..=lines).map(|number| format!("Line {number}: the job ended well, after two tries.\n")).collect()
}

tool_core::upstream! { Connected from context:
    #[tool(group = groups::Editing, effect = NonIdempotentWrite, sends_to = ExternalGlobal)]
    #[data_class(EditorContent)]
    *
}

registry! { pub DESK for (): [close, note, subjects, forward, read_log, ..Connected] }

/// A word of a long argument. It is not ASCII, since such text takes longer to check for invisible characters.
pub const WORD: &str = "Спасибо ";

/// For a tool of the large registries, which then answers `true`.
pub fn search_arguments() -> Value {
    json!({ "query": "a", "limit": 1, "drafts": true })
}

/// For `connected_call`.
pub fn connected_arguments(tool: &str, version: &str) -> Value {
    json!({ "server": "crm", "tool": tool, "version": version, "arguments": search_arguments() })
}

/// The calls with which the model follows a prompt, reply by reply.
fn script(prompt: &str) -> Vec<Vec<(&str, Value)>> {
    let number = |word: &str| word.parse::<usize>().expect("a number");
    let handle = |number: usize| format!("{{{{hidden:{number}}}}}");
    let calls = match prompt.split(' ').collect::<Vec<_>>()[..] {
        ["close", ticket] => vec![("close", json!({ "ticket": number(ticket) }))],
        ["close", "all", count] => {
            let calls: Vec<_> = (1..=number(count)).map(|ticket| ("close", json!({ "ticket": ticket }))).collect();
            return calls.chunks(30).map(<[_]>::to_vec).collect();
        }
        ["note", count] => {
            vec![("subjects", json!({ "count": number(count) })), ("note", json!({ "text": handle(number(count)) }))]
        }
        ["forward", count] => {
            let texts: Vec<_> = (1..=number(count)).map(handle).collect();
            vec![("subjects", json!({ "count": texts.len() })), ("forward", json!({ "texts": texts }))]
        }
        ["thank", count] => vec![("forward", json!({ "texts": [WORD.repeat(number(count))] }))],
        ["find", lines, line] => vec![
            ("read_log", json!({ "lines": number(lines) })),
            ("read_more", json!({ "call": call_id(0, 0), "find": format!("Line {line}:") })),
        ],
        ["load", tool] => vec![("load_tools", json!({ "names": [tool] })), (tool, search_arguments())],
        ["connect", tool, version] => vec![
            ("connected_list", json!({ "server": "crm", "tools": [tool] })),
            ("connected_call", connected_arguments(tool, version)),
        ],
        _ => Vec::new(),
    };
    calls.into_iter().map(|call| vec![call]).collect()
}

fn call_id(round: usize, index: usize) -> String {
    format!("call{round:02}{index:03}")
}

/// Follows the script of the latest prompt, and then repeats the last result. With no script, it counts the prompts.
pub async fn reply(body: String) -> ([(&'static str, &'static str); 1], String) {
    let request: Value = serde_json::from_str(&body).expect("JSON");
    let messages = request["messages"].as_array().expect("messages");
    let is_prompt = |message: &Value| message["role"] == "user";
    let latest = &messages[messages.iter().rposition(is_prompt).expect("a prompt")..];
    let round = latest.iter().filter(|message| message["role"] == "assistant").count();
    let message = match (script(latest[0]["content"].as_str().expect("text")).get(round), latest) {
        (Some(calls), _) => {
            let calls = calls.iter().enumerate().map(|(index, (name, arguments))| {
                let function = json!({ "name": name, "arguments": arguments.to_string() });
                json!({ "id": call_id(round, index), "type": "function", "function": function })
            });
            json!({ "role": "assistant", "tool_calls": calls.collect::<Vec<_>>() })
        }
        (None, [_, .., result]) => json!({ "role": "assistant", "content": result["content"] }),
        (None, _) => {
            let prompts = messages.iter().filter(|message| is_prompt(message)).count();
            json!({ "role": "assistant", "content": format!("Answer {prompts}: from nine to five.") })
        }
    };
    let finish = if message["tool_calls"].is_null() { "stop" } else { "tool_calls" };
    let reply = json!({ "choices": [{ "index": 0, "message": message, "finish_reason": finish }] });
    ([("content-type", "application/json")], reply.to_string())
}
