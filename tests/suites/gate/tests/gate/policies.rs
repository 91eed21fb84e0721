use tool_core::testing::block_on;
use tool_core::{
    Access, Actor, Adapter, CallStatus, Caller, Configuration, ConversationClass, Gate, Policy, Provider, SendRefused,
    Skill, TrustZone,
};
use tool_core_gate_tests::grid::TOOLS;

const PLAIN_TOOL: &str = "tool_long_long_long_3";

fn provider(zone: TrustZone) -> Provider {
    Provider::new(Adapter::OpenAiChat, "http://127.0.0.1:1").with_trust_zone(zone)
}

fn local() -> Policy {
    Policy::new()
        .with_provider("laptop", provider(TrustZone::Local))
        .with_configuration("main", Configuration::new("laptop", "m"))
}

fn main_access(gate: &Gate) -> Access {
    gate.access(Caller::new(Actor::admin("a")).with_configuration("main")).unwrap()
}

fn status(access: &Access) -> CallStatus {
    block_on(access.call(PLAIN_TOOL, "{}", &mut ConversationClass::new())).status()
}

#[test]
fn every_unknown_name_is_reported_at_once() {
    let configuration = Configuration::new("laptpo", "m")
        .with_fallback(["mian"])
        .with_skills(["triage"])
        .with_allowed_groups(["rag", "contnet"])
        .with_option("tools", 1)
        .with_option("temperature", 0);
    let policy = local()
        .with_tool_switch("tol_0", true)
        .with_group_switch("acounts", false)
        .with_configuration("bad", configuration);
    let expected = "\
tools.tol_0: unknown tool `tol_0`; did you mean `tool_0`?
groups.acounts: unknown group `acounts`; did you mean `accounts`?
configurations.bad.provider: unknown provider `laptpo`; did you mean `laptop`?
configurations.bad.fallback: unknown configuration `mian`; did you mean `main`?
configurations.bad.skills: unknown skill `triage`; none is defined
configurations.bad.allowed_groups: unknown group `contnet`; did you mean `content`?
configurations.bad.options.tools: `tools` is written by the loop and cannot be an option; remove it";
    assert_eq!(Gate::new(&TOOLS, (), policy).unwrap_err().to_string(), expected);
}

#[test]
fn a_stale_name_in_a_skill_is_only_a_warning() {
    let policy = local().with_skill("s", Skill::new().with_allowed_tools(["tool_0", "gone"]));
    let warnings = Gate::new(&TOOLS, (), policy).unwrap().warnings();
    assert_eq!(warnings.iter().map(|warning| warning.message()).collect::<Vec<_>>(), ["unknown tool `gone`"]);
}

#[test]
fn the_provider_that_sets_the_zone_is_named() {
    let policy = local()
        .with_provider("cloud", provider(TrustZone::ExternalEu))
        .with_configuration("spare", Configuration::new("cloud", "m"))
        .with_configuration("main", Configuration::new("laptop", "m").with_fallback(["spare"]));
    let gate = Gate::new(&TOOLS, (), policy).unwrap();
    assert_eq!((main_access(&gate).zone(), main_access(&gate).zone_provider()), (TrustZone::ExternalEu, Some("cloud")));
    assert_eq!(gate.access(Caller::default()).unwrap().zone_provider(), None);
    assert_eq!((gate.tools().len(), main_access(&gate).caller().actor()), (150, &Actor::admin("a")));
}

#[test]
fn a_replaced_policy_binds_an_access_made_earlier() {
    let gate = Gate::new(&TOOLS, (), local()).unwrap();
    let access = main_access(&gate);
    assert_eq!(status(&access), CallStatus::Ok);

    assert!(gate.replace_policy(local().with_tool_switch("invented", true)).is_err());
    assert_eq!((status(&access), gate.policy()), (CallStatus::Ok, local()));

    gate.replace_policy(local().with_tool_switch(PLAIN_TOOL, false)).unwrap();
    assert_eq!(status(&access), CallStatus::Unavailable);
    gate.replace_policy(local()).unwrap();
    assert_eq!(status(&access), CallStatus::Ok);
}

#[test]
fn a_configuration_that_is_removed_grants_nothing() {
    let gate = Gate::new(&TOOLS, (), local()).unwrap();
    let access = main_access(&gate);
    gate.replace_policy(Policy::new()).unwrap();
    assert_eq!(status(&access), CallStatus::Unavailable);
    assert!(matches!(block_on(access.offer(&ConversationClass::new())), Err(SendRefused::UnknownConfiguration(_))));
    assert!(gate.access(access.caller().clone()).is_err());
}

#[test]
fn threads_never_see_half_a_policy() {
    let gate = Gate::new(&TOOLS, (), local()).unwrap();
    let other = local().with_provider("laptop", provider(TrustZone::ExternalEu)).with_group_switch("code", false);
    let counts =
        [local(), other.clone()].map(|policy| main_access(&Gate::new(&TOOLS, (), policy).unwrap()).offered().count());
    assert_ne!(counts[0], counts[1]);
    std::thread::scope(|threads| {
        // It reads until it has met 50 changes, so the two threads are certain to overlap.
        let reader = threads.spawn(|| {
            let (mut last, mut changes) = (counts[0], 0);
            while changes < 50 {
                let count = main_access(&gate).offered().count();
                assert!(counts.contains(&count));
                (last, changes) = (count, changes + usize::from(count != last));
            }
        });
        for policy in [other, local()].into_iter().cycle().take_while(|_| !reader.is_finished()) {
            gate.replace_policy(policy).unwrap();
        }
    });
}
