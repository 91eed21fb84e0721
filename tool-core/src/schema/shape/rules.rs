//! Ranges, lengths and patterns: how each is read from a schema, checked, and put into words.

use super::format;
use super::pattern::Pattern;
use crate::support::json::{Json, OwnedJson};

/// One rule, as a schema keyword and as words that follow "must be".
pub(crate) struct Constraint {
    pub(crate) keyword: &'static str,
    pub(crate) value: OwnedJson,
    pub(crate) phrase: String,
}

impl Constraint {
    fn bound(keyword: &'static str, words: &str, value: impl ToString) -> Self {
        let value = Json::number(value);
        let phrase = format!("{words} {value}");
        Self { keyword, value, phrase }
    }

    pub(crate) fn unique() -> Self {
        Self { keyword: "uniqueItems", value: Json::Bool(true), phrase: "without duplicates".to_owned() }
    }
}

/// Schemas that all apply to one value.
#[derive(Clone, Copy)]
pub(crate) struct Keywords<'k, 'a>(pub(crate) &'k [&'a OwnedJson]);

impl<'a> Keywords<'_, 'a> {
    pub(crate) fn all(self, keyword: &str) -> impl Iterator<Item = &'a OwnedJson> {
        self.0.iter().filter_map(move |schema| schema.get(keyword))
    }

    fn strings(self, keyword: &str) -> impl Iterator<Item = &'a str> {
        self.all(keyword).filter_map(Json::as_str)
    }
}

/// How many characters, items or entries there may be.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Count {
    min: usize,
    max: usize,
    unit: &'static Unit,
}

