//! Halves of characters: lone surrogates, and bytes that are not UTF-8.
//!
//! A server may cut a character in two and send the halves in different events, where a Rust string can hold
//! neither. So each half travels through the reader as a stand-in from a plane that Unicode leaves unassigned.
//! [`mend`] then joins the halves that have come together, and writes `U+FFFD` for the others.

use std::borrow::Cow;
use std::mem;
use std::ops::RangeInclusive;

const PLANE: u32 = 0xd_0000;
const BYTES: RangeInclusive<u16> = 0x80..=0xff;
const HIGH: RangeInclusive<u16> = 0xd800..=0xdbff;
const LOW: RangeInclusive<u16> = 0xdc00..=0xdfff;

fn stand_in(half: u16) -> char {
    char::from_u32(PLANE + u32::from(half)).unwrap_or(char::REPLACEMENT_CHARACTER)
}

fn half(c: char) -> Option<u16> {
    let half = u16::try_from(u32::from(c).checked_sub(PLANE)?).ok()?;
    [BYTES, HIGH, LOW].iter().any(|range| range.contains(&half)).then_some(half)
}

pub(super) fn is_half(c: char) -> bool {
    half(c).is_some()
}

/// Turns bytes that may be split anywhere into text.
#[derive(Default)]
pub(super) struct Utf8 {
    /// What may be the start of a character.
    held: Vec<u8>,
}

impl Utf8 {
    pub(super) fn decode<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, str> {
        if let (Ok(text), []) = (str::from_utf8(bytes), &self.held[..]) {
            return text.into();
        }
        let bytes = [&mem::take(&mut self.held), bytes].concat();
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.extend(self.rest());
            text.push_str(chunk.valid());
            self.held.extend(chunk.invalid());
        }
        text.into()
    }

    pub(super) fn rest(&mut self) -> impl Iterator<Item = char> {
        self.held.drain(..).map(|byte| stand_in(byte.into()))
    }
}

/// JSON text with a stand-in for each escape of a lone surrogate.
pub(super) fn shelter(json: &str) -> Cow<'_, str> {
    let escape_at = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let (mut sheltered, mut copied, mut next) = (String::new(), 0, 0);
    for (at, _) in json.match_indices('\\') {
        if at < next {
            continue;
        }
        next = at + 2;
        match escape_at(at) {
            Some(high) if HIGH.contains(&high) && escape_at(at + 6).is_some_and(|low| LOW.contains(&low)) => {
                next = at + 12;
            }
            Some(lone) if HIGH.contains(&lone) || LOW.contains(&lone) => {
                sheltered.push_str(&json[copied..at]);
                sheltered.push(stand_in(lone));
                copied = at + 6;
            }
            _ => {}
        }
    }
    if copied == 0 { Cow::Borrowed(json) } else { Cow::Owned(sheltered + &json[copied..]) }
}

/// Replaces the stand-ins in `text`, and says whether every half found its other.
pub(super) fn mend(text: &mut String) -> bool {
    if text.is_ascii() || !text.contains(is_half) {
        return true;
    }
    let (mut mended, mut is_whole) = (String::with_capacity(text.len()), true);
    let mut rest = text.as_str();
    while let Some(start) = rest.find(is_half) {
        mended.push_str(&rest[..start]);
        let halves: Vec<u16> = rest[start..].chars().map_while(half).collect();
        for run in halves.chunk_by(|a, b| BYTES.contains(a) == BYTES.contains(b)) {
            let joined = match run.iter().map(|&half| u8::try_from(half)).collect::<Result<Vec<u8>, _>>() {
                Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
                Err(_) => String::from_utf16_lossy(run),
            };
            is_whole &= !joined.contains(char::REPLACEMENT_CHARACTER);
            mended.push_str(&joined);
        }
        rest = rest[start..].trim_start_matches(is_half);
    }
    *text = mended + rest;
    is_whole
}

/// Text on its way to the caller. It holds back the halves at its end, whose others may be next.
#[derive(Default)]
pub(super) struct Shown {
    held: String,
}

impl Shown {
    pub(super) fn pass(&mut self, piece: &str, is_last: bool) -> String {
        let is_whole = is_last || piece.chars().next_back().and_then(half).is_some_and(|last| LOW.contains(&last));
        let (now, later) = piece.split_at(if is_whole { piece.len() } else { piece.trim_end_matches(is_half).len() });
        let mut shown = if now.is_empty() && !is_last { String::new() } else { mem::take(&mut self.held) + now };
        self.held.push_str(later);
        mend(&mut shown);
        shown
    }
}
