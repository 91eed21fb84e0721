//! A request's list of tools.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::budget::{Cost, Limit};
use super::declare::{fell_back, input_schema};
use super::model::Model;
use super::{Change, Dialect, ToolSchema, WRAPPER, json};

/// The `tools` array of a request, in one provider's format. Clones share the text.
#[derive(Clone)]
pub struct Declarations(Arc<List>);

struct List {
    dialect: Dialect,
    json: String,
    len: usize,
    changed: Vec<Changed>,
}

/// Enough to work a tool's changes out again, so that a request pays little for them.
struct Changed {
    name: &'static str,
    input: fn() -> schemars::Schema,
    /// The limit on the request that keeps the tool from being strict.
    passed: Option<&'static Limit>,
}

/// A declaration as it is kept between requests.
pub(super) struct Entry {
    /// The JSON and a comma.
    text: Box<str>,
    cost: Cost,
    changed: bool,
    /// The bytes and changed tools of the largest list that began with this entry: what to allocate for the next.
    room: [AtomicUsize; 2],
}

impl ToolSchema {
    #[inline]
    fn entry(&self, dialect: Dialect) -> &Entry {
        self.entries[dialect as usize].get_or_init(|| {
            let declaration = self.declare(dialect);
            Entry {
                text: format!("{},", declaration.json).into(),
                cost: declaration.cost,
                changed: declaration.changed,
                room: Default::default(),
            }
        })
    }
}

impl Declarations {
    pub(crate) fn join<'a>(
        dialect: Dialect,
        tools: impl Iterator<Item = &'a ToolSchema> + Clone,
    ) -> Result<Declarations, TooManyTools> {
        let Some(first) = tools.clone().next() else {
            return Ok(Self(Arc::new(List { dialect, json: "[]".to_owned(), len: 0, changed: Vec::new() })));
        };
        let [bytes, changes] = &first.entry(dialect).room;
        let mut json = String::with_capacity(bytes.load(Ordering::Relaxed));
        let mut changed = Vec::with_capacity(changes.load(Ordering::Relaxed));
        let (open, close) = match dialect {
            Dialect::Gemini => (r#"[{"functionDeclarations":["#, "]}]"),
            _ => ("[", "]"),
        };

        json.push_str(open);
        let (mut len, mut spent) = (0, Cost::default());
        for tool in tools {
            let (mut entry, mut passed) = (tool.entry(dialect), None);
            if dialect == Dialect::AnthropicStrict
                && let Err(limit) = spent.spend(entry.cost)
            {
                (entry, passed) = (tool.entry(Dialect::Anthropic), Some(limit));
            }
            len += 1;
            json.push_str(&entry.text);
            if entry.changed || passed.is_some() {
                changed.push(Changed { name: tool.subject.name, input: tool.subject.source.input, passed });
            }
        }
        json.pop();
        json.push_str(close);

        if len > dialect.most_tools() {
            return Err(TooManyTools { dialect, offered: len });
        }
        for (room, used) in [(bytes, json.len()), (changes, changed.len())] {
            if used > room.load(Ordering::Relaxed) {
                room.store(used, Ordering::Relaxed);
            }
        }
        Ok(Self(Arc::new(List { dialect, json, len, changed })))
    }

    /// The array as compact JSON. The same tools always give the same bytes.
    pub fn json(&self) -> &str {
        &self.0.json
    }

    /// The array as a value, for a client that builds its own request.
    pub fn to_value(&self) -> serde_json::Value {
        // The text was written here, so it parses.
        json::parse(&self.0.json, usize::MAX).map_or_else(|_| Default::default(), |j| j.into_value())
    }

    /// The number of tools.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Whether there is no tool. Most providers then want the array left out of the request.
    pub fn is_empty(&self) -> bool {
        self.0.len == 0
    }

    /// The format of the array.
    pub fn dialect(&self) -> Dialect {
        self.0.dialect
    }

    /// Where the declared arguments differ from the Rust types and why, tool by tool.
    ///
    /// This is worked out on each call, so it is for inspection rather than for every request.
    pub fn changes(&self) -> Vec<Change> {
        let mut changes = Vec::new();
        for Changed { name, input, passed } in &self.0.changed {
            let mut dialect = self.0.dialect;
            if let Some(limit) = passed {
                changes.push(fell_back(name, format!("not strict: the request would have more than {limit}")));
                dialect = Dialect::Anthropic;
            }
            changes.extend(input_schema(name, &Model::new(&input(), WRAPPER), dialect).0.changes);
        }
        changes
    }
}

impl fmt::Debug for Declarations {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Declarations")
            .field("dialect", &self.0.dialect)
            .field("json", &self.0.json)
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
