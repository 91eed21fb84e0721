//! The arguments of one call, as its pieces arrive.

use std::ops::Range;

use serde::de::IgnoredAny;

use super::same_value;
use crate::provider::wire::json::WireList;
use crate::provider::wire::read::ReadFault;
use crate::provider::wire::unicode::is_half;

pub(in super::super) fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Whether `piece` could be the start of a call's arguments.
pub(super) fn opens(piece: &str) -> bool {
    piece.trim_start().starts_with(['{', '['])
}

/// How far the arguments have come, in the order in which calls claim a piece that has no label.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Completeness {
    Open,
    Blank,
    /// `{}`, which may be all or may only hold the place.
    Placeholder,
    Closed,
}

#[derive(Default)]
pub(super) struct Arguments {
    /// Every piece, joined.
    text: String,
    /// The values that were complete when another began.
    earlier: WireList<StatedValue>,
    current: StatedValue,
}

/// The pieces of one value, by their place in the joined text.
#[derive(Default)]
struct StatedValue {
    whole: Range<usize>,
    nesting: Nesting,
    /// The last piece, for as long as each one extends the one before.
    snapshot: Option<(Range<usize>, Nesting)>,
}

impl Arguments {
    pub(super) fn progress(&self) -> Completeness {
        match self.current.nesting() {
            Nesting { length: 0, .. } => Completeness::Blank,
            nesting if !nesting.is_closed() => Completeness::Open,
            Nesting { length: 2, .. } if self.earlier.is_empty() => Completeness::Placeholder,
            _ => Completeness::Closed,
        }
    }

    pub(super) fn push(&mut self, piece: &str) -> Result<(), ReadFault> {
        let progress = self.progress();
        let range = self.text.len()..self.text.len() + piece.len();
        self.text.push_str(piece);
        if piece.is_empty() || (piece.trim().is_empty() && progress != Completeness::Open) {
            return Ok(());
        }
        if progress == Completeness::Blank || (progress != Completeness::Open && opens(piece)) {
            let nesting = Nesting::of(piece);
            let next = StatedValue { whole: range.clone(), nesting, snapshot: Some((range, nesting)) };
            let done = std::mem::replace(&mut self.current, next);
            if progress == Completeness::Closed {
                self.earlier.push(done)?;
            }
            return Ok(());
        }
        let current = &mut self.current;
        current.whole.end = range.end;
        current.nesting.read(piece);
        // A snapshot may end in half a character, which the next one has whole.
        let extends =
            |(last, _): &(Range<usize>, _)| piece.starts_with(self.text[last.clone()].trim_end_matches(is_half));
        current.snapshot = current.snapshot.take().filter(extends).map(|_| (range, Nesting::of(piece)));
        Ok(())
    }

    /// Whether more came after a complete value.
    pub(super) fn overran(&self) -> bool {
        !self.earlier.is_empty() || self.current.nesting().overran
    }

    /// The arguments. Where the pieces make no one value, they are text that is not JSON.
    pub(super) fn settle(self) -> String {
        if is_json(&self.text) {
            return self.text;
        }
        let mut values = self.earlier.iter().chain([&self.current]).map(|statement| statement.value(&self.text));
        let first = values.next().unwrap_or_default();
        if values.all(|value| same_value(first, value)) { first.to_owned() } else { self.text }
    }
}

impl StatedValue {
    /// Snapshots that are joined can seem to close anywhere, so there the last one alone counts.
    fn nesting(&self) -> Nesting {
        self.snapshot.as_ref().map_or(self.nesting, |(_, nesting)| *nesting)
    }

    fn value<'a>(&self, text: &'a str) -> &'a str {
        let joined = &text[self.whole.clone()];
        self.snapshot.as_ref().filter(|_| !is_json(joined)).map_or(joined, |(last, _)| &text[last.clone()])
    }
}

/// Follows JSON text far enough to know when its outermost bracket has closed, without reading any of it twice.
#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: usize,
    opened: bool,
    in_string: bool,
    escaped: bool,
    overran: bool,
    /// In bytes, without white space.
    length: usize,
}

impl Nesting {
    fn of(text: &str) -> Self {
        let mut nesting = Self::default();
        nesting.read(text);
        nesting
    }

    fn read(&mut self, piece: &str) {
        for byte in piece.bytes().filter(|byte| !byte.is_ascii_whitespace()) {
            self.length += 1;
            self.overran |= self.is_closed();
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                b'{' | b'[' if !self.in_string => (self.depth, self.opened) = (self.depth + 1, true),
                b'}' | b']' if !self.in_string => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
    }

    fn is_closed(&self) -> bool {
        self.opened && self.depth == 0
    }
}
