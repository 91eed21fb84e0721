use library::{App, LogTools, PageTools, ReadLog, ReadPage};
use tool_core::Registry;
use tool_core::prelude::*;

fn names<State>(registry: &Registry<State>) -> Vec<&str> {
    registry.tools().iter().map(|tool| tool.name()).collect()
}

#[test]
fn a_list_may_be_empty_nested_or_within_a_zone() {
    registry! { Nothing: [] }
    registry! { Nested, zone = PrivateHosted: [..Nothing, ..LogTools, ..Nothing,] }
    registry! { EMPTY for (): [] }
    registry! { PUBLIC for App, zone = ExternalGlobal: [..PageTools] }
    registry! { ALL for App: [..Nested, ReadPage]; }

    assert!(EMPTY.get("read_page").is_none());
    assert_eq!(names(&PUBLIC), ["read_page"]);
    assert_eq!(names(&ALL), ["read_log", "read_page"]);
}

#[test]
fn a_member_counts_only_if_all_its_conditions_hold() {
    registry! { #[cfg(not(test))] Gone: [Undefined] }
    registry! { Conditional: [#[cfg(test)] ReadLog, #[cfg(not(test))] ..Gone] }
    registry! {
        /// Attributes and the zone survive.
        pub(crate) TOOLS for App, zone = PrivateHosted: [
            #[cfg(test)] #[cfg(not(test))] Undefined,
            #[cfg(test)] ReadPage,
            #[cfg(not(test))] ReadPage,
            ..Conditional,
        ]
    }
    assert_eq!(names(&TOOLS), ["read_page", "read_log"]);
}

#[test]
fn another_macro_may_write_the_list() {
    macro_rules! list {
        ($name:ident, $state:ty, $tool:ty, $set:path) => {
            registry! { $name for $state: [$tool, ..$set] }
        };
    }
    list!(TOOLS, App, ReadLog, library::PageTools);
    assert_eq!(names(&TOOLS), ["read_log", "read_page"]);
}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
fn tool_12937() {}

/// Its name has the same hash in a registry's table.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
fn tool_131837() {}

#[test]
fn two_names_with_one_hash_are_two_tools() {
    registry! { TOOLS for (): [tool_12937, tool_131837] }
    for name in ["tool_12937", "tool_131837"] {
        assert_eq!(TOOLS.get(name).unwrap().name(), name);
    }
}
