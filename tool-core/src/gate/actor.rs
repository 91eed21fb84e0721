use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::tool::ToolInfo;

/// The person on whose behalf a model acts, as the application has authenticated them.
///
/// ```
/// use tool_core::Actor;
///
/// let reviewer = Actor::user("u1").in_tenant("acme").with_permission(Actor::APPROVER);
/// assert_eq!(reviewer.tenant(), Some("acme"));
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Actor(Rights);

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rights {
    /// The anonymous actor has none, and so no rights either.
    id: Option<String>,
    admin: bool,
    permissions: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tenant: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    across_tenants: bool,
}

/// What makes two actors the same person, whatever their rights are today: the tenant, then the id.
pub(crate) type Identity<'a> = (Option<&'a str>, Option<&'a str>);

impl Actor {
    /// The permission to see and decide other people's pending runs, within the actor's tenant.
    pub const APPROVER: &'static str = "runs.approve";

    /// Nobody in particular: no admin, with no permissions.
    pub const fn anonymous() -> Self {
        Self(Rights { id: None, admin: false, permissions: BTreeSet::new(), tenant: None, across_tenants: false })
    }

    /// A known user, with no permissions yet.
    pub fn user(id: impl Into<String>) -> Self {
        Self(Rights { id: Some(id.into()), ..Rights::default() })
    }

    /// An admin, who holds every permission.
    pub fn admin(id: impl Into<String>) -> Self {
        Self(Rights { id: Some(id.into()), admin: true, ..Rights::default() })
    }

    /// Grants a permission. The anonymous actor cannot hold one, and stays as it is.
    #[must_use]
    pub fn with_permission(mut self, permission: impl Into<String>) -> Self {
        if self.0.id.is_some() {
            self.0.permissions.insert(permission.into());
        }
        self
    }

    /// Puts the actor in a tenant. Their runs belong to it, and they see no other's. An actor without a
    /// tenant sees only the runs that have none.
    #[must_use]
    pub fn in_tenant(mut self, tenant: impl Into<String>) -> Self {
        self.0.tenant = Some(tenant.into());
        self
    }

    /// Lets an admin's or an approver's rights reach the runs of every tenant. It adds no right.
    #[must_use]
    pub fn across_tenants(mut self) -> Self {
        self.0.across_tenants = self.0.id.is_some();
        self
    }

    /// Its id, unless it is anonymous.
    pub fn id(&self) -> Option<&str> {
        self.0.id.as_deref()
    }

    /// Its tenant.
    pub fn tenant(&self) -> Option<&str> {
        self.0.tenant.as_deref()
    }

    /// Whether it is an admin.
    pub fn is_admin(&self) -> bool {
        self.0.admin
    }

    /// Whether it holds `permission`.
    pub fn has_permission(&self, permission: &str) -> bool {
        self.0.admin || self.0.permissions.contains(permission)
    }

    pub(crate) fn identity(&self) -> Identity<'_> {
        (self.tenant(), self.id())
    }

    /// The same person, as a receipt names them.
    pub(crate) fn without_rights(&self) -> Self {
        Self(Rights { id: self.0.id.clone(), tenant: self.0.tenant.clone(), ..Rights::default() })
    }

    pub(crate) fn spans_tenants(&self) -> bool {
        self.0.across_tenants
    }

    /// Whether its rights count in `tenant`.
    pub(crate) fn reaches(&self, tenant: Option<&str>) -> bool {
        self.spans_tenants() || self.tenant() == tenant
    }

    /// Whether it has the rights that `tool` demands.
    pub(crate) fn may_use(&self, tool: &ToolInfo) -> bool {
        (self.is_admin() || !tool.is_admin_only()) && tool.permission().is_none_or(|needed| self.has_permission(needed))
    }

    /// Whether it may see and decide what waits on behalf of `owner`.
    pub(crate) fn oversees(&self, owner @ (tenant, _): Identity<'_>) -> bool {
        let is_owner = self.id().is_some() && self.identity() == owner;
        is_owner || (self.has_permission(Self::APPROVER) && self.reaches(tenant))
    }
}

/// The anonymous actor is `null`, unless it has a tenant.
impl Serialize for Actor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (*self != Self::anonymous()).then_some(&self.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Actor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match Option::deserialize(deserializer)?.unwrap_or_default() {
            Rights { id: None, tenant, .. } => Self(Rights { tenant, ..Rights::default() }),
            known => Self(known),
        })
    }
}
