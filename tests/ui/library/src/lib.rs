//! Another crate's tools and types. It knows tool-core only as `renamed`.

#![deny(missing_docs)]

use renamed::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A type that makes no claim.
#[derive(Serialize, JsonSchema, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Foreign;

/// A container that makes no claim.
#[derive(Serialize, JsonSchema)]
pub struct ForeignList<T>(Vec<T>);

/// A type with one secret field.
#[derive(Classified, Serialize, JsonSchema, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[classified(crate = renamed)]
pub struct Author {
    name: String,
    #[data_class(SecretAdjacent)]
    email: String,
}

/// State that [`ReadPage`] needs.
pub struct Pages(pub &'static str);

/// A group of this crate's own.
#[derive(Group)]
#[group(crate = renamed)]
#[data_class(EditorContent)]
pub struct Wiki;

/// Read the page.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(crate = renamed, group = Wiki, effect = ReadOnly)]
#[data_class(group)]
pub struct ReadPage;

impl Run for ReadPage {
    type State = Pages;
    type Output = &'static str;

    async fn call(self, cx: Cx<'_, Self>) -> Result<&'static str, ToolError> {
        Ok(cx.state().0)
    }
}

/// Gives a body to a tool that is never called.
#[macro_export]
macro_rules! body {
    ($tool:ty) => {
        $crate::body!($tool, ());
    };
    ($tool:ty, $output:ty) => {
        impl Run for $tool {
            type State = NoState;
            type Output = $output;

            async fn call(self, _: Cx<'_, Self>) -> Result<$output, ToolError> {
                Err(ToolError::for_model("This tool only has to compile."))
            }
        }
    };
}

/// Read the log.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(crate = renamed, group = groups::System, effect = ReadOnly)]
#[data_class(SystemDiagnostics)]
pub struct ReadLog;
body!(ReadLog);

/// An application.
#[derive(Provide)]
#[provide(crate = renamed)]
pub struct App {
    /// Its pages.
    #[provide]
    pub pages: Pages,
}

registry! { pub PageTools: [ReadPage] }
registry! { pub LogTools: [ReadLog] }
registry! { pub AllTools: [..PageTools, ..LogTools] }
registry! { pub TOOLS for App: [..AllTools] }
