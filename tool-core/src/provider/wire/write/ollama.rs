//! Ollama's `/api/chat`.

use super::Format;
use super::chat::plain;
use super::fields::{Field, Fields};
use super::history::{Call, Entry, Turn};
use super::writer::Writer;
use crate::conversation::Attachment;
use crate::gate::outgoing::Outgoing;
use crate::provider::wire::json::ObjectView;

pub(super) const FORMAT: Format = Format { fields, history, heeds_choice: |_| false };

fn fields<'a>(request: &'a Outgoing<'_>, body: &mut Fields<'a>) {
    body.set("messages", Field::History);
    body.set("model", model(request));
    // Unless told not to, Ollama streams, and silently drops the oldest messages of a full context.
    body.set("stream", Field::Flag(request.streamed));
    body.suggest("truncate", Field::Flag(false));
    body.suggest("shift", Field::Flag(false));
    if let Some(tokens) = request.max_tokens() {
        body.within("options", |options| options.set_default("num_predict", Field::Count(tokens)));
    }
    // A format keeps the model from calling tools.
    if let Some(schema) = request.answer_schema.filter(|_| request.callable.is_empty()) {
        body.suggest("format", Field::Json(schema));
    }
}

/// Any name can be an alias of a model in Ollama's cloud. With this suffix, the server refuses such an alias.
fn model<'a>(request: &'a Outgoing<'_>) -> Field<'a> {
    const SUFFIX: &str = ":local";
    let name = request.configuration.model().trim();
    if request.must_stay_local() && request.provider.local_suffix && !name.to_ascii_lowercase().ends_with(SUFFIX) {
        Field::OwnedText(format!("{name}{SUFFIX}"))
    } else {
        Field::Text(name)
    }
}

fn history(request: &Outgoing<'_>, out: &mut Writer) {
    out.each(request.system(), |out, system| plain(out, "system", system));
    request.for_each_entry(
        |_| true,
        |entry| match entry {
            Entry::User(text, attachments) => {
                out.object(|out| {
                    out.field("content", text.unwrap_or_default());
                    images(out, attachments.iter().map(Attachment::base64)).field("role", "user")
                });
            }
            Entry::Model(turn) if turn.is_empty() => {}
            Entry::Model(turn) => model_turn(out, &turn),
        },
    );
}

fn model_turn(out: &mut Writer, turn: &Turn<'_>) {
    let original = turn.original_message();
    let items = original.as_ref().map_or(&[][..], |(_, items)| items);
    // An older server makes no ids, and gets none.
    let calls = turn.calls.iter().enumerate().map(|(position, call)| {
        let item = items.get(position);
        (call, item, item.is_none_or(|item| item.has("id")))
    });
    out.object(|out| {
        match &original {
            Some((message, _)) => out.members(message, &["role", "tool_calls"]),
            None => out.field("content", turn.text),
        };
        out.field("role", "assistant").when(!turn.calls.is_empty(), |out| {
            out.key("tool_calls").list(|out| {
                out.each(calls.clone(), |out, (call, item, with_id)| {
                    tool_call(out, call, item.unwrap_or(&ObjectView::default()), with_id)
                })
            })
        })
    });
    out.each(calls, |out, (call, _, with_id)| result(out, call, with_id));
}

fn tool_call<'w>(out: &'w mut Writer, call: &Call<'_>, received: &ObjectView<'_>, with_id: bool) -> &'w mut Writer {
    out.object(|out| {
        out.key("function").object(|out| {
            out.key("arguments").json(&call.arguments);
            out.members(&received.view("function"), &["arguments", "name"]).field("name", &call.name)
        });
        out.when(with_id, |out| out.field("id", &call.id)).members(received, &["function", "id"])
    })
}

fn result<'w>(out: &'w mut Writer, call: &Call<'_>, with_id: bool) -> &'w mut Writer {
    out.object(|out| {
        images(out.field("content", &call.result), call.images.iter().map(|image| image.base64()))
            .field("role", "tool");
        out.when(with_id, |out| out.field("tool_call_id", &call.id)).field("tool_name", &call.name)
    })
}

fn images<'w, 'a>(out: &'w mut Writer, images: impl ExactSizeIterator<Item = &'a str>) -> &'w mut Writer {
    out.when(images.len() > 0, |out| out.key("images").list(|out| out.each(images, Writer::text)))
}
