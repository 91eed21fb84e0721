//! Spans after OpenTelemetry's `gen_ai` conventions. They hold names and counts, and no content.

use std::sync::{Arc, Mutex, PoisonError};

use tracing::field::{Empty, display};
use tracing::{Span, info_span};

use super::model::{ModelError, ModelErrorKind};
use super::outcome::{Outcome, RunError};
use crate::conversation::Finish::{Complete, CutOff, Filtered, Malformed, Paused};
use crate::conversation::{Reply, Usage};
use crate::gate::Route;
use crate::gate::outgoing::Outgoing;
use crate::policy::{Provider, Service};
use crate::schema::Adapter;

/// A span with the fields that every one of ours fills in at its end.
macro_rules! span {
    ($name:literal, $($fields:tt)*) => {
        info_span!(
            $name,
            $($fields)*
            gen_ai.usage.input_tokens = Empty,
            gen_ai.usage.output_tokens = Empty,
            gen_ai.usage.cache_read.input_tokens = Empty,
            gen_ai.usage.cache_write.input_tokens = Empty,
            gen_ai.usage.reasoning.output_tokens = Empty,
            "error.type" = Empty,
            otel.status_code = Empty,
        )
    };
}

/// What the spans of a run and of its sub-agents have in common.
#[derive(Clone, Default)]
pub(super) struct Trace {
    pub(super) conversation_id: Option<Arc<str>>,
    /// The tokens used under this run's span. Those from before a suspension are in an earlier span.
    usage: Arc<Mutex<Usage>>,
}

impl Trace {
    pub(super) fn count(&self, usage: Usage) {
        *self.usage.lock().unwrap_or_else(PoisonError::into_inner) += usage;
    }
}

pub(super) fn of_run(id: &str, trace: &Trace) -> Span {
    span!(
        "run",
        id = ?id,
        otel.name = Empty,
        gen_ai.operation.name = "invoke_agent",
        gen_ai.conversation.id = trace.conversation_id.as_deref(),
        gen_ai.agent.name = Empty,
        gen_ai.provider.name = Empty,
    )
}

/// A resumed run's configuration is known only once it has been loaded.
pub(super) fn name_run(span: &Span, route: &Route) {
    if !span.is_disabled() {
        span.record("otel.name", display(format_args!("invoke_agent {}", route.name)));
        span.record("gen_ai.agent.name", &route.name).record("gen_ai.provider.name", name_of(&route.provider));
    }
}

pub(super) fn end_run(span: &Span, trace: &Trace, ended: &Result<Outcome, RunError>) {
    record_usage(span, *trace.usage.lock().unwrap_or_else(PoisonError::into_inner));
    if let Err(error) = ended {
        record_error(span, error.failure().name());
    }
}

pub(super) fn of_send(trace: &Trace, route: &Route, request: &Outgoing<'_>) -> Span {
    let model = route.configuration.model();
    let operation = if route.provider.adapter() == Adapter::Gemini { "generate_content" } else { "chat" };
    span!(
        "send",
        configuration = ?route.name,
        zone = %route.zone(),
        tools = request.callable.len(),
        otel.name = %format_args!("{operation} {model}"),
        otel.kind = "client",
        gen_ai.operation.name = operation,
        gen_ai.provider.name = name_of(&route.provider),
        gen_ai.conversation.id = trace.conversation_id.as_deref(),
        gen_ai.request.model = model,
        gen_ai.request.max_tokens = route.configuration.max_tokens().map(i64::from),
        gen_ai.request.stream = request.streamed.then_some(true),
        "gen_ai.output.type" = request.answer_schema.map(|_| "json"),
        server.address = route.provider.host(),
        server.port = i64::from(route.provider.location.port_or_usual()),
        gen_ai.response.finish_reasons = Empty,
    )
}

pub(super) fn end_send(span: &Span, sent: &Result<Reply, ModelError>) {
    match sent {
        Ok(reply) => {
            record_usage(span, reply.usage);
            // The conventions want a list, and a field of `tracing` can hold one only as JSON text.
            span.record("gen_ai.response.finish_reasons", display(format_args!(r#"["{}"]"#, finish_reason(reply))));
        }
        Err(error) => match error.kind() {
            ModelErrorKind::Status(status) => record_error(span, display(status)),
            kind => record_error(span, kind.name()),
        },
    }
}

fn finish_reason(reply: &Reply) -> &'static str {
    match reply.finish {
        Complete if !reply.calls.is_empty() => "tool_call",
        Complete | Paused => "stop",
        CutOff => "length",
        Filtered => "content_filter",
        Malformed => "error",
    }
}

/// Signed, because OpenTelemetry has no unsigned numbers and would get them as text.
fn record_usage(span: &Span, usage: Usage) {
    let counts = [
        ("gen_ai.usage.input_tokens", usage.input_tokens),
        ("gen_ai.usage.output_tokens", usage.output_tokens),
        ("gen_ai.usage.cache_read.input_tokens", usage.cached_tokens),
        ("gen_ai.usage.cache_write.input_tokens", usage.cache_write_tokens),
        ("gen_ai.usage.reasoning.output_tokens", usage.reasoning_tokens),
    ];
    for (field, count) in counts.into_iter().filter(|(_, count)| *count > 0) {
        span.record(field, i64::try_from(count).unwrap_or(i64::MAX));
    }
}

fn record_error(span: &Span, kind: impl tracing::Value) {
    span.record("error.type", kind).record("otel.status_code", "error");
}

/// A server that only imitates a format goes by that format's maker.
fn name_of(provider: &Provider) -> &'static str {
    match (provider.service(), provider.adapter()) {
        (Service::Azure, _) => "azure.ai.openai",
        (Service::Vertex, _) => "gcp.vertex_ai",
        (Service::Bedrock, _) => "aws.bedrock",
        (Service::Mistral, _) => "mistral_ai",
        (Service::DeepSeek, _) => "deepseek",
        (Service::Groq, _) => "groq",
        (Service::OpenAi, _) | (Service::Other, Adapter::OpenAiChat | Adapter::OpenAiResponses) => "openai",
        (Service::Other, Adapter::Anthropic) => "anthropic",
        (Service::Other, Adapter::Gemini) => "gcp.gemini",
        (Service::Other, Adapter::Ollama) => "ollama",
    }
}
