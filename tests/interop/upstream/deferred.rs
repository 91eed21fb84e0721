//! Measures the first request of a conversation that defers the tools of seven real servers, in each format. It must be
//! under a tenth of all their declarations. `.ci/steps/upstream-servers` makes the snapshots, and no server runs here.

use std::collections::BTreeSet;

use tool_core::testing::{FakeUpstream, block_on};
use tool_core::upstream::Upstream;
use tool_core::wire::Request;
use tool_core::{Access, Actor, Adapter, Caller, Configuration, Conversation, Gate, Policy, Provider};

include!(concat!(env!("UPSTREAM_SNAPSHOTS"), "/blocks.rs"));

/// A caller of a model in this format, with every group deferred.
fn access(adapter: Adapter, servers: &BTreeSet<&str>) -> Access {
    let groups: BTreeSet<_> = TOOLS.tools().iter().map(|tool| tool.group().name()).collect();
    let policy = Policy::new()
        .with_provider("model", Provider::new(adapter, "http://provider.invalid"))
        .with_configuration("main", Configuration::new("model", "m").with_deferred_groups(groups));
    let policy = servers.iter().fold(policy, |policy, &name| policy.with_upstream(name, Upstream::command(["unused"])));
    let gate = Gate::new(&TOOLS, (), policy).unwrap();
    servers.iter().for_each(|&name| FakeUpstream::new(name).install(&gate));
    gate.access(Caller::new(Actor::user("ann")).with_configuration("main")).unwrap()
}

fn main() {
    let servers: BTreeSet<_> = TOOLS.tools().iter().filter_map(|tool| tool.upstream()).collect();
    let (count, conversation) = (TOOLS.tools().len(), Conversation::from("What is on my list for today?"));
    assert_eq!(servers.len(), 7);
    for &adapter in Adapter::ALL {
        let access = access(adapter, &servers);
        let all = access.declarations(adapter.dialect()).unwrap();
        assert_eq!(all.tools().len(), count, "each tool can be declared");

        let offer = block_on(access.offer(conversation.class())).unwrap();
        let first = Request::new(&offer, &conversation).unwrap().body();
        assert!(TOOLS.tools().iter().all(|tool| first.contains(tool.name())), "each tool can be loaded");

        let (first, all) = (first.len(), all.json().len());
        let share = 100.0 * first as f64 / all as f64;
        println!("{adapter}: the first request has {first} bytes, {share:.1}% of the {all} that declare {count} tools");
        assert!(first * 10 < all);
    }
}
