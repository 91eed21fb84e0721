//! The size limits of the strict modes.

use crate::support::json::{Json, OwnedJson};

/// What a schema uses of the things that providers limit.
#[derive(Default)]
pub(super) struct Size {
    properties: usize,
    levels: usize,
    enum_values: usize,
    characters: usize,
    /// The characters of the longest enum that has more than 250 values.
    long_enum: usize,
    pub(super) cost: Cost,
}

/// What a strict tool takes from an Anthropic request's budget.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    tools: usize,
    optional: usize,
    unions: usize,
}

/// The most there may be of something.
#[derive(Debug)]
pub(super) struct Limit(usize, &'static str);

const OPENAI_SCHEMA: [Limit; 5] = [
    Limit(5_000, "properties"),
    Limit(10, "levels of nesting"),
    Limit(1_000, "enum values"),
    Limit(120_000, "characters of names and values"),
    Limit(15_000, "characters in one long enum"),
];

const ANTHROPIC_REQUEST: [Limit; 3] =
    [Limit(20, "strict tools"), Limit(24, "optional properties"), Limit(16, "unions")];

/// One tool that uses a whole budget is refused as too complex. The true limit is unpublished, so this is half.
const ANTHROPIC_TOOL: [Limit; 2] = [Limit(12, "optional properties"), Limit(8, "unions")];

impl std::fmt::Display for Limit {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} {}", self.0, self.1)
    }
}

#[inline]
fn first_passed<const N: usize>(counts: [usize; N], limits: &'static [Limit; N]) -> Option<&'static Limit> {
    limits.iter().zip(counts).find(|(limit, count)| *count > limit.0).map(|(limit, _)| limit)
}

impl Size {
    pub(super) fn of(schema: &OwnedJson) -> Self {
        let mut size = Self::default();
        size.cost.tools = 1;
        size.add(schema, 0);
        size
    }

    fn add(&mut self, schema: &OwnedJson, above: usize) {
        let members = |keyword| schema.get(keyword).map_or(&[][..], Json::members);
        let items = |keyword| schema.get(keyword).map_or(&[][..], Json::items);
        let nests = schema.get("properties").or(schema.get("items")).is_some();
        let level = above + usize::from(nests);
        self.levels = self.levels.max(level);

        let properties = members("properties");
        self.properties += properties.len();
        self.cost.optional += properties.len().saturating_sub(items("required").len());
        self.cost.unions += usize::from(!items("anyOf").is_empty() || !items("type").is_empty());

        let length = |value: &OwnedJson| match value {
            Json::String(text) => text.chars().count(),
            other => other.to_string().len(),
        };
        let values = items("enum");
        let characters = values.iter().map(length).sum();
        self.enum_values += values.len();
        self.characters += characters;
        if values.len() > 250 {
            self.long_enum = self.long_enum.max(characters);
        }

        for (name, inner) in properties.iter().chain(members("$defs")) {
            self.characters += name.chars().count();
            self.add(inner, level);
        }
        for inner in items("anyOf").iter().chain(schema.get("items")) {
            self.add(inner, level);
        }
    }

    pub(super) fn beyond_openai(&self) -> Option<&'static Limit> {
        first_passed([self.properties, self.levels, self.enum_values, self.characters, self.long_enum], &OPENAI_SCHEMA)
    }

    pub(super) fn beyond_anthropic(&self) -> Option<&'static Limit> {
        first_passed([self.cost.optional, self.cost.unions], &ANTHROPIC_TOOL)
    }
}

impl Cost {
    /// Adds a tool to what a request has spent, unless that passes a limit.
    #[inline]
    pub(super) fn spend(&mut self, cost: Cost) -> Result<(), &'static Limit> {
        let (tools, optional, unions) =
            (self.tools + cost.tools, self.optional + cost.optional, self.unions + cost.unions);
        first_passed([tools, optional, unions], &ANTHROPIC_REQUEST).map_or(Ok(()), Err)?;
        *self = Cost { tools, optional, unions };
        Ok(())
    }
}
