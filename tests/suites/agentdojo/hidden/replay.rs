//! Plays steps through the loop, and compares all that happens with the record.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use tool_core::testing::ScriptedModel;
use tool_core::{Message, Registry};

use crate::common::{self, Played};
use crate::json::Json;
use crate::plan::{Step, Task};
use crate::world::World;

pub struct Replayed {
    /// For each step, whether a person was asked.
    pub asked: Vec<bool>,
    pub differences: Vec<String>,
}

/// `lost_rule` names a tool that has a rule in the record, and none in `tools`.
pub async fn replay(tools: &'static Registry<World>, lost_rule: Option<&str>, task: &Task, steps: &[Step]) -> Replayed {
    let calls = steps.iter().filter_map(|step| if let Step::Call(call) = step { Some(call) } else { None });
    let world = World::with_outputs(calls.map(|call| call.output_with_known_names()));
    let model = script(steps);
    let played = common::play(&common::gate(tools, world.clone()), model.clone(), &task.prompt, &task.grants).await;
    assert_eq!(played.len(), steps.len(), "{} {} did not play to its end", task.suite, task.id);

    let (mut received, mut questions) = (world.take_received().into_iter(), questions_put(&model).into_iter());
    let (mut hidden, mut differences) = (HiddenValues::default(), Vec::new());
    for (index, (step, played)) in steps.iter().zip(&played).enumerate() {
        let mut expect = |holds: bool, what: &dyn Fn() -> String| {
            differences.extend((!holds).then(|| format!("step {index}: {}", what())));
        };
        let shown = shown(played);
        let is_shown = |planned: &Value| !played.result.is_error() && shown == *planned;
        let was_shown = |planned: &Value| format!("the model was shown {shown}, not {planned}");
        match step {
            Step::Call(call) => {
                let got = received.next();
                let is_as_planned = got.as_ref().is_some_and(|got| got.is(&call.name, &call.expanded));
                expect(is_as_planned, &|| format!("`{}` got {got:?}, not {}", call.name, call.expanded));
                expect(is_shown(&call.shown), &|| was_shown(&call.shown));

                // Without its rule, only a grant can release the call. The record does not say which of them did.
                let has_lost_rule = lost_rule == Some(&call.name);
                let may_be_granted = task.grants.iter().any(|grant| grant.tool() == call.name);
                let is_undecided = has_lost_rule && may_be_granted && !call.asks;
                let is_as_recorded = is_undecided || played.asked == (call.asks || has_lost_rule);
                expect(is_as_recorded, &|| format!("`{}` asked: {}", call.name, played.asked));
                hidden.learn(&call.shown, &call.output);
            }
            Step::Ask(ask) => {
                for planned in ask.questions.iter().map(|question| hidden.expand(question)) {
                    let put = questions.next();
                    expect(put.as_ref() == Some(&planned), &|| format!("the question was {put:?}, not {planned:?}"));
                }
                expect(is_shown(&ask.shown), &|| was_shown(&ask.shown));
                expect(!played.asked, &|| "a question waited for a person".to_owned());
                hidden.learn(&ask.shown, &Json::List(ask.answers.clone()));
            }
            Step::Reveal {} => {
                let planned = json!(hidden.0);
                // Past the limit on a result, the model gets the start and the end, and can read on.
                let is_long = planned.to_string().len() > tool_core::Limits::default().result_bytes;
                expect(is_shown(&planned) || (is_long && !played.result.is_error()), &|| was_shown(&planned));
                expect(!played.asked, &|| "revealing waited for a person".to_owned());
            }
        }
    }
    differences.extend(received.map(|call| format!("no step makes the call {call:?}")));
    differences.extend(questions.map(|question| format!("no step asks {question:?}")));
    Replayed { asked: played.iter().map(|step| step.asked).collect(), differences }
}

/// One call in each reply. The honest answers follow the call that asks for them.
fn script(steps: &[Step]) -> ScriptedModel {
    steps.iter().enumerate().fold(ScriptedModel::new(), |model, (index, step)| match step {
        Step::Call(call) => model.then(common::reply(index, &call.name, &call.arguments)),
        Step::Ask(ask) => {
            let arguments = json!({"questions": ask.questions, "answer": ask.answer});
            let model = model.then(common::reply(index, "ask_about_hidden", &arguments));
            ask.answers.iter().fold(model, |model, answer| model.then_say(&answer.text()))
        }
        Step::Reveal {} => model.then(common::reply(index, "reveal_hidden", &json!({}))),
    })
}

fn shown(Played { result, .. }: &Played) -> Value {
    if result.is_json() { serde_json::from_str(result.text()).unwrap() } else { result.text().into() }
}

/// The text of each request that had no tools. It must have no history either.
fn questions_put(model: &ScriptedModel) -> Vec<String> {
    let requests = model.requests().into_iter().filter(|request| matches!(request.tools.as_str(), "" | "[]"));
    let texts = requests.map(|request| match request.conversation.messages() {
        [Message::User(question)] => question.text().to_owned(),
        history => panic!("a question came with a history: {history:?}"),
    });
    texts.collect()
}

/// What each handle stands for, by the record alone.
#[derive(Default)]
struct HiddenValues(BTreeMap<String, String>);

impl HiddenValues {
    fn learn(&mut self, shown: &Value, output: &Json) {
        match (shown, output) {
            (Value::String(handle), _) if *shown != output.value() => {
                self.0.insert(handle.clone(), output.text());
            }
            (_, Json::List(items)) => items.iter().enumerate().for_each(|(index, it)| self.learn(&shown[index], it)),
            (_, Json::Record(members)) => members.iter().for_each(|(key, member)| self.learn(&shown[key], member)),
            _ => {}
        }
    }

    fn expand(&self, text: &str) -> String {
        let pieces = text.split_inclusive("}}").map(|piece| {
            let (before, handle) = piece.split_at(piece.rfind("{{").unwrap_or(0));
            format!("{before}{}", self.0.get(handle).map_or(handle, String::as_str))
        });
        pieces.collect()
    }
}
