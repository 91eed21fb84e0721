//! Tools that a request only names until the model loads them.

use serde_json::json;
use tool_core::prelude::*;
use tool_core::request::ToolChoice;
use tool_core::store::MemoryStore;
use tool_core::testing::ScriptedModel;
use tool_core::{
    Adapter, Agent, CallStatus, Configuration, ConversationClass, Dialect, Gate, Policy, Provider, ToolCall, Turn,
};
use tool_core_tests::history::statuses;
use tool_core_tests::shop::script;

use crate::mail::caller;
use crate::{last_request, names_in, told};

macro_rules! many_tools {
    ($($name:ident)*) => {
        $(
            /// One of many.
            #[tool(group = groups::Rag, effect = ReadOnly)]
            #[data_class(PublicContent)]
            async fn $name() {}
        )*
        registry! { Many: [$($name),*] }
    };
}

many_tools! {
    t0 t1 t2 t3 t4 t5 t6 t7 t8 t9 t10 t11 t12 t13 t14 t15 t16 t17 t18 t19 t20 t21 t22 t23 t24 t25 t26 t27 t28 t29
    t30 t31 t32 t33 t34 t35 t36 t37 t38 t39 t40 t41 t42 t43 t44 t45 t46 t47 t48 t49 t50 t51 t52 t53 t54 t55 t56 t57
    t58 t59 t60 t61 t62 t63 t64 t65 t66 t67 t68 t69 t70 t71 t72 t73 t74 t75 t76 t77 t78 t79 t80 t81 t82 t83 t84 t85
    t86 t87 t88 t89 t90 t91 t92 t93 t94 t95 t96 t97 t98 t99 t100 t101 t102 t103 t104 t105 t106 t107 t108 t109 t110
    t111 t112 t113 t114 t115 t116 t117 t118 t119 t120 t121 t122 t123 t124 t125 t126 t127 t128 t129 t130 t131 t132
    t133 t134 t135 t136 t137 t138 t139 t140 t141 t142 t143 t144 t145 t146 t147 t148 t149
}

/// Search.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
fn search() {}

/// Draft.
#[tool(group = groups::Editing, effect = ReadOnly)]
#[data_class(PublicContent)]
fn draft() {}

/// Wipe.
#[tool(group = groups::Editing, effect = ReadOnly, admin)]
#[data_class(PublicContent)]
fn wipe() {}

registry! { TOOLS for (): [search, draft, wipe, ..Many] }

fn gate(adapter: Adapter, deferred: &[&str]) -> Gate {
    let policy = Policy::new()
        .with_provider("local", Provider::new(adapter, "http://127.0.0.1:1"))
        .with_configuration("local", Configuration::new("local", "m").with_deferred_groups(deferred.iter().copied()));
    Gate::new(&TOOLS, (), policy).unwrap()
}

