//! A request's list of tools.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use super::budget::{Cost, Limit};
use super::{Dialect, fell_back, input_schema};
use crate::schema::{Change, InputSource, ToolSchema};
use crate::support::json::{self, Json};

/// The `tools` array of a request, in one provider's format.
#[derive(Clone)]
pub struct Declarations {
    dialect: Dialect,
    json: Arc<str>,
    len: usize,
    changed: Arc<[Changed]>,
}

/// A tool to declare.
pub(crate) enum Declarable {
    /// By its index in the catalogue.
    Registered(usize),
    /// One of the library's, whose name and description depend on the request.
    Own { schema: &'static ToolSchema, name: Box<str>, description: Box<str> },
}

impl PartialEq for Declarable {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Registered(index), Self::Registered(other)) => index == other,
            // No two of the library's tools have one name.
            (Self::Own { name, description, .. }, Self::Own { name: other, description: other_description, .. }) => {
                name == other && description == other_description
            }
            _ => false,
        }
    }
}

/// Enough to work a tool's changes out again, so that a request pays little for them.
struct Changed {
    name: &'static str,
    input: InputSource,
    /// The limit on the request that keeps the tool from being strict.
    passed: Option<&'static Limit>,
}

impl Declarations {
    #[cfg(feature = "runtime")]
    pub(crate) fn none(dialect: Dialect) -> Self {
        Self { dialect, json: "[]".into(), len: 0, changed: Arc::default() }
    }

    /// Lists these tools in this order. One that has a fault is left out.
    pub(crate) fn of<'a>(
        dialect: Dialect,
        tools: &[Declarable],
        schema_at: impl Fn(usize) -> &'a ToolSchema,
    ) -> Result<Self, TooManyTools> {
        let (mut pieces, mut changed, mut spent) = (Vec::<Cow<'_, str>>::new(), Vec::new(), Cost::default());
        for tool in tools {
            match tool {
                Declarable::Own { schema, name, description } => {
                    pieces.push(schema.declare(dialect.lenient(), name, description).json.into())
                }
                Declarable::Registered(index) => {
                    let schema = schema_at(*index);
                    // Anthropic's strict mode has a budget for the whole request. A tool that no longer fits goes without.
                    let passed = schema.declaration(dialect).and_then(|it| spent.spend(it.cost).err());
                    let declaration = schema.declaration(if passed.is_some() { dialect.lenient() } else { dialect });
                    pieces.extend(declaration.map(|it| it.json.as_str().into()));
                    if passed.is_some() || declaration.is_none_or(|it| it.changed) {
                        changed.push(Changed { name: schema.subject.name, input: schema.subject.source.input, passed });
                    }
                }
            }
        }
        let (open, close) = match pieces.len() {
            offered if offered > dialect.most_tools() => return Err(TooManyTools { dialect, offered }),
            1.. if dialect == Dialect::Gemini => (r#"[{"functionDeclarations":["#, "]}]"),
            _ => ("[", "]"),
        };
        Ok(Self {
            dialect,
            json: [open, &pieces.join(","), close].concat().into(),
            len: pieces.len(),
            changed: changed.into(),
        })
    }

    /// The array as compact JSON. The same tools always give the same bytes.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// The same text, for a request that is sent without a copy of it.
    #[cfg(feature = "wire")]
    pub(crate) fn shared_json(&self) -> Arc<str> {
        self.json.clone()
    }

    /// The array as a value, for a client that builds its own request.
    pub fn to_value(&self) -> serde_json::Value {
        // The text was written here, so it parses.
        json::parse(&self.json, usize::MAX).map_or_else(|_| Default::default(), |j| j.into_value())
    }

    /// Each tool's name, description and schema, for a client that has types of its own for them.
    ///
    /// This reads the array anew on each call.
    pub fn tools(&self) -> Vec<DeclaredTool> {
        // The text was written here, so it parses.
        let list = json::parse(&self.json, usize::MAX).unwrap_or(Json::Null);
        let within_gemini = list.items().first().and_then(|only| only.get("functionDeclarations"));
        within_gemini.unwrap_or(&list).items().iter().map(DeclaredTool::of).collect()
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
        for Changed { name, input, passed } in &*self.changed {
            let (model, mut dialect) = (input.decoder().model, self.dialect);
            if let Some(fault) = &model.fault {
                changes.push(Change::left_out(name, fault));
                continue;
            }
            if let Some(limit) = passed {
                changes.push(fell_back(name, format!("not strict: the request would have more than {limit}")));
                dialect = Dialect::Anthropic;
            }
            changes.extend(input_schema(name, &model, dialect).0.changes);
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

/// One of a request's [`Declarations`], without its provider's envelope.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeclaredTool {
    /// The name that the model calls it by.
    pub name: String,
    /// What the model is told of it.
    pub description: String,
    /// The schema of its arguments, in the list's dialect.
    pub schema: serde_json::Value,
    /// Whether it is declared in strict mode.
    pub strict: bool,
}

impl DeclaredTool {
    fn of(declaration: &Json<'_>) -> Self {
        let tool = declaration.get("function").or(declaration.get("toolSpec")).unwrap_or(declaration);
        let text = |key| tool.get(key).and_then(Json::as_str).unwrap_or_default().to_owned();
        let keys = ["parameters", "parametersJsonSchema", "input_schema", "inputSchema"];
        let schema = match keys.iter().find_map(|key| tool.get(key)) {
            // Bedrock has one more envelope.
            Some(schema) => schema.get("json").unwrap_or(schema).clone().into_value(),
            // Gemini is sent no schema for a tool without arguments.
            None => serde_json::json!({"type": "object", "properties": {}}),
        };
        let strict = tool.get("strict") == Some(&Json::Bool(true));
        Self { name: text("name"), description: text("description"), schema, strict }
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
