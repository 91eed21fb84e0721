//! The size limits of the strict modes.

use super::json::Json;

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

const ANTHROPIC_REQUEST: Cost = Cost { tools: 20, optional: 24, unions: 16 };

/// One tool that uses the whole budget is refused as too complex. The true limit is unpublished.
const ANTHROPIC_TOOL: Cost =
    Cost { tools: 1, optional: ANTHROPIC_REQUEST.optional / 2, unions: ANTHROPIC_REQUEST.unions / 2 };

/// A limit that is passed, and what it counts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Excess(usize, &'static str);

impl std::fmt::Display for Excess {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "more than {} {}", self.0, self.1)
    }
}

fn first_excess<const N: usize>(counts: [(usize, usize, &'static str); N]) -> Option<Excess> {
    let passed = counts.into_iter().find(|(count, limit, _)| count > limit);
    passed.map(|(_, limit, what)| Excess(limit, what))
}

impl Size {
    pub(super) fn of(schema: &Json) -> Self {
        let mut size = Self::default();
        size.cost.tools = 1;
        size.add(schema, 0);
        size
    }

    fn add(&mut self, schema: &Json, above: usize) {
        let members = |keyword| schema.get(keyword).map_or(&[][..], Json::members);
        let items = |keyword| schema.get(keyword).map_or(&[][..], Json::items);
        let nests = schema.get("properties").or(schema.get("items")).is_some();
        let level = above + usize::from(nests);
        self.levels = self.levels.max(level);

        let properties = members("properties");
        self.properties += properties.len();
        self.cost.optional += properties.len().saturating_sub(items("required").len());
        self.cost.unions += usize::from(!items("anyOf").is_empty() || !items("type").is_empty());

        let length = |value: &Json| match value {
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

    pub(super) fn beyond_openai(&self) -> Option<Excess> {
        first_excess([
            (self.properties, 5_000, "properties"),
            (self.levels, 10, "levels of nesting"),
            (self.enum_values, 1_000, "enum values"),
            (self.characters, 120_000, "characters of names and values"),
            (self.long_enum, 15_000, "characters in one long enum"),
        ])
    }

    pub(super) fn beyond_anthropic(&self) -> Option<Excess> {
        self.cost.beyond(ANTHROPIC_TOOL)
    }
}

impl Cost {
    fn beyond(self, limit: Cost) -> Option<Excess> {
        first_excess([
            (self.tools, limit.tools, "strict tools"),
            (self.optional, limit.optional, "optional properties"),
            (self.unions, limit.unions, "unions"),
        ])
    }

    /// Adds a tool to what a request has spent, unless that passes the budget.
    #[inline]
    pub(super) fn spend(&mut self, cost: Cost) -> Result<(), Excess> {
        let total = Cost {
            tools: self.tools + cost.tools,
            optional: self.optional + cost.optional,
            unions: self.unions + cost.unions,
        };
        total.beyond(ANTHROPIC_REQUEST).map_or(Ok(()), Err)?;
        *self = total;
        Ok(())
    }
}
