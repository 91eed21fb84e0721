//! The tools in rig. They return text, which is quicker there than a struct that becomes a `Value`.

use std::marker::PhantomData;

use rig_agent::tool::{ToolCatalog, ToolContext, ToolExecutionError, ToolResult, ToolSet};
use rig_agent::{Agent, AgentBuilder};
use rig_core::tool::Tool;
use serde_json::Value;

use super::tools::{self, Bounded, SearchPages, with_tools};
use crate::race::now;

struct Named<T>(PhantomData<fn(T)>);

impl<T: tool_core::Tool> Tool for Named<T> {
    const NAME: &'static str = T::INFO.name();
    type Args = SearchPages;
    type Output = String;
    type Error = serde_json::Error;

    fn description(&self) -> String {
        T::INFO.description().to_owned()
    }

    fn parameters(&self) -> Value {
        schema::<SearchPages>()
    }

    async fn call(&self, _: &mut ToolContext, arguments: SearchPages) -> serde_json::Result<String> {
        serde_json::to_string(&arguments.body())
    }
}

struct Checked;

impl Tool for Checked {
    const NAME: &'static str = "bounded";
    type Args = Bounded;
    type Output = String;
    type Error = ToolExecutionError;

    fn description(&self) -> String {
        <Bounded as tool_core::Tool>::INFO.description().to_owned()
    }

    fn parameters(&self) -> Value {
        schema::<Bounded>()
    }

    async fn call(&self, _: &mut ToolContext, arguments: Bounded) -> Result<String, ToolExecutionError> {
        let found = arguments.checked_body().map_err(ToolExecutionError::refused)?;
        serde_json::to_string(&found).map_err(ToolExecutionError::from_error)
    }
}

/// Without the keys that tool-core leaves out, so that rig has no more to write.
fn schema<T: schemars::JsonSchema>() -> Value {
    let mut schema = schemars::schema_for!(T);
    for key in ["$schema", "title", "description"] {
        schema.remove(key);
    }
    schema.to_value()
}

macro_rules! declare {
    ($($type:ident $name:ident $attributes:tt)*) => {
        fn tool_set() -> ToolSet {
            let mut set = ToolSet::default();
            $(set.add_tool(Named::<tools::$type>(PhantomData));)*
            set
        }

        pub fn with_all_tools(builder: AgentBuilder) -> Agent {
            builder$(.tool(Named::<tools::$type>(PhantomData)))*.build()
        }
    };
}
with_tools!(declare);

pub struct Rig {
    catalog: ToolCatalog,
    context: ToolContext,
}

impl Rig {
    pub fn new() -> Self {
        Self { catalog: tool_set().catalog(), context: ToolContext::default() }
    }

    pub fn with_bounded() -> Self {
        let mut set = tool_set();
        set.add_tool(Checked);
        Self { catalog: set.catalog(), context: ToolContext::default() }
    }

    /// Borrows the definitions of a catalog that is kept, where `ToolSet` would clone them.
    pub fn list(&self) -> String {
        serde_json::to_string(self.catalog.definitions()).expect("JSON")
    }

    pub fn call(&mut self, name: &str, arguments: &str) -> ToolResult {
        now(self.catalog.get(name).expect("a known tool").execute(arguments.to_owned(), &mut self.context))
    }

    pub fn text(result: ToolResult) -> Option<String> {
        result.is_success().then(|| result.output().render())
    }
}
