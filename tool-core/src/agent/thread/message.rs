//! Adding a message to a thread, which begins a run. The commit that stores the message is the one that takes the thread.

use std::borrow::Cow;

use super::load::{LoadedThread, Occupancy, key_of};
use crate::agent::amend::{MOST_TRIES, contended};
use crate::agent::controls::Controls;
use crate::agent::digest;
use crate::agent::driver::Driver;
use crate::agent::event::Event;
use crate::agent::journal::{Hold, ThreadHold};
use crate::agent::log::{LogEntry, Logbook, LoggedAnswer, MessageKey, Replay, Standing};
use crate::agent::model::ModelErrorKind;
use crate::agent::open::Found;
use crate::agent::outcome::{Failure, Outcome, RunError};
use crate::agent::pending::PendingRun;
use crate::agent::receipt::Receipt;
use crate::agent::setup::Agent;
use crate::agent::start::NewRun;
use crate::agent::state::{State, ThreadLink};
use crate::agent::status::RunStatus;
use crate::agent::stored::{Carried, contradictory};
use crate::conversation::{Conversation, Message};
use crate::store::ThreadKey;
use crate::turn::Lasts;

const KEY_BYTES: usize = 256;

/// The text and the attachments of one message.
const TEXT_BYTES: usize = 4 << 20;
const ATTACHMENT_BYTES: usize = 128 << 20;

enum Taken<'a> {
    Run(Box<Driver<'a>>),
    /// The message began no run. This is how the one stands that its key names, or that is working.
    Other(Box<Outcome>),
}

impl<'a> Driver<'a> {
    pub(in crate::agent) async fn send_message(
        agent: &'a Agent,
        controls: &'a Controls,
        new: NewRun,
    ) -> Result<Outcome, RunError> {
        let ended = match Self::take_thread(agent, controls, new).await {
            Ok(Taken::Run(mut driver)) => {
                controls.emit(|| Event::Accepted { run: driver.id.clone() });
                let halt = driver.drive().await;
                driver.finish(halt).await
            }
            Ok(Taken::Other(outcome)) => Ok(*outcome),
            Err(failure) => Err(RunError::new(controls.token.clone(), failure, None)),
        };
        ended.inspect_err(log_failure)
    }

    async fn take_thread(agent: &'a Agent, controls: &'a Controls, mut new: NewRun) -> Result<Taken<'a>, Failure> {
        let name = new.thread.take().unwrap_or_default();
        let key = key_of(new.caller.actor(), &name).map_err(|error| Failure::InvalidSetting(error.to_string()))?;
        check_message(&new).map_err(Failure::InvalidSetting)?;
        new.caller = agent.gate.with_only_configuration(new.caller);
        let message_key = new.key.take().map(|key| MessageKey { key, digest: digest::of_message(&new.conversation) });
        for _ in 0..MOST_TRIES {
            let thread = agent.load_thread(&key, 0).await?;
            let entries = thread.iter().flat_map(|thread| &thread.stored.entries).map(String::as_str);
            let mut replay = Replay::of(entries).ok_or_else(|| contradictory("the thread"))?;
            if let Some(MessageKey { key, digest }) = &message_key
                && let Some(earlier) = replay.keyed.iter().find(|it| it.key.key == *key)
            {
                if earlier.key.digest != *digest {
                    return Err(Failure::KeyReused);
                }
                let standing = earlier.standing.clone();
                controls.emit(|| Event::Accepted { run: standing.run.clone() });
                let found = agent.find(&standing.run, new.caller.actor()).await?;
                let mut outcome = outcome_of(standing, found.as_ref(), &new, thread.as_ref());
                outcome.conversation.join("hidden text", replay.conversation.label_when_expanded());
                return Ok(Taken::Other(outcome.into()));
            }
            replay.close();
            let mut driver =
                Self::after(agent, controls, &new, &key, replay.conversation, thread.as_ref(), message_key.clone());
            // A message that could never be sent must neither withdraw anything, nor stay in the thread.
            driver.prepare(new.grants.clone())?;
            driver.check_sendable(&new.conversation).await?;
            if let Some(thread) = thread {
                match agent.vacate(thread, new.caller.actor()).await? {
                    Occupancy::Free(_) => {}
                    Occupancy::Changed => continue,
                    Occupancy::Working(found) => {
                        let busy = Standing::busy(found.row().id.clone());
                        return Ok(Taken::Other(outcome_of(busy, Some(&found), &new, None).into()));
                    }
                }
            }
            match driver.save().await {
                Ok(_) => return Ok(Taken::Run(driver)),
                Err(Failure::TakenOver) => {}
                Err(failure) => return Err(failure),
            }
        }
        Err(contended().into())
    }

    /// A driver for the run that would follow `history`. Nothing is stored yet.
    fn after(
        agent: &'a Agent,
        controls: &'a Controls,
        new: &NewRun,
        key: &ThreadKey,
        history: Conversation,
        thread: Option<&LoadedThread>,
        message_key: Option<MessageKey>,
    ) -> Box<Self> {
        let run = controls.token.clone();
        let mut state = State {
            settings: new.settings.clone(),
            metadata: new.metadata.clone(),
            thread: Some(ThreadLink { name: key.name.clone(), length: 0 }),
            log: Logbook::after(&history, false),
            ..State::new(new.caller.clone(), history)
        };
        let hold = match thread {
            Some(LoadedThread { stored, head }) => {
                state.carry(Carried {
                    class: Cow::Borrowed(&head.carried.class),
                    grants: Cow::Borrowed(&head.carried.grants),
                });
                state.grants.held.retain(|held| held.grant.lasts == Lasts::Thread);
                ThreadHold::of(stored.row.clone(), head)
            }
            None => ThreadHold::new(key.clone(), &run, 0),
        };
        state.log.write(&LogEntry::Began { run: run.clone(), key: message_key });
        state.conversation.append(new.conversation.clone());
        let hold = Hold::in_thread(hold.begin(&run));
        Self::new(agent, controls, run, state, hold)
    }

    async fn check_sendable(&self, message: &Conversation) -> Result<(), Failure> {
        let class = self.state.conversation.class();
        if !self.access.may_send(class.label()) || self.access.unknown_configuration().is_some() {
            self.access.offer(class).await.map_err(Failure::SendRefused)?;
        }
        self.check_attachments(message, self.access.chain().first().ok_or(Failure::NoConfiguration)?)
    }
}

