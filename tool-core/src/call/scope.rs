//! What a running body has, whichever tool it is.

use std::any::Any;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::contain::Cancellation;
use super::permit::Permit;
use crate::conversation::{ConversationClass, Image, picture};
#[cfg(feature = "http")]
use crate::egress::Sender;
use crate::egress::Traffic;
use crate::gate::Access;
use crate::label::Label;
use crate::support::random_hex;
use crate::tool::ToolError;

/// The image types that every provider takes.
const MEDIA_TYPES: &[&str] = &["image/png", "image/jpeg", "image/gif", "image/webp"];

/// What whoever runs a call offers it.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    pub(crate) progress: &'a (dyn Fn(Progress) + Sync),
    pub(crate) parent: Option<&'a dyn Parent>,
    pub(crate) cancellation: Cancellation<'a>,
    /// Gives none for a call that is never tried again.
    pub(crate) idempotency_key: &'a (dyn Fn() -> Option<String> + Sync),
    /// Whether a plain `fn` tool gets a thread of its own.
    #[cfg_attr(not(feature = "runtime"), expect(dead_code))]
    pub(crate) offloads: bool,
    /// Whether the rest of a long result can be kept.
    pub(crate) keeps: bool,
}

impl Surroundings<'_> {
    /// For a call that nobody watches.
    pub(crate) const NONE: Self = Self {
        progress: &|_| {},
        parent: None,
        cancellation: Cancellation(None),
        idempotency_key: &|| None,
        offloads: false,
        keeps: false,
    };
}

/// The run that a call belongs to, as a tool that starts another run needs it.
pub(crate) trait Parent: Any + Sync {
    /// The label of the answers that such runs have brought back.
    fn gathered(&self) -> Label;
}

/// What a call and the calls that it makes leave behind between them.
#[derive(Default)]
pub(super) struct Effects {
    pub(super) images: Mutex<Vec<Image>>,
    pub(super) traffic: Traffic,
    /// The writes of a compound call that have begun, and have not plainly failed.
    pub(super) inner_writes: AtomicUsize,
    /// Whether one of those that must not be repeated has an unknown outcome.
    pub(super) has_unknown_write: AtomicBool,
}

/// The part of a [`Cx`](crate::Cx) that is the same for every tool.
pub(crate) struct Scope<'a> {
    pub(super) permit: Permit<'a>,
    pub(super) arguments: &'a str,
    pub(super) around: Surroundings<'a>,
    pub(super) effects: &'a Effects,
    /// How many tools stand between this one and the model.
    pub(super) depth: usize,
    /// The label of what this call's nested calls return. Few calls make any, so it is made when it is first needed.
    returned: OnceLock<Box<Mutex<ConversationClass>>>,
    pub(super) nested_calls: AtomicUsize,
    idempotency_key: OnceLock<String>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(
        permit: Permit<'a>,
        arguments: &'a str,
        around: Surroundings<'a>,
        effects: &'a Effects,
        depth: usize,
    ) -> Self {
        let (returned, nested_calls, idempotency_key) = Default::default();
        Self { permit, arguments, around, effects, depth, returned, nested_calls, idempotency_key }
    }

    pub(crate) fn access(&self) -> &Access {
        self.permit.access()
    }

    pub(crate) fn parent(&self) -> Option<&'a dyn Parent> {
        self.around.parent
    }

    /// Whether the compiler has proved that this call's output shows no third party's text, or all of it is hidden.
    #[cfg(feature = "runtime")]
    pub(crate) fn hides_output(&self) -> bool {
        self.permit.hiding() != super::permit::Hiding::Nothing
    }

    pub(super) fn returned(&self) -> MutexGuard<'_, ConversationClass> {
        self.returned.get_or_init(Box::default).lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The label of all that the body has been given: its arguments, and what nested calls and sub-agents returned.
    fn given(&self) -> Label {
        let given = self.permit.seen().join(self.returned().label());
        self.parent().map_or(given, |parent| given.join(&parent.gathered()))
    }

    /// The label of all that the body may know, its own data included.
    pub(crate) fn known(&self) -> Label {
        self.given().join(self.permit.tool().label())
    }

    pub(super) fn idempotency_key(&self) -> &str {
        self.idempotency_key.get_or_init(|| (self.around.idempotency_key)().unwrap_or_else(random_hex))
    }

    pub(super) fn attach_image(&self, media_type: &str, bytes: &[u8]) -> Result<(), ToolError> {
        let media_type = picture::media_type(bytes).unwrap_or(media_type);
        let limits = self.access().gate.limits();
        let mut images = self.effects.images.lock().unwrap_or_else(PoisonError::into_inner);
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
        self.given()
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
