//! Finding an argument's value in running text, as a reader would: whole, in any letter case, however a number is written.

use std::collections::HashMap;
use std::ops::Range;

use crate::support::json::{self, Json};

const CURRENCY_SIGNS: [char; 3] = ['€', '$', '£'];
const CURRENCY_WORDS: [&str; 9] = ["eur", "euro", "euros", "usd", "dollar", "dollars", "gbp", "pound", "pounds"];

const MOST_DEPTH: usize = 128;

/// Null if `text` is no JSON.
pub(super) fn parsed(text: &str) -> Json<'_> {
    json::parse(text, MOST_DEPTH).unwrap_or(Json::Null)
}

/// A value to look for.
pub(super) enum Sought {
    /// Folded as a [`Wording`] is.
    Text(String),
    /// A plain decimal, with no zero to spare.
    Number(String),
    /// The same, for a count of a currency's hundredths.
    Cents(String),
}

impl Sought {
    /// The strings and numbers in the value of the argument `name`. It stops after one more than `most`.
    pub(super) fn in_argument(name: &str, value: &Json<'_>, most: usize) -> Vec<Self> {
        let mut sought = Vec::new();
        Self::collect(name, value, most, &mut sought);
        sought
    }

    fn collect(name: &str, value: &Json<'_>, most: usize, sought: &mut Vec<Self>) {
        match value {
            _ if sought.len() > most => {}
            Json::String(text) if !text.trim().is_empty() => sought.push(Self::Text(fold_case(&on_one_line(text)))),
            Json::Number(number) => {
                let (name, (whole, fraction)) = (name.to_lowercase(), number.split_once('.').unwrap_or((number, "")));
                let is_cents = name.contains("cents") || name.contains("pence");
                sought.push(if is_cents { Self::Cents } else { Self::Number }(decimal(whole, fraction)));
            }
            Json::Array(items) => items.iter().for_each(|item| Self::collect(name, item, most, sought)),
            Json::Object(members) => members.iter().for_each(|(key, it)| Self::collect(key, it, most, sought)),
            _ => {}
        }
    }
}

/// A message or a result, prepared for searching.
pub(super) struct Wording {
    /// With one space for each run of white space.
    #[cfg_attr(not(feature = "console"), expect(dead_code))]
    text: String,
    /// `text` in lower case, with each character at the same offset.
    folded: String,
    numbers: HashMap<String, Range<usize>>,
    /// Sums of money in hundredths, and the numbers that are no sums.
    cents: HashMap<String, Range<usize>>,
}

impl Wording {
    /// JSON is read as its names and values, so that an escape hides no word.
    pub(super) fn of(text: &str) -> Self {
        let text = match parsed(text) {
            value @ (Json::Object(_) | Json::Array(_)) => {
                let mut words = String::new();
                spell_out(&value, &mut words);
                on_one_line(&words)
            }
            _ => on_one_line(text),
        };
        let mut wording = Self { folded: fold_case(&text), text, numbers: HashMap::new(), cents: HashMap::new() };
        wording.index_numbers();
        wording
    }

    pub(super) fn find(&self, sought: &Sought) -> Option<Range<usize>> {
        match sought {
            Sought::Number(number) => self.numbers.get(number).cloned(),
            Sought::Cents(number) => self.cents.get(number).cloned(),
            Sought::Text(text) => {
                let mut places = self.folded.match_indices(text).map(|(start, _)| start..start + text.len());
                places.find(|place| {
                    !continues_word(self.folded[..place.start].chars().rev())
                        && !continues_word(self.folded[place.end..].chars())
                })
            }
        }
    }

    /// The text in which [`find`](Self::find) gives its places.
    #[cfg(feature = "console")]
    pub(super) fn text(&self) -> &str {
        &self.text
    }

    fn index_numbers(&mut self) {
        let mut end = 0;
        while let Some(offset) = self.folded[end..].find(|c: char| c.is_ascii_digit()) {
            let (start, rest) = (end + offset, &self.folded[end + offset..]);
            let digits =
                &rest[..rest.find(|c: char| !c.is_ascii_digit() && c != '.' && c != ',').unwrap_or(rest.len())];
            let digits = digits.trim_end_matches(['.', ',']);
            end = start + digits.len();
            let (before, after) = (&self.folded[..start], &self.folded[end..]);
            if before.ends_with(is_word_character) {
                continue;
            }
            let is_negative = before.strip_suffix('-').is_some_and(|before| !before.ends_with(is_word_character));
            for (whole, fraction) in readings(digits) {
                let whole = if is_negative { format!("-{whole}") } else { whole };
                let is_money = fraction.len() == 2 || (fraction.len() < 2 && names_currency(before, after));
                let number = decimal(&whole, fraction);
                let cents = if is_money { decimal(&format!("{whole}{fraction:0<2}"), "") } else { number.clone() };
                self.numbers.entry(number).or_insert(start..end);
                self.cents.entry(cents).or_insert(start..end);
            }
        }
    }
}

/// The whole part and the fraction of `1,234.5`, of `1.234,5`, and both ways of reading `1.234`.
fn readings(digits: &str) -> impl Iterator<Item = (String, &str)> {
    [(',', '.'), ('.', ',')].into_iter().filter_map(move |(separator, point)| {
        let (whole, fraction) = digits.split_once(point).unwrap_or((digits, ""));
        let is_grouped = whole.split(separator).skip(1).all(|group| group.len() == 3);
        (is_grouped && !fraction.contains(['.', ','])).then(|| (whole.replace(separator, ""), fraction))
    })
}

fn decimal(whole: &str, fraction: &str) -> String {
    let (sign, digits) = whole.strip_prefix('-').map_or(("", whole), |digits| ("-", digits));
    format!("{sign}{}.{}", digits.trim_start_matches('0'), fraction.trim_end_matches('0'))
}

fn names_currency(before: &str, after: &str) -> bool {
    let (before, after) = (before.trim_end(), after.trim_start());
    let is_no_letter = |c: char| !c.is_alphabetic();
    let neighbours = [before.rsplit(is_no_letter).next(), after.split(is_no_letter).next()];
    before.ends_with(CURRENCY_SIGNS)
        || after.starts_with(CURRENCY_SIGNS)
        || neighbours.into_iter().flatten().any(|word| CURRENCY_WORDS.contains(&word))
}

/// Whether the characters beside a match make it a part of a longer word, address or path.
fn continues_word(mut outwards: impl Iterator<Item = char>) -> bool {
    match outwards.next() {
        Some('.' | '@' | '-' | '_' | '/' | '+') => outwards.next().is_some_and(is_word_character),
        next => next.is_some_and(is_word_character),
    }
}

/// The scripts of East Asia, which come later in Unicode, put no spaces between their words.
fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() && c < '\u{2e80}'
}

fn spell_out(value: &Json<'_>, words: &mut String) {
    match value {
        Json::String(text) | Json::Number(text) => words.extend([text, " · "]),
        Json::Bool(_) | Json::Null => words.extend([&value.to_string(), " · "]),
        Json::Array(items) => items.iter().for_each(|item| spell_out(item, words)),
        Json::Object(members) => {
            for (key, member) in members {
                words.extend([key, ": "]);
                spell_out(member, words);
            }
        }
    }
}

fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Leaves the few letters alone whose lower case has another length.
fn fold_case(text: &str) -> String {
    let fold = |c: char| c.to_lowercase().next().filter(|lower| lower.len_utf8() == c.len_utf8()).unwrap_or(c);
    text.chars().map(fold).collect()
}
