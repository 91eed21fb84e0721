use serde_json::json;
use tool_core::{Actor, Caller, DataClass, Decision, Denial, Enforcement, Gate, Policy, TrustZone};
use tool_core_gate_tests::grid::TOOLS;

/// A secret tool that is on by default and for admins only.
fn secret() -> &'static str {
    let fits = |tool: &&&tool_core::ToolInfo| {
        tool.class() == DataClass::SecretAdjacent && tool.is_admin_only() && tool.is_enabled_by_default()
    };
    TOOLS.tools().iter().find(fits).unwrap().name()
}

fn decide(policy: Policy, actor: Actor, name: &str) -> Decision {
    Gate::new(&TOOLS, (), policy).unwrap().access(Caller::new(actor)).unwrap().decide(name)
}

#[test]
fn an_earlier_denial_says_nothing_of_class_zone_or_ceiling() {
    let off = Policy::new().with_tool_switch(secret(), false);
    let denials = [
        (decide(Policy::new(), Actor::admin("a"), "invented"), "notRegistered", "no tool has this name"),
        (decide(off, Actor::anonymous(), secret()), "disabled", "the tool or its group is switched off"),
        (decide(Policy::new(), Actor::user("u"), secret()), "notPermitted", "the actor may not use it"),
    ];
    for (decision, reason, words) in denials {
        assert_eq!(json!(decision), json!({"offered": false, "reason": reason, "observed": false}));
        assert_eq!(decision.to_string(), format!("withheld: {words}"));
    }
    assert_eq!(Denial::OutsideConfiguration.as_str(), "outsideConfiguration");
    assert_eq!(Denial::NotRequested.as_str(), "notRequested");
}

#[test]
fn a_verdict_on_the_ceiling_names_class_zone_and_ceiling() {
    let words = "secretAdjacent is above editorContent, the ceiling of externalGlobal";
    let expected = |offered: bool| {
        json!({"offered": offered, "reason": "aboveCeiling", "observed": offered,
               "class": "secretAdjacent", "zone": "externalGlobal", "ceiling": "editorContent"})
    };
    let denied = decide(Policy::new(), Actor::admin("a"), secret());
    assert_eq!(json!(denied), expected(false));
    assert_eq!(denied.to_string(), format!("withheld: {words}"));
    let Some(Denial::AboveCeiling(excess)) = denied.denial() else { panic!("{denied}") };
    assert_eq!((excess.class(), excess.zone()), (DataClass::SecretAdjacent, TrustZone::ExternalGlobal));

    let observed = decide(Policy::new().with_enforcement(Enforcement::Observe), Actor::admin("a"), secret());
    assert_eq!(json!(observed), expected(true));
    assert_eq!(observed.to_string(), format!("offered in observe mode, although {words}"));
    assert_eq!(observed.denial(), None);
    assert_eq!(json!(Decision::Offered), json!({"offered": true, "reason": null, "observed": false}));
}

#[test]
fn the_anonymous_actor_holds_nothing_and_an_admin_everything() {
    let anonymous = Actor::anonymous().with_permission("a");
    assert!(!anonymous.has_permission("a") && !anonymous.is_admin() && anonymous.id().is_none());
    let user = Actor::user("u").with_permission("a");
    assert!(user.has_permission("a") && !user.has_permission("b") && !user.is_admin());
    assert!(Actor::admin("root").has_permission("anything"));
}

#[test]
fn only_the_first_twenty_unknown_names_get_a_suggestion() {
    let policy = (0..21).fold(Policy::new(), |policy, n| policy.with_approval_always(format!("{}_{n}", secret())));
    let error = Gate::new(&TOOLS, (), policy).unwrap_err();
    let suggested = error.problems().iter().filter(|problem| problem.message().contains("did you mean"));
    assert_eq!((error.problems().len(), suggested.count()), (21, 20));
}
