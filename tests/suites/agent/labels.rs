//! Origin, tags and sinks, on every path that a call can take.

use serde_json::{Value, json};
use tool_core::approval::Reason;
use tool_core::flow::Label;
use tool_core::tags::Personal;
use tool_core::{
    AuditKind, CallStatus, Caller, Configuration, Conversation, ConversationClass, DataClass, Decision, Denial,
    Enforcement, Event, Failure, RunStatus, SendRefused, TrustZone,
};
use tool_core_tests::history::{answered, statuses};
use tool_core_tests::shop::{self, EuOnly, Rig, owner, script, waiting};

use crate::{plain, refund};

fn fetch() -> (&'static str, Value) {
    ("fetch", json!({"url": "u"}))
}

fn on(configuration: &str) -> Caller {
    Caller::new(owner()).with_configuration(configuration)
}

#[tokio::test]
async fn a_sink_runs_waits_or_is_refused_by_what_the_model_had_seen() {
    assert_eq!(Rig::new(&[&[plain("read_order")], &[fetch()]]).run().await.unwrap().status(), RunStatus::Finished);

    let rig = Rig::new(&[&[("read_ticket", json!({"fails": true}))], &[fetch()]]);
    let pending = rig.suspend().await;
    let call = &pending.calls()[0];
    assert_eq!((call.reason(), call.sends_to()), (Reason::Tainted, Some(TrustZone::ExternalGlobal)));
    assert_eq!((pending.tainted_by(), rig.ran().len()), (Some("read_ticket"), 0));
    assert!(rig.approve(&pending, &owner()).await.is_ok());
    assert_eq!(rig.ran(), ["fetch u"]);

    for enforcement in [Enforcement::Enforce, Enforcement::Observe] {
        for (source, word, detail) in
            [("read_key", "secretAdjacent", "aboveSink"), ("read_customer", "personal", "notAcceptedBySink")]
        {
            let model = script(&[&[plain(source), plain("read_ticket")], &[fetch()]]);
            let rig = Rig::with(shop::policy().with_enforcement(enforcement), |_| {}, model);
            let outcome = rig.run().await.unwrap();
            let (_, told) = answered(outcome.conversation())[2];
            assert!(told.status() == CallStatus::NotRun && told.text().contains(word), "{told:?}");
            assert!(rig.ran().is_empty() && rig.model.requests()[2].tools.contains("fetch"));
            assert_eq!(rig.trail(&[AuditKind::Denied]).await, [format!("denied fetch u1 {detail}")]);
        }
    }
}

#[tokio::test]
async fn a_sink_gets_the_tags_that_it_accepts() {
    let rig = Rig::new(&[&[plain("read_customer")], &[("mail", json!({"to": "ann"}))]]);
    assert_eq!(rig.suspend().await.calls()[0].sends_to(), Some(TrustZone::ExternalEu));
}

#[tokio::test]
async fn a_source_and_a_sink_in_one_reply_are_judged_before_either_has_run() {
    let rig =
        Rig::new(&[&[plain("read_key"), plain("read_ticket"), refund(500), fetch(), ("post", json!({}))], &[fetch()]]);
    // The pause moves the turn to another driver, which must still know what its model had seen.
    let outcome = rig.approve(&rig.suspend().await, &owner()).await.unwrap();
    assert_eq!(rig.ran(), ["refund 500", "fetch u", "post"]);
    assert_eq!(statuses(outcome.conversation())[5], CallStatus::NotRun);
}

#[tokio::test]
async fn a_tag_goes_only_where_every_reachable_provider_accepts_it() {
    let policy = shop::policy().with_configuration("both", Configuration::new("local", "m").with_fallback(["bare"]));
    let rig = Rig::with(policy.clone(), |_| {}, script(&[&[plain("read_customer")]]));
    let decide = |caller| rig.agent.gate().access(caller).unwrap().decide("read_customer");
    let bare_zone = Caller::new(owner()).with_zone(TrustZone::Local);
    assert_eq!(
        (decide(on("local")), decide(bare_zone.clone().accepting(["personal"]))),
        (Decision::Offered, Decision::Offered)
    );
    for caller in [on("bare"), on("both"), on("bare").accepting(["personal"]), bare_zone] {
        assert_eq!(decide(caller.clone()).denial(), Some(Denial::NotAccepted("personal")));
        assert!(rig.agent.gate().access(caller).unwrap().offered().all(|tool| tool.name() != "read_customer"));
    }

    let stored = json!(rig.run().await.unwrap().into_conversation());
    let continued = || rig.agent.run(on("bare"), serde_json::from_value::<Conversation>(stored.clone()).unwrap());
    let error = continued().await.unwrap_err();
    assert!(matches!(error.failure(), Failure::SendRefused(SendRefused::NotAccepted { tag, .. }) if tag == "personal"));
    assert_eq!(rig.model.requests().len(), 2);

    rig.agent.gate().replace_policy(policy.with_enforcement(Enforcement::Observe)).unwrap();
    let observed = json!({"offered": true, "reason": "notAccepted", "observed": true, "tag": "personal"});
    assert_eq!(json!(decide(on("bare"))), observed);
    assert!(continued().await.is_ok());
    assert_eq!(
        rig.trail(&[AuditKind::SendBlocked, AuditKind::SendObserved, AuditKind::OfferObserved]).await,
        ["sendBlocked u1 notAccepted", "sendObserved u1 notAccepted", "offerObserved read_customer u1"]
    );
}

