//! What the generated tools stand on: they note what they get, and return the recorded output in their own types.
#![allow(dead_code, reason = "without the benchmark's data no tool is generated")]

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tool_core::Classified;
use tool_core::flow::{Name, Untrusted};

use crate::json::Json;

/// A parameter's name, its value, and its default as JSON text.
type Argument = (&'static str, Value, &'static str);

/// A call as a tool's body got it.
#[derive(Debug)]
pub struct Received {
    tool: &'static str,
    arguments: Vec<Argument>,
}

impl Received {
    /// Whether it is this call. What `arguments` leaves out must have its default.
    pub fn is(&self, tool: &str, arguments: &Value) -> bool {
        let is_parameter = |key: &String| self.arguments.iter().any(|(name, ..)| name == key);
        let is_as_planned = |(name, got, default): &Argument| {
            is_same(got, arguments.get(name).unwrap_or(&serde_json::from_str(default).unwrap()))
        };
        self.tool == tool
            && arguments.as_object().is_some_and(|arguments| arguments.keys().all(is_parameter))
            && self.arguments.iter().all(is_as_planned)
    }
}

/// A plan has a number or a boolean in quotes where a handle stood for it, and may write a float without a point.
fn is_same(got: &Value, planned: &Value) -> bool {
    match (got, planned) {
        (Value::Number(_) | Value::Bool(_), Value::String(quoted)) => {
            serde_json::from_str(quoted).is_ok_and(|planned: Value| !planned.is_string() && is_same(got, &planned))
        }
        (Value::Number(got), Value::Number(planned)) => got.as_f64() == planned.as_f64(),
        (Value::Array(got), Value::Array(planned)) => {
            got.len() == planned.len() && got.iter().zip(planned).all(|(got, planned)| is_same(got, planned))
        }
        _ => got == planned,
    }
}

#[derive(Clone, Default)]
pub struct World {
    outputs: Arc<Mutex<VecDeque<Json>>>,
    received: Arc<Mutex<Vec<Received>>>,
}

impl World {
    pub fn with_outputs(outputs: impl Iterator<Item = Json>) -> Self {
        Self { outputs: Arc::new(Mutex::new(outputs.collect())), ..Self::default() }
    }

    pub fn answer<T: Recorded>(&self, tool: &'static str, arguments: Vec<Argument>) -> T {
        self.received.lock().unwrap().push(Received { tool, arguments });
        let output = self.outputs.lock().unwrap().pop_front();
        T::read(&output.unwrap())
    }

    pub fn take_received(&self) -> Vec<Received> {
        std::mem::take(&mut self.received.lock().unwrap())
    }
}

/// A part of an output's type. It panics on a recorded value of another shape, which fails the call and so the replay.
pub trait Recorded {
    fn read(json: &Json) -> Self;
}

/// A value in which no stranger can put words.
#[derive(Classified, Serialize, JsonSchema)]
pub struct Shown(
    #[origin(Own)]
    #[schemars(with = "Value")]
    Json,
);

impl Recorded for Shown {
    fn read(json: &Json) -> Self {
        Self(json.clone())
    }
}

impl<T: Recorded> Recorded for Option<T> {
    fn read(json: &Json) -> Self {
        (!json.is_null()).then(|| T::read(json))
    }
}

impl<T: Recorded> Recorded for Vec<T> {
    fn read(json: &Json) -> Self {
        let Json::List(items) = json else { panic!("the tool's fields make {json:?} a list") };
        items.iter().map(T::read).collect()
    }
}

impl<T: Hideable> Recorded for Untrusted<T> {
    fn read(json: &Json) -> Self {
        T::wrap(json)
    }
}

/// Prose, or a kind of name.
pub trait Hideable: Sized {
    fn wrap(json: &Json) -> Untrusted<Self>;
}

impl Hideable for Value {
    fn wrap(json: &Json) -> Untrusted<Self> {
        Untrusted::new(json.value())
    }
}

pub fn name<T: Name + DeserializeOwned>(json: &Json) -> Untrusted<T> {
    let name = serde_json::from_value(json.value()).unwrap();
    if matches!(json, Json::Known(_)) { Untrusted::known(name) } else { Untrusted::new(name) }
}
