//! The gate itself: a registry, its state, and the policy in force.

use std::fmt;
use std::sync::{Arc, PoisonError, RwLock, Weak};

use super::audit::{AnyAuditLog, AuditLog, Trail};
#[cfg(feature = "runtime")]
use super::caller::Caller;
use super::remote::Remote;
use super::rules::Rules;
use super::toolbox::Toolbox;
use crate::policy::{Limits, Policy, PolicyError};
use crate::registry::Registry;
use crate::schema::Change;
#[cfg(feature = "http")]
use crate::support::connections::Connections;
use crate::tool::ToolInfo;

/// A registry, the application's state and a policy: the only way to a tool's body.
///
/// Clones are cheap and share the policy, so make one gate and hand it around.
///
/// ```
/// use tool_core::prelude::*;
/// use tool_core::{Actor, Caller, Denial, Gate, Policy, TrustZone};
///
/// /// List the environment's variables.
/// #[derive(Tool, serde::Deserialize, schemars::JsonSchema)]
/// #[tool(group = groups::System, effect = ReadOnly)]
/// #[data_class(SystemDiagnostics)]
/// struct GetEnv;
/// # impl Run for GetEnv {
/// #     type State = NoState;
/// #     type Output = ();
/// #     async fn call(self, _: Cx<'_, Self>) -> Result<(), ToolError> { Ok(()) }
/// # }
///
/// registry! { TOOLS for (): [GetEnv] }
///
/// let gate = Gate::new(&TOOLS, (), Policy::new())?;
/// let local = gate.access(Caller::new(Actor::user("u1")).with_zone(TrustZone::Local))?;
/// let cloud = gate.access(Caller::new(Actor::user("u1")).with_zone(TrustZone::ExternalEu))?;
/// assert!(local.decide("get_env").is_offered());
/// assert!(matches!(cloud.decide("get_env").denial(), Some(Denial::AboveCeiling(_))));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Gate {
    shared: Arc<Shared>,
    limits: Arc<Limits>,
    /// The limits that the application set. A run replaces only `limits`.
    own_limits: Arc<Limits>,
    pub(super) log: Option<Arc<dyn AnyAuditLog>>,
    pub(crate) store: Option<Arc<dyn Trail>>,
}

struct Shared {
    toolbox: Toolbox,
    /// Held only to clone or swap the `Arc`.
    rules: RwLock<Arc<Rules>>,
    remote: Option<Remote>,
    #[cfg(feature = "http")]
    connections: Connections,
    #[cfg(feature = "mcp")]
    replaced: tokio::sync::watch::Sender<()>,
}

impl Shared {
    fn put_in_force(&self, current: &mut Arc<Rules>, rules: Rules) {
        current.supersede();
        *current = Arc::new(rules);
        #[cfg(feature = "mcp")]
        self.replaced.send_replace(());
    }

    /// Has every [`Access`](crate::Access) decide anew under the same policy, since an upstream's tools have changed.
    fn reconsider(&self) {
        let mut current = self.rules.write().unwrap_or_else(PoisonError::into_inner);
        if let Ok(rules) = Rules::compile(current.policy.clone(), self.toolbox.catalogue()) {
            self.put_in_force(&mut current, rules);
        }
    }
}

impl Gate {
    /// Checks `policy` against `registry`. `state` is the application, or an `Arc` of it.
    pub fn new<App: Send + Sync>(
        registry: &'static Registry<App>,
        state: impl Into<Arc<App>>,
        policy: Policy,
    ) -> Result<Self, PolicyError> {
        let rules = Rules::compile(policy, &registry.catalogue)?;
        let shared = Arc::new_cyclic(|shared: &Weak<Shared>| Shared {
            toolbox: Toolbox::new(registry, state.into()),
            rules: RwLock::new(Arc::new(rules)),
            remote: Remote::of(&registry.catalogue, || {
                let shared = shared.clone();
                Arc::new(move || shared.upgrade().iter().for_each(|shared| shared.reconsider()))
            }),
            #[cfg(feature = "http")]
            connections: Connections::default(),
            #[cfg(feature = "mcp")]
            replaced: Default::default(),
        });
        let gate = Self { shared, limits: Arc::default(), own_limits: Arc::default(), log: None, store: None };
        gate.log_warnings();
        Ok(gate)
    }

