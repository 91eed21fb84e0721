//! The gate's conditions as one Cedar policy. Parsing, entities and requests are all prepared.

use std::collections::{BTreeSet, HashMap};
use std::hint::black_box;

use cedar_policy::{Authorizer, Context, Decision, Entities, PolicySet, Request};
use serde_json::json;
use tool_core::{Access, ToolInfo};

use super::consume;
use super::tools::{ALLOWED_GROUPS, TOOLS, ZONE};
use crate::race::{Contender, Race, Target};

const CEDAR: &str = "Cedar";

/// One policy is quicker than a `forbid` for each condition, though it gives no reason.
const POLICY: &str = "permit(principal, action, resource) when {
    resource.enabled && (!resource.admin || principal.admin)
    && principal.groups.contains(resource.group) && resource.class <= principal.ceiling
};";

/// Enters Cedar in the races for one decision and for all, once it agrees with `access`.
pub fn join([mut one, mut all]: [Race; 2], access: &Access) -> [Race; 2] {
    let (by_name, listing) = (Cedar::new(), Cedar::new());
    let names: Vec<String> = TOOLS.tools().iter().map(|tool| tool.name().to_owned()).collect();
    for name in names.iter().map(String::as_str).chain(["no_such_tool"]) {
        assert_eq!(by_name.allows(name), access.decide(name).is_offered(), "{name}");
    }
    assert_eq!(access.offered().map(ToolInfo::name).collect::<BTreeSet<_>>(), listing.allowed().collect());

    one.contenders.push(Contender::over(CEDAR, names, move |name| black_box(&by_name).allows(name)));
    one.targets.push(Target::TimesFaster(100.0, CEDAR));
    all.contenders.push(Contender::new(CEDAR, move || consume(black_box(&listing).allowed())));
    [one, all]
}

struct Cedar {
    authorizer: Authorizer,
    policies: PolicySet,
    entities: Entities,
    requests: HashMap<&'static str, Request>,
}

impl Cedar {
    fn new() -> Self {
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

    fn allows(&self, name: &str) -> bool {
        self.requests.get(name).is_some_and(|request| self.permits(request))
    }

    fn allowed(&self) -> impl Iterator<Item = &'static str> {
        self.requests.iter().filter(|(_, request)| self.permits(request)).map(|(name, _)| *name)
    }

    fn permits(&self, request: &Request) -> bool {
        self.authorizer.is_authorized(request, &self.policies, &self.entities).decision() == Decision::Allow
    }
}