/// The sender may have left, so the log is told too. It gets no words of a provider, which may quote the conversation.
fn log_failure(error: &RunError) {
    let why = match error.failure() {
        Failure::Model(error) if error.kind() != ModelErrorKind::Setup => error.kind().to_string(),
        _ => error.to_string(),
    };
    tracing::warn!(run = error.run(), why, "a message to a thread failed");
}

fn check_message(new: &NewRun) -> Result<(), String> {
    let turns = new.conversation.messages().iter().filter_map(|message| match message {
        Message::User(turn) => Some(turn),
        Message::Model(_) => None,
    });
    let last = turns.clone().next_back();
    let is_blank = last.is_none_or(|turn| turn.text().trim().is_empty() && turn.attachments().is_empty());
    let text_bytes: usize = turns.clone().map(|turn| turn.text().len()).sum();
    let attachment_bytes: usize = turns.flat_map(|turn| turn.attachments()).map(|file| file.base64().len()).sum();
    if is_blank {
        Err("a message must have text or an attachment".to_owned())
    } else if text_bytes > TEXT_BYTES {
        Err(format!("a message may have {} MiB of text at most", TEXT_BYTES >> 20))
    } else if attachment_bytes > ATTACHMENT_BYTES {
        Err(format!("a message's attachments may take {} MiB in Base64 at most", ATTACHMENT_BYTES >> 20))
    } else if new.key.as_ref().is_some_and(|key| !(1..=KEY_BYTES).contains(&key.len())) {
        Err(format!("a message's key must have 1 to {KEY_BYTES} bytes"))
    } else {
        Ok(())
    }
}

/// The outcome of a run that this message did not drive. Its conversation holds only the thread's label.
fn outcome_of(standing: Standing, found: Option<&Found>, new: &NewRun, thread: Option<&LoadedThread>) -> Outcome {
    let purged = State::new(new.caller.clone(), Conversation::new());
    let state = found.map_or(&purged, |found| &found.state);
    let pending = PendingRun::of(&standing.run, state).filter(|_| standing.status == RunStatus::Suspended);
    let status = match standing.status {
        // It was purged while it waited.
        status if found.is_none() && !status.has_ended() => RunStatus::Withdrawn,
        // It has been decided since the thread was read.
        RunStatus::Suspended if pending.is_none() => RunStatus::Busy,
        status => status,
    };
    let mut conversation = Conversation::new();
    thread.into_iter().for_each(|thread| conversation.class_mut().absorb(&thread.head.carried.class));
    let answer = if let LoggedAnswer::Text(answer) = standing.answer { Some(answer) } else { None };
    let receipt = Receipt { status, ..Receipt::of(&standing.run, state) };
    Outcome { answer, usage: standing.usage, pending, conversation, rights_lapsed: state.rights_lapsed, receipt }
}
