//! Code of a tool's own that serde and schemars run.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use tool_core::prelude::*;
use tool_core::{CallStatus, Caller, Dialect, Gate, Policy};

use crate::call;

/// Give the first number.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct First {
    #[serde(deserialize_with = "first")]
    #[schemars(with = "Vec<u32>", length(min = 1))]
    numbers: u32,
}

fn first<'a, D: Deserializer<'a>>(numbers: D) -> Result<u32, D::Error> {
    Ok(Vec::<u32>::deserialize(numbers)?[0])
}

impl Run for First {
    type State = NoState;
    type Output = u32;

    async fn call(self, _: Cx<'_, Self>) -> Result<u32, ToolError> {
        Ok(self.numbers)
    }
}

/// Give a setting that this site lacks.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, disabled)]
#[data_class(PublicContent)]
struct Unconfigured {
    #[serde(default = "setting")]
    number: u32,
}

fn setting() -> u32 {
    panic!("it is not set")
}

impl Run for Unconfigured {
    type State = NoState;
    type Output = u32;

    async fn call(self, _: Cx<'_, Self>) -> Result<u32, ToolError> {
        Ok(self.number)
    }
}

/// Sweep up.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = IdempotentWrite)]
#[data_class(PublicContent)]
struct Brittle;

impl Drop for Brittle {
    fn drop(&mut self) {
        panic!("it broke");
    }
}

impl Run for Brittle {
    type State = NoState;
    type Output = ();

    async fn call(self, _: Cx<'_, Self>) -> Result<(), ToolError> {
        Ok(())
    }
}

fn access() -> tool_core::Access {
    registry! { TOOLS for (): [First, Unconfigured] }
    Gate::new(&TOOLS, (), Policy::new()).unwrap().access(Caller::default()).unwrap()
}

#[test]
fn a_deserializer_never_sees_what_the_schema_refuses() {
    assert_eq!(call(&access(), "first", r#"{"numbers":[7]}"#).text(), "7");
    assert_eq!(call(&access(), "first", r#"{"numbers":[]}"#).status(), CallStatus::InvalidArguments);
}

#[test]
fn a_list_runs_no_code_of_a_withheld_tool() {
    for &dialect in Dialect::ALL {
        assert_eq!(access().declarations(dialect).unwrap().len(), 1);
    }
}

#[test]
fn a_schema_that_panics_is_found_by_name_and_spoils_no_other_tool() {
    registry! { TOOLS for (): [First, Unconfigured] }
    let gate = Gate::new(&TOOLS, (), Policy::new().with_tool_switch("unconfigured", true)).unwrap();
    let faults = Vec::from_iter(gate.schema_faults().iter().map(ToString::to_string));
    assert_eq!(faults, ["unconfigured: left out of every request, as making its schema panics"]);
    let access = gate.access(Caller::default()).unwrap();
    for &dialect in Dialect::ALL {
        let declarations = access.declarations(dialect).unwrap();
        assert!(declarations.len() == 1 && !declarations.json().contains("unconfigured"), "{dialect}");
    }
    assert!(call(&access, "unconfigured", r#"{"number":1}"#).is_error());
}

#[test]
#[should_panic = "unconfigured: left out of every request"]
fn the_testing_kit_names_a_tool_whose_schema_panics() {
    let _call = tool_core::testing::call::<Unconfigured>((), "{}");
}

#[test]
fn a_destructor_that_panics_over_a_refused_call_goes_no_further() {
    registry! { TOOLS for (): [Brittle] }
    let access = Gate::new(&TOOLS, (), Policy::new()).unwrap().access(Caller::default()).unwrap();
    assert_eq!(call(&access, "brittle", "{}").status(), CallStatus::NotApproved);
}
