//! Spans after OpenTelemetry's `gen_ai` conventions. They hold names and counts, and no content.

use tracing::field::{Empty, display};
use tracing::{Span, info_span};

use super::{ModelError, ModelErrorKind, ModelRequest, Outcome, RunError};
use crate::conversation::Finish::{Complete, CutOff, Filtered, Malformed, Paused};
use crate::conversation::{Reply, Usage};
use crate::gate::Route;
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

pub(super) fn of_run(id: &str) -> Span {
    span!(
        "run",
        id = ?id,
        otel.name = Empty,
        gen_ai.operation.name = "invoke_agent",
        gen_ai.conversation.id = id,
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

pub(super) fn end_run(span: &Span, ended: &Result<Outcome, RunError>) {
    match ended {
        Ok(outcome) => record_usage(span, outcome.usage()),
        Err(error) => record_error(span, error.failure().name()),
    }
}

pub(super) fn of_send(run: &str, route: &Route, request: &ModelRequest<'_>) -> Span {
    let model = route.configuration.model();
    span!(
        "send",
        configuration = ?route.name,
        zone = %route.zone(),
        tools = request.tools.len(),
        otel.name = %format_args!("chat {model}"),
        otel.kind = "client",
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = name_of(&route.provider),
        gen_ai.conversation.id = run,
        gen_ai.request.model = model,
        gen_ai.request.max_tokens = route.configuration.max_tokens().map(i64::from),
        gen_ai.request.stream = request.stream.is_some(),
        "gen_ai.output.type" = request.answer_schema.map(|_| "json"),
        server.address = route.provider.host(),
        gen_ai.response.finish_reasons = Empty,
    )
}

pub(super) fn end_send(span: &Span, sent: &Result<Reply, ModelError>) {
    match sent {
        Ok(reply) => {
            record_usage(span, reply.usage);
            span.record("gen_ai.response.finish_reasons", finish_reason(reply));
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
