//! Aligned columns.

use std::fmt::{self, Display};

use clap::builder::styling::Style;
use unicode_width::UnicodeWidthStr;

use super::STRONG;
use crate::support::escape;

#[derive(Default)]
pub(in crate::cli) struct TextTable {
    rows: Vec<Vec<Cell>>,
}

/// Its text is escaped.
pub(in crate::cli) struct Cell {
    text: String,
    style: Style,
}

impl Cell {
    pub(in crate::cli) fn new(text: impl Display) -> Self {
        Self::styled(Style::new(), text)
    }

    pub(in crate::cli) fn styled(style: Style, text: impl Display) -> Self {
        Self { text: escape::line(&text.to_string()), style }
    }

    /// Invisible characters get JSON's own escapes, so that the text can be pasted back as the same value.
    pub(in crate::cli) fn json(text: &str) -> Self {
        Self::new(escape::json(text))
    }
}

impl TextTable {
    pub(in crate::cli) fn with_headings<'a>(headings: impl IntoIterator<Item = &'a str>) -> Self {
        Self { rows: vec![headings.into_iter().map(|heading| Cell::styled(STRONG, heading)).collect()] }
    }

    pub(in crate::cli) fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// A row of a table that describes one thing.
    pub(in crate::cli) fn field(&mut self, label: &str, value: Cell) {
        self.row([Cell::styled(STRONG, label), value]);
    }

    /// A field with a row for each line of `text`. All are indented, so that none can pass for another field.
    pub(in crate::cli) fn lines(&mut self, label: &str, text: &str) {
        for (index, line) in text.lines().enumerate() {
            self.field(if index == 0 { label } else { "" }, Cell::new(line));
        }
    }
}

impl Display for TextTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        let width =
            |column| self.rows.iter().filter_map(|row| row.get(column)).map(|cell: &Cell| cell.text.width()).max();
        let widths: Vec<usize> = (0..columns).filter_map(width).collect();
        for row in &self.rows {
            // Padding is written only before more text, so that no line ends in spaces.
            let mut padding = 0;
            for (Cell { text, style }, width) in row.iter().zip(&widths) {
                if !text.is_empty() {
                    write!(f, "{}{style}{text}{style:#}", " ".repeat(std::mem::take(&mut padding)))?;
                }
                padding += width - text.width() + 2;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