#[tokio::test]
async fn a_configuration_that_reaches_outside_is_global_accepts_nothing_and_taints() {
    let searching = Configuration::new("local", "m").with_option("web_search_options", json!({}));
    let rig = Rig::with(shop::policy().with_configuration("web", searching), |_| {}, script(&[&[fetch()]]));
    let access = rig.agent.gate().access(on("web")).unwrap();
    assert_eq!(access.zone(), TrustZone::ExternalGlobal);
    assert!(!access.decide("read_customer").is_offered() && !access.decide("read_key").is_offered());
    assert_eq!(waiting(rig.agent.run(on("web"), "Go.").await.unwrap()).tainted_by(), Some("web"));
    assert_eq!(
        access.call("fetch", r#"{"url": "u"}"#, &mut ConversationClass::new()).await.status(),
        CallStatus::NotApproved
    );
}

#[tokio::test]
async fn a_nested_call_needs_a_caller_that_covers_it_and_is_judged_by_what_that_knows() {
    let rig = Rig::new(&[]);
    let access = rig.agent.gate().access(shop::caller()).unwrap();
    let relay = async |to: &str, class: &mut ConversationClass| {
        let result = access.call("relay", &json!({"to": to}).to_string(), class).await;
        result.cause().map(ToString::to_string).unwrap_or_default()
    };
    let (mut clean, mut tainted) = (ConversationClass::new(), ConversationClass::new());
    tainted.join("mail", DataClass::PublicContent);

    assert_eq!((relay("read_order", &mut clean).await, relay("u", &mut clean).await), (String::new(), String::new()));
    assert!(relay("read_ticket", &mut clean).await.contains("not covered"));
    assert!(relay("read_customer", &mut clean).await.contains("not covered"));
    assert!(relay("refund", &mut clean).await.contains("needs approval"));
    assert!(relay("v", &mut tainted).await.contains("needs approval"));
    let secret = access.call("relay_secret", "{}", &mut ConversationClass::new()).await;
    assert!(secret.cause().unwrap().to_string().contains("may not get the secretAdjacent data"));
    assert_eq!(rig.ran(), ["fetch u"]);
}

#[tokio::test]
async fn two_conversations_at_once_share_no_label_and_progress_carries_its_tools() {
    let rig = Rig::new(&[&[plain("read_ticket")]]);
    let clean = tool_core::Agent::new(rig.agent.gate().clone(), script(&[&[plain("read_order")], &[fetch()]]));
    let (journal, mut labels) = (rig.shop.journal.clone(), Vec::new());
    let follow = async {
        let mut events = rig.run().events();
        while let Some(event) = events.next().await {
            labels.extend(if let Event::Progress { label, .. } = event { Some(*label) } else { None });
        }
    };
    let ((), other) = tokio::join!(follow, clean.run(shop::caller(), "Go."));
    assert_eq!(*other.unwrap().conversation().class().label(), Label::own(DataClass::EditorContent));
    assert_eq!((labels, journal.entries()), (vec![Label::new(DataClass::PublicContent)], vec!["fetch u".to_owned()]));
}

#[test]
fn a_stored_label_is_whole_and_one_without_an_origin_is_tainted() {
    let mut class = ConversationClass::new();
    class.join("profile", Label::own(DataClass::EditorContent));
    let released = json!({"version": 1, "highest": "editorContent", "source": "profile", "origin": "own"});
    assert_eq!(serde_json::from_value::<ConversationClass>(released).unwrap(), class);
    class.join("crm", Label::new(DataClass::PublicContent).holding::<Personal>().holding::<EuOnly>());
    assert_eq!((json!(class)["version"].clone(), class.tainted_by()), (json!(3), Some("crm")));
    assert_eq!(serde_json::from_value::<ConversationClass>(json!(class)).unwrap(), class);

    let released: ConversationClass =
        serde_json::from_value(json!({"version": 1, "highest": "publicContent"})).unwrap();
    assert!(released.label().is_tainted());
}

#[tokio::test]
async fn a_label_with_more_tags_than_fit_goes_nowhere() {
    let names: Vec<String> = (0..30).map(|n| format!("contract_{n}")).collect();
    let (rig, mut class) = (Rig::new(&[]), ConversationClass::new());
    let access = rig.agent.gate().access(Caller::new(owner()).accepting(&names)).unwrap();
    for (count, name) in (1..).zip(&names) {
        class.join("file", Label::own(DataClass::PublicContent).holding_named(name));
        class = serde_json::from_value(json!(class)).unwrap();
        // Ten names of ten bytes and twelve of eleven fill it, with a byte more for each.
        assert_eq!(access.offer(&class).await.is_ok(), count <= 22, "{count}");
    }
}
