use std::time::Duration;

use crate::label::{DataClass, GroupInfo};
use crate::support::const_text;
use crate::support::named::named;

/// What a tool's attributes say. All of it is known at compile time.
// Const code that runs for each tool reads the fields directly: there a call costs more than the work.
#[derive(Debug)]
pub struct ToolInfo {
    name: &'static str,
    pub(crate) name_hash: u32,
    description: &'static str,
    pub(crate) type_path: &'static str,
    pub(crate) group: &'static GroupInfo,
    pub(crate) class: DataClass,
    effect: Effect,
    pub(crate) permission: Option<&'static str>,
    timeout: Option<Duration>,
    pub(crate) admin: bool,
    pub(crate) disabled: bool,
    approval: bool,
}

impl ToolInfo {
    /// The name that models call it by.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// Its doc comment.
    pub const fn description(&self) -> &'static str {
        self.description
    }

    /// Its group.
    pub const fn group(&self) -> &'static GroupInfo {
        self.group
    }

    /// The class of what it returns.
    pub const fn class(&self) -> DataClass {
        self.class
    }

    /// What it changes.
    pub const fn effect(&self) -> Effect {
        self.effect
    }

    /// The permission that an actor needs for it.
    pub const fn permission(&self) -> Option<&'static str> {
        self.permission
    }

    /// Its own timeout. Without the `runtime` feature, or outside tokio, the caller enforces it.
    pub const fn timeout(&self) -> Option<Duration> {
        self.timeout
    }

    /// Whether only admins may use it.
    pub const fn is_admin_only(&self) -> bool {
        self.admin
    }

    /// Whether it is on when no policy switches it.
    pub const fn is_enabled_by_default(&self) -> bool {
        !self.disabled
    }

    /// Whether every call needs approval, because it is declared so or the tool writes.
    pub const fn needs_approval(&self) -> bool {
        self.approval || self.effect.is_write()
    }
}

/// What a tool changes. A write runs only when approved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Effect {
    /// Nothing.
    ReadOnly,
    /// Something, and doing it twice is the same as doing it once.
    IdempotentWrite,
    /// Something, anew on each call.
    NonIdempotentWrite,
}

named!(Effect as "effect" {
    ReadOnly = "readOnly",
    IdempotentWrite = "idempotentWrite",
    NonIdempotentWrite = "nonIdempotentWrite",
});

impl Effect {
    /// Whether it changes anything.
    pub const fn is_write(self) -> bool {
        !matches!(self, Self::ReadOnly)
    }
}

/// How the derive builds a [`ToolInfo`]: one call per attribute that the user wrote.
#[doc(hidden)]
pub struct Declaration(pub ToolInfo);

impl Declaration {
    pub const fn new(
        name: &'static str,
        description: &'static str,
        type_path: &'static str,
        group: &'static GroupInfo,
    ) -> Self {
        Self(ToolInfo {
            name,
            name_hash: const_text::hash(name),
            description,
            type_path,
            group,
            class: group.default_class,
            effect: Effect::ReadOnly,
            permission: None,
            timeout: None,
            admin: false,
            disabled: false,
            approval: false,
        })
    }

    pub const fn class(self, class: DataClass) -> Self {
        Self(ToolInfo { class, ..self.0 })
    }

    pub const fn effect(self, effect: Effect) -> Self {
        Self(ToolInfo { effect, ..self.0 })
    }

    pub const fn permission(self, permission: &'static str) -> Self {
        Self(ToolInfo { permission: Some(permission), ..self.0 })
    }

    pub const fn timeout(self, millis: u64) -> Self {
        Self(ToolInfo { timeout: Some(Duration::from_millis(millis)), ..self.0 })
    }

    pub const fn admin(self) -> Self {
        Self(ToolInfo { admin: true, ..self.0 })
    }

    pub const fn disabled(self) -> Self {
        Self(ToolInfo { disabled: true, ..self.0 })
    }

    pub const fn approval(self) -> Self {
        Self(ToolInfo { approval: true, ..self.0 })
    }
}
