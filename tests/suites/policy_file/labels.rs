//! The keys for tags and approvals.

use tool_core::{Adapter, Gate, Policy, Provider};

use crate::warnings::{SOUND, assert_warns};
use crate::{TOOLS, lines, load};

fn accepting(tags: &str) -> String {
    SOUND.replace("trust_zone = \"local\"", &format!("trust_zone = 'local'\naccepts = {tags}"))
}

#[test]
fn they_say_what_the_builder_says() {
    let text = "providers.p = { adapter = 'ollama', url = 'http://localhost', accepts = ['personal', 'eu_only'] }
        [approvals]
        always = ['read_page', 'get_env']
        second_person = ['get_env_raw']";
    let provider = Provider::new(Adapter::Ollama, "http://localhost").with_accepts(["personal", "eu_only"]);
    let built = Policy::new().with_provider("p", provider).with_second_person("get_env_raw");
    assert_eq!(load(text).unwrap(), built.with_approval_always("get_env").with_approval_always("read_page"));
}

#[test]
fn an_unknown_tool_is_an_error_because_the_real_one_would_go_unguarded() {
    let error = load("[approvals]\nalways = ['get_env', 'read_pages']\nsecond_person = ['getenv']").unwrap_err();
    assert_eq!(
        lines(error.problems()),
        [
            "line 2, column 22: approvals.always: unknown tool `read_pages`; did you mean `read_page`?",
            "line 3, column 18: approvals.second_person: unknown tool `getenv`; did you mean `get_env`?",
        ]
    );
    assert!(Gate::new(&TOOLS, (), Policy::new().with_second_person("getenv")).is_err());
    assert!(load("approvals.never = ['get_env']").unwrap_err().to_string().contains("unknown key `never`"));
}

#[test]
fn a_malformed_tag_is_an_error() {
    for tag in ["", "*", "personal, eu_only", " personal", "(too many tags)", "tags::Personal", &"a".repeat(65)] {
        let errors = lines(load(&accepting(&format!("['personal', '{tag}']"))).unwrap_err().problems());
        let expected = format!("line 5, column 24: providers.laptop.accepts: `{tag}` is not a tag's name");
        assert!(errors.len() == 1 && errors[0].starts_with(&expected), "{errors:?}");
    }
}

#[test]
fn a_tag_that_no_tool_names_is_a_warning() {
    assert_warns(&accepting("['personal']"), &[]);
    assert_warns(&accepting("['Personal']"), &["unknown tag `Personal`; did you mean `personal`?"]);
    assert_warns(&accepting("['contract_x']"), &["only for text that the application labels itself"]);
}
