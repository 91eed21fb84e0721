//! Labels, contexts and actors as values.

use serde_json::json;
use tool_core::context::Context;
use tool_core::flow::Label;
use tool_core::tags::Personal;
use tool_core::{Actor, DataClass};

const PUBLIC: Label = Label::own(DataClass::PublicContent);

fn holding(tags: &[&str]) -> Label {
    tags.iter().fold(PUBLIC, |label, tag| label.holding_named(tag))
}

/// It was given a tag that did not fit.
fn overflowed() -> Label {
    PUBLIC.holding_named(&"x".repeat(254))
}

#[test]
fn tags_are_a_set() {
    assert_eq!(holding(&["a", "b"]), holding(&["b", "a", "b"]));
    assert_ne!(holding(&["a"]), holding(&["b"]));
    assert_ne!(holding(&["a"]), holding(&["a", "b"]));
    assert!(holding(&["a", "b"]).covers(&holding(&["b"])) && !holding(&["b"]).covers(&holding(&["a", "b"])));
    assert!(holding(&["personal"]).holds::<Personal>() && !holding(&["other"]).holds::<Personal>());
    assert_eq!(holding(&["b", "a"]).to_string(), "publicContent, own, a, b");
}

#[test]
fn a_label_that_lost_a_tag_may_hold_any_also_after_a_join_or_being_stored() {
    let stored = serde_json::from_value(json!(overflowed())).unwrap();
    for label in [overflowed(), PUBLIC.join(&overflowed()), overflowed().join(&PUBLIC), stored] {
        assert!(label.holds::<Personal>() && !label.is_public() && !label.covers(&label), "{label}");
    }
}

#[test]
fn a_context_holds_the_last_value_of_each_type() {
    let context = Context::new().with(1_u8).with("token").with(2_u8);
    assert_eq!((context.get::<u8>(), context.get::<&str>()), (Some(&2), Some(&"token")));
}

#[test]
fn contexts_are_equal_only_if_they_share_all_their_values() {
    let context = Context::new().with(1_u8);
    assert_eq!(context, context.clone());
    assert_ne!(context, Context::new().with(1_u8));
    assert_ne!(context, context.clone().with("token"));
}

#[test]
fn a_stored_anonymous_actor_stays_in_its_tenant() {
    let actor = Actor::anonymous().in_tenant("acme");
    assert_eq!(serde_json::from_value::<Actor>(json!(actor)).unwrap().tenant(), Some("acme"));
}
