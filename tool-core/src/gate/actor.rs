use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::tool::ToolInfo;

/// The person on whose behalf a model acts, as the application has authenticated them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Actor(Option<Identity>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Identity {
    id: String,
    admin: bool,
    permissions: BTreeSet<String>,
}

impl Actor {
    /// The permission to see and decide other people's pending runs.
    pub const APPROVER: &'static str = "runs.approve";

    /// Nobody in particular: no admin, with no permissions.
    pub const fn anonymous() -> Self {
        Self(None)
    }

    /// A known user, with no permissions yet.
    pub fn user(id: impl Into<String>) -> Self {
        Self(Some(Identity { id: id.into(), admin: false, permissions: BTreeSet::new() }))
    }

    /// An admin, who holds every permission.
    pub fn admin(id: impl Into<String>) -> Self {
        Self(Some(Identity { id: id.into(), admin: true, permissions: BTreeSet::new() }))
    }

    /// Grants a permission. The anonymous actor cannot hold one, and stays as it is.
    #[must_use]
    pub fn with_permission(mut self, permission: impl Into<String>) -> Self {
        if let Some(identity) = &mut self.0 {
            identity.permissions.insert(permission.into());
        }
        self
    }

    /// Its id, unless it is anonymous.
    pub fn id(&self) -> Option<&str> {
        self.0.as_ref().map(|identity| identity.id.as_str())
    }

    /// Whether it is an admin.
    pub fn is_admin(&self) -> bool {
        self.0.as_ref().is_some_and(|identity| identity.admin)
    }

    /// Whether it holds `permission`.
    pub fn has_permission(&self, permission: &str) -> bool {
        self.0.as_ref().is_some_and(|identity| identity.admin || identity.permissions.contains(permission))
    }

    /// The gate's third condition.
    pub(crate) fn may_use(&self, tool: &ToolInfo) -> bool {
        (self.is_admin() || !tool.is_admin_only()) && tool.permission().is_none_or(|needed| self.has_permission(needed))
    }

    /// Whether it may see and decide what waits on behalf of `owner`.
    pub(crate) fn oversees(&self, owner: Option<&str>) -> bool {
        self.has_permission(Self::APPROVER) || self.id().is_some_and(|id| owner == Some(id))
    }
}
