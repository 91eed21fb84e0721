//! Keeps one tenant's statements from taking every connection.

use crate::store::Tenants;

/// Whose turn a statement waits for.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(in crate::store) enum Lane {
    /// A statement across tenants, or one whose tenant is not known, such as the load of a run by its id.
    #[default]
    Common,
    Tenant(Option<String>),
    /// Signs of life, which must not wait behind any flood: a late one has its run taken over.
    Renewals,
}

impl Lane {
    pub(super) fn of(tenants: &Tenants) -> Self {
        match tenants {
            Tenants::All => Self::Common,
            Tenants::Only(tenant) => Self::Tenant(tenant.clone()),
        }
    }
}
