//! A bound on the work of matching by backtracking.
//!
//! Every way through the pattern is followed at once, a step at a time, until the steps run out. Where
//! this cannot tell whether a way goes on, it assumes so. It never decides whether a text matches.

use std::iter::Peekable;

use super::tokens;

/// The steps that one text may take: this many for each character, and no more than [`MOST_STEPS`].
const STEPS_PER_CHARACTER: usize = 200;
const MOST_STEPS: usize = 1 << 22;

#[derive(Debug)]
pub(super) struct MatchCost(PatternPiece);

#[derive(Debug)]
enum PatternPiece {
    /// One character: those of ASCII that fit, and a test for the others.
    Character(u128, Option<regress::Regex>),
    Start,
    /// Any other test that takes no character.
    Boundary,
    BackReference,
    Alternatives(Vec<Vec<PatternPiece>>),
    Repeat {
        piece: Box<PatternPiece>,
        least: usize,
        most: usize,
    },
    Look {
        piece: Box<PatternPiece>,
        backwards: bool,
    },
}

impl MatchCost {
    /// `source` has compiled with these flags.
    pub(super) fn new(source: &str, flags: &str) -> Self {
        // Modifiers change what a character or `^` takes, so then nothing is assumed of either.
        let modified = tokens(source).any(|token| ["(?i", "(?m", "(?s", "(?-"].iter().any(|m| token.starts_with(m)));
        Self(alternatives(&mut tokens(source).peekable(), (!modified).then_some(flags)))
    }

    pub(super) fn is_small(&self, text: &str) -> bool {
        let text = Vec::from_iter(text.chars());
        let steps = MOST_STEPS.min(STEPS_PER_CHARACTER.saturating_mul(text.len() + 10));
        let starts = (0..=text.len()).collect();
        CostWalk { text: &text, steps }.follow(&self.0, starts, false).is_some()
    }
}

fn alternatives<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>, flags: Option<&str>) -> PatternPiece {
    let (mut all, mut sequence) = (Vec::new(), Vec::new());
    while let Some(token) = tokens.next().filter(|token| *token != ")") {
        let piece = match token.as_bytes() {
            b"|" => {
                all.push(std::mem::take(&mut sequence));
                continue;
            }
            b"^" if flags.is_some() => PatternPiece::Start,
            b"^" | b"$" | b"\\b" | b"\\B" => PatternPiece::Boundary,
            [b'\\', b'1'..=b'9' | b'k', ..] => PatternPiece::BackReference,
            b"(?=" | b"(?!" | b"(?<=" | b"(?<!" => {
                PatternPiece::Look { piece: alternatives(tokens, flags).into(), backwards: token.contains('<') }
            }
            [b'(', ..] => alternatives(tokens, flags),
            _ => character(token, flags),
        };
        sequence.push(match tokens.peek().and_then(|next| counts(next)) {
            Some((least, most)) => {
                tokens.next();
                PatternPiece::Repeat { piece: piece.into(), least, most }
            }
            None => piece,
        });
    }
    all.push(sequence);
    PatternPiece::Alternatives(all)
}

fn character(token: &str, flags: Option<&str>) -> PatternPiece {
    let test = flags.and_then(|flags| regress::Regex::with_flags(token, flags).ok());
    let ascii = (0..128_u8).filter(|byte| fits(test.as_ref(), char::from(*byte)));
    PatternPiece::Character(ascii.fold(0, |set, byte| set | 1 << byte), test)
}

fn fits(test: Option<&regress::Regex>, character: char) -> bool {
    test.is_none_or(|test| test.find(character.encode_utf8(&mut [0; 4])).is_some())
}

/// The least and the most repeats, if the token is a quantifier.
fn counts(token: &str) -> Option<(usize, usize)> {
    Some(match token.as_bytes() {
        [b'*', ..] => (0, usize::MAX),
        [b'+', ..] => (1, usize::MAX),
        [b'?', ..] => (0, 1),
        [b'{', _, ..] => {
            let counts = token.trim_matches(['{', '}', '?']);
            let (least, most) = counts.split_once(',').unwrap_or((counts, counts));
            (least.parse().unwrap_or(usize::MAX), most.parse().unwrap_or(usize::MAX))
        }
        _ => return None,
    })
}

struct CostWalk<'a> {
    text: &'a [char],
    steps: usize,
}

impl CostWalk<'_> {
    /// Where each of the `ways` is after the piece. Two ways to one place stay two, since an engine
    /// that backtracks tries both. `None` when the steps have run out.
    fn follow(&mut self, piece: &PatternPiece, mut ways: Vec<usize>, backwards: bool) -> Option<Vec<usize>> {
        self.spend(ways.len())?;
        let mut ends = Vec::new();
        match piece {
            _ if ways.is_empty() => {}
            PatternPiece::Character(ascii, test) => {
                let admits =
                    |c: char| if c.is_ascii() { ascii >> u32::from(c) & 1 == 1 } else { fits(test.as_ref(), c) };
                ends.extend(ways.into_iter().filter_map(|at| {
                    let (index, end) = if backwards { (at.checked_sub(1)?, at - 1) } else { (at, at + 1) };
                    admits(*self.text.get(index)?).then_some(end)
                }));
            }
            PatternPiece::Start => ends.extend(ways.into_iter().filter(|at| *at == 0)),
            PatternPiece::Boundary => ends = ways,
            PatternPiece::BackReference => {
                for at in ways {
                    let reach = if backwards { 0..at + 1 } else { at..self.text.len() + 1 };
                    self.spend(reach.len())?;
                    ends.extend(reach);
                }
            }
            PatternPiece::Alternatives(all) => {
                for sequence in all {
                    self.spend(ways.len())?;
                    let mut follow = |ways, piece| self.follow(piece, ways, backwards);
                    ends.extend(match backwards {
                        true => sequence.iter().try_rfold(ways.clone(), &mut follow)?,
                        false => sequence.iter().try_fold(ways.clone(), &mut follow)?,
                    });
                }
            }
            PatternPiece::Repeat { piece, least, most } => {
                // Past the least, a repeat must take a character, so the text's length is the most.
                for done in 0..=least.saturating_add(self.text.len()).min(*most) {
                    if done > 0 {
                        ways = self.follow(piece, ways, backwards)?;
                    }
                    if ways.is_empty() {
                        break;
                    }
                    ends.extend(ways.iter().filter(|_| done >= *least));
                }
            }
            PatternPiece::Look { piece, backwards } => {
                self.follow(piece, ways.clone(), *backwards)?;
                ends = ways;
            }
        }
        Some(ends)
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps = self.steps.checked_sub(steps)?;
        Some(())
    }
}
