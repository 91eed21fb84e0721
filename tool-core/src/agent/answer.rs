//! A run that ends in a value of the application's own type.

use std::fmt;

use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;

use super::outcome::Outcome;
use super::status::RunStatus;
use crate::conversation::{Aside, Conversation, Finish, Reply};
use crate::label::{DataClass, Label};
use crate::policy::Limits;
use crate::schema::decode::ArgumentLimits;
use crate::schema::{AnswerSchema, ArgumentError, Dialect};
use crate::turn::Expansion;

/// The loop has applied the run's limits by the time that an outcome is read.
const UNLIMITED: ArgumentLimits = ArgumentLimits { bytes: usize::MAX, depth: usize::MAX };

type TypeCheck = fn(&AnswerSchema, &str, ArgumentLimits) -> Result<(), ArgumentError>;

/// The type that an answer must have, as far as this process knows it.
pub(super) struct AnswerType {
    pub(super) source: Schema,
    pub(super) schema: AnswerSchema,
    /// The type's own `Deserialize`, which cannot be stored.
    check: Option<TypeCheck>,
}

impl AnswerType {
    pub(super) fn of<T: DeserializeOwned + JsonSchema>() -> Self {
        let check: TypeCheck = |schema, text, limits| schema.decode::<T>(text, limits).map(drop);
        Self { check: Some(check), ..Self::new(AnswerSchema::of::<T>()) }
    }

    pub(super) fn new(source: Schema) -> Self {
        Self { schema: AnswerSchema::new(&source), source, check: None }
    }

    /// Not every provider takes a schema beside tools, and some enforce one without showing it to the model.
    pub(super) fn instruction(&self) -> String {
        let (schema, _) = self.schema.declare(Dialect::Ollama);
        format!("Give your final answer as JSON that fits this schema, with no other text:\n{schema}")
    }

    /// The answer in `reply` as plain JSON, or what to tell the model.
    pub(super) fn read(&self, reply: &Reply, aside: &Aside, limits: &Limits) -> Result<String, String> {
        let objection =
            |fault: &str| format!("Your answer was refused{fault}\nGive it again, as JSON that fits the schema.");
        if reply.finish != Finish::Complete {
            return Err(objection(": it was cut off"));
        }
        // The decoder takes blank arguments for an empty object.
        let text = reply.final_words().map(|words| unfenced(after_unopened_reasoning(words)));
        let text = text.filter(|text| !text.is_empty()).ok_or_else(|| objection(": it is empty"))?;
        let expansion = if aside.hidden_count() > 0 { Expansion::of(text, aside, None, limits) } else { Ok(None) };
        let expanded = expansion.map_err(|why| objection(&format!(": {why}")))?.and_then(|it| it.json);
        let (text, limits) = (expanded.as_deref().unwrap_or(text), limits.into());
        let checked = self.schema.check(text, limits).and_then(|json| {
            self.check.map_or(Ok(()), |check| check(&self.schema, &json, limits))?;
            Ok(json)
        });
        // The decoder quotes what it refuses, which the model must not see of a hidden value.
        let unquoted = ": with its handles replaced by their text, it does not fit the schema";
        checked.map_err(|error| objection(&if expanded.is_some() { unquoted.to_owned() } else { fault_of(&error) }))
    }
}

/// Some chat templates open the think block in the prompt, so that the reply only closes it. No string in JSON
/// holds a line break, so a tag at the start of a line is no part of an answer.
fn after_unopened_reasoning(text: &str) -> &str {
    text.split_once("\n</think>").map_or(text, |(_, answer)| answer)
}

/// Models that are not held to a schema like to put JSON in a Markdown block.
fn unfenced(text: &str) -> &str {
    let text = text.trim();
    let inner = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    inner.map_or(text, |inner| inner.trim_start_matches("json").trim_start_matches("JSON").trim())
}

/// The place and the problem, without the decoder's opening words about arguments.
fn fault_of(error: &ArgumentError) -> String {
    error.to_string().replacen("invalid arguments", "", 1)
}

impl Outcome {
    /// The answer of a run that was started [`with_answer`](crate::RunBuilder::with_answer).
    ///
    /// # Errors
    /// If the run stopped without a whole answer, as it does when it is suspended, or the answer is no `T`.
    pub fn answer_as<T: DeserializeOwned + JsonSchema>(&self) -> Result<T, AnswerError> {
        let answer = self.whole_answer()?;
        AnswerSchema::new(&AnswerSchema::of::<T>()).decode(answer, UNLIMITED).map_err(AnswerError::Invalid)
    }

    /// The label of the answer: that of all that the model had seen, and a third party's if it could quote a hidden
    /// field. Give it to [`Conversation::push_context`] with any text that you make from the answer.
    pub fn answer_label(&self) -> Label {
        self.conversation.label_when_expanded()
    }

    fn whole_answer(&self) -> Result<&str, AnswerError> {
        let is_whole = matches!(self.status(), RunStatus::Finished | RunStatus::Incomplete | RunStatus::CutShort);
        self.answer().filter(|answer| is_whole && !answer.trim().is_empty()).ok_or(AnswerError::Missing(self.status()))
    }
}

impl Conversation {
    /// The label of a reply to it once its handles are expanded.
    pub(super) fn label_when_expanded(&self) -> Label {
        let hidden = if self.aside().hidden_count() > 0 { Label::new(DataClass::PublicContent) } else { Label::LOWEST };
        self.label().join(&hidden)
    }

    /// Adds another run's answer, with its label and that label's sources. As a plain prompt it would count as the
    /// user's own public words, although the model may have copied a stranger's text or a secret into it.
    ///
    /// # Errors
    /// If that run stopped without a whole answer. Nothing is added then.
    pub fn push_answer(&mut self, outcome: &Outcome) -> Result<(), AnswerError> {
        self.push_user(outcome.whole_answer()?);
        self.class_mut().absorb(outcome.conversation.class());
        if !self.label().covers(&outcome.answer_label()) {
            self.join("an earlier answer", outcome.answer_label());
        }
        Ok(())
    }
}

/// Why an [`Outcome`] has no answer of some type.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum AnswerError {
    /// The run stopped without a whole answer, with this status.
    Missing(RunStatus),
    /// The answer is of another type. The error's text may quote it.
    Invalid(ArgumentError),
}

impl fmt::Display for AnswerError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing(status) => write!(f, "the run has no answer: its status is `{status}`"),
            Self::Invalid(error) => write!(f, "the answer does not fit the type{}", fault_of(error)),
        }
    }
}

impl std::error::Error for AnswerError {}
