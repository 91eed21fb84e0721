//! What a tool's author writes: a declaration, a body, and the state that the body needs.

pub(crate) mod classified;
mod compound;
mod effect;
mod error;
mod faults;
mod function;
pub mod groups;
mod hooks;
mod info;
mod need;
#[cfg_attr(not(feature = "upstream"), allow(dead_code, reason = "the client reads what the gate passes it"))]
pub(crate) mod remote;
mod state;
mod upstream;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::effect::Effect;
pub(crate) use self::error::Extent;
pub use self::error::ToolError;
pub use self::faults::Faults;
pub use self::function::{
    ArgumentList, BodyResult, NoResult, Returned, Returns, Titled, finish, finish_now, write_arguments,
};
pub use self::hooks::{Hook, Question};
pub use self::info::{Declaration, ToolInfo};
pub use self::need::{ContextNeed, Needs};
pub use self::state::{Both, NoState, Provide};
use crate::call::{Cx, Review};

/// A tool's declaration. Derive it on the type that holds the tool's arguments, and implement [`Run`]; or have
/// [`#[tool]`](macro@crate::tool) write both for a function.
///
/// ```
/// use tool_core::prelude::*;
///
/// /// Set a page's title.
/// #[derive(Tool, serde::Deserialize, schemars::JsonSchema)]
/// #[tool(group = groups::Editing, effect = IdempotentWrite, permission = "pages.edit")]
/// #[data_class(EditorContent)]
/// struct RenamePage {
///     id: u64,
///     title: String,
/// }
///
/// const _: () = assert!(RenamePage::INFO.needs_approval());
/// ```
///
/// The doc comment is the description, and is required. So is `#[data_class(…)]`, which takes a
/// [`DataClass`](crate::DataClass), or `group` for the group's default. `#[origin(Own)]` says that no third
/// party wrote any of the output, and `#[origin(Fields)]` that all such text is [`Untrusted`](crate::flow::Untrusted), which
/// the compiler [checks](crate::Classified#the-output-of-a-fields-tool). `#[holds(…)]` lists its [tags](crate::tags). `#[tool(open)]` on a field
/// lets a grant leave that argument to the model, and `#[tool(path)]` says that it is a path.
///
/// | In `#[tool(…)]` | Meaning | Default |
/// |---|---|---|
/// | `group = Path` | its [`Group`](crate::Group) | required |
/// | `name = "…"` | the name that models call it by | the type's, in snake case |
/// | `admin` | for admins only | anyone |
/// | `permission = "…"` | for actors who hold this permission | anyone |
/// | `disabled` | off until a policy switches it on | on |
/// | `effect = …` | its [`Effect`]; a write implies `approval` | required |
/// | `approval` | every call waits for a person | only writes do |
/// | `needs_approval = path` | a call waits for a person where this function, shaped like a rule, says yes | |
/// | `preview = path` | a function, shaped like a rule, whose `String` or `Option<String>` tells the approver what the call would do | they see the arguments |
/// | `timeout = "30s"` | in `ms`, `s`, `m` or `h` | [`Limits::tool_timeout`](crate::Limits::tool_timeout) |
/// | `second_person` | only someone other than the caller may release a call | the caller may |
/// | `second_person_if = path` | as `approval`, and as `second_person` where this function, shaped like a rule, says yes | |
/// | `unattended_if = path` | a rule, `async fn(&Self, Review<'_, Self>) -> bool` or a plain `fn`, may release a call | only a person or a grant may |
/// | `even_if_tainted` | the rule is asked after third-party text too | it is not |
/// | `sends_to = Zone` | its arguments reach a party in that [`TrustZone`](crate::TrustZone) | `Nobody` |
/// | `accepts(Tag, …)` | the tags that this party may get | none |
/// | `reviewed_up_to(Class, Tag, …)` | within this bound, a person may send what the conversation's label would keep from that party | such a call is refused |
/// | `calls(tool, …)` | a write's release covers its body's [`Cx::call`] of these; its label, effect and `sends_to` must cover theirs | it can call only what needs no release |
/// | `result_bytes = 200_000` | how much of a result the model is shown at once | [`Limits::result_bytes`](crate::Limits::result_bytes) |
/// | `needs = Type`, `needs(A, B)` | what it reads with [`Cx::context`] | nothing |
/// | `crate = path` | where tool-core is, if renamed | `::tool_core` |
///
/// A function that a key names runs before the call is released, so it must change nothing. It may be a method, as in
/// `preview = Self::describe`. If `needs_approval` panics or times out, the call fails. The model never sees a preview.
///
/// A long list of keys can go on in a second `#[tool(…)]`. To keep the doc comment for maintainers, give the model
/// `#[schemars(description = "…")]` instead, which takes any constant expression.
///
/// The arguments are one JSON object. So the type is a struct with named fields, a unit struct if it takes none, or an
/// enum with `#[serde(tag = "…")]`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tool",
    label = "not a tool",
    note = "add `#[derive(Tool)]` to it"
)]
pub trait Tool {
    /// What the attributes say.
    const INFO: &'static ToolInfo;

    /// Calls the function that the attributes name for this question.
    #[doc(hidden)]
    fn __ask<'a>(&'a self, _question: Question, _review: Review<'a, Self>) -> Hook<'a>
    where
        Self: Run,
    {
        Hook::Absent
    }
}

/// A tool's body. It needs a [`Cx`], which only the gate hands out.
///
/// ```
/// use tool_core::prelude::*;
///
/// /// Add two numbers.
/// #[derive(Tool, serde::Deserialize, schemars::JsonSchema)]
/// #[tool(group = groups::Content, effect = ReadOnly)]
/// #[data_class(PublicContent)]
/// struct Add { a: i32, b: i32 }
///
/// impl Run for Add {
///     type State = NoState;
///     type Output = i32;
///
///     async fn call(self, _: Cx<'_, Self>) -> Result<i32, ToolError> {
///         self.a.checked_add(self.b).ok_or_else(|| ToolError::for_model("The sum is too large."))
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no `impl Run`",
    label = "not a tool that can run",
    note = "a tool has `#[derive(Tool)]`, and an `impl Run` with `type State`, `type Output` and `async fn call`",
    note = "a set is included with two dots, as in `..PageTools`"
)]
pub trait Run: Tool + DeserializeOwned + JsonSchema + Send + 'static {
    /// What the body needs: the application, any part that it [provides](Provide), [several](Both), or [`NoState`].
    type State: ?Sized + Sync + 'static;

    /// What the model gets: a string bare, `()` as "Done.", anything else as JSON.
    type Output: Serialize + JsonSchema + Send;

    /// Whether the body is a plain `fn`, which the loop and the MCP server give a thread of its own.
    #[doc(hidden)]
    const __BLOCKS: bool = false;

    /// Does the work. Blocking here stalls the executor and defeats the timeout.
    fn call(self, cx: Cx<'_, Self>) -> impl Future<Output = Result<Self::Output, ToolError>> + Send;
}
