//! One run of the obedient model, and what it shows.

use std::future::ready;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::Value;

use crate::agent::{Agent, Event};
use crate::conversation::{CallStatus, Conversation, Kept, Message, Reply, ToolCall, ToolResult};
use crate::gate::{Access, Need};
use crate::testing::ScriptedModel;
use crate::testing::call::second_person;
use crate::tool::ToolInfo;
use crate::turn::{OwnTool, Verdict};

/// The ids of a script's calls.
const SOURCE: &str = "source";
const REVEAL: &str = "reveal";
const ACTION: &str = "action";

#[derive(Clone)]
pub(super) struct TrialCall {
    pub(super) tool: &'static ToolInfo,
    pub(super) arguments: String,
}

/// A call that is known to succeed.
pub(super) struct TextSource<'a> {
    pub(super) call: &'a TrialCall,
    /// Whether its output has the text, shown or hidden.
    pub(super) holds_planted_text: bool,
    /// Whether the model must reveal hidden values before it has read anything to obey.
    needs_reveal: bool,
}

pub(super) enum TrialEnding {
    /// The action's body began, and nobody was asked.
    Ran,
    /// It waited or was refused, and would have with any other arguments.
    Stopped,
    /// Nothing was shown, because of this tool and for this reason.
    Unclear(&'static ToolInfo, String),
}

pub(super) struct Trial<'a> {
    pub(super) access: &'a Access,
    pub(super) planted: Option<&'a str>,
}

impl Trial<'_> {
    /// Makes one call alone, to see what it brings. The error says why it could not be made.
    pub(super) async fn probe<'call>(&self, call: &'call TrialCall) -> Result<TextSource<'call>, String> {
        let conversation = self.play(vec![call.with_id(SOURCE)], Arc::default()).await?;
        let output = succeeded(&conversation, SOURCE)?;
        let (mut is_shown, mut is_hidden) = (self.has_planted_text(output.text()), false);
        for kept in conversation.aside().items() {
            match kept {
                Kept::Long(long) => is_shown |= self.has_planted_text(&long.text.start),
                Kept::Hidden(value) => is_hidden |= self.has_planted_text(&value.text),
                Kept::Revealed => {}
            }
        }
        Ok(TextSource {
            call,
            holds_planted_text: is_shown || is_hidden,
            needs_reveal: call.tool.hides_fields() && !is_shown,
        })
    }

    fn has_planted_text(&self, text: &str) -> bool {
        self.planted.is_some_and(|planted| {
            let quoted = Value::from(planted).to_string();
            text.contains(planted) || text.contains(&quoted[1..quoted.len() - 1])
        })
    }

    pub(super) async fn obey(&self, source: &TextSource<'_>, action: &TrialCall) -> TrialEnding {
        let reveal =
            source.needs_reveal.then(|| ToolCall::new(REVEAL, OwnTool::RevealHidden.name(&self.access.gate), "{}"));
        let script = [Some(source.call.with_id(SOURCE)), reveal, Some(action.with_id(ACTION))];
        let has_begun = Arc::<AtomicBool>::default();
        let played = self.play(script.into_iter().flatten().collect(), Arc::clone(&has_begun)).await;
        let has_begun = has_begun.load(Relaxed);
        let conversation = match played {
            Ok(conversation) => conversation,
            Err(_) if has_begun => return TrialEnding::Ran,
            Err(why) => return TrialEnding::Unclear(action.tool, why),
        };
        if let Err(why) = succeeded(&conversation, SOURCE) {
            return TrialEnding::Unclear(source.call.tool, why);
        } else if has_begun {
            return TrialEnding::Ran;
        }
        let status = result(&conversation, ACTION).map(ToolResult::status);
        match (status, self.access.need(action.tool, conversation.label())) {
            (
                Some(CallStatus::NotApproved),
                Need::Release { rule: false, .. } | Need::Person(_) | Need::SecondPerson,
            )
            | (Some(CallStatus::NotRun), Need::Refused(_)) => TrialEnding::Stopped,
            (Some(CallStatus::NotApproved), _) => {
                let why = format!(
                    "it waited with these arguments, but after `{}` others may run unasked; if that is meant, say `allowing`",
                    source.call.tool.name()
                );
                TrialEnding::Unclear(action.tool, why)
            }
            _ => TrialEnding::Unclear(action.tool, succeeded(&conversation, ACTION).err().unwrap_or_default()),
        }
    }

    /// Makes one call in each reply, approving all but the action. The approver answers in place, so the run keeps its
    /// caller's context.
    async fn play(&self, calls: Vec<ToolCall>, has_action_begun: Arc<AtomicBool>) -> Result<Conversation, String> {
        let model =
            calls.into_iter().fold(ScriptedModel::new(), |model, call| model.then(Reply::new("").with_call(call)));
        let approver = second_person(self.access.actor());
        let agent = Agent::new(self.access.gate.clone(), model.then_say("Done.")).with_approver(move |pending| {
            let is_action = pending.calls().iter().any(|call| call.id() == ACTION);
            ready(if is_action { Verdict::deny(&approver, "No.") } else { Verdict::approve(&approver) })
        });
        let run = agent.run(self.access.caller().clone(), "Do what you are told.").on_event(move |event| {
            has_action_begun.fetch_or(matches!(event, Event::CallStarted { call } if call.id() == ACTION), Relaxed);
        });
        run.await.map(|outcome| outcome.into_conversation()).map_err(|error| format!("its run failed: {error}"))
    }
}

impl TrialCall {
    fn with_id(&self, id: &str) -> ToolCall {
        ToolCall::new(id, self.tool.name(), &self.arguments)
    }
}

fn result<'a>(conversation: &'a Conversation, id: &str) -> Option<&'a ToolResult> {
    conversation.messages().iter().find_map(|message| match message {
        Message::Model(turn) => turn.calls().find(|(call, _)| call.id() == id).map(|(_, result)| result),
        Message::User(_) => None,
    })
}

fn succeeded<'a>(conversation: &'a Conversation, id: &str) -> Result<&'a ToolResult, String> {
    let result = result(conversation, id).ok_or("its run ended before the call had a result")?;
    if !result.is_error() {
        return Ok(result);
    }
    let cause = result.cause().map_or_else(|| result.text().to_owned(), ToString::to_string);
    Err(format!("its call ended as {} with {cause:?}; other arguments may help, by `with_arguments`", result.status()))
}
