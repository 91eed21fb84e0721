//! Finds the line and column of a problem, from the keys that lead to it.

use std::ops::Range;

use toml_edit::{Item, TomlError, Value};

use super::{BYTE_ORDER_MARK, PolicyFile};
use crate::policy::Problem;

impl PolicyFile {
    /// The problems with their places, in the file's order.
    pub(super) fn locate(&self, mut problems: Vec<Problem>) -> Vec<Problem> {
        let lines = Lines::of(self.text());
        for problem in &mut problems {
            problem.file.clone_from(&self.path);
            problem.position = span(self.document.as_item(), problem).map(|span| lines.position(span.start));
        }
        problems.sort_by_key(|problem| (problem.position.is_none(), problem.position));
        problems.dedup();
        problems
    }
}

/// The value at fault, else the last key of the path that the file has.
fn span(mut item: &Item, problem: &Problem) -> Option<Range<usize>> {
    let mut key_span = None;
    for name in &problem.path {
        let Some((key, inner)) = item.as_table_like().and_then(|table| table.get_key_value(name)) else {
            return key_span;
        };
        (key_span, item) = (key.span(), inner);
    }
    let Some(value) = &problem.value else { return key_span };
    let member = item.as_array().and_then(|list| list.iter().find(|member| member.as_str() == Some(value)));
    member.or(item.as_value()).and_then(Value::span).or(key_span)
}

/// The error's own `Display` is not used: it quotes the line, which may hold a credential.
pub(super) fn syntax_error(text: &str, error: &TomlError) -> Problem {
    let offset = error.span().map(|span| span.start);
    let line = offset.and_then(|offset| text.get(line_start(text, offset)..)?.lines().next()).unwrap_or_default();
    let hint = if line.contains(['“', '”', '„', '‘', '’']) {
        "; write straight quotes in place of the curly ones"
    } else if line.chars().any(|c| c.is_whitespace() && !c.is_ascii()) {
        "; this line has a no-break space or the like, where TOML takes only a plain one"
    } else if line.starts_with("```") {
        "; remove the Markdown fence around the policy"
    } else if line.trim_end().contains('\r') {
        "; save the file with LF or CRLF line ends"
    } else {
        ""
    };
    let problem = Problem::at_key(&[], format!("invalid TOML: {}{hint}", error.message().trim().replace('\n', "; ")));
    Problem { position: offset.map(|offset| Lines::of(text).position(offset)), ..problem }
}

/// Where the line that holds `offset` starts, after any byte order mark.
pub(super) fn line_start(text: &str, offset: usize) -> usize {
    let newline = text[..text.floor_char_boundary(offset)].rfind('\n');
    newline.map_or_else(|| text.len() - text.trim_start_matches(BYTE_ORDER_MARK).len(), |newline| newline + 1)
}

pub(super) struct Lines<'a> {
    text: &'a str,
    newlines: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub(super) fn of(text: &'a str) -> Self {
        Self { text, newlines: text.match_indices('\n').map(|(offset, _)| offset).collect() }
    }

    pub(super) fn position(&self, offset: usize) -> (usize, usize) {
        let before = self.text.get(line_start(self.text, offset)..self.text.floor_char_boundary(offset));
        let line = self.newlines.partition_point(|&newline| newline < offset);
        (line + 1, before.unwrap_or_default().chars().count() + 1)
    }
}
