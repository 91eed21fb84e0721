//! What the application chooses for one run.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::Schema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::driver::Driver;
use super::{Failure, RunBuilder};
use crate::conversation::ToolChoice;
use crate::gate::Route;
use crate::policy::reach::{Reach, is_reserved};
use crate::policy::{Configuration, Limits};
use crate::support::{escape, is_default};

/// The size of a run's options as JSON, since each step stores them.
const MAX_OPTION_BYTES: usize = 64 << 10;

/// A run's own choices. They are stored with it, so that they hold wherever it is resumed.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Settings {
    /// It holds until a reply obeys it. Nothing is stored before that, so it need not be.
    #[serde(skip)]
    pub(super) tool_choice: ToolChoice,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) options: BTreeMap<String, Value>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) limits: Option<Box<Limits>>,
    /// The schema of a typed answer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) answer: Option<Schema>,
}

impl RunBuilder {
    /// Says whether the first reply of a new run must call a tool. Later rounds are free.
    ///
    /// A tool that the gate does not offer fails the run before anything is sent. The calls of a reply that
    /// disobeys do not run, and the model is asked again up to [`Limits::broken_replies`] times.
    pub fn with_tool_choice(self, choice: ToolChoice) -> Self {
        self.setting(|settings| settings.tool_choice = choice)
    }

    /// Sets a provider option for a new run, over the configuration's. Objects are merged, and null removes
    /// nothing. A fallback gets it only if it speaks the same format.
    ///
    /// An option that the loop writes, or that takes the conversation to outside parties, other models or the
    /// provider's storage, fails the run before anything is sent: that is the operator's to decide.
    pub fn with_option(self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.setting(|settings| drop(settings.options.insert(key.into(), value.into())))
    }

    /// Changes the gate's limits for a new run and its sub-agents. `unattended_writes` and `approval_lifetime`
    /// can only be lowered.
    ///
    /// ```
    /// # fn example(run: tool_core::RunBuilder) {
    /// let run = run.with_limits(|limits| {
    ///     limits.rounds = 4;
    ///     limits.run_tokens = Some(50_000);
    /// });
    /// # }
    /// ```
    pub fn with_limits(self, change: impl FnOnce(&mut Limits)) -> Self {
        let gates = *self.agent.gate.limits();
        self.setting(|settings| change(settings.limits.get_or_insert_with(|| Box::new(gates))))
    }

    /// Adds a header to the requests that go to the caller's own provider, a sub-agent's included, and to no other.
    /// It is never stored, so set it again when you resume the run.
    pub fn with_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.controls.headers.push((name.into(), value.into()));
        self
    }
}

impl Settings {
    pub(super) fn check(&self) -> Result<(), Failure> {
        let mut bytes = 0;
        for (key, value) in &self.options {
            bytes += key.len() + value.to_string().len();
            let why = match Reach::of_option(key, value).first() {
                _ if is_reserved(key) => "it is written by the loop",
                Some(Reach::OutsideParties) => "it hands the conversation to outside parties",
                Some(Reach::Elsewhere) => "it sends the conversation to other models or places",
                Some(Reach::Kept) => "it has the provider keep the conversation",
                None if bytes > MAX_OPTION_BYTES => "a run's options may take 64 KiB in all",
                None => continue,
            };
            let key = escape::line(key);
            return Err(Failure::InvalidSetting(format!("the option `{key}` cannot be set for a run: {why}")));
        }
        Ok(())
    }

    /// The run's own limits, if it has any. Those on releases are never above today's gate's.
    pub(super) fn limits_within(&self, gates: &Limits) -> Option<Limits> {
        self.limits.as_deref().map(|own| Limits {
            unattended_writes: own.unattended_writes.min(gates.unattended_writes),
            approval_lifetime: own.approval_lifetime.min(gates.approval_lifetime),
            ..*own
        })
    }
}

impl Driver<'_> {
    /// The only provider that gets the run's headers, which may hold a secret.
    pub(super) fn provider_for_headers<'s>(&'s self, own: &'s Route) -> &'s str {
        self.controls.headers_for.as_deref().unwrap_or(own.configuration.provider())
    }

    /// The configuration of `route` with the run's options, if it is in the format of the caller's `own`.
    pub(super) fn configuration_at<'r>(&self, route: &'r Route, own: &Route) -> Cow<'r, Configuration> {
        let mut configuration = Cow::Borrowed(&route.configuration);
        if route.provider.adapter() == own.provider.adapter() {
            for (key, value) in &self.state.settings.options {
                merge(configuration.to_mut().options.entry(key.clone()).or_default(), value);
            }
        }
        configuration
    }
}

/// Removes nothing, since the operator may rely on an option such as `store = false`.
fn merge(base: &mut Value, over: &Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            over.iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (Value::Object(_), _) | (_, Value::Null) => {}
        (base, over) => base.clone_from(over),
    }
}
