//! Sets nest as two const trees of one shape: declarations, which need no state type, and handlers.

use std::marker::PhantomData;

use crate::call::Handler;
use crate::tool::{Provide, Run, Tool, ToolInfo};

#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a set of tools",
    label = "not a set",
    note = "a set comes from `registry! {{ pub Name: [Tool, …] }}`; a single tool is listed without the dots"
)]
pub trait Set {
    const INFO: &'static SetInfo;
}

#[doc(hidden)]
pub struct SetInfo {
    pub(super) type_path: &'static str,
    pub(super) members: &'static [Member],
    tool_count: usize,
}

impl SetInfo {
    pub const fn new(type_path: &'static str, members: &'static [Member]) -> Self {
        let (mut tool_count, mut rest) = (0, members);
        while let [member, tail @ ..] = rest {
            tool_count += match member {
                Member::Tool(_) => 1,
                Member::Set(set) => set.tool_count,
            };
            rest = tail;
        }
        Self { type_path, members, tool_count }
    }

    pub const fn tool_count(&self) -> usize {
        self.tool_count
    }
}

#[doc(hidden)]
pub enum Member {
    Tool(&'static ToolInfo),
    Set(&'static SetInfo),
}

impl Member {
    pub const fn tool<T: Run>() -> Self {
        Self::Tool(T::INFO)
    }

    pub const fn set<S: Set>() -> Self {
        Self::Set(S::INFO)
    }
}

/// Gives a registry's [`Member`], or an empty set for a type that is no tool or no set, so that only its [`Branch`] reports
/// that mistake. An inherent const shadows [`Unlisted`]'s wherever its bound holds.
#[doc(hidden)]
pub struct Listed<T>(PhantomData<T>);

impl<T: Tool> Listed<T> {
    pub const TOOL: Member = Member::Tool(T::INFO);
}

impl<S: Set> Listed<S> {
    pub const SET: Member = Member::Set(S::INFO);
}

#[doc(hidden)]
pub trait Unlisted {
    const TOOL: Member = Self::SET;
    const SET: Member = Member::Set(&SetInfo::new("", &[]));
}

impl<T> Unlisted for Listed<T> {}

/// A tool whose state `App` provides.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no `impl Run`",
    label = "not a tool that can run",
    note = "a tool has `#[derive(Tool)]`, and an `impl Run` with `type State`, `type Output` and `async fn call`",
    note = "a set is included with two dots, as in `..PageTools`"
)]
pub trait ToolFor<App: 'static> {
    const HANDLER: Handler<App>;
}

impl<T: Run, App: Provide<T::State> + Send + Sync + 'static> ToolFor<App> for T {
    const HANDLER: Handler<App> = Handler::of::<T>();
}

/// A set whose tools' state `App` provides.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a set of tools",
    label = "not a set",
    note = "a set comes from `registry! {{ pub Name: [Tool, …] }}`; a single tool is listed without the dots"
)]
pub trait SetFor<App: 'static> {
    const BRANCHES: &'static [Branch<App>];
}

#[doc(hidden)]
pub enum Branch<App: 'static> {
    Tool(Handler<App>),
    Set(&'static [Branch<App>]),
}

impl<App> Branch<App> {
    pub const fn tool<T: ToolFor<App>>() -> Self {
        Self::Tool(T::HANDLER)
    }

    pub const fn set<S: SetFor<App>>() -> Self {
        Self::Set(S::BRANCHES)
    }

    pub const fn flatten<const TOOLS: usize>(branches: &[Self]) -> [Option<Handler<App>>; TOOLS] {
        let mut handlers = [None; TOOLS];
        Self::append(branches, &mut handlers, &mut 0);
        handlers
    }

    const fn append(mut branches: &[Self], handlers: &mut [Option<Handler<App>>], next: &mut usize) {
        while let [branch, rest @ ..] = branches {
            match branch {
                Self::Tool(handler) => {
                    handlers[*next] = Some(*handler);
                    *next += 1;
                }
                Self::Set(inner) => Self::append(inner, handlers, next),
            }
            branches = rest;
        }
    }
}