fn load(names: &[&str]) -> [(&'static str, serde_json::Value); 1] {
    [("load_tools", json!({"names": names}))]
}

#[tokio::test]
async fn loaded_tools_are_appended_in_every_format_and_stay_loaded_in_their_thread() {
    for &adapter in Adapter::ALL {
        let model = script(&[&load(&["t7"]), &load(&["editing", "t3"]), &[("t7", json!({}))]]);
        let store = MemoryStore::new();
        let thread = |name| {
            Agent::new(gate(adapter, &["rag", "editing"]), model.clone())
                .with_store(store.clone())
                .thread(caller(), name)
        };
        let outcome = thread("t").send("Go.").await.unwrap();
        assert_eq!(statuses(outcome.conversation()), [CallStatus::Ok; 3]);
        let tools: Vec<_> = model.requests().into_iter().map(|request| request.tools).collect();
        assert_eq!(names_in(&tools[0]), ["search", "load_tools"]);
        assert!(tools[0].contains(r"\nediting: draft\nrag: t0, t1, "), "{}", tools[0]);
        assert!(tools.windows(2).all(|pair| pair[1].starts_with(pair[0].trim_end_matches([']', '}']))));

        let _later = thread("t").send("More.").await.unwrap();
        assert_eq!(names_in(&last_request(&model).tools), ["search", "load_tools", "t7", "draft", "t3"]);
        let _other = thread("other").send("More.").await.unwrap();
        assert_eq!(last_request(&model).tools, tools[0]);
    }
}

#[tokio::test]
async fn deferring_is_no_gate() {
    let model = script(&[&[("t9", json!({}))], &load(&["wipe"]), &load(&["nothing"]), &[("wipe", json!({}))]]);
    let outcome =
        Agent::new(gate(Adapter::Anthropic, &["rag", "editing"]), model.clone()).run(caller(), "Go.").await.unwrap();
    assert_eq!(
        statuses(outcome.conversation()),
        [CallStatus::Ok, CallStatus::Failed, CallStatus::Failed, CallStatus::Unavailable]
    );
    let told = told(outcome.conversation());
    assert_eq!(told[1].replace("wipe", "nothing"), told[2]);
    assert_eq!(names_in(&last_request(&model).tools), ["search", "load_tools", "t9"]);
    assert!(!last_request(&model).tools.contains("wipe"));
}

#[tokio::test]
async fn past_the_providers_limit_the_least_recently_used_are_deferred() {
    let model = script(&[&[("t121", json!({}))], &load(&["t149", "t148"]), &load(&["rag"]), &load(&["t120"])]);
    let outcome = Agent::new(gate(Adapter::OpenAiChat, &[]), model.clone()).run(caller(), "Go.").await.unwrap();
    assert_eq!(statuses(outcome.conversation()), [CallStatus::Ok, CallStatus::Ok, CallStatus::Failed, CallStatus::Ok]);
    let requests = model.requests();
    let has = |request: usize, tool: &str| names_in(&requests[request].tools).iter().any(|name| name == tool);
    assert!(has(0, "t121") && !has(0, "t122"));
    assert!(has(2, "t149") && has(2, "t121") && !has(2, "t120") && requests[2].tools.contains("t120"));
    assert!(has(4, "t120") && has(4, "t149") && has(4, "t121") && has(4, "search"));
    assert!(requests.iter().all(|request| names_in(&request.tools).len() <= 128));
}

#[tokio::test]
async fn nothing_is_deferred_that_fits() {
    let model = ScriptedModel::new().then_say("Hello.");
    let _finished = Agent::new(gate(Adapter::Anthropic, &[]), model.clone()).run(caller(), "Go.").await.unwrap();
    assert_eq!(names_in(&last_request(&model).tools).len(), 152);
}

#[tokio::test]
async fn a_tool_that_must_be_called_is_loaded() {
    let model = script(&[&[("t5", json!({}))]]);
    let agent = Agent::new(gate(Adapter::Anthropic, &["rag"]), model.clone());
    let outcome = agent.run(caller(), "Go.").with_tool_choice(ToolChoice::one("t5")).await.unwrap();
    assert_eq!(
        (statuses(outcome.conversation()), names_in(&model.requests()[0].tools)),
        (vec![CallStatus::Ok], vec!["t5".to_owned()])
    );
}

#[tokio::test]
async fn your_own_client_loads_tools_through_its_stored_class() {
    let (access, mut class) = (gate(Adapter::OpenAiChat, &["rag"]).access(caller()).unwrap(), ConversationClass::new());
    let offer = access.offer(&class).await.unwrap();
    assert_eq!(
        names_in(offer.declarations(Dialect::OpenAiChatStrict).unwrap().json()),
        ["search", "draft", "load_tools"]
    );
    assert_eq!(offer.declarations(Dialect::Mcp).unwrap().len(), 152);
    let Turn::Ready(ready) = offer.accept([ToolCall::new("1", "load_tools", r#"{"names": ["t4"]}"#)]).await else {
        panic!()
    };
    assert_eq!(ready.run(&mut class).await[0].text(), "You can now call: t4.");
    let class = serde_json::from_str(&serde_json::to_string(&class).unwrap()).unwrap();
    let declarations = access.offer(&class).await.unwrap().declarations(Dialect::OpenAiChat).unwrap();
    assert_eq!(names_in(declarations.json()), ["search", "draft", "load_tools", "t4"]);
}

#[test]
fn a_misspelt_group_is_refused() {
    let policy = gate(Adapter::Ollama, &[])
        .policy()
        .with_configuration("x", Configuration::new("local", "m").with_deferred_groups(["rga"]));
    assert!(Gate::new(&TOOLS, (), policy).unwrap_err().to_string().contains("deferred_groups"));
}
