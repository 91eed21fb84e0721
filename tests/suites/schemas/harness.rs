//! Tools that return their own arguments, and a short way to call them through a gate.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tool_core::testing::block_on;
use tool_core::{
    Access, Actor, CallStatus, Caller, ConversationClass, Declarations, Dialect, Gate, Limits, Policy, Registry,
    ToolCall, Turn,
};

/// A tool, with what schemars and serde make of its type when left to themselves.
pub struct Case {
    pub name: &'static str,
    pub raw_schema: Value,
    pub by_serde: fn(&Value) -> Option<Value>,
}

pub fn by_serde<T: DeserializeOwned + Serialize>(natural: &Value) -> Option<Value> {
    let value: T = serde_json::from_str(&natural.to_string()).ok()?;
    serde_json::from_str(&serde_json::to_string(&value).ok()?).ok()
}

/// Derives what an argument type needs on each item.
macro_rules! types {
    ($($item:item)*) => {$(
        #[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
        $item
    )*};
}

/// Declares each item as a tool that returns itself, and `tools()` to reach them.
macro_rules! echo_tools {
    ($($name:ident => $item:item)*) => {
        $(
            /// Returns its arguments.
            #[derive(tool_core::Tool, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
            #[tool(group = tool_core::groups::Rag, effect = ReadOnly, needs_approval = Self::needs_approval)]
            #[data_class(PublicContent)]
            $item

            impl tool_core::Run for $name {
                type State = $crate::harness::Approval;
                // In a list, so that a string comes back as JSON too.
                type Output = (Self,);

                async fn call(self, _: tool_core::Cx<'_, Self>) -> Result<(Self,), tool_core::ToolError> {
                    Ok((self,))
                }
            }

            impl $name {
                fn needs_approval(&self, review: tool_core::Review<'_, Self>) -> bool {
                    review.state().0
                }
            }
        )*

        tool_core::registry! { TOOLS for $crate::harness::Approval: [$($name),*] }

        pub fn tools() -> $crate::harness::Tools {
            let cases = vec![$($crate::harness::Case {
                name: <$name as tool_core::Tool>::INFO.name(),
                raw_schema: schemars::schema_for!($name).to_value(),
                by_serde: $crate::harness::by_serde::<$name>,
            }),*];
            $crate::harness::Tools::new(&TOOLS, cases)
        }
    };
}

/// Whether the tools ask for approval.
pub struct Approval(pub bool);

pub struct Tools {
    pub cases: Vec<Case>,
    gate: Gate,
    asking: Gate,
}

fn access(gate: &Gate, names: &[&str]) -> Access {
    gate.access(Caller::new(Actor::user("user")).with_tools(names.iter().copied())).unwrap()
}

impl Tools {
    pub fn new(registry: &'static Registry<Approval>, cases: Vec<Case>) -> Self {
        let [gate, asking] = [false, true].map(|asks| Gate::new(registry, Approval(asks), Policy::new()).unwrap());
        Self { cases, gate, asking }.with_limits(|_| {})
    }

    pub fn with_limits(self, change: impl FnOnce(&mut Limits)) -> Self {
        let mut limits = Limits::default();
        limits.result_bytes = usize::MAX;
        change(&mut limits);
        Self { gate: self.gate.with_limits(limits), asking: self.asking.with_limits(limits), ..self }
    }

    pub fn declarations(&self, dialect: Dialect) -> Declarations {
        self.declarations_of(&Vec::from_iter(self.cases.iter().map(|case| case.name)), dialect)
    }

    pub fn declarations_of(&self, names: &[&str], dialect: Dialect) -> Declarations {
        access(&self.gate, names).declarations(dialect).unwrap()
    }

    /// A tool's entry when it is offered alone.
    pub fn entry(&self, name: &str, dialect: Dialect) -> Value {
        entries(&self.declarations_of(&[name], dialect)).remove(0)
    }

    /// The value that the tool received, serialised, or the refusal.
    pub fn call(&self, name: &str, arguments: &str) -> Result<Value, String> {
        self.call_for_text(name, arguments).map(|text| serde_json::from_str::<(Value,)>(&text).unwrap().0)
    }

    pub fn call_for_text(&self, name: &str, arguments: &str) -> Result<String, String> {
        let result = block_on(access(&self.gate, &[name]).call(name, arguments, &mut ConversationClass::new()));
        if !result.is_error() {
            return Ok(result.text().to_owned());
        }
        assert_eq!(result.status(), CallStatus::InvalidArguments, "{name} {arguments}: {}", result.text());
        Err(result.text().to_owned())
    }

    /// The arguments as an approver is shown them, unless they are refused.
    pub fn shown(&self, name: &str, arguments: &str) -> Option<String> {
        let offer = block_on(access(&self.asking, &[name]).offer(&ConversationClass::new())).unwrap();
        match block_on(offer.accept([ToolCall::new("1", name, arguments)])) {
            Turn::NeedsApproval(pending) => pending.calls().next().map(|call| call.arguments().to_owned()),
            Turn::Ready(_) => None,
        }
    }
}

/// The entries of a `tools` array.
pub fn entries(declarations: &Declarations) -> Vec<Value> {
    let mut list = declarations.to_value();
    if declarations.dialect() == Dialect::Gemini && !declarations.is_empty() {
        list = list[0]["functionDeclarations"].take();
    }
    serde_json::from_value(list).unwrap()
}

/// The part of an entry that has the name and the schema.
pub fn function(entry: &Value) -> &Value {
    let inner = entry.get("function").or(entry.get("toolSpec"));
    inner.unwrap_or(entry)
}

pub fn input_schema(entry: &Value) -> Option<&Value> {
    let places = ["/parameters", "/parametersJsonSchema", "/input_schema", "/inputSchema/json", "/inputSchema"];
    places.iter().find_map(|place| function(entry).pointer(place))
}

pub fn is_strict(entry: &Value) -> bool {
    function(entry)["strict"] == true
}
