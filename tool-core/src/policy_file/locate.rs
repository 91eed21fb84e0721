//! Finds the line and column of a problem, from the keys that lead to it.

use std::collections::HashMap;
use std::ops::Range;

use toml_edit::{Item, TomlError, Value};

use super::{BACKSLASHES, BYTE_ORDER_MARK, PolicyFile};
use crate::policy::Problem;

impl PolicyFile {
    /// The problems with their places, in the file's order. The text is passed over once, however many there are.
    pub(crate) fn locate(&self, problems: Vec<Problem>) -> Vec<Problem> {
        let mut spans = Spans { root: self.document.as_item(), lists: HashMap::new() };
        let mut problems: Vec<_> = problems.into_iter().map(|it| (spans.of(&it).map(|span| span.start), it)).collect();
        problems.sort_by_key(|&(offset, _)| (offset.is_none(), offset));
        problems.dedup();
        let mut cursor = Locator::new(self.text());
        let place = |(offset, problem): (Option<usize>, Problem)| Problem {
            file: self.path.clone(),
            position: offset.map(|offset| cursor.advance_to(offset)),
            ..problem
        };
        problems.into_iter().map(place).collect()
    }
}

struct Spans<'a> {
    root: &'a Item,
    /// The members of each list that has been searched, by the list's span.
    lists: HashMap<Option<Range<usize>>, HashMap<&'a str, &'a Value>>,
}

impl<'a> Spans<'a> {
    /// The value at fault, else the last key of the path that the file has.
    fn of(&mut self, problem: &Problem) -> Option<Range<usize>> {
        let (mut item, mut key_span) = (self.root, None);
        for name in &problem.path {
            let by_key = item.as_table_like().and_then(|table| table.get_key_value(name));
            let by_number = || item.get(name.parse::<usize>().ok()?.checked_sub(1)?);
            (key_span, item) = match (by_key, by_number()) {
                (Some((key, inner)), _) => (key.span(), inner),
                (None, Some(member)) => (member.span(), member),
                (None, None) => return key_span,
            };
        }
        let Some(value) = &problem.value else { return key_span };
        self.first_member(item, value).or(item.as_value()).and_then(Value::span).or(key_span)
    }

    /// The first string in `list` with this text. An endpoint's table stands for its `url`.
    fn first_member(&mut self, list: &'a Item, text: &str) -> Option<&'a Value> {
        list.get(0)?;
        let strings = || {
            let members: Vec<&Item> = (0..).map_while(|index: usize| list.get(index)).collect();
            let last_to_first = members.into_iter().rev().filter_map(|it| it.get("url").unwrap_or(it).as_value());
            last_to_first.filter_map(|member| Some((member.as_str()?, member))).collect()
        };
        self.lists.entry(list.span()).or_insert_with(strings).get(text).copied()
    }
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
    } else if line.contains(":\\") {
        &format!("; {BACKSLASHES}")
    } else {
        ""
    };
    let problem = Problem::at_key(&[], format!("invalid TOML: {}{hint}", error.message().trim().replace('\n', "; ")));
    Problem { position: offset.map(|offset| Locator::new(text).advance_to(offset)), ..problem }
}

/// Where the line that holds `offset` starts, after any byte order mark.
pub(super) fn line_start(text: &str, offset: usize) -> usize {
    let newline = text[..text.floor_char_boundary(offset)].rfind('\n');
    newline.map_or_else(|| text.len() - text.trim_start_matches(BYTE_ORDER_MARK).len(), |newline| newline + 1)
}

/// Turns rising offsets into lines and columns.
pub(super) struct Locator<'a> {
    text: &'a str,
    offset: usize,
    position: (usize, usize),
}

impl<'a> Locator<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, offset: line_start(text, 0), position: (1, 1) }
    }

    pub(super) fn advance_to(&mut self, offset: usize) -> (usize, usize) {
        let offset = self.text.floor_char_boundary(offset).max(self.offset);
        for passed in self.text[self.offset..offset].chars() {
            let (line, column) = self.position;
            self.position = if passed == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        self.offset = offset;
        self.position
    }
}