#[derive(Debug)]
pub(crate) struct Unit {
    keywords: [&'static str; 2],
    words: [&'static str; 2],
}

impl Unit {
    const CHARACTERS: Self = Self { keywords: ["minLength", "maxLength"], words: ["character", "characters"] };
    pub(crate) const ITEMS: Self = Self { keywords: ["minItems", "maxItems"], words: ["item", "items"] };
    pub(crate) const ENTRIES: Self = Self { keywords: ["minProperties", "maxProperties"], words: ["entry", "entries"] };
}

impl Count {
    pub(crate) fn read(keywords: Keywords<'_, '_>, unit: &'static Unit) -> Self {
        let [min, max] = unit.keywords.map(|keyword| {
            let sizes = keywords.all(keyword);
            sizes.filter_map(|size| usize::try_from(size.as_i128()?).ok())
        });
        Self { min: min.max().unwrap_or(0), max: max.min().unwrap_or(usize::MAX), unit }
    }

    pub(crate) fn exactly(items: usize) -> Self {
        Self { min: items, max: items, unit: &Unit::ITEMS }
    }

    pub(crate) fn of_items(self) -> Self {
        Self { unit: &Unit::ITEMS, ..self }
    }

    pub(crate) fn admits(&self, count: usize) -> bool {
        self.min <= count && count <= self.max
    }

    pub(crate) fn constraints(&self) -> Vec<Constraint> {
        let [min, max] = self.unit.keywords;
        let sides = [(min, "at least", self.min, 0), (max, "at most", self.max, usize::MAX)];
        let mut constraints = Vec::new();
        for (keyword, words, limit, unlimited) in sides {
            if limit != unlimited {
                let words = if self.min == self.max { "exactly" } else { words };
                let mut constraint = Constraint::bound(keyword, words, limit);
                let unit = self.unit.words[usize::from(limit != 1)];
                constraint.phrase = format!("{} {unit} long", constraint.phrase);
                constraints.push(constraint);
            }
        }
        constraints
    }
}

#[derive(Debug)]
pub(crate) struct IntegerRules {
    min: i128,
    max: i128,
    multiples: Vec<i128>,
    nonzero: bool,
    /// The range of the Rust type, if the schema names one.
    width: (i128, i128),
}

impl IntegerRules {
    pub(crate) fn read(keywords: Keywords<'_, '_>) -> Self {
        let format = keywords.strings("format").next();
        let (mut min, mut max) = match format {
            Some("int32") => (i32::MIN.into(), i32::MAX.into()),
            Some("uint32") => (0, u32::MAX.into()),
            Some("int64" | "int") => (i64::MIN.into(), i64::MAX.into()),
            Some("uint64" | "uint") => (0, u64::MAX.into()),
            _ => (i128::MIN, i128::MAX),
        };
        let width = match format {
            Some("int8") => (i8::MIN.into(), i8::MAX.into()),
            Some("uint8") => (0, u8::MAX.into()),
            Some("int16") => (i16::MIN.into(), i16::MAX.into()),
            Some("uint16") => (0, u16::MAX.into()),
            Some("uint128") => (0, i128::MAX),
            _ => (min, max),
        };
        let bounds = |keyword, round: fn(f64) -> f64| {
            let whole = move |n: &OwnedJson| n.as_i128().or_else(|| Some(round(n.as_f64()?) as i128));
            keywords.all(keyword).filter_map(whole)
        };
        min = bounds("minimum", f64::ceil).fold(min, i128::max);
        max = bounds("maximum", f64::floor).fold(max, i128::min);
        min = bounds("exclusiveMinimum", f64::floor).fold(min, |a, b| a.max(b.saturating_add(1)));
        max = bounds("exclusiveMaximum", f64::ceil).fold(max, |a, b| a.min(b.saturating_sub(1)));
        let multiples = keywords.all("multipleOf").filter_map(Json::as_i128);
        Self {
            min,
            max,
            multiples: multiples.filter(|step| *step > 0).collect(),
            nonzero: keywords.all("not").any(is_zero),
            width,
        }
    }

    pub(crate) fn is_narrower_than_its_type(&self) -> bool {
        (self.min, self.max) != self.width || self.nonzero || !self.multiples.is_empty()
    }

    pub(crate) fn fits_its_type(&self, value: i128) -> bool {
        (self.width.0..=self.width.1).contains(&value)
    }

    pub(crate) fn admits(&self, value: i128) -> bool {
        (self.min..=self.max).contains(&value)
            && !(self.nonzero && value == 0)
            && self.multiples.iter().all(|step| value % step == 0)
    }

    /// Whether only the width of a 64-bit integer, which is never declared, rules the value out.
    pub(crate) fn overflows(&self, value: i128) -> bool {
        (value < self.min && !self.declares_min()) || (value > self.max && !self.declares_max())
    }

    // Providers read bounds as doubles, which cannot hold the ends of a 64-bit range.
    fn declares_min(&self) -> bool {
        self.min > i64::MIN.into()
    }

    fn declares_max(&self) -> bool {
        self.max < i64::MAX.into()
    }

    pub(crate) fn constraints(&self) -> Vec<Constraint> {
        let mut constraints = Vec::new();
        if self.declares_min() {
            constraints.push(Constraint::bound("minimum", "at least", self.min));
        }
        if self.declares_max() {
            constraints.push(Constraint::bound("maximum", "at most", self.max));
        }
        for step in &self.multiples {
            constraints.push(Constraint::bound("multipleOf", "a multiple of", step));
        }
        if self.nonzero {
            constraints.push(Constraint {
                keyword: "not",
                value: Json::object([("const", Json::number(0))]),
                phrase: "other than 0".to_owned(),
            });
        }
        constraints
    }
}

/// Whether this is the schema under `not` of a `NonZero` integer.
pub(crate) fn is_zero(schema: &OwnedJson) -> bool {
    *schema == Json::object([("const", Json::number(0))])
}

#[derive(Debug)]
pub(crate) struct NumberRules {
    limits: Vec<(&'static BoundCheck, f64)>,
    largest: f64,
}

/// A keyword, its words, and whether a value meets a limit.
type BoundCheck = (&'static str, &'static str, fn(f64, f64) -> bool);

static COMPARISONS: [BoundCheck; 5] = [
    ("minimum", "at least", |value, limit| value >= limit),
    ("exclusiveMinimum", "above", |value, limit| value > limit),
    ("maximum", "at most", |value, limit| value <= limit),
    ("exclusiveMaximum", "below", |value, limit| value < limit),
    ("multipleOf", "a multiple of", |value, step| {
        // Decimal steps such as 0.1 have no exact binary form.
        let steps = value / step;
        (steps - steps.round()).abs() <= steps.abs() * 4.0 * f64::EPSILON
    }),
];

impl NumberRules {
    pub(crate) fn read(keywords: Keywords<'_, '_>) -> Self {
        let mut limits = Vec::new();
        for comparison in &COMPARISONS {
            let values = keywords.all(comparison.0).filter_map(Json::as_f64);
            limits.extend(values.map(|limit| (comparison, limit)));
        }
        let single = keywords.strings("format").any(|format| format == "float");
        // `f32::MAX` prints as a decimal slightly above itself, which still rounds back to it.
        let largest = if single { 3.402_823_5e38 } else { f64::MAX };
        Self { limits, largest }
    }

    pub(crate) fn admits(&self, value: f64) -> bool {
        let meets = |((.., meets), limit): &(&BoundCheck, f64)| meets(value, *limit);
        !self.overflows(value) && self.limits.iter().all(meets)
    }

    /// Whether the Rust type would hold the value as infinity.
    pub(crate) fn overflows(&self, value: f64) -> bool {
        value.abs() > self.largest
    }

    pub(crate) fn constraints(&self) -> Vec<Constraint> {
        let constraint = |((keyword, words, _), limit): &(&BoundCheck, f64)| {
            let text = format!("{limit:?}");
            Constraint::bound(keyword, words, text.trim_end_matches(".0"))
        };
        self.limits.iter().map(constraint).collect()
    }
}

#[derive(Debug)]
pub(crate) struct TextRules {
    length: Count,
    pub(crate) patterns: Vec<Pattern>,
    format: Option<String>,
}

impl TextRules {
    pub(crate) fn read(keywords: Keywords<'_, '_>) -> Self {
        Self {
            length: Count::read(keywords, &Unit::CHARACTERS),
            patterns: keywords.strings("pattern").map(Pattern::new).collect(),
            format: keywords.strings("format").next().map(str::to_owned),
        }
    }

    /// These formats are the ones that an attribute can put on a `String`. The others come from a type.
    pub(crate) fn is_narrower_than_its_type(&self) -> bool {
        let by_attribute = matches!(self.format.as_deref(), Some("email" | "uri" | "ip" | "ipv4" | "ipv6"));
        by_attribute || !self.patterns.is_empty() || !self.length.constraints().is_empty()
    }

    /// An error says why the text could not be checked.
    pub(crate) fn admits(&self, text: &str) -> Result<bool, String> {
        // A character takes one to four bytes, which mostly spares counting them.
        let surely_fits = self.length.admits(text.len()) && self.length.admits(text.len().div_ceil(4));
        let mut admitted = (surely_fits || self.length.admits(text.chars().count()))
            && self.format.as_ref().is_none_or(|name| format::admits(name, text));
        for pattern in &self.patterns {
            admitted = admitted && pattern.admits(text)?;
        }
        Ok(admitted)
    }

    pub(crate) fn constraints(&self) -> Vec<Constraint> {
        let mut constraints = self.length.constraints();
        constraints.extend(self.patterns.iter().map(Pattern::constraint));
        constraints.extend(self.format.as_deref().map(|name| Constraint {
            keyword: "format",
            value: name.into(),
            phrase: format::phrase(name),
        }));
        constraints
    }
}

impl Pattern {
    pub(crate) fn constraint(&self) -> Constraint {
        let source = self.source.as_str();
        Constraint { keyword: "pattern", value: source.into(), phrase: format!("a match for `{source}`") }
    }
}
