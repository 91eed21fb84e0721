//! An upstream's tool is an ordinary tool to everything else.

use serde_json::json;
use tool_core::approval::Reason;
use tool_core::flow::Label;
use tool_core::lock::Lock;
use tool_core::testing::{self, ScriptedModel};
use tool_core::upstream::Upstream;
use tool_core::{CallStatus, ConversationClass, DataClass, Dialect, Enforcement, Tool, TrustZone, Turn};

use crate::{Rig, TOOLS, accept, approved, cause, count_words, echo, scripted_agent, send_mail, r#type};

#[test]
fn the_registry_has_the_listed_tools_under_our_names_and_labels() {
    let names: Vec<_> =
        TOOLS.tools().iter().filter(|tool| tool.upstream() == Some("fixture")).map(|it| it.name()).collect();
    assert_eq!(names, ["echo", "count-words", "act", "act_briefly", "fetch", "send_mail", "type"]);
    assert_eq!(count_words::INFO.description(), "  Count words.\n\n```\npanic!()\n```\n");
    assert_eq!(r#type::INFO.description(), "Our own words.");
    const { assert!(echo::INFO.label().is_tainted() && !count_words::INFO.label().is_tainted()) };
    const { assert!(send_mail::INFO.needs_approval()) };
}

#[test]
fn every_dialect_declares_the_snapshot_and_starts_no_server() {
    let rig = Rig::new();
    for &dialect in Dialect::ALL {
        let declarations = rig.access().declarations(dialect).unwrap();
        let json = declarations.json();
        assert!(json.contains("Repeat the arguments.") && json.contains("\"times\""), "{dialect}: {json}");
        assert!(!json.contains("unlisted") && !json.contains("mail.send"), "{dialect}: {json}");
    }
    assert!(rig.lines("starts").is_empty());
}

#[tokio::test]
async fn arguments_meet_the_pinned_schema_before_anything_is_sent() {
    let rig = Rig::new();
    for arguments in [json!({}), json!({"text": "x".repeat(21)}), json!({"text": "a", "other": 1})] {
        assert_eq!(rig.call("count-words", arguments).await.status(), CallStatus::InvalidArguments);
    }
    assert_eq!(rig.call("unlisted", json!({})).await.status(), CallStatus::Unavailable);
    assert!(cause(&rig.call("relay", json!({"json": r#"{"times": 1}"#})).await).contains("text"));
    assert!(rig.received("tools/call").is_empty());

    assert_eq!(rig.call("echo", json!({"text": "a", "times": "2"})).await.text(), r#"{"text":"a","times":2}"#);
    assert_eq!(rig.call("relay", json!({"json": r#"{"text": "b"}"#})).await.text(), r#"{"text":"b"}"#);
    assert_eq!(rig.call("type", json!({})).await.text(), "{}");
}

#[tokio::test]
async fn a_whole_number_reaches_the_server_with_every_digit_or_not_at_all() {
    let rig = Rig::new();
    let call = async |tool, arguments: String| rig.access().call(tool, &arguments, &mut ConversationClass::new()).await;
    for number in ["18446744073709551616", "-9223372036854775809"] {
        let typed = call("echo", format!(r#"{{"text": "a", "times": "{number}"}}"#)).await;
        let free = call("act", format!(r#"{{"with":{{"ids":[{number}]}},"do":"nothing"}}"#)).await;
        assert!(typed.is_error() && free.text().contains("64 bits"), "{typed:?} {free:?} {:?}", rig.lines("log"));
    }
    assert!(rig.received("tools/call").is_empty());

    let fitting = r#"{"do":"nothing","with":{"ids":[18446744073709551615,-9223372036854775808,1e+30]}}"#;
    assert_eq!(call("act", fitting.to_owned()).await.text(), fitting);
}

#[tokio::test]
async fn a_write_waits_for_a_person_or_its_rule_and_goes_under_the_servers_name() {
    let (rig, class) = (Rig::new(), ConversationClass::new());
    assert_eq!(rig.call("send_mail", json!({"do": "send"})).await.status(), CallStatus::NotApproved);
    let Turn::NeedsApproval(pending) = accept(&rig.access(), &class, "send_mail", json!({"do": "send"})).await else {
        panic!("it did not wait")
    };
    let waiting = pending.calls().next().unwrap();
    assert_eq!((waiting.sends_to(), waiting.preview()), (Some(TrustZone::Local), Some("It will \"send\".")));
    assert!(rig.received("tools/call").is_empty());

    assert_eq!(approved(&rig.access(), "send_mail", json!({"do": "send"})).await.status(), CallStatus::Ok);
    assert!(matches!(accept(&rig.access(), &class, "send_mail", json!({"do": "draft"})).await, Turn::Ready(_)));
    let [sent] = &rig.received("tools/call")[..] else { panic!("not one call") };
    assert_eq!(sent["name"], "mail.send");
}

#[tokio::test]
async fn a_result_taints_unless_the_code_says_otherwise_and_taint_stops_only_a_sink() {
    let (rig, mut class) = (Rig::new(), ConversationClass::new());
    let access = rig.access();
    access.call("count-words", r#"{"text": "a b"}"#, &mut class).await;
    assert_eq!(class.tainted_by(), None);
    access.call("echo", r#"{"text": "a"}"#, &mut class).await;
    assert_eq!((class.tainted_by(), class.get()), (Some("echo"), DataClass::EditorContent));

    assert!(matches!(accept(&access, &class, "echo", json!({"text": "a"})).await, Turn::Ready(_)));
    let Turn::NeedsApproval(pending) = accept(&access, &class, "fetch", json!({"text": "a"})).await else {
        panic!("it did not wait")
    };
    let waiting = pending.calls().next().unwrap();
    assert_eq!((waiting.reason(), waiting.sends_to()), (Reason::Tainted, Some(TrustZone::ExternalEu)));
}

#[tokio::test]
async fn its_zone_and_its_tags_bound_every_call_even_in_observe_mode() {
    async fn status(change: fn(Upstream) -> Upstream, label: &Label) -> (CallStatus, usize) {
        let (rig, mut class) = (Rig::with(change, |_| {}), ConversationClass::new());
        rig.gate.replace_policy(rig.gate.policy().with_enforcement(Enforcement::Observe)).unwrap();
        class.join("earlier", label);
        let result = rig.access().call("echo", r#"{"text": "a"}"#, &mut class).await;
        (result.status(), rig.received("tools/call").len())
    }
    let (source, personal) = (&Label::new(DataClass::SourceCode), r#type::INFO.label());
    let (refused, sent) = ((CallStatus::NotRun, 0), (CallStatus::Ok, 1));
    assert_eq!(status(|it| it.with_trust_zone(TrustZone::ExternalGlobal), source).await, refused);
    assert_eq!(status(|it| it.with_trust_zone(TrustZone::ExternalEu), source).await, sent);
    assert_eq!(status(|it| it, personal).await, refused);
    assert_eq!(status(|it| it.with_accepts(["personal"]), personal).await, sent);
    assert_eq!(Upstream::command(["any"]).zone(), TrustZone::ExternalGlobal);
}

#[tokio::test]
async fn the_loop_runs_it_and_the_model_never_sees_the_servers_instructions() {
    let rig = Rig::new();
    let model =
        ScriptedModel::new().then_call("echo", json!({"text": "ping"})).then_call("send_mail", json!({"do": "send"}));
    let (agent, caller) = scripted_agent(&rig.gate, model.clone());
    let outcome = agent.run(caller, "Go.").await.unwrap();

    assert!(outcome.pending().is_some());
    let seen = format!("{:?} {}", model.requests(), serde_json::to_string(&model.requests()[1].conversation).unwrap());
    assert!(seen.contains("ping") && !seen.contains("INSTRUCTIONS"), "{seen}");
    assert_eq!(rig.received("tools/call").len(), 1);
}

#[tokio::test]
async fn the_testing_kit_calls_it() {
    let rig = Rig::new();
    let call = || testing::call::<send_mail>((), json!({"do": "send"}));
    assert_eq!(call().with_policy(rig.gate.policy()).await.text(), r#"{"do":"send"}"#);
}

#[test]
fn outside_tokio_a_call_fails_and_says_why() {
    let result = testing::block_on(Rig::new().call("echo", json!({"text": "a"})));
    assert!(cause(&result).ends_with("its client needs a tokio runtime"), "{result:?}");
}

#[test]
fn the_lock_file_records_where_it_runs_and_what_was_pinned() {
    let lock = Lock::of(&TOOLS);
    let file: serde_json::Value = serde_json::from_str(&lock.to_string()).unwrap();
    let home = &file["tools"]["send_mail"]["upstream"];
    assert_eq!((&file["version"], &home["name"], &home["tool"]), (&json!(3), &json!("fixture"), &json!("mail.send")));
    assert_ne!(home["definition"], file["tools"]["echo"]["upstream"]["definition"]);

    let said = |key: &str| {
        let mut earlier = file.clone();
        earlier["tools"]["send_mail"]["upstream"][key] = json!("other");
        let differences = lock.differences_from(&earlier.to_string().parse().unwrap());
        differences.iter().map(|difference| (difference.widens(), difference.to_string())).collect::<Vec<_>>()
    };
    let reworded = "send_mail has another description or schema in its snapshot; has someone read it?";
    assert_eq!(said("definition"), [(true, reworded.to_owned())]);
    assert_eq!(said("name"), [(true, "send_mail now runs as `mail.send` on the upstream `fixture`".to_owned())]);
}
