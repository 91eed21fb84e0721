//! Entries that a policy refuses.

use tool_core::{Gate, Policy};

use crate::tools::{Next, TOOLS};

fn problems(policy: Policy) -> Vec<String> {
    Gate::new(&TOOLS, Next::default(), policy).unwrap_err().problems().iter().map(ToString::to_string).collect()
}

#[test]
fn a_bad_entry_is_an_error_that_never_quotes_it() {
    for (entry, fault) in [
        ("", "is not an address"),
        ("https://", "is not an address"),
        ("a.example:99999", "is not an address"),
        ("a.example b.example", "is not an address"),
        ("256.0.0.1", "is not an address"),
        ("a%example", "is not an address"),
        ("ftp://a.example", "is neither http nor https"),
        ("https://user:hunter2@a.example", "holds a user name or password"),
        ("user@a.example:8983", "holds a user name or password"),
        ("*.example.org", "is not one host"),
        ("a.example,b.example", "is not one host"),
        ("https://a.example/de/", "has a path"),
        ("a.example?key=hunter2", "has a path"),
        ("https://a.example#top", "has a path"),
    ] {
        let policy = Policy::new().with_own_site("https://four.labels.fine.example/").with_own_site(entry);
        let found = problems(policy.with_endpoint("rag", entry));
        assert_eq!(found.len(), 2, "{entry}: {found:?}");
        assert!(found[0].starts_with(&format!("egress.own_sites: entry 2 {fault}")), "{found:?}");
        assert!(found[1].starts_with(&format!("egress.endpoints.rag: entry 1 {fault}")), "{found:?}");
        assert!(!found.concat().contains("hunter2"));
    }
}

#[test]
fn an_endpoint_cannot_widen_a_scope() {
    for (group, scope) in [("content", "none"), ("accounts", "none"), ("system", "ownSite")] {
        let expected = format!(
            "egress.endpoints.{group}: the group `{group}` takes no endpoints: its egress scope, which is set in code, is `{scope}`; remove the entry"
        );
        assert_eq!(problems(Policy::new().with_endpoint(group, "a.example")), [expected]);
    }
}

#[test]
fn a_password_in_an_entry_is_in_no_form_of_the_error() {
    let policy = Policy::new().with_own_site("https://admin:hunter2@site.test");
    let error = Gate::new(&TOOLS, Next::default(), policy).unwrap_err();
    let shown = format!("{error} {error:?}");
    assert!(shown.contains("holds a user name or password") && !shown.contains("hunter2"), "{shown}");
}
