//! Getting one reply: the check before every send, retries, mending a refusal, and fallback.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::pin::pin;
use std::time::Duration;

use tracing::Instrument;

use super::driver::{Driver, Halt};
use super::spoken::SpokenText;
use super::{Event, Failure, ModelError, ModelErrorKind, ModelRequest, Retry, RunStatus, TextStream, spans};
use crate::conversation::{Conversation, Finish, Reply, ToolChoice};
use crate::gate::Offer;
use crate::gate::Route;
use crate::gate::audit::{AuditEntry, AuditKind};
use crate::gate::outgoing::Outgoing;
use crate::policy::Limits;
use crate::schema::Declarations;
use crate::support::ids;

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);

/// How often one reply is asked for again with a conversation of half the length, before a fallback is tried.
const MOST_SHORTENINGS: usize = 6;

/// What a model is asked for.
#[derive(Clone, Copy)]
pub(super) enum Ask<'a> {
    /// The next reply in the run's conversation.
    Reply(&'a ToolChoice),
    /// The answer to a conversation that was made from the run's, and so has its label. It gets no tools and
    /// none of the run's options, and its text is not shown.
    Alone(&'a Conversation),
}

/// How one send ended.
struct SendAttempt {
    sent: Result<Reply, ModelError>,
    has_shown_text: bool,
}

/// What asking the chain of configurations came to.
pub(super) enum Sent {
    /// With the offer that it answers.
    Replied(Box<(Offer, Reply)>),
    /// The context of the configuration with this name is full. Only the asker knows how to ask for less.
    TooLong(String),
    Cancelled,
}

/// How far down the chain of configurations one question has got.
#[derive(Default)]
pub(super) struct Fallback {
    pub(super) given_up: Vec<String>,
    /// What the run fails with once every configuration is given up.
    last_error: Option<ModelError>,
}

impl Driver<'_> {
    /// The model's next reply and the offer that it answers, unless the run must halt first.
    pub(super) async fn next_reply(
        &mut self,
        choice: &ToolChoice,
    ) -> Result<ControlFlow<Halt, (Offer, Reply)>, Failure> {
        let mut fallback = Fallback::default();
        let mut refused_by = Vec::new();
        loop {
            let configuration = match self.send(Ask::Reply(choice), &mut fallback).await? {
                Sent::Replied(replied) => return Ok(ControlFlow::Continue(*replied)),
                Sent::Cancelled => return Ok(ControlFlow::Break(Halt::Ended(RunStatus::Cancelled, None))),
                Sent::TooLong(configuration) => configuration,
            };
            let shortenings = refused_by.iter().filter(|name| **name == configuration).count();
            if shortenings >= MOST_SHORTENINGS {
                fallback.given_up.push(configuration);
                continue;
            }
            match Box::pin(self.shorten_for(&configuration)).await? {
                ControlFlow::Break(halt) => return Ok(ControlFlow::Break(halt)),
                ControlFlow::Continue(true) => refused_by.push(configuration),
                ControlFlow::Continue(false) => fallback.given_up.push(configuration),
            }
        }
    }

    /// Asks the first configuration that is not given up, and after an outage the next.
    pub(super) async fn send(&mut self, ask: Ask<'_>, fallback: &mut Fallback) -> Result<Sent, Failure> {
        let cancellation = &self.controls.cancellation;
        let mut retries = 0;
        while !cancellation.is_cancelled() {
            // The zone that is checked and the provider that is picked come from one and the same policy.
            let offer = self.access.offer(self.state.conversation.class()).await.map_err(Failure::SendRefused)?;
            let Some(route) = offer.access.chain().iter().find(|route| !fallback.given_up.contains(&route.name)) else {
                return Err(fallback.last_error.take().map_or(Failure::NoConfiguration, Failure::Model));
            };
            let attempt = cancellation.run_until_cancelled(pin!(self.attempt(&offer, route, ask))).await;
            let Some(attempt) = attempt else { break };
            let SendAttempt { sent, has_shown_text } = attempt?;
            if matches!(ask, Ask::Reply(choice) if *choice != ToolChoice::None) {
                self.record_observed_tools(&offer).await;
            }
            let error = match sent {
                Ok(reply) => {
                    self.count(&reply, if let Ask::Alone(sent) = ask { Some(sent) } else { None });
                    // A provider that reaches outside may have put a third party's text into the reply.
                    self.state.conversation.class_mut().absorb(&offer.seen);
                    return Ok(Sent::Replied(Box::new((offer, reply))));
                }
                Err(error) if has_shown_text => return Err(Failure::Model(error)),
                Err(error) => error,
            };
            fallback.last_error = Some(error.clone());
            if error.kind() == ModelErrorKind::ContextFull {
                return Ok(Sent::TooLong(route.name.clone()));
            } else if let Some(delay) = retry_delay(&error, retries, self.access.gate.limits()) {
                retries += 1;
                cancellation.run_until_cancelled(tokio::time::sleep(delay)).await;
            } else if error.kind().is_outage() {
                fallback.given_up.push(route.name.clone());
                retries = 0;
            } else if !self.mend(&error, route, ask) {
                return Err(Failure::Model(error));
            }
        }
        Ok(Sent::Cancelled)
    }

    /// Gives up what the provider has refused, and says whether the next request will differ.
    fn mend(&mut self, error: &ModelError, route: &Route, ask: Ask<'_>) -> bool {
        let Ask::Reply(choice) = ask else { return false };
        let concessions = self.mending.at(&route.name);
        match (error.kind(), choice.in_words()) {
            (ModelErrorKind::ImageRefused, _) => {
                concessions.leave_out_suspects(&self.state.conversation, &error.message)
            }
            (ModelErrorKind::ChoiceRefused, Some(words)) if concessions.stop_forcing() => {
                self.state.conversation.push_notice(&words);
                true
            }
            _ => false,
        }
    }

    /// Puts the request for `route` together, and sends it once.
    async fn attempt(&self, offer: &Offer, route: &Route, ask: Ask<'_>) -> Result<SendAttempt, Failure> {
        let (own, dialect) = (offer.access.chain().first().unwrap_or(route), route.dialect());
        let (conversation, tool_choice, configuration, answer) = match ask {
            Ask::Reply(choice) => (&self.state.conversation, choice, self.configuration_at(route, own), &self.answer),
            Ask::Alone(request) => (request, &ToolChoice::None, Cow::Borrowed(&route.configuration), &None),
        };
        let offered = match (ask, tool_choice) {
            (Ask::Alone(_), _) => Declarations::none(dialect),
            (_, ToolChoice::None) => offer
                .declarations_with(dialect, &self.own_tools_of_use())
                .unwrap_or_else(|_| Declarations::none(dialect)),
            _ => offer.declarations_with(dialect, &self.own_tools_of_use()).map_err(Failure::TooManyTools)?,
        };
        let narrowed = tool_choice.narrow(offer, &offered, dialect)?;
        let is_unforced = tool_choice.in_words().is_some() && self.mending.asks_in_words(&route.name);
        let conversation = &*self.mending.fit(&route.name, conversation);
        let about_handles = self.notice_about_handles().filter(|_| matches!(ask, Ask::Reply(_)));
        let instructions: Vec<_> =
            about_handles.into_iter().chain(answer.as_ref().map(|answer| answer.instruction())).collect();
        let instructed = (!instructions.is_empty()).then(|| conversation.instructed(&instructions.join("\n\n")));
        let conversation = instructed.as_ref().unwrap_or(conversation);
        let answer = answer.as_ref().map(|answer| answer.schema.declare(dialect));
        self.check_attachments(conversation, route)?;
        let headers = self.headers();
        let provider = route.configuration.provider();
        let shows_text = matches!(ask, Ask::Reply(_));
        let outgoing = Outgoing {
            provider: &route.provider,
            configuration: &configuration,
            conversation,
            zone: route.zone(),
            is_fallback: provider != own.configuration.provider(),
            callable: Cow::Borrowed(narrowed.as_ref().unwrap_or(&offered)),
            offered: Some(&offered),
            choice: if is_unforced { &ToolChoice::Auto } else { tool_choice },
            // A model that is held to the answer's schema could not obey words that ask for a call.
            answer_schema: answer.as_ref().filter(|_| !is_unforced).map(|(schema, _)| schema.as_str()),
            answer_is_strict: answer.as_ref().is_some_and(|(_, strict)| *strict),
            run_headers: if provider == self.provider_for_headers(own) { &headers } else { &[] },
            streamed: shows_text && self.controls.streamed,
        };
        Ok(self.send_once(route, &outgoing, shows_text).await)
    }

    pub(super) fn check_attachments(&self, conversation: &Conversation, route: &Route) -> Result<(), Failure> {
        conversation
            .check_attachments(route.provider.adapter(), route.configuration.images, route.provider.most_image_bytes())
            .map_err(|error| Failure::Model(ModelError::new(ModelErrorKind::Unsendable, error.to_string())))
    }

    async fn send_once(&self, route: &Route, outgoing: &Outgoing<'_>, shows_text: bool) -> SendAttempt {
        let controls = self.controls;
        controls.emit(|| Event::Sending { configuration: route.name.clone() });
        let spoken = SpokenText::new(self.state.conversation.aside(), self.access.gate.limits().kept_bytes);
        let show = |text: String| {
            if !text.is_empty() {
                controls.emit(|| Event::Text { text });
            }
        };
        let emit_text = |piece: &str| {
            if !controls.listeners.is_empty() {
                show(spoken.add(piece));
            }
        };
        let stream = TextStream::new(&emit_text);
        let owner = &self.state.caller.actor;
        let request =
            ModelRequest { outgoing, access: &self.access, owner, stream: outgoing.streamed.then_some(&stream) };
        let span = spans::of_send(&controls.trace, route, outgoing);
        let sent = self.agent.model.send(request).instrument(span.clone()).await;
        spans::end_send(&span, &sent);
        match &sent {
            Ok(reply) => {
                let text = if reply.finish == Finish::Paused { Some(&*reply.text) } else { reply.final_words() };
                if let Some(text) = text.filter(|text| shows_text && !stream.has_shown_text() && !text.is_empty()) {
                    emit_text(text);
                }
                show(spoken.rest());
                controls.emit(|| Event::Replied { usage: reply.usage });
            }
            Err(error) => {
                // The kind alone: a provider's message may quote the request.
                tracing::warn!(configuration = ?route.name, kind = ?error.kind(), "a send failed");
                controls.emit(|| Event::SendFailed { error: error.clone() });
            }
        }
        SendAttempt { sent, has_shown_text: stream.began() }
    }

    /// Records, once per tool, that observe mode let it be offered.
    async fn record_observed_tools(&mut self, offer: &Offer) {
        for tool in offer.tools() {
            if offer.access.excess(tool.label()).is_some() && self.observed.insert(tool.name()) {
                offer.access.audit(AuditEntry::about(AuditKind::OfferObserved, tool)).await;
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
