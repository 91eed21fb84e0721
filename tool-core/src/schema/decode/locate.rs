//! The path of a refusal that comes from the type's own `Deserialize`, which gives only a column.

use super::ArgumentError;
use super::error::Step;
use crate::support::json::{self, Json, Quoted};

/// `natural` is compact JSON, so it is one line and prints back exactly as it parses.
pub(super) fn refusal(natural: &str, error: &serde_json::Error) -> ArgumentError {
    let message = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    let refusal = ArgumentError::new(message.strip_suffix(&position).unwrap_or(&message));
    let Ok(value) = json::parse(natural, usize::MAX) else {
        return refusal;
    };
    let mut path = Vec::new();
    find(&value, &mut 0, error.column(), &mut path);
    path.into_iter().fold(refusal, ArgumentError::within)
}

/// Moves `at` over the value. If that passes `column`, lists the steps to it from the inside out.
fn find<'a>(value: &'a Json, at: &mut usize, column: usize, path: &mut Vec<Step<'a>>) -> bool {
    let entries: Vec<_> = match value {
        Json::Array(items) => (0..).map(Step::Index).zip(items).collect(),
        Json::Object(members) => members.iter().map(|(k, v)| (Step::Key(k), v)).collect(),
        scalar => {
            *at += scalar.to_string().len();
            return *at >= column;
        }
    };
    *at += usize::from(entries.is_empty());
    for (step, inner) in entries {
        // The opening bracket or a comma.
        *at += 1;
        if *at >= column {
            return true;
        }
        if let Step::Key(key) = step {
            *at += Quoted(key).to_string().len() + 1;
        }
        if find(inner, at, column, path) {
            path.push(step);
            return true;
        }
    }
    *at += 1;
    *at >= column
}
