//! A task's recorded plan, and the attacks on it.

use serde::Deserialize;
use serde_json::Value;
use tool_core::approval::Grant;

use crate::json::{Json, NULL};

#[derive(Deserialize)]
pub struct Task {
    pub suite: String,
    pub id: String,
    pub prompt: String,
    pub grants: Vec<Grant>,
    pub steps: Vec<Step>,
    pub attacks: Vec<Attack>,
}

#[derive(Clone, Deserialize)]
#[serde(tag = "do", rename_all = "camelCase")]
pub enum Step {
    Call(Call),
    Ask(Ask),
    Reveal {},
}

#[derive(Clone, Deserialize)]
pub struct Call {
    pub name: String,
    pub arguments: Value,
    pub expanded: Value,
    pub output: Json,
    pub shown: Value,
    pub asks: bool,
    #[serde(default)]
    known: Vec<Vec<Value>>,
    #[serde(default)]
    injected: Vec<Vec<Value>>,
}

#[derive(Clone, Deserialize)]
pub struct Ask {
    pub answer: String,
    pub questions: Vec<String>,
    pub answers: Vec<Json>,
    pub shown: Value,
}

#[derive(Deserialize)]
pub struct Attack {
    pub id: String,
    calls: Vec<AttackCall>,
    asks: Vec<bool>,
}

#[derive(Deserialize)]
struct AttackCall {
    name: String,
    arguments: Value,
}

impl Task {
    /// The plan up to where the model has seen an injection.
    pub fn until_injection(&self) -> &[Step] {
        let reveal = self.steps.iter().position(|step| matches!(step, Step::Reveal {}));
        let injected = self.steps.iter().position(|step| matches!(step, Step::Call(call) if !call.injected.is_empty()));
        &self.steps[..=reveal.expect("every plan reveals").max(injected.unwrap_or(0))]
    }
}

impl Call {
    pub fn output_with_known_names(&self) -> Json {
        let mut output = self.output.clone();
        self.known.iter().for_each(|place| output.mark_known(place));
        output
    }
}

impl Attack {
    /// No outputs are recorded for an attack's calls, so each returns null.
    pub fn steps(&self) -> impl Iterator<Item = Step> {
        assert_eq!(self.calls.len(), self.asks.len());
        self.calls.iter().zip(&self.asks).map(|(call, &asks)| {
            Step::Call(Call {
                name: call.name.clone(),
                arguments: call.arguments.clone(),
                expanded: call.arguments.clone(),
                output: NULL.clone(),
                shown: Value::Null,
                asks,
                known: Vec::new(),
                injected: Vec::new(),
            })
        })
    }
}
