//! Getting one reply: the check before every send, retries, and fallback.

use std::borrow::Cow;
use std::time::Duration;

use tracing::Instrument;

use super::driver::Driver;
use super::{Event, Failure, ModelError, ModelErrorKind, ModelRequest, Retry, TextStream, spans};
use crate::conversation::{Conversation, Reply, ToolChoice};
use crate::gate::Route;
use crate::gate::audit::{AuditKind, Entry};
use crate::gate::turn::Offer;
use crate::policy::Limits;
use crate::schema::Declarations;
use crate::support::ids;

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);

/// What a model is asked for.
#[derive(Clone, Copy)]
pub(super) enum Ask<'a> {
    /// The next reply in the run's conversation.
    Reply(&'a ToolChoice),
    /// The answer to a conversation that was made from the run's, and so has its label. It gets no tools and
    /// none of the run's options, and its text is not shown.
    Summary(&'a Conversation),
}

/// How one send ended.
struct Attempt {
    sent: Result<Reply, ModelError>,
    has_shown_text: bool,
}

impl Driver<'_> {
    /// The reply and the offer that it answers, unless the run is cancelled first.
    pub(super) async fn send(&mut self, ask: Ask<'_>) -> Result<Option<(Offer, Reply)>, Failure> {
        let cancellation = &self.controls.cancellation;
        let (mut given_up, mut retries) = (Vec::new(), 0);
        let mut failure = Failure::NoConfiguration;
        while !cancellation.is_cancelled() {
            // The zone that is checked and the provider that is picked come from one and the same policy.
            let offer = self.access.offer(self.state.conversation.class()).await.map_err(Failure::SendRefused)?;
            let Some(route) = offer.access.chain().iter().find(|route| !given_up.contains(&route.name)) else {
                return Err(failure);
            };
            let Some(attempt) = cancellation.run_until_cancelled(self.attempt(&offer, route, ask)).await else { break };
            let Attempt { sent, has_shown_text } = attempt?;
            if matches!(ask, Ask::Reply(choice) if *choice != ToolChoice::None) {
                self.record_observed_tools(&offer).await;
            }
            let error = match sent {
                Ok(reply) => {
                    self.count(&reply, if let Ask::Summary(sent) = ask { Some(sent) } else { None });
                    // A provider that reaches outside may have put a third party's text into the reply.
                    self.state.conversation.class_mut().absorb(&offer.seen);
                    return Ok(Some((offer, reply)));
                }
                Err(error) if has_shown_text => return Err(Failure::Model(error)),
                Err(error) => error,
            };
            if let Some(delay) = retry_delay(&error, retries, self.access.gate.limits()) {
                retries += 1;
                cancellation.run_until_cancelled(tokio::time::sleep(delay)).await;
            } else if error.kind().is_outage() {
                given_up.push(route.name.clone());
                retries = 0;
            } else {
                return Err(Failure::Model(error));
            }
            failure = Failure::Model(error);
        }
        Ok(None)
    }

    /// Puts the request for `route` together, and sends it once.
    async fn attempt(&self, offer: &Offer, route: &Route, ask: Ask<'_>) -> Result<Attempt, Failure> {
        let (own, dialect) = (offer.access.chain().first().unwrap_or(route), route.dialect());
        let (conversation, tool_choice, configuration, answer) = match ask {
            Ask::Reply(choice) => (&self.state.conversation, choice, self.configuration_at(route, own), &self.answer),
            Ask::Summary(request) => (request, &ToolChoice::None, Cow::Borrowed(&route.configuration), &None),
        };
        let offered = match (ask, tool_choice) {
            (Ask::Summary(_), _) => Declarations::none(dialect),
            (_, ToolChoice::None) => offer.declarations(dialect).unwrap_or_else(|_| Declarations::none(dialect)),
            _ => offer.declarations(dialect).map_err(Failure::TooManyTools)?,
        };
        let narrowed = tool_choice.narrow(offer, &offered, dialect)?;
        let instructed = answer.as_ref().map(|answer| answer.instruct(conversation));
        let conversation = instructed.as_ref().unwrap_or(conversation);
        let answer = answer.as_ref().map(|answer| answer.schema.declare(dialect));
        conversation
            .check_attachments(route.provider.adapter(), configuration.images, route.provider.most_image_bytes())
            .map_err(|error| Failure::Model(ModelError::new(ModelErrorKind::Unsendable, error.to_string())))?;
        let provider = route.configuration.provider();
        let request = ModelRequest {
            provider: &route.provider,
            configuration: &configuration,
            conversation,
            is_fallback: provider != own.configuration.provider(),
            owner: &self.state.caller.actor,
            offered: &offered,
            tool_choice,
            tools: narrowed.as_ref().unwrap_or(&offered),
            answer_schema: answer.as_ref().map(|(schema, _)| schema.as_str()),
            answer_is_strict: answer.as_ref().is_some_and(|(_, strict)| *strict),
            headers: if provider == self.provider_for_headers(own) { &self.controls.headers } else { &[] },
            stream: None,
        };
        Ok(self.send_once(route, request, matches!(ask, Ask::Reply(_))).await)
    }

    async fn send_once(&self, route: &Route, request: ModelRequest<'_>, shows_text: bool) -> Attempt {
        let controls = self.controls;
        controls.emit(|| Event::Sending { configuration: route.name.clone() });
        let emit_text = |text: &str| controls.emit(|| Event::Text { text: text.to_owned() });
        let stream = TextStream::new(&emit_text);
        let request = ModelRequest { stream: (shows_text && controls.streamed).then_some(&stream), ..request };
        let span = spans::of_send(&self.id, route, &request);
        let sent = self.agent.model.send(request).instrument(span.clone()).await;
        spans::end_send(&span, &sent);
        match &sent {
            Ok(reply) => {
                if shows_text && !stream.began() && !reply.text.is_empty() {
                    emit_text(&reply.text);
                }
                controls.emit(|| Event::Replied { usage: reply.usage });
            }
            Err(error) => {
                // The kind alone: a provider's message may quote the request.
                tracing::warn!(configuration = ?route.name, kind = ?error.kind(), "a send failed");
                controls.emit(|| Event::SendFailed { error: error.clone() });
            }
        }
        Attempt { sent, has_shown_text: stream.began() }
    }

    /// Records, once per tool, that observe mode let it be offered.
    async fn record_observed_tools(&mut self, offer: &Offer) {
        for tool in offer.tools() {
            if offer.access.excess(tool).is_some() && self.observed.insert(tool.name()) {
                offer.access.audit(Entry::about(AuditKind::OfferObserved, tool)).await;
            }
        }
    }
}

/// How long to wait before trying the same provider again, if that is to be done.
fn retry_delay(error: &ModelError, retries: u32, limits: &Limits) -> Option<Duration> {
    match error.retry() {
        _ if retries >= limits.retries => None,
        Retry::Never => None,
        Retry::After(delay) => (delay <= limits.retry_delay).then_some(delay),
        Retry::WithBackoff => {
            let full = FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(retries)).min(LONGEST_BACKOFF);
            // Up to a quarter less, so that runs which failed together do not come back together.
            let jitter = full / 1024 * ids::jitter();
            Some((full - jitter).min(limits.retry_delay))
        }
    }
}
