use std::hint::black_box;

use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;
use tool_core::{Access, Actor, Caller, Gate, Policy, Registry};

use super::race;
use crate::race::{Contender, Race};
use crate::speed::{consume, declarations};

/// The tools share one decoder, which keeps this crate quick to build.
#[derive(Deserialize, JsonSchema)]
struct Query {
    /// The words to look for.
    query: String,
    /// The most entries to return.
    limit: u32,
    /// Whether to include unpublished entries.
    drafts: bool,
}

macro_rules! tools {
    ($($type:ident),*) => {$(
        /// Find the entries that match a query, best first.
        #[derive(Tool, Deserialize, JsonSchema)]
        #[tool(group = groups::Content, effect = ReadOnly, permission = "search")]
        #[data_class(EditorContent)]
        #[serde(from = "Query")]
        struct $type { inner: Query }

        impl From<Query> for $type {
            fn from(inner: Query) -> Self {
                Self { inner }
            }
        }

        impl Run for $type {
            type State = NoState;
            type Output = bool;

            fn call(self, _: Cx<'_, Self>) -> impl Future<Output = Result<bool, ToolError>> {
                std::future::ready(Ok(self.inner.drafts || self.inner.query.len() < self.inner.limit as usize))
            }
        }
    )*};
}

include!(concat!(env!("OUT_DIR"), "/registries.rs"));

pub fn races() -> Vec<Race> {
    let both = |contender: fn(&'static str, &'static Registry<()>) -> Contender| {
        [contender("500 tools", &MANY), contender("50 tools", &FEW)]
    };
    let decide_one = both(|size, registry| {
        let (access, names) = (access(registry), registry.tools().iter().map(|tool| tool.name().to_owned()));
        Contender::over(size, names.collect(), move |name| black_box(&access).decide(name))
    });
    let decide_all = both(|size, registry| {
        let gate = gate(registry);
        Contender::new(size, move || consume(black_box(&gate).access(caller()).expect("a caller").offered()))
    });
    let list = both(|size, registry| {
        let access = access(registry);
        assert_eq!(declarations(&access).len(), registry.tools().len());
        Contender::new(size, move || declarations(&access))
    });
    let start = both(|size, registry| Contender::new(size, move || declarations(&access(registry))));
    vec![
        race("Decide one tool among many", 1.0, decide_one),
        race("`Gate::access`, and decide all", 10.0, decide_all),
        race("A long tool list", 10.0, list),
        race("`Gate::new` and the first list", 10.0, start),
    ]
}

fn gate(registry: &'static Registry<()>) -> Gate {
    Gate::new(registry, (), Policy::new()).expect("a valid policy")
}

/// Every tool asks for this permission, which is the most work for `Gate::access`.
fn caller() -> Caller {
    Caller::new(Actor::user("editor").with_permission("search"))
}

fn access(registry: &'static Registry<()>) -> Access {
    gate(registry).access(caller()).expect("no configuration to miss")
}
