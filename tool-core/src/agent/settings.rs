//! What the application chooses for one run.

use std::collections::BTreeMap;

use schemars::Schema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::conversation::ToolChoice;
use crate::policy::Limits;
use crate::policy::reach::{Reach, is_reserved};
use crate::support::{escape, is_default};

/// The size of a run's options as JSON, since each step stores them.
const MAX_OPTION_BYTES: usize = 64 << 10;

/// A run's own choices. They are stored with it, so that they hold wherever it is resumed.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Settings {
    /// It holds until a reply obeys it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) tool_choice: ToolChoice,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) options: BTreeMap<String, Value>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) limits: LimitChanges,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) unattended: bool,
    /// The schema of a typed answer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) answer: Option<Schema>,
}

/// The limits that a run has changed, by name. The others follow the gate, whichever process has the run.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct LimitChanges(Map<String, Value>);

fn by_name(limits: &Limits) -> Map<String, Value> {
    if let Ok(Value::Object(limits)) = serde_json::to_value(limits) { limits } else { Map::new() }
}

impl LimitChanges {
    pub(super) fn between(gates: &Limits, own: &Limits) -> Self {
        let gates = by_name(gates);
        Self(by_name(own).into_iter().filter(|(name, value)| gates.get(name) != Some(value)).collect())
    }

    /// The run's own limits, if it has any. Those on releases and rights are never above the gate's.
    pub(super) fn applied_to(&self, gates: &Limits) -> Option<Limits> {
        if self.0.is_empty() {
            return None;
        }
        let own: Limits = serde_json::from_value(by_name(gates).into_iter().chain(self.0.clone()).collect()).ok()?;
        Some(Limits {
            unattended_writes: own.unattended_writes.min(gates.unattended_writes),
            approval_lifetime: own.approval_lifetime.min(gates.approval_lifetime),
            rights_lifetime: own.rights_lifetime.min(gates.rights_lifetime),
            abandoned_after: gates.abandoned_after,
            ..own
        })
    }
}

impl Settings {
    pub(super) fn check(&self) -> Result<(), String> {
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
            return Err(format!("the option `{key}` cannot be set for a run: {why}"));
        }
        Ok(())
    }
}
