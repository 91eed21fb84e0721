//! How the built-in stores find waiting runs without reading the others.
//!
//! A waiting run is filed under one term for each question that it answers, such as "suspended, in this tenant, with
//! this key". A term is a hash, so it is short whatever the names are. What it finds is checked against the query again.

use sha2::{Digest, Sha256};

use super::{Phase, RunQuery, RunRow, Tenants, ThreadKey};

/// Stored in `tool_core_search`, so the way to compute it never changes.
pub(super) type Term = i64;

#[derive(Clone, Copy)]
enum OwnerScope<'a> {
    Everyone,
    Tenant(Option<&'a str>),
    Owner(Option<&'a str>, &'a str),
    /// Whoever has this id, in any tenant. It is not combined with keys.
    Namesakes(&'a str),
}

fn term(phase: Phase, scope: OwnerScope<'_>, key: Option<&str>) -> Term {
    let (kind, tenant, owner) = match scope {
        OwnerScope::Everyone => (0, None, None),
        OwnerScope::Tenant(tenant) => (1, tenant, None),
        OwnerScope::Owner(tenant, owner) => (2, tenant, Some(owner)),
        OwnerScope::Namesakes(owner) => (3, None, Some(owner)),
    };
    let hash = hash_of(kind, &[Some(phase.as_str()), tenant, owner, key]);
    hash.iter().take(8).fold(0, |term, &byte| term << 8 | Term::from(byte))
}

/// Each part is preceded by its length, so that text cannot move from one to the next.
fn hash_of(kind: u8, parts: &[Option<&str>]) -> [u8; 32] {
    let mut hash = Sha256::new_with_prefix([kind]);
    for part in parts {
        hash.update(part.map_or(u64::MAX, |text| text.len() as u64).to_be_bytes());
        hash.update(part.unwrap_or_default());
    }
    hash.finalize().into()
}

/// Few runs are running at a time and the loop lists no ended ones, so filing those would only slow each commit.
fn is_filed(phase: Phase) -> bool {
    matches!(phase, Phase::Suspended | Phase::Unsettled)
}

/// The terms to file `run` under, each once.
pub(super) fn terms_of(run: &RunRow) -> Vec<Term> {
    if !is_filed(run.phase) {
        return Vec::new();
    }
    let tenant = run.tenant.as_deref();
    let owner = run.owner.as_deref().map(|owner| OwnerScope::Owner(tenant, owner));
    let mut terms =
        Vec::from_iter(run.owner.as_deref().map(|owner| term(run.phase, OwnerScope::Namesakes(owner), None)));
    for scope in [OwnerScope::Everyone, OwnerScope::Tenant(tenant)].into_iter().chain(owner) {
        terms.extend((!matches!(scope, OwnerScope::Everyone)).then(|| term(run.phase, scope, None)));
        terms.extend(run.keys.iter().map(|key| term(run.phase, scope, Some(key))));
    }
    terms.sort_unstable();
    terms.dedup();
    terms
}

/// Terms that each find every run that matches `query`. With none, walk the runs of its phase.
pub(super) fn terms_for(query: &RunQuery) -> Vec<Term> {
    if !is_filed(query.phase) {
        return Vec::new();
    }
    let (scope, without_keys) = match (&query.tenants, query.owner.as_deref()) {
        (Tenants::All, owner) => (OwnerScope::Everyone, owner.map(OwnerScope::Namesakes)),
        (Tenants::Only(tenant), owner) => {
            let tenant = tenant.as_deref();
            let scope = owner.map_or(OwnerScope::Tenant(tenant), |owner| OwnerScope::Owner(tenant, owner));
            (scope, query.keys.is_empty().then_some(scope))
        }
    };
    let with_keys = query.keys.iter().map(|key| term(query.phase, scope, Some(key)));
    with_keys.chain(without_keys.map(|scope| term(query.phase, scope, None))).collect()
}

/// Whether `run` is one that `query` asks for, on whichever page and whatever its summary.
pub(super) fn matches(query: &RunQuery, run: &RunRow) -> bool {
    run.phase == query.phase
        && query.tenants.includes(run.tenant.as_deref())
        && (query.owner.is_none() || run.owner == query.owner)
        && query.keys.iter().all(|key| run.keys.contains(key))
        && query.due_by.is_none_or(|limit| run.due.is_some_and(|due| due <= limit))
}

/// Stands for an owner or, with a name, for one of their threads. It is stored, so the way to compute it never changes.
pub(super) fn thread_id(tenant: Option<&str>, owner: &str, name: Option<&str>) -> String {
    let hash = hash_of(4, &[tenant, Some(owner), name]);
    format!("{:032x}", hash.iter().take(16).fold(0, |id, &byte| id << 8 | u128::from(byte)))
}

impl ThreadKey {
    /// The short, fixed-length id under which the built-in stores keep this thread.
    pub(super) fn id(&self) -> String {
        thread_id(self.tenant.as_deref(), &self.owner, Some(&self.name))
    }
}
