use tool_core::{Actor, Caller, DataClass, Gate, Policy, TrustZone};
use tool_core_gate_tests::grid::TOOLS;

const _: () = assert!(TrustZone::ExternalEu.permits(DataClass::SourceCode.max(DataClass::PublicContent)));

#[test]
fn all_24_pairs_of_class_and_zone() {
    let expected = [
        (TrustZone::ExternalGlobal, "++----"),
        (TrustZone::ExternalEu, "++++--"),
        (TrustZone::PrivateHosted, "+++++-"),
        (TrustZone::Local, "++++++"),
    ];
    let gate = Gate::new(&TOOLS, (), Policy::new()).unwrap();
    for (zone, row) in expected {
        let access = gate.access(Caller::new(Actor::admin("a")).with_zone(zone)).unwrap();
        assert_eq!(DataClass::ALL.len(), row.len());
        for (&class, sign) in DataClass::ALL.iter().zip(row.chars()) {
            assert_eq!(zone.permits(class), sign == '+', "{class} in {zone}");
            assert_eq!(access.offered().any(|tool| tool.class() == class), sign == '+', "{class} in {zone}");
        }
    }
}

#[test]
fn the_const_order_is_the_ordinary_one() {
    for &a in DataClass::ALL {
        for &b in DataClass::ALL {
            assert_eq!(a.is_above(b), a > b);
            assert_eq!(DataClass::max(a, b), Ord::max(a, b));
        }
    }
}

#[test]
fn names_are_camel_case_and_read_forgivingly() {
    assert_eq!(
        serde_json::to_string(&(DataClass::EditorContent, TrustZone::ExternalEu)).unwrap(),
        r#"["editorContent","externalEu"]"#
    );
    assert_eq!(" External_EU ".parse(), Ok(TrustZone::ExternalEu));
    let typo = "lokal".parse::<TrustZone>().unwrap_err();
    assert_eq!(typo.to_string(), "unknown trust zone `lokal`; did you mean `local`?");
}

#[test]
fn a_name_with_any_one_byte_changed_is_unknown() {
    for name in TOOLS.tools().iter().map(|tool| tool.name()) {
        for at in 0..name.len() {
            // Many replacements, so that some land in the real name's slot and are compared with it.
            for wrong in ('A'..='Z').chain("!#$%&()*+,-./:;<=>?@".chars()) {
                assert!(TOOLS.get(&format!("{}{wrong}{}", &name[..at], &name[at + 1..])).is_none());
            }
        }
    }
}

#[test]
fn a_name_that_only_starts_and_ends_like_a_tool_is_unknown() {
    for name in TOOLS.tools().iter().map(|tool| tool.name()) {
        for middle in 0..50 {
            assert!(TOOLS.get(&format!("{name}{middle}{name}")).is_none());
        }
    }
}

#[test]
fn only_the_exact_name_finds_a_tool() {
    assert_eq!(TOOLS.get("tool_0").map(|tool| tool.class()), Some(DataClass::PublicContent));
    for name in ["", "tool_", "TOOL_0", "tool_0 ", "tool_0\0", &"x".repeat(10_000)] {
        assert!(TOOLS.get(name).is_none());
    }
}
