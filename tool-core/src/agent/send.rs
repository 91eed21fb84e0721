//! Getting one reply: the check before every send, retries, and fallback.

use std::time::Duration;

use tracing::Instrument;

use super::driver::Driver;
use super::{Event, Failure, ModelError, ModelRequest, Retry, TextStream, digest};
use crate::conversation::Reply;
use crate::gate::audit::{AuditKind, Entry};
use crate::gate::turn::Offer;
use crate::gate::{Decision, Route};
use crate::policy::Limits;
use crate::schema::Declarations;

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
            let tools = match with_tools {
                true => offer.declarations(route.dialect()).map_err(Failure::TooManyTools)?,
                false => Declarations::none(route.dialect()),
            };

            let Some((sent, streaming_began)) = cancellation.run_until_cancelled(self.attempt(route, &tools)).await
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
            if let Some(delay) = retry_delay(&error, retries, self.agent.gate.limits()) {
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
    async fn attempt(&self, route: &Route, tools: &Declarations) -> (Result<Reply, ModelError>, bool) {
        let controls = self.controls;
        controls.emit(|| Event::Sending { configuration: route.name.clone() });
        let emit_text = |text: &str| controls.emit(|| Event::Text { text: text.to_owned() });
        let stream = TextStream::new(&emit_text);
        let request = ModelRequest {
            provider: &route.provider,
            configuration: &route.configuration,
            conversation: &self.state.conversation,
            tools,
            stream: controls.streamed.then_some(&stream),
        };
        let span = tracing::info_span!("send", configuration = ?route.name, zone = %route.provider.zone(), tools = tools.len());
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
            if matches!(offer.access.decide_class(tool.class()), Decision::Observed(_))
                && self.observed.insert(tool.name())
            {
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
            let jitter = full / 1024 * (digest::random() % 256) as u32;
            Some((full - jitter).min(limits.retry_delay))
        }
    }
}
