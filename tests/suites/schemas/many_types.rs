//! A bound on a newtype field, in a tool with many types that contain themselves or one another.

use tool_core::{ChangeKind, Dialect};

types! { struct Level(u8); }

macro_rules! each_holding_itself {
    ($($name:ident)*) => {
        types! {
            $(struct $name { next: Option<Box<$name>> })*
            struct Loops($(Option<$name>),*);
        }
    };
}
each_holding_itself!(A B C D E F G H I J);

macro_rules! each_holding_all {
    ($all:ty; $($name:ident)*) => { types! { $(struct $name { others: Vec<$all> })* } };
}
each_holding_all!((K, L, M, N, O, P, Q, R, S, T); K L M N O P Q R S T);

echo_tools! {
    Many => struct Many { #[schemars(range(max = 5))] level: Level, loops: Option<Loops> }
    Knot => struct Knot { #[schemars(range(max = 5))] level: Level, knot: Option<K> }
}

#[test]
fn the_bound_holds() {
    assert!(tools().call("many", r#"{"level":5}"#).is_ok());
    assert!(tools().call("many", r#"{"level":6}"#).unwrap_err().ends_with("at most 5, got 6"));
}

#[test]
fn where_the_bound_cannot_be_found_that_is_reported_with_the_fix() {
    let change = tools().declarations_of(&["knot"], Dialect::OpenAiChat).changes().remove(0);
    assert_eq!(change.kind(), ChangeKind::Unsupported);
    assert!(change.reason().ends_with("`#[schemars(inline)]`"), "{change}");
}
