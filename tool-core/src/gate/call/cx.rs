use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};

use super::invoke::Invocation;
use crate::conversation::{Image, picture};
use crate::egress::Traffic;
#[cfg(feature = "http")]
use crate::egress::{Egress, Sender};
use crate::gate::{Access, Actor};
use crate::label::Label;
use crate::tables::{TablePolicy, Tables};
use crate::tool::{Needs, Run, ToolError};

/// The image types that every provider takes.
const MEDIA_TYPES: &[&str] = &["image/png", "image/jpeg", "image/gif", "image/webp"];

/// What a running tool can reach. Only the gate makes one, and it fits the one tool `T`.
pub struct Cx<'a, T: Run> {
    state: &'a T::State,
    pub(crate) scope: &'a Scope<'a>,
    brand: PhantomData<fn(T) -> T>,
}

/// The part of a [`Cx`] that is the same for every tool.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub(crate) access: &'a Access,
    pub(crate) call: &'a Invocation<'a>,
    pub(super) images: &'a Mutex<Vec<Image>>,
    #[cfg_attr(not(feature = "http"), expect(dead_code))]
    pub(crate) traffic: &'a Traffic,
    /// How many tools stand between this one and the model.
    pub(crate) depth: usize,
}

/// The run that a call belongs to, as a tool that starts another run needs it.
pub(crate) trait Parent: Any + Sync {
    /// The label of the answers that such runs have brought back.
    fn gathered(&self) -> Label;
}

impl<'a, T: Run> Cx<'a, T> {
    pub(super) fn new(state: &'a T::State, scope: &'a Scope<'a>) -> Self {
        Self { state, scope, brand: PhantomData }
    }

    /// The state that the tool asked for.
    pub fn state(&self) -> &'a T::State {
        self.state
    }

    /// On whose behalf the tool runs. After an approval, that is still the run's owner.
    pub fn actor(&self) -> &'a Actor {
        self.scope.access.actor()
    }

    /// The value of the caller's context that the tool declared with `needs`.
    pub fn context<Value: 'static>(&self) -> &'a Value
    where
        T: Needs<Value>,
    {
        self.scope.access.needed()
    }

    /// An HTTP client that reaches only what the [`EgressScope`](crate::EgressScope) of this tool's group allows.
    #[cfg(feature = "http")]
    pub fn egress(&self) -> Egress<'a> {
        Egress { access: self.scope.access, sender: self.scope, traffic: self.scope.traffic, tool: T::INFO }
    }

    /// The tables that this call may show: those that neither `policy` nor the operator denies, and
    /// that the actor is granted.
    pub fn tables(&self, policy: &'static TablePolicy) -> Tables<'a> {
        Tables::new(policy, self.scope.access)
    }

    /// Tells the application, or an MCP client, how far the work is.
    pub fn progress(&self, progress: Progress) {
        if let Some(report) = self.scope.call.progress {
            report(progress);
        }
    }

    /// Adds a PNG, JPEG, GIF or WebP image to the result. Its content tells its type, whatever `media_type` says.
    /// It fails for any other type, and past the [`Limits`](crate::Limits) on images.
    pub fn attach_image(&self, media_type: &str, bytes: &[u8]) -> Result<(), ToolError> {
        self.scope.attach_image(media_type, bytes)
    }
}

impl Scope<'_> {
    /// The label of all that a running `tool` may know: its arguments, its own data, and its sub-agents' answers.
    pub(crate) fn known_to(&self, tool: &Label) -> Label {
        let known = self.call.seen.join(tool);
        self.call.parent.map_or(known, |parent| known.join(&parent.gathered()))
    }

    pub(crate) fn attach_image(&self, media_type: &str, bytes: &[u8]) -> Result<(), ToolError> {
        let media_type = picture::media_type(bytes).unwrap_or(media_type);
        let limits = self.access.gate.limits();
        let mut images = self.images.lock().unwrap_or_else(PoisonError::into_inner);
        let problem = if !MEDIA_TYPES.contains(&media_type) {
            format!("{media_type:?} is not an image type that providers take; use one of {MEDIA_TYPES:?}")
        } else if bytes.len() > limits.image_bytes {
            format!("an image of {} bytes is over the limit of {}", bytes.len(), limits.image_bytes)
        } else if images.len() >= limits.images {
            format!("a result can hold {} images at most", limits.images)
        } else {
            images.push(Image::new(media_type, bytes));
            return Ok(());
        };
        Err(ToolError::new(problem))
    }
}

#[cfg(feature = "http")]
impl Sender for Scope<'_> {
    /// The tool's own label stays out: it describes the answer, which the request has yet to fetch.
    fn seen(&self) -> Label {
        self.known_to(&Label::LOWEST)
    }
}

impl<T: Run> Clone for Cx<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Run> Copy for Cx<'_, T> {}

impl<T: Run> fmt::Debug for Cx<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cx").field("tool", &T::INFO.name()).finish_non_exhaustive()
    }
}

/// How far a tool is. An MCP client sees the message, so keep it within the tool's class.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Progress {
    /// The steps done.
    pub done: u64,
    /// The steps in all, if known.
    pub total: Option<u64>,
    /// What is happening.
    pub message: Option<String>,
}

impl Progress {
    /// This many steps are done.
    pub fn new(done: u64) -> Self {
        Self { done, total: None, message: None }
    }

    /// Out of this many.
    pub fn of(self, total: u64) -> Self {
        Self { total: Some(total), ..self }
    }

    /// Says what is happening.
    pub fn with_message(self, message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..self }
    }
}
