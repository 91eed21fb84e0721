//! Getting one reply: the check before every send, retries, and fallback.

use std::time::Duration;

use tracing::Instrument;

use super::driver::Driver;
use super::{Event, Failure, ModelError, ModelErrorKind, ModelRequest, Retry, TextStream};
use crate::conversation::{Reply, ToolChoice};
use crate::gate::Route;
use crate::gate::audit::{AuditKind, Entry};
use crate::gate::turn::Offer;
use crate::policy::Limits;
use crate::schema::Declarations;
use crate::support::ids;

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);

impl Driver<'_> {
    /// The next reply and the offer that it answers, unless the run is cancelled first.
    pub(super) async fn send(&mut self, with_tools: bool) -> Result<Option<(Offer, Reply)>, Failure> {
        let cancellation = &self.controls.cancellation;
        let (mut given_up, mut retries) = (Vec::new(), 0);
        let mut failure = Failure::NoConfiguration;
        while !cancellation.is_cancelled() {
            // The zone that is checked and the provider that is picked come from one and the same policy.
            let offer = self.access.offer(self.state.conversation.class()).await.map_err(Failure::SendRefused)?;
            let Some(route) = offer.access.chain().iter().find(|route| !given_up.contains(&route.name)) else {
                return Err(failure);
            };
            let none = Declarations::none(route.dialect());
            let offered = match offer.declarations(route.dialect()) {
                Err(_) if !with_tools => none.clone(),
                declared => declared.map_err(Failure::TooManyTools)?,
            };
            let request = ModelRequest {
                provider: &route.provider,
                configuration: &route.configuration,
                conversation: &self.state.conversation,
                is_fallback: offer.access.chain().first().is_some_and(|own| own.name != route.name),
                owner: &self.state.caller.actor,
                offered: &offered,
                tool_choice: if with_tools { &ToolChoice::Auto } else { &ToolChoice::None },
                tools: if with_tools { &offered } else { &none },
                answer_schema: None,
                answer_is_strict: false,
                headers: &[],
                stream: None,
            };
            check_attachments(&request).map_err(Failure::Model)?;

            let Some((sent, streaming_began)) = cancellation.run_until_cancelled(self.attempt(route, request)).await
            else {
                break;
            };
            if with_tools {
                self.record_observed_tools(&offer).await;
            }
            let error = match sent {
                Ok(reply) => return Ok(Some((offer, reply))),
                Err(error) if streaming_began => return Err(Failure::Model(error)),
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

    /// Sends once, and says whether streaming had begun.
    async fn attempt(&self, route: &Route, request: ModelRequest<'_>) -> (Result<Reply, ModelError>, bool) {
        let controls = self.controls;
        controls.emit(|| Event::Sending { configuration: route.name.clone() });
        let emit_text = |text: &str| controls.emit(|| Event::Text { text: text.to_owned() });
        let stream = TextStream::new(&emit_text);
        let request = ModelRequest { stream: controls.streamed.then_some(&stream), ..request };
        let span = tracing::info_span!("send", configuration = ?route.name, zone = %route.provider.zone(), tools = request.tools.len());
        let sent = self.agent.model.send(request).instrument(span).await;
        match &sent {
            Ok(reply) => {
                if !stream.began() && !reply.text.is_empty() {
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
        (sent, stream.began())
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

fn check_attachments(request: &ModelRequest<'_>) -> Result<(), ModelError> {
    let ModelRequest { provider, configuration, conversation, .. } = request;
    conversation
        .check_attachments(provider.adapter(), configuration.takes_images(), provider.most_image_bytes())
        .map_err(|error| ModelError::new(ModelErrorKind::Unsendable, error.to_string()))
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
