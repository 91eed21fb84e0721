//! What each provider's subset of JSON Schema can say. The renderer knows providers only by these.

use crate::schema::shape::NameRule;
use crate::schema::shape::pattern::tokens;
use crate::schema::shape::rules::Constraint;
use crate::support::json::Json;

#[derive(Clone, Copy)]
pub(crate) struct Profile {
    /// The keywords that may be written, of those that some provider lacks.
    keywords: &'static str,
    formats: &'static str,
    grammar: Grammar,
    /// Whether an object may say `"additionalProperties": false`.
    pub(crate) closes: bool,
    pub(crate) choices: Choices,
    pub(crate) names: NameRule,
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

/// Who compiles the schema into a grammar, and refuses the whole request over a constraint that it cannot.
#[derive(Clone, Copy, PartialEq)]
enum Grammar {
    Nobody,
    Anthropic,
    /// llama.cpp, which serves OpenAI's and Anthropic's formats, and the servers built on it.
    LlamaCpp,
}

/// llama.cpp writes a count out as that many rules, and stops at 2,000.
const LONGEST_REPEAT: u64 = 1_000;

/// What `enum` may list. Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Choices {
    Strings,
    Numbers,
    Booleans,
    Mixed,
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
const PLAIN: Profile = Profile {
    keywords: "additionalProperties default exclusiveMaximum exclusiveMinimum \
        maxItems maxLength maxProperties maximum minItems minLength minProperties minimum \
        multipleOf not pattern prefixItems propertyNames uniqueItems",
    formats: "date date-time duration email hostname ipv4 ipv6 time uri uuid",
    grammar: Grammar::Nobody,
    closes: true,
    choices: Choices::Mixed,
    names: NameRule::Any,
    null: Null::TypeList,
    optional: Optional::AsIs,
    recursion: Recursion::Reference,
    reshapes: false,
    complete: false,
    protobuf: false,
};

/// The format says nothing of who serves it, so this is what every server takes. Moonshot refuses a
/// keyword beside `$ref`.
pub(crate) const OPENAI: Profile = Profile { grammar: Grammar::LlamaCpp, recursion: Recursion::BareReference, ..PLAIN };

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

pub(crate) const ANTHROPIC: Profile = Profile { names: NameRule::Dotted, ..OPENAI };

pub(crate) const ANTHROPIC_STRICT: Profile = Profile {
    keywords: "default minItems pattern",
    grammar: Grammar::Anthropic,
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
    names: NameRule::Identifiers,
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
    names: NameRule::Identifiers,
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
pub(crate) const RELAYED: Profile =
    Profile { names: NameRule::Dotted, null: Null::AnyOf, optional: Optional::WithoutNull, ..PLAIN };

/// Clients check results against this, so it follows the type's JSON exactly and stays open.
pub(crate) const MCP_OUTPUT: Profile = Profile { closes: false, null: Null::AnyOf, ..PLAIN };

impl Profile {
    pub(crate) fn has(&self, keyword: &str) -> bool {
        self.keywords.split(' ').any(|known| known == keyword)
    }

    pub(crate) fn can_say(&self, constraint: &Constraint) -> bool {
        match (constraint.keyword, &constraint.value, self.grammar) {
            ("format", Json::String(name), _) => self.formats.split(' ').any(|known| known == name),
            (keyword, ..) if !self.has(keyword) => false,
            ("minItems", count, Grammar::Anthropic) => count.as_i128() == Some(1),
            ("minItems" | "maxItems" | "minLength" | "maxLength", count, Grammar::LlamaCpp) => {
                count.as_i128() <= Some(LONGEST_REPEAT.into())
            }
            ("pattern", Json::String(pattern), grammar) => {
                is_portable(pattern)
                    && (grammar != Grammar::Anthropic || is_simple(pattern))
                    && (grammar != Grammar::LlamaCpp || suits_llama_cpp(pattern))
            }
            _ => true,
        }
    }
}

/// Whether a pattern keeps to the syntax that ECMAScript, in its Unicode mode, shares with the engines of providers.
fn is_portable(pattern: &str) -> bool {
    let mut escapes = pattern.split("\\\\").flat_map(|run| run.split('\\').skip(1));
    let is_shared = |after: &str| after.starts_with(|c| "bBdDsSwWnrt^$.*+?()[]{}|/".contains(c));
    let has_bracket_inside = |token: &str| token.starts_with('[') && token[1..].replace("\\[", "").contains('[');
    escapes.all(is_shared) && !pattern.replace("(?:", "").contains("(?") && !tokens(pattern).any(has_bracket_inside)
}

/// Whether a pattern does without word boundaries and long counted repeats.
fn is_simple(pattern: &str) -> bool {
    tokens(pattern).all(|token| !["\\b", "\\B"].contains(&token) && largest_count(token) < 100)
}

/// llama.cpp wants an anchor at each end and nowhere else. It copies escapes into its grammar, which
/// has no `\d` or `\w`, and multiplies the counts of nested repeats.
fn suits_llama_cpp(pattern: &str) -> bool {
    let tokens = Vec::from_iter(tokens(pattern));
    let ["^", inner @ .., "$"] = tokens.as_slice() else { return false };
    let (mut depth, mut rules, mut previous) = (0_usize, 1_u64, "(");
    for &token in inner {
        let escapes_only =
            |marks: &str| token.split('\\').skip(1).all(|after| after.starts_with(|c| marks.contains(c)));
        let fits = match token.chars().next().unwrap_or_default() {
            '^' | '$' | ']' | '}' => false,
            '|' => depth > 0 && !["(", "(?:", "|"].contains(&previous),
            ')' => !["(", "(?:", "|"].contains(&previous),
            '*' | '+' | '?' => token.len() == 1,
            '{' => token.ends_with('}') && largest_count(token) > 0,
            '[' => token.len() > 2 && token != "[^]" && escapes_only("[]nrt"),
            _ => token.is_ascii() && token != "\"" && escapes_only("$.*+?()[]{}|"),
        };
        depth = (depth + usize::from(token.starts_with('('))).saturating_sub(usize::from(token == ")"));
        (rules, previous) = (rules.saturating_mul(largest_count(token).max(1)), token);
        if !fits || rules > LONGEST_REPEAT {
            return false;
        }
    }
    !inner.is_empty()
}

/// The larger number in a token such as `{2,4}`, and 0 for any other.
fn largest_count(token: &str) -> u64 {
    let counts = token.strip_prefix('{').unwrap_or_default().split([',', '}']);
    counts.filter_map(|count| count.parse().ok()).max().unwrap_or(0)
}
