//! Patterns mean what ECMA-262 says, and no value makes one slow.

use serde_json::json;
use tool_core::{ChangeKind, Dialect};

use crate::foreign::with_schema;
use crate::harness::{Tools, input_schema};

pub fn with_pattern(pattern: &str) -> Tools {
    let inner = json!({"type": "object", "properties": {"text": {"type": "string", "pattern": pattern}}});
    with_schema(json!({"type": "object", "properties": {"inner": inner}}))
}

fn check(tools: &Tools, text: &str) -> Result<(), String> {
    tools.call("foreign", &json!({"inner": {"text": text}}).to_string()).map(drop)
}

/// A pattern, a text that it takes, and one that it does not.
pub const CASES: &[(&str, &str, &str)] = &[
    ("^po-", "po-1", "1"),
    ("^a|b$", "ax", "xa"),
    ("^(a|)$", "", "b"),
    ("^a+?$", "aa", "b"),
    ("^\"a\"$", "\"a\"", "a"),
    (r"^(ab|c)[0-9]{2,4}\.[^/]+$", "c12.x", "c1.x"),
    ("^([a-z]{1,60}-){1,60}$", "a-", "a"),
    (r"^[\w.]+\/\d$", "a.b/1", "a.b/x"),
    (r"^(?!\.)(?!.*\.\.)[\w.\-]+@([a-z]+\.)+[a-z]{2,}$", "a.b@example.org", "a..b@example.org"),
    (r"^(?=.*\d)(?=.*[A-Z]).{8,}$", "abcdefG1", "abcdefgh1"),
    (r"(?<![0-9])px$", "a px", "1px"),
    (r#"^(['"]).*\1$"#, "'a'", "'a\""),
    (r"^(?<twin>.)\k<twin>$", "éé", "ab"),
    (r"^\p{Lu}\p{Ll}+( \p{L}+)*$", "Ελλάδα και Κύπρος", "ελλάδα"),
    (r"^[\p{Script=Han}\_]+$", "漢_字", "a"),
    (r"^[^[\]]*$", "a", "["),
    (r"^[a&&b]$", "&", "c"),
    (r"^[\w-.]+(?<!x)$", "a-.", "ax"),
    (r"^[^]$", "\n", "ab"),
    (r"^a\sb$", "a\u{a0}b", "ab"),
    (r"^a.b$", "a😀b", "a\rb"),
    (r"^\d$", "7", "٧"),
    (r"^\ud83d\ude00+$", "😀😀", "a"),
    // Only Rust has this syntax.
    (r"(?i)\Ayes\z", "YES", "no"),
];

#[test]
fn a_pattern_has_its_json_schema_meaning() {
    for (pattern, fits, misfit) in CASES {
        let tools = with_pattern(pattern);
        assert_eq!(check(&tools, fits), Ok(()), "{pattern}");
        assert!(check(&tools, misfit).unwrap_err().contains("a match for"), "{pattern}");
    }
}

// By backtracking, none of these would finish.
#[test]
fn a_value_cannot_make_a_pattern_slow() {
    let (short, long) = ("a".repeat(60) + "!", "a".repeat(200_000));
    assert!(check(&with_pattern("^(a+)+$"), &short).unwrap_err().contains("a match for"));
    for (pattern, text) in [(r"^(\p{L}+)+$", &short), ("^(?=(a|a)*$)", &short), (r"\p{L}*\p{L}*!", &long)] {
        assert!(check(&with_pattern(pattern), text).unwrap_err().contains("too much work"), "{pattern}");
    }
    assert_eq!(check(&with_pattern(r"^(?!b)\p{L}+$"), &long), Ok(()));
}

#[test]
fn chat_declares_only_what_a_grammar_can_hold_and_describes_the_rest() {
    let declared = CASES.iter().map(|(pattern, ..)| *pattern).filter(|pattern| {
        let entry = with_pattern(pattern).entry("foreign", Dialect::OpenAiChat);
        let text = &input_schema(&entry).unwrap()["properties"]["inner"]["properties"]["text"];
        assert!(text["pattern"] == *pattern || text["description"].as_str().unwrap().contains(pattern));
        text.get("pattern").is_some()
    });
    assert_eq!(Vec::from_iter(declared), [r"^(ab|c)[0-9]{2,4}\.[^/]+$", "^[a&&b]$", "^a.b$"]);
}

#[test]
fn a_tool_whose_pattern_cannot_be_checked_is_left_out_and_never_runs() {
    let tools = with_pattern(r"^\p{Nonsense}$");
    assert!(check(&tools, "pNonsense").unwrap_err().contains(r"`^\p{Nonsense}$` cannot be checked"));
    for &dialect in Dialect::ALL {
        let declarations = tools.declarations(dialect);
        assert_eq!((declarations.json(), declarations.len()), ("[]", 0));
        let [change] = &declarations.changes()[..] else { panic!("{dialect}") };
        assert_eq!((change.tool(), change.kind()), ("foreign", ChangeKind::Unsupported));
    }
}
