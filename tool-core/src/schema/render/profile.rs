//! What each provider's subset of JSON Schema can say. The renderer knows providers only by these.

use crate::schema::shape::rules::Constraint;
use crate::support::json::Json;

#[derive(Clone, Copy)]
pub(crate) struct Profile {
    /// The keywords that may be written, of those that some provider lacks.
    keywords: &'static str,
    formats: &'static str,
    /// Whether a constraint has to be simple enough to compile into a grammar.
    simple_constraints: bool,
    /// Whether an object may say `"additionalProperties": false`.
    pub(crate) closes: bool,
    pub(crate) choices: Choices,
    pub(crate) names: Names,
    pub(crate) null: Null,
    pub(crate) optional: Optional,
    pub(crate) recursion: Recursion,
    /// Whether maps and tuples are sent as pairs and objects where their keywords are missing.
    pub(crate) reshapes: bool,
    /// Whether every value's shape must be spelled out, with none left to a description.
    pub(crate) complete: bool,
    /// Whether the schema is Gemini's protobuf message, which is narrower still.
    pub(crate) protobuf: bool,
}

/// What `enum` may list. Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Choices {
    Strings,
    Numbers,
    Booleans,
    Mixed,
}

#[derive(Clone, Copy)]
pub(crate) enum Names {
    Any,
    /// `[A-Za-z0-9_.-]{1,64}`
    Dotted,
    /// `[A-Za-z_][A-Za-z0-9_]{0,63}`
    Identifiers,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Null {
    TypeList,
    AnyOf,
    Nullable,
}

/// How a field that may be left out is declared.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Optional {
    AsIs,
    /// Without null, where leaving it out says the same.
    WithoutNull,
    /// As required, with null for leaving it out.
    RequiredOrNull,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Recursion {
    Reference,
    /// A `$ref` with nothing beside it.
    BareReference,
    /// The same, if each cycle passes through an optional field; else an outline.
    OptionalReference,
    /// The shape is written once, and descriptions point back to it.
    Outline,
    Refused,
}

/// JSON Schema 2020-12.
pub(crate) const PLAIN: Profile = Profile {
    keywords: "additionalProperties default exclusiveMaximum exclusiveMinimum \
        maxItems maxLength maxProperties maximum minItems minLength minProperties minimum \
        multipleOf not pattern prefixItems propertyNames uniqueItems",
    formats: "date date-time duration email hostname ipv4 ipv6 time uri uuid",
    simple_constraints: false,
    closes: true,
    choices: Choices::Mixed,
    names: Names::Any,
    null: Null::TypeList,
    optional: Optional::AsIs,
    recursion: Recursion::Reference,
    reshapes: false,
    complete: false,
    protobuf: false,
};

pub(crate) const OPENAI_STRICT: Profile = Profile {
    keywords: "exclusiveMaximum exclusiveMinimum maxItems maximum minItems minimum \
        multipleOf pattern",
    formats: "date date-time duration email hostname ipv4 ipv6 time uuid",
    choices: Choices::Booleans,
    optional: Optional::RequiredOrNull,
    recursion: Recursion::BareReference,
    reshapes: true,
    complete: true,
    ..PLAIN
};

pub(crate) const ANTHROPIC: Profile = Profile { names: Names::Dotted, ..PLAIN };

pub(crate) const ANTHROPIC_STRICT: Profile = Profile {
    keywords: "default minItems pattern",
    simple_constraints: true,
    choices: Choices::Booleans,
    // Each null would spend one of the request's few unions.
    optional: Optional::WithoutNull,
    recursion: Recursion::Refused,
    reshapes: true,
    complete: true,
    ..ANTHROPIC
};

pub(crate) const GEMINI: Profile = Profile {
    keywords: "default maxItems maxLength maxProperties maximum minItems minLength minProperties \
        minimum pattern",
    formats: "date-time",
    closes: false,
    choices: Choices::Strings,
    names: Names::Identifiers,
    null: Null::Nullable,
    recursion: Recursion::Refused,
    complete: true,
    protobuf: true,
    ..PLAIN
};

pub(crate) const GEMINI_JSON_SCHEMA: Profile = Profile {
    keywords: "additionalProperties maxItems maximum minItems minimum prefixItems",
    formats: "date date-time time",
    choices: Choices::Numbers,
    names: Names::Identifiers,
    null: Null::AnyOf,
    optional: Optional::WithoutNull,
    recursion: Recursion::OptionalReference,
    ..PLAIN
};

pub(crate) const OLLAMA: Profile = Profile {
    keywords: "",
    formats: "",
    closes: false,
    optional: Optional::WithoutNull,
    recursion: Recursion::Outline,
    reshapes: true,
    ..PLAIN
};

/// For Bedrock and MCP, which pass the schema on to a model that could be anyone's.
pub(crate) const RELAYED: Profile = Profile { null: Null::AnyOf, optional: Optional::WithoutNull, ..ANTHROPIC };

/// Clients check results against this, so it follows the type's JSON exactly and stays open.
pub(crate) const MCP_OUTPUT: Profile = Profile { closes: false, null: Null::AnyOf, ..PLAIN };

impl Profile {
    pub(crate) fn has(&self, keyword: &str) -> bool {
        self.keywords.split(' ').any(|known| known == keyword)
    }

    pub(crate) fn can_say(&self, constraint: &Constraint) -> bool {
        let simple = self.simple_constraints;
        match (constraint.keyword, &constraint.value) {
            ("format", Json::String(name)) => self.formats.split(' ').any(|known| known == name),
            (keyword, _) if !self.has(keyword) => false,
            ("minItems", count) if simple => count.as_i128() == Some(1),
            ("pattern", Json::String(pattern)) => is_portable(pattern) && (!simple || is_simple(pattern)),
            _ => true,
        }
    }
}

impl Names {
    pub(crate) fn allow(self, name: &str) -> bool {
        let made_of = |marks: &str| {
            let allowed = |c: char| c.is_ascii_alphanumeric() || marks.contains(c);
            (1..=64).contains(&name.len()) && name.chars().all(allowed)
        };
        match self {
            Self::Any => true,
            Self::Dotted => made_of("_.-"),
            Self::Identifiers => made_of("_") && !name.starts_with(|c: char| c.is_ascii_digit()),
        }
    }
}

/// Whether a pattern keeps to the syntax that Rust and ECMAScript, in its Unicode mode, share.
pub(crate) fn is_portable(pattern: &str) -> bool {
    let mut escapes = pattern.split("\\\\").flat_map(|run| run.split('\\').skip(1));
    let is_shared = |after: &str| after.starts_with(|c| "bBdDsSwWnrt^$.*+?()[]{}|/".contains(c));
    escapes.all(is_shared) && !pattern.replace("(?:", "").contains("(?") && !pattern.contains("[:")
}

/// Whether a pattern does without word boundaries and long counted repeats.
fn is_simple(pattern: &str) -> bool {
    let counts = pattern.split('{').skip(1);
    let mut counts = counts.flat_map(|after| after.split([',', '}']).take(2));
    !pattern.contains("\\b")
        && !pattern.contains("\\B")
        && !counts.any(|count| count.parse().is_ok_and(|count: u64| count >= 100))
}
