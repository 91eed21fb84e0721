//! One tool's entry in a request: the schema in its provider's envelope.

mod adapter;
mod budget;
mod declarations;
mod dialect;
mod output;

pub use self::adapter::Adapter;
use self::budget::{Cost, Limit, Size};
pub(crate) use self::declarations::Declarable;
pub use self::declarations::{Declarations, DeclaredTool, TooManyTools};
pub use self::dialect::Dialect;
pub(super) use self::output::OutputSchema;
use super::{ToolSchema, without_panic};
use crate::schema::render::change::{Change, ChangeKind};
use crate::schema::render::profile::{self, Profile};
use crate::schema::render::{Rendered, render};
use crate::schema::shape::ShapeModel;
use crate::support::json::{Json, OwnedJson};

pub(super) struct DeclarationText {
    json: String,
    changed: bool,
    /// Nothing, unless the tool is strict for Anthropic.
    cost: Cost,
}

impl ToolSchema {
    fn declaration(&self, dialect: Dialect) -> Option<&DeclarationText> {
        let declare = || without_panic(|| self.declare(dialect, self.subject.name, self.subject.description)).ok();
        self.declarations[dialect as usize].get_or_init(|| self.input.model.fault.is_none().then(declare)?).as_ref()
    }

    fn declare(&self, dialect: Dialect, name: &str, description: &str) -> DeclarationText {
        let (Rendered { schema, changes, .. }, preferred) = input_schema(self.subject.name, &self.input.model, dialect);
        let strict = preferred && dialect.strict() == Some(dialect);
        let cost = match dialect {
            Dialect::AnthropicStrict if strict => Size::of(&schema).cost,
            _ => Cost::default(),
        };
        let json = self.envelope(dialect, (name, description), schema, preferred, strict).to_string();
        DeclarationText { json, changed: !changes.is_empty(), cost }
    }

    fn envelope(
        &self,
        dialect: Dialect,
        (name, description): (&str, &str),
        mut schema: OwnedJson,
        preferred: bool,
        strict: bool,
    ) -> OwnedJson {
        let subject = &self.subject;
        let mut description = description.to_owned();
        // Ollama drops a description on the root, where the notes on a flattened map are.
        if let (Dialect::Ollama, Json::Object(members)) = (dialect, &mut schema) {
            for (_, notes) in members.extract_if(.., |(keyword, _)| keyword == "description") {
                description = format!("{description}\n{}", notes.as_str().unwrap_or_default());
            }
        }
        let mut tool = vec![("name", name.to_owned().into()), ("description", Json::from(description))];
        let function = ("type", "function".into());
        let if_strict = strict.then_some(("strict", Json::Bool(true)));
        match dialect {
            Dialect::OpenAiChat | Dialect::OpenAiChatStrict | Dialect::Ollama => {
                tool.push(("parameters", schema));
                tool.extend(if_strict);
                tool = vec![function, ("function", Json::object(tool))];
            }
            Dialect::OpenAiResponses | Dialect::OpenAiResponsesStrict => {
                tool.insert(0, function);
                // Left out, `strict` means true wherever the server can make it so.
                tool.extend([("parameters", schema), ("strict", Json::Bool(strict))]);
            }
            Dialect::Anthropic | Dialect::AnthropicStrict => {
                tool.push(("input_schema", schema));
                tool.extend(if_strict);
            }
            Dialect::Gemini if !preferred => tool.push(("parametersJsonSchema", schema)),
            Dialect::Gemini => {
                let takes_arguments = schema.get("properties") != Some(&Json::object([]));
                tool.extend(takes_arguments.then_some(("parameters", schema)));
            }
            Dialect::Bedrock => {
                tool.push(("inputSchema", Json::object([("json", schema)])));
                tool = vec![("toolSpec", Json::object(tool))];
            }
            Dialect::Mcp => {
                tool.push(("inputSchema", schema));
                let output = self.output().schema().cloned();
                tool.extend(output.map(|schema| ("outputSchema", schema)));
                let hints = [
                    ("readOnlyHint", subject.read_only),
                    ("destructiveHint", !subject.read_only),
                    ("idempotentHint", subject.idempotent),
                    ("openWorldHint", subject.open_world),
                ];
                let hints = hints.map(|(hint, value)| (hint, Json::Bool(value)));
                tool.push(("annotations", Json::object(hints)));
            }
        }
        Json::object(tool)
    }
}

/// The schema, and whether it is in the dialect's preferred form rather than its fallback.
pub(super) fn input_schema(name: &'static str, model: &ShapeModel, dialect: Dialect) -> (Rendered, bool) {
    let render = |profile: &Profile| render(name, model, model.wrapper.as_deref(), profile);
    let always = |profile| (render(profile), true);
    let (preferred, fallback, beyond): (_, _, fn(&Size) -> Option<&'static Limit>) = match dialect {
        Dialect::OpenAiChat | Dialect::OpenAiResponses => return always(&profile::OPENAI),
        Dialect::Anthropic => return always(&profile::ANTHROPIC),
        Dialect::Ollama => return always(&profile::OLLAMA),
        Dialect::Bedrock | Dialect::Mcp => return always(&profile::RELAYED),
        Dialect::OpenAiChatStrict | Dialect::OpenAiResponsesStrict => {
            (profile::OPENAI_STRICT, profile::OPENAI, Size::beyond_openai)
        }
        Dialect::AnthropicStrict => (profile::ANTHROPIC_STRICT, profile::ANTHROPIC, Size::beyond_anthropic),
        Dialect::Gemini => (profile::GEMINI, profile::GEMINI_JSON_SCHEMA, |_| None),
    };

    let rendered = render(&preferred);
    let too_large = || beyond(&Size::of(&rendered.schema)).map(|limit| fell_back(name, format!("more than {limit}")));
    let Some(mut unfit) = rendered.unfit.clone().or_else(too_large) else {
        return (rendered, true);
    };
    let what = unfit.reason;
    unfit.reason = match dialect {
        Dialect::Gemini => {
            format!("sent as `parametersJsonSchema`: `parameters` cannot hold {what}")
        }
        _ => format!("not strict: strict mode cannot hold {what}"),
    };
    let mut rendered = render(&fallback);
    rendered.changes.insert(0, unfit);
    (rendered, false)
}

fn fell_back(tool: &'static str, reason: String) -> Change {
    Change { tool, path: String::new(), kind: ChangeKind::FellBack, reason }
}
