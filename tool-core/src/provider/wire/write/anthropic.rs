//! Anthropic Messages.

use super::RequestFormat;
use super::fields::{BodyField, BodyFields};
use super::history::{HistoryEntry, SentCall, SentTurn, is_name_char};
use super::writer::{Alternating, Writer};
use crate::conversation::{Message, ToolChoice};
use crate::gate::outgoing::Outgoing;
use crate::provider::wire::json::ObjectView;

/// The format demands a limit, and thinking counts against it.
const DEFAULT_MAX_TOKENS: u64 = 16_000;
/// What the default leaves beyond a budget for thinking.
const ROOM_TO_ANSWER: u64 = 8_000;

const CACHED: &str = r#"{"type":"ephemeral"}"#;

pub(super) const FORMAT: RequestFormat = RequestFormat { fields, history, heeds_choice: |_| true };

fn fields<'a>(request: &'a Outgoing<'_>, body: &mut BodyFields<'a>) {
    let configuration = request.configuration;
    body.set("messages", BodyField::History);
    if request.provider.path.as_deref().is_some_and(|path| path.contains("{model}")) {
        // Vertex AI, which refuses a model in the body.
        body.suggest("anthropic_version", BodyField::Text("vertex-2023-10-16"));
    } else {
        body.set("model", BodyField::Text(configuration.model()));
    }
    let budget = configuration.thinking_budget();
    let default = DEFAULT_MAX_TOKENS.max(budget.unwrap_or(0).saturating_add(ROOM_TO_ANSWER));
    body.set_default("max_tokens", BodyField::Count(request.max_tokens().unwrap_or(default)));
    if request.streamed {
        body.set("stream", BodyField::Flag(true));
    }
    match request.system() {
        // This mark covers the tools too, and serves every conversation that starts with the same two.
        Some(system) if configuration.prompt_cache => {
            // A longer lifetime may not follow a shorter one, so this mark follows the option's.
            let chosen = configuration.options.get("cache_control").filter(|control| !control.is_null());
            let control = ("cache_control", chosen.map_or(BodyField::Json(CACHED), BodyField::Option));
            let block =
                BodyField::object([control, ("text", BodyField::Text(system)), ("type", BodyField::Text("text"))]);
            body.set("system", BodyField::only(block));
        }
        Some(system) => body.set("system", BodyField::Text(system)),
        None => {}
    }
    if configuration.prompt_cache {
        // At the top level it marks the last block, without changing a byte of the history.
        body.suggest("cache_control", BodyField::Json(CACHED));
    }
    match request.choice() {
        ToolChoice::Auto => {}
        ToolChoice::None => body.set("tool_choice", BodyField::Json(r#"{"type":"none"}"#)),
        // Forcing is refused beside manual thinking. The loop then asks in words.
        _ if budget.is_some() || body.is_left_out("tool_choice") => {}
        ToolChoice::Any => body.within("tool_choice", |choice| {
            choice.set("type", BodyField::Text("any"));
            choice.remove("name");
        }),
        ToolChoice::One(name) => body.within("tool_choice", |choice| {
            choice.set("type", BodyField::Text("tool"));
            choice.set("name", BodyField::Text(name));
        }),
    }
    // A schema that strict mode cannot hold would be refused, and there is no other mode.
    let takes_schema = request.answer_is_strict && !request.provider.is_claude_on_bedrock();
    if let Some(schema) = request.answer_schema.filter(|_| takes_schema) {
        let format = BodyField::object([("schema", BodyField::Json(schema)), ("type", BodyField::Text("json_schema"))]);
        body.within("output_config", |config| config.suggest("format", format));
    }
}

fn history(request: &Outgoing<'_>, out: &mut Writer) {
    let thinking = Thinking::of(request);
    let mut messages = Alternating::new(out, "content");
    request.for_each_entry(
        |id| id.chars().all(is_name_char),
        |entry| match entry {
            HistoryEntry::User(text, attachments) => {
                let out = messages.part("user");
                out.each(attachments, |out, file| {
                    media(out, if file.is_pdf() { "document" } else { "image" }, file.media_type(), file.base64())
                });
                out.each(text, text_block);
            }
            HistoryEntry::Model(turn) => {
                model_turn(&mut messages, &turn, thinking.is_kept(&turn));
                for call in turn.calls {
                    result(messages.part("user"), call);
                }
            }
        },
    );
    messages.end_message();
}

/// A thinking block's signature covers the tools, the system prompt and the messages before it. Once any of
/// them changes, all thinking up to there is left out for good, since later signatures cover its absence.
struct Thinking {
    valid_from: usize,
    /// Manual thinking needs the block of the turn whose calls are being answered, and has no such check.
    open_turn: Option<usize>,
}

impl Thinking {
    fn of(request: &Outgoing<'_>) -> Self {
        let (messages, host, now) = (request.conversation.messages(), request.provider.host(), preamble(request));
        let is_outdated = |message: &Message| {
            let Message::Model(turn) = message else { return false };
            let signed = request.own_original(turn, host).and_then(|original| original.author.as_ref()?.preamble);
            signed.is_some_and(|then| then != now)
        };
        let last_turn = || messages.iter().rposition(|message| matches!(message, Message::Model(_)));
        Self {
            valid_from: messages.iter().rposition(is_outdated).map_or(0, |position| position + 1),
            open_turn: request.configuration.thinking_budget().and_then(|_| last_turn()),
        }
    }

    fn is_kept(&self, turn: &SentTurn<'_>) -> bool {
        turn.position >= self.valid_from || (self.open_turn == Some(turn.position) && !turn.calls.is_empty())
    }
}

/// A hash of what shapes the prompt beside its messages. It is stored, so it must not depend on the build.
/// It is odd, and so never [`Author::OUTDATED`](crate::conversation::Author::OUTDATED).
pub(super) fn preamble(request: &Outgoing<'_>) -> u32 {
    let mix = |hash: u64, word: u64| (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    let mut hash = u64::from(request.configuration.images);
    for text in [request.system().unwrap_or_default(), request.declared().json()] {
        let (words, rest) = text.as_bytes().as_chunks();
        let words = words.iter().map(|word| u64::from_le_bytes(*word)).chain(rest.iter().map(|&byte| byte.into()));
        hash = words.fold(mix(hash, text.len() as u64), mix);
    }
    (hash ^ (hash >> 32)) as u32 | 1
}

fn model_turn(messages: &mut Alternating<'_>, turn: &SentTurn<'_>, keeps_thinking: bool) {
    let Some(mut blocks) = turn.original_items(|block| block.is("tool_use")) else {
        if turn.has_text() {
            text_block(messages.part("assistant"), turn.text);
        }
        for call in turn.calls {
            tool_use(messages.part("assistant"), call, &ObjectView::default());
        }
        return;
    };
    let is_thinking = |block: &ObjectView<'_>| matches!(&*block.text("type"), "thinking" | "redacted_thinking");
    let is_blank = |block: &ObjectView<'_>| block.is("text") && block.text("text").trim().is_empty();
    // The provider sends both, and refuses both: blank text, and a turn that ends while thinking.
    blocks.retain(|(block, call)| call.is_some() || (!is_blank(block) && (keeps_thinking || !is_thinking(block))));
    while blocks.pop_if(|(block, call)| call.is_none() && is_thinking(block)).is_some() {}
    for (block, call) in &blocks {
        match call {
            Some(call) => tool_use(messages.part("assistant"), call, block),
            None => messages.part("assistant").object(|out| out.members(block, &[])),
        };
    }
}

fn tool_use<'w>(out: &'w mut Writer, call: &SentCall<'_>, received: &ObjectView<'_>) -> &'w mut Writer {
    out.object(|out| {
        out.members(received, &["id", "input", "name", "type"]).field("id", &call.id);
        out.key("input").json(&call.arguments).field("name", &call.name).field("type", "tool_use")
    })
}

fn result<'w>(out: &'w mut Writer, call: &SentCall<'_>) -> &'w mut Writer {
    out.object(|out| {
        match &call.images[..] {
            [] => out.field("content", &call.result),
            images => out.key("content").list(|out| {
                out.when(!call.result.trim().is_empty(), |out| text_block(out, &call.result));
                out.each(images, |out, image| media(out, "image", image.media_type(), image.base64()))
            }),
        };
        out.when(call.failed, |out| out.key("is_error").json("true"));
        out.field("tool_use_id", &call.id).field("type", "tool_result")
    })
}

fn text_block<'w>(out: &'w mut Writer, text: &str) -> &'w mut Writer {
    out.object(|out| out.field("text", text).field("type", "text"))
}

fn media<'w>(out: &'w mut Writer, kind: &str, media_type: &str, base64: &str) -> &'w mut Writer {
    out.object(|out| {
        out.key("source")
            .object(|out| out.field("data", base64).field("media_type", media_type).field("type", "base64"));
        out.field("type", kind)
    })
}
