//! Adds keys to a file by inserting text, so that every other byte stays as it was.

use toml_edit::{Item, Key};

use super::PolicyFile;
use super::locate::line_start;

/// Text that goes in at an offset.
pub(super) struct Insertion {
    offset: usize,
    text: String,
}

impl PolicyFile {
    /// Puts `entry`, a `key = value`, after the value at `path` and in the same table.
    pub(super) fn beside(&self, path: &[&str], entry: &str) -> Option<Insertion> {
        let (key, tables) = path.split_last()?;
        let (mut table, mut dotted_prefix) = (self.document.as_item(), String::new());
        for name in tables {
            table = table.get(name)?;
            if table.as_table_like()?.is_dotted() {
                dotted_prefix += &format!("{}.", Key::new(*name).display_repr());
            } else {
                dotted_prefix.clear();
            }
        }
        let value = table.get(key)?.span()?;
        if matches!(table, Item::Value(_)) {
            return Some(Insertion { offset: value.end, text: format!(", {dotted_prefix}{entry}") });
        }
        let line = self.text().get(line_start(self.text(), value.start)..)?;
        let indent = line.strip_suffix(line.trim_start_matches([' ', '\t']))?;
        let rest = self.text().get(value.end..)?;
        let offset = value.end + rest.find(['\r', '\n']).unwrap_or(rest.len());
        Some(Insertion { offset, text: format!("{}{indent}{dotted_prefix}{entry}", self.newline) })
    }

    /// Puts `entry` at the top level: after the file's opening comments, and before those of its first item.
    pub(super) fn at_top(&self, entry: &str) -> Insertion {
        self.beside(&["version"], entry).unwrap_or_else(|| {
            let start = line_start(self.text(), 0);
            let (mut offset, mut end) = (start, start);
            for line in self.text()[start..].split_inclusive('\n') {
                end += line.len();
                match line.trim() {
                    // Editors look for the `#:schema` directive on the first line.
                    line if line.is_empty() || line.starts_with("#:") => offset = end,
                    line if line.starts_with('#') => {}
                    _ => break,
                }
            }
            Insertion { offset, text: format!("{entry}{0}{0}", self.newline) }
        })
    }

    pub(super) fn text_with(&self, mut insertions: Vec<Insertion>) -> String {
        insertions.sort_by_key(|insertion| insertion.offset);
        let (mut text, mut copied) = (String::new(), 0);
        for insertion in &insertions {
            text.extend([&self.text()[copied..insertion.offset], &insertion.text]);
            copied = insertion.offset;
        }
        text + &self.text()[copied..]
    }
}