    /// Sets the limits of this handle and of its later clones.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits: Arc::new(limits), own_limits: Arc::new(limits), ..self }
    }

    /// This handle for one run. What the run shares with others still goes by [`own_limits`](Self::own_limits).
    #[cfg(feature = "runtime")]
    pub(crate) fn with_run_limits(self, limits: Limits) -> Self {
        Self { limits: Arc::new(limits), ..self }
    }

    /// Sets the audit log of this handle and of its later clones. Beside a store it gets copies, which may be lost.
    #[must_use]
    pub fn with_audit(self, log: impl AuditLog) -> Self {
        Self { log: Some(Arc::new(log)), ..self }
    }

    /// Puts a new policy in force for the next call and the next send of every run, those in flight
    /// included. An invalid policy changes nothing.
    pub fn replace_policy(&self, policy: Policy) -> Result<(), PolicyError> {
        let rules = Rules::compile(policy, self.toolbox().catalogue())?;
        let mut current = self.shared.rules.write().unwrap_or_else(PoisonError::into_inner);
        self.remote().inspect(|remote| remote.client.keep(&rules.policy));
        self.shared.put_in_force(&mut current, rules);
        drop(current);
        self.log_warnings();
        Ok(())
    }

    /// Wakes after each later [`replace_policy`](Self::replace_policy), and when an upstream's tools change.
    #[cfg(feature = "mcp")]
    pub(crate) fn policy_changes(&self) -> tokio::sync::watch::Receiver<()> {
        self.shared.replaced.subscribe()
    }

    /// A copy of the policy in force.
    pub fn policy(&self) -> Policy {
        self.rules().policy.clone()
    }

    /// Gives a caller who names no destination the policy's configuration, if it has only one.
    #[cfg(feature = "runtime")]
    pub(crate) fn with_only_configuration(&self, caller: Caller) -> Caller {
        match self.rules().policy.only_configuration() {
            Some(only) if caller.destination == Default::default() => caller.with_configuration(only),
            _ => caller,
        }
    }

    /// Every registered tool, offered or not.
    pub fn tools(&self) -> &'static [&'static ToolInfo] {
        self.toolbox().catalogue().tools()
    }

    /// Each tool that cannot be declared or called, because its schema panics, is too large or has a pattern
    /// that cannot be checked. Such a tool is left out of every request, so assert in a test that there is none.
    ///
    /// This makes every tool's schema, which runs code of withheld tools too, such as a field's default.
    ///
    /// A decision makes no schema, so [`Access::offered`](crate::Access::offered) and the command `explain` still count
    /// such a tool as offered. The command `check` fails on it, and [`testing::call`](crate::testing::call) panics.
    pub fn schema_faults(&self) -> Vec<Change> {
        (0..self.tools().len()).filter_map(|index| self.toolbox().schema(index).fault()).collect()
    }

    /// The limits of this handle.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The limits that the application set, whatever a run has changed. They bind what runs share.
    pub(crate) fn own_limits(&self) -> &Limits {
        &self.own_limits
    }

    pub(crate) fn toolbox(&self) -> &Toolbox {
        &self.shared.toolbox
    }

    #[cfg(feature = "http")]
    pub(crate) fn connections(&self) -> &Connections {
        &self.shared.connections
    }

    pub(crate) fn remote(&self) -> Option<&Remote> {
        self.shared.remote.as_ref()
    }

    pub(super) fn rules(&self) -> Arc<Rules> {
        self.shared.rules.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gate").field("tools", &self.tools().len()).finish_non_exhaustive()
    }
}
