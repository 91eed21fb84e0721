//! A request's list of tools.

use std::fmt;

use super::budget::{Cost, Excess};
use super::declare::fell_back;
use super::{Change, Dialect, Subject, ToolSchema, json};

/// The `tools` array of a request, in one provider's format.
#[derive(Clone)]
pub struct Declarations {
    dialect: Dialect,
    json: String,
    len: usize,
    /// Enough to work the changes out again, so that a request pays nothing for them.
    changed: Vec<(Subject, Option<Excess>)>,
}

/// A declaration as it is kept between requests.
pub(super) struct Entry {
    /// The JSON and a comma.
    text: Box<str>,
    cost: Cost,
    changed: bool,
}

impl ToolSchema {
    #[inline]
    fn entry(&self, dialect: Dialect) -> &Entry {
        self.entries[dialect as usize].get_or_init(|| {
            let declaration = self.declare(dialect);
            Entry {
                text: format!("{},", declaration.json).into(),
                cost: declaration.cost,
                changed: !declaration.changes.is_empty(),
            }
        })
    }

    /// The entry for a request that has `spent` this much on the strict tools before it.
    #[inline]
    fn entry_within(&self, dialect: Dialect, spent: &mut Cost) -> (&Entry, Option<Excess>) {
        let entry = self.entry(dialect);
        if dialect == Dialect::AnthropicStrict
            && let Err(excess) = spent.spend(entry.cost)
        {
            return (self.entry(Dialect::Anthropic), Some(excess));
        }
        (entry, None)
    }
}

impl Declarations {
    pub(crate) fn join<'a>(
        dialect: Dialect,
        tools: impl Iterator<Item = &'a ToolSchema> + Clone,
    ) -> Result<Declarations, TooManyTools> {
        let (mut len, mut bytes, mut changed, mut spent) = (0, 0, 0, Cost::default());
        for tool in tools.clone() {
            let (entry, excess) = tool.entry_within(dialect, &mut spent);
            len += 1;
            bytes += entry.text.len();
            changed += usize::from(entry.changed || excess.is_some());
        }
        if len > dialect.most_tools() {
            return Err(TooManyTools { dialect, offered: len });
        }

        let (open, close) = match dialect {
            Dialect::Gemini if len > 0 => (r#"[{"functionDeclarations":["#, "]}]"),
            _ => ("[", "]"),
        };
        let mut json = String::with_capacity(open.len() + bytes + close.len());
        let (mut changed, mut spent) = (Vec::with_capacity(changed), Cost::default());
        json.push_str(open);
        for tool in tools {
            let (entry, excess) = tool.entry_within(dialect, &mut spent);
            json.push_str(&entry.text);
            if entry.changed || excess.is_some() {
                changed.push((tool.subject, excess));
            }
        }
        if len > 0 {
            json.pop();
        }
        json.push_str(close);
        Ok(Self { dialect, json, len, changed })
    }

    /// The array as compact JSON. The same tools always give the same bytes.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// The array as a value, for a client that builds its own request.
    pub fn to_value(&self) -> serde_json::Value {
        // The text was written here, so it parses.
        json::parse(&self.json, usize::MAX).map_or_else(|_| Default::default(), |j| j.into_value())
    }

    /// The number of tools.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there is no tool. Most providers then want the array left out of the request.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The format of the array.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// Where the declared arguments differ from the Rust types and why, tool by tool.
    ///
    /// This is worked out on each call, so it is for inspection rather than for every request.
    pub fn changes(&self) -> Vec<Change> {
        let mut changes = Vec::new();
        for (subject, excess) in &self.changed {
            let mut dialect = self.dialect;
            if let Some(excess) = excess {
                let reason = format!("not strict: the request would have {excess}");
                changes.push(fell_back(subject.name, reason));
                dialect = Dialect::Anthropic;
            }
            changes.extend(ToolSchema::new(*subject).declare(dialect).changes);
        }
        changes
    }
}

impl fmt::Debug for Declarations {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Declarations")
            .field("dialect", &self.dialect)
            .field("json", &self.json)
            .finish_non_exhaustive()
    }
}

/// More tools are offered than one request to the provider may declare.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TooManyTools {
    dialect: Dialect,
    offered: usize,
}

impl TooManyTools {
    /// The number of tools that are offered.
    pub fn offered(&self) -> usize {
        self.offered
    }

    /// The most that the provider takes.
    pub fn limit(&self) -> usize {
        self.dialect.most_tools()
    }
}

impl fmt::Display for TooManyTools {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{} tools are offered, but {} takes at most {} in a request; request fewer tools, \
             or narrow the configuration with `allowed_groups` or a skill's `allowed_tools`",
            self.offered,
            self.dialect,
            self.limit(),
        )
    }
}

impl std::error::Error for TooManyTools {}
