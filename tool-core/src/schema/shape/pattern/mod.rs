//! Patterns, with the meaning that JSON Schema gives them: ECMA-262's, in Unicode mode.
//!
//! There are two engines. regress has that meaning, but it backtracks and cannot be interrupted, so it
//! gets a text only once [`cost`] has found the work to be small. regex-lite takes linear time, and gets
//! every text on which the two agree. It also reads syntax that only Rust has, such as `(?i)`.

mod cost;

use self::cost::MatchCost;

#[derive(Debug)]
pub(crate) struct Pattern {
    pub(super) source: String,
    linear: Option<regex_lite::Regex>,
    /// An error is why the pattern is not ECMAScript.
    exact: Result<(Box<regress::Regex>, Box<MatchCost>), String>,
}

impl Pattern {
    pub(crate) fn new(source: &str) -> Self {
        let linear = regex_lite::Regex::new(source).ok();
        let compile = |source: &str, flags| {
            let regex = regress::Regex::with_flags(source, flags).map_err(|error| error.to_string())?;
            Ok((Box::new(regex), Box::new(MatchCost::new(source, flags))))
        };
        // Outside Unicode mode ECMAScript allows more, such as `[\w-.]`, but reads these escapes as plain letters.
        let may_relax =
            linear.is_none() && !["\\p", "\\P", "\\A", "\\z", "\\Z", "\\u{"].iter().any(|e| source.contains(e));
        let exact = compile(&without_needless_escapes(source), "u")
            .or_else(|error| if may_relax { compile(source, "") } else { Err(error) });
        Self { source: source.to_owned(), linear, exact }
    }

    /// An error says why the text could not be checked.
    pub(crate) fn admits(&self, text: &str) -> Result<bool, String> {
        match (&self.linear, &self.exact) {
            (Some(linear), Err(_)) => Ok(linear.is_match(text)),
            (Some(linear), Ok(_)) if self.engines_agree_on(text) => Ok(linear.is_match(text)),
            (_, Ok((exact, cost))) if cost.is_small(text) => Ok(exact.find(text).is_some()),
            _ => Err(format!("too much work to check against `{}`; send a shorter or plainer text", self.source)),
        }
    }

    /// They differ in the spaces that `\s` takes, the line ends that `.` leaves, and the letters that `(?i:` folds.
    fn engines_agree_on(&self, text: &str) -> bool {
        let uses = |construct: &str| tokens(&self.source).any(|token| token.starts_with(construct));
        let ends_line = text.contains(['\r', '\u{2028}', '\u{2029}']);
        let has_wide_space = text.contains(|c: char| !c.is_ascii() && (c.is_whitespace() || c == '\u{feff}'));
        !(ends_line && (uses(".") || uses("(?m"))
            || has_wide_space && (self.source.contains("\\s") || self.source.contains("\\S"))
            || !text.is_ascii() && uses("(?i"))
    }

    /// Why the pattern cannot be checked, if it cannot.
    pub(crate) fn fault(&self) -> Option<String> {
        let error = self.exact.as_ref().err().filter(|_| self.linear.is_none())?;
        Some(format!("its pattern `{}` cannot be checked: {error}", self.source))
    }
}

/// Unicode mode refuses escapes such as `\-` and `\@`, which mean the plain character everywhere else.
fn without_needless_escapes(source: &str) -> String {
    let (mut plain, mut rest) = (String::new(), source.chars());
    while let Some(next) = rest.next() {
        plain.push(next);
        match (next == '\\').then(|| rest.next()).flatten() {
            Some(mark) if " !\"#%&',-:;=@_`~".contains(mark) => plain += &format!("x{:02x}", u32::from(mark)),
            escaped => plain.extend(escaped),
        }
    }
    plain
}

/// A pattern in pieces: a character, an escape, a class, a quantifier, a bar, or the start or end of a group.
pub(crate) fn tokens(mut pattern: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let token;
        (token, pattern) = pattern.split_at_checked(token_length(pattern)?)?;
        Some(token)
    })
}

fn token_length(pattern: &str) -> Option<usize> {
    let first = pattern.chars().next()?.len_utf8();
    let through = |ends: &[char]| pattern.find(ends).map(|end| end + 1);
    let digits = |from: usize, most: usize, radix: u32| {
        from + pattern.bytes().skip(from).take(most).take_while(|byte| char::from(*byte).is_digit(radix)).count()
    };
    let with_laziness = |end: usize| end + usize::from(pattern[end..].starts_with('?'));
    let length = match pattern.as_bytes() {
        [b'\\', b'p' | b'P' | b'u', b'{', ..] => through(&['}']),
        [b'\\', b'k', b'<', ..] => through(&['>']),
        // A pair of surrogates is one character.
        [b'\\', b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', _, _, b'\\', b'u', ..] => {
            Some(digits(8, 4, 16))
        }
        [b'\\', b'u', ..] => Some(digits(2, 4, 16)),
        [b'\\', b'x', ..] => Some(digits(2, 2, 16)),
        [b'\\', b'c', letter, ..] if letter.is_ascii_alphabetic() => Some(3),
        [b'\\', b'0'..=b'9', ..] => Some(digits(1, usize::MAX, 10)),
        [b'\\', ..] => pattern[1..].chars().next().map(|escaped| 1 + escaped.len_utf8()),
        [b'[', ..] => {
            let mut escaped = false;
            let is_end = |byte| {
                let ends = !escaped && byte == b']';
                escaped = !escaped && byte == b'\\';
                ends
            };
            pattern.bytes().position(is_end).map(|end| end + 1)
        }
        [b'(', b'?', ..] => through(&[':', '=', '!', '>']),
        [b'*' | b'+' | b'?', ..] => Some(with_laziness(1)),
        [b'{', b'0'..=b'9', ..] => {
            let least = digits(1, usize::MAX, 10);
            let end = if pattern[least..].starts_with(',') { digits(least + 1, usize::MAX, 10) } else { least };
            pattern[end..].starts_with('}').then(|| with_laziness(end + 1))
        }
        _ => None,
    };
    Some(length.unwrap_or(first))
}
