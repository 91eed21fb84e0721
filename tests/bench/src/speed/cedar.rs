//! The gate's conditions as one Cedar policy. Parsing, entities and requests are all prepared.

use std::collections::HashMap;

use cedar_policy::{Authorizer, Context, Decision, Entities, PolicySet, Request};
use serde_json::json;

use super::tools::{ALLOWED_GROUPS, TOOLS, ZONE};

/// One policy is quicker than a `forbid` for each condition, though it gives no reason.
const POLICY: &str = "permit(principal, action, resource) when {
    resource.enabled && (!resource.admin || principal.admin)
    && principal.groups.contains(resource.group) && resource.class <= principal.ceiling
};";

pub struct Cedar {
    authorizer: Authorizer,
    policies: PolicySet,
    entities: Entities,
    requests: HashMap<&'static str, Request>,
}

impl Cedar {
    pub fn new() -> Self {
        let entity = |kind, id, attrs| json!({ "uid": { "type": kind, "id": id }, "attrs": attrs, "parents": [] });
        let editor = json!({ "admin": false, "groups": ALLOWED_GROUPS, "ceiling": ZONE.ceiling() as u8 });
        let mut entities = vec![entity("User", "editor", editor)];
        let mut requests = HashMap::new();
        for tool in TOOLS.tools() {
            let attrs = json!({
                "enabled": tool.is_enabled_by_default(),
                "admin": tool.is_admin_only(),
                "group": tool.group().name(),
                "class": tool.class() as u8,
            });
            entities.push(entity("Tool", tool.name(), attrs));
            let uid = |kind, id| format!("{kind}::{id:?}").parse().expect("an entity id");
            let (user, action) = (uid("User", "editor"), uid("Action", "call"));
            let request = Request::new(user, action, uid("Tool", tool.name()), Context::empty(), None);
            requests.insert(tool.name(), request.expect("a request"));
        }
        Self {
            authorizer: Authorizer::new(),
            policies: POLICY.parse().expect("a policy"),
            entities: Entities::from_json_value(entities.into(), None).expect("entities"),
            requests,
        }
    }

    pub fn allows(&self, name: &str) -> bool {
        self.requests.get(name).is_some_and(|request| self.permits(request))
    }

    pub fn allowed(&self) -> impl Iterator<Item = &'static str> {
        self.requests.iter().filter(|(_, request)| self.permits(request)).map(|(name, _)| *name)
    }

    fn permits(&self, request: &Request) -> bool {
        self.authorizer.is_authorized(request, &self.policies, &self.entities).decision() == Decision::Allow
    }
}
