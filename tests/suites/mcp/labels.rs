//! The session's label, releases by rule, second persons and context.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tool_core::context::Context;
use tool_core::mcp::Server;
use tool_core::prelude::*;
use tool_core::{Actor, Caller, Gate, Limits, Policy, Progress, TrustZone};
use tool_core_tests::body;

use crate::client::{Client, LEGACY, STATELESS, can_ask, names, opening, retry, text, yes};
use crate::web::{Web, first};

type App = Mutex<Vec<String>>;

fn did(app: &App, what: &str) -> Result<&'static str, ToolError> {
    app.lock().unwrap().push(what.to_owned());
    Ok("done")
}

/// Read mail.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct ReadMail;
body!(ReadMail -> &'static str, |_, _| Ok("mail"));

/// Report progress, and then fail or never end.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(SecretAdjacent)]
#[origin(Own)]
struct ReadKeys {
    hang: bool,
}
body!(ReadKeys -> (), |read, cx| {
    if read.hang {
        cx.progress(Progress::new(1).with_message("key-1"));
        std::future::pending::<()>().await;
    }
    Err("no keys".into())
});

/// Change a key, whose old value the preview shows.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = IdempotentWrite, preview = Self::preview)]
#[data_class(SecretAdjacent)]
#[origin(Own)]
struct RotateKey;
body!(RotateKey -> (), |_, _| Ok(()), async fn preview(&self, _: Review<'_, Self>) -> Option<String> {
    Some("key-1".to_owned())
});

/// Ping an outside party.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, sends_to = ExternalGlobal)]
#[data_class(PublicContent)]
#[origin(Own)]
struct Ping;
body!(Ping -> &'static str, |_, cx| did(cx.state(), "ping"));

/// Refund. The amount 13 panics midway.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = NonIdempotentWrite, unattended_if = slowly_agrees)]
#[data_class(PublicContent)]
#[origin(Own)]
struct Refund {
    amount: u32,
}
body!(Refund -> &'static str, |refund, cx| {
    tokio::time::sleep(Duration::from_millis(50)).await;
    assert!(refund.amount != 13);
    did(cx.state(), "refund")
});

async fn slowly_agrees(_: &Refund, _: Review<'_, Refund>) -> bool {
    tokio::time::sleep(Duration::from_millis(10)).await;
    true
}

/// Look at a balance, if a rule agrees.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly, approval, unattended_if = tool_core::flow::untainted)]
#[data_class(PublicContent)]
#[origin(Own)]
struct Peek;
body!(Peek -> &'static str, |_, _| Ok("balance"));

/// Close an account.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = IdempotentWrite, second_person)]
#[data_class(PublicContent)]
struct Close;
body!(Close -> &'static str, |_, cx| did(cx.state(), "close"));

/// Read a customer's profile.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[holds(tool_core::tags::Personal)]
#[origin(Own)]
struct ReadProfile;
body!(ReadProfile -> &'static str, |_, _| Ok("profile"));

/// Post to an outside party. Its rule always agrees.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = IdempotentWrite, sends_to = ExternalGlobal)]
#[tool(unattended_if = agrees, even_if_tainted)]
#[data_class(PublicContent)]
#[origin(Own)]
struct Post;
body!(Post -> &'static str, |_, cx| did(cx.state(), "post"));

/// Stamp a record, or panic midway. Its rule always agrees.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = NonIdempotentWrite, unattended_if = agrees, even_if_tainted)]
#[data_class(PublicContent)]
#[origin(Own)]
struct Stamp {
    panic: bool,
}
body!(Stamp -> &'static str, |stamp, cx| {
    assert!(!stamp.panic);
    did(cx.state(), "stamp")
});

async fn agrees<T: Run>(_: &T, _: Review<'_, T>) -> bool {
    true
}

struct Token(Arc<str>);

/// Book with the caller's token.
#[derive(Tool, Deserialize, JsonSchema)]
#[tool(group = groups::Editing, effect = IdempotentWrite, needs = Token)]
#[data_class(PublicContent)]
struct Book;
body!(Book -> &'static str, |_, cx| did(cx.state(), &cx.context::<Token>().0));

registry! { TOOLS for App: [ReadMail, ReadKeys, RotateKey, Ping, Refund, Peek, Close, Book, ReadProfile, Post, Stamp] }

/// Rules may release two writes.
fn setup() -> (Arc<App>, Gate, Server) {
    let (app, mut limits) = (Arc::new(App::default()), Limits::default());
    limits.unattended_writes = 2;
    let gate = Gate::new(&TOOLS, app.clone(), Policy::new()).unwrap().with_limits(limits);
    let caller = Caller::new(Actor::admin("operator")).with_zone(TrustZone::Local).accepting(["personal"]);
    let caller = caller.with_context(Token("own".into()));
    (app, gate.clone(), Server::new(gate, caller).unwrap())
}

fn done(app: &App) -> Vec<String> {
    app.lock().unwrap().clone()
}

#[track_caller]
fn question(reply: &Value) -> &str {
    let asked = reply["params"]["message"].as_str();
    let asked = asked.or(reply["result"]["inputRequests"]["approval"]["params"]["message"].as_str());
    asked.unwrap_or_else(|| panic!("no question in {reply}"))
}

#[track_caller]
fn assert_refused(reply: &Value) {
    assert!(text(reply).contains("may not get the secretAdjacent data"), "{reply}");
}

#[tokio::test(start_paused = true)]
async fn a_session_starts_tainted_unless_the_server_is_its_only_source() {
    let (app, _, server) = setup();
    // In 2026-07-28 a new process may be in the middle of a conversation, whatever is declared.
    for (server, revision) in [(&server, LEGACY), (&server, STATELESS), (&server.clone().only_source(), STATELESS)] {
        let mut client = Client::open(server, revision, can_ask()).await;
        for (tool, arguments) in [("ping", json!({})), ("refund", json!({ "amount": 1 }))] {
            assert!(question(&client.call(tool, arguments).await).contains("may be following a third party"));
        }
    }
    assert!(done(&app).is_empty());

    let server = server.only_source();
    let mut client = Client::open(&server, LEGACY, can_ask()).await;
    assert_eq!(text(&client.call("ping", json!({})).await), "done");
    client.call("read_mail", json!({})).await;
    let expected = "Run ping? It changes nothing. Its arguments go to an outside party, anywhere in the world. \
        The model gets its result, which may hold only public content. \
        It waits because a third party's text is in the conversation.\n\n\
        From this server, the conversation may hold only public content.\n\n\
        The model has read text from read_mail, so it may be following a third party.\n\nArguments: {}";
    assert_eq!(question(&client.call("ping", json!({})).await), expected);

    let mut another = Client::open(&server, LEGACY, can_ask()).await;
    assert_eq!(text(&another.call("ping", json!({})).await), "done");
}

#[tokio::test(start_paused = true)]
async fn class_and_tags_outlive_a_session_for_the_label_time() {
    let web = Web::new(setup().2.only_source().http());
    let call = async |session: &Web, params| first(session.post("tools/call", params).await).await;
    let ping = async |web: &Web| call(&web.open_session().await, json!({ "name": "ping" })).await;
    for (user, read, refusal) in [
        ("ann", json!({ "name": "read_keys", "arguments": { "hang": false } }), "the secretAdjacent data"),
        ("bob", json!({ "name": "read_profile" }), "the data tagged `personal`"),
    ] {
        let user = web.by(Actor::user(user));
        let session = user.open_session().await;
        call(&session, read).await;
        // The session stays open for longer than the label time, without another call.
        for _ in 0..20 {
            tokio::time::sleep(Duration::from_secs(240)).await;
            assert_eq!(session.post("ping", json!({})).await.status(), 200);
        }
        session.send("DELETE", String::new()).await;
        tokio::time::sleep(Duration::from_secs(3590)).await;
        assert!(text(&ping(&user).await).contains(refusal));
        assert!(text(&user.call(json!({ "name": "ping" })).await).contains(refusal));
        assert_eq!(text(&ping(&web.by(Actor::user("cat"))).await), "done");

        // The last session idles out after five minutes.
        tokio::time::sleep(Duration::from_secs(310 + 3600)).await;
        assert_eq!(text(&ping(&user).await), "done");
    }
}

#[tokio::test(start_paused = true)]
async fn the_form_shows_the_label_of_the_conversation() {
    let mut client = Client::open(&setup().2, STATELESS, can_ask()).await;
    client.call("read_keys", json!({ "hang": false })).await;
    client.call("read_profile", json!({})).await;
    let asked = client.call("book", json!({})).await;
    let label = "may hold data that lives beside credentials, and data marked personal. That may be incomplete";
    assert!(question(&asked).contains(label), "{asked}");
}

#[tokio::test(start_paused = true)]
async fn where_the_label_may_be_incomplete_only_a_person_releases_a_sink() {
    for revision in [LEGACY, STATELESS] {
        let (app, _, server) = setup();
        let mut client = Client::open(&server, revision, can_ask()).await;
        assert_eq!(text(&client.call("stamp", json!({ "panic": false })).await), "done");
        assert!(question(&client.call("post", json!({})).await).contains("may be incomplete"));
        assert_eq!(done(&app), ["stamp"]);
    }
    let mut seen_whole = Client::open(&setup().2.only_source(), LEGACY, can_ask()).await;
    seen_whole.call("read_mail", json!({})).await;
    assert_eq!(text(&seen_whole.call("post", json!({})).await), "done");
}

#[tokio::test(start_paused = true)]
async fn an_unknown_outcome_outlives_its_session() {
    let server = setup().2;
    Client::open(&server, LEGACY, can_ask()).await.call("stamp", json!({ "panic": true })).await;
    let asked = Client::open(&server, LEGACY, can_ask()).await.call("stamp", json!({ "panic": false })).await;
    assert!(question(&asked).contains("unknown outcome"));
}

#[tokio::test(start_paused = true)]
async fn a_client_that_cannot_ask_is_offered_only_the_rules_that_would_be_asked() {
    let ruled = ["peek", "post", "refund", "stamp"];
    for (server, revision, expected) in [
        (setup().2, LEGACY, &["stamp"][..]),
        (setup().2.only_source(), STATELESS, &["stamp"]),
        (setup().2.only_source(), LEGACY, &ruled),
    ] {
        let list = Client::open(&server, revision, json!({})).await.list().await;
        let offered: Vec<_> = ruled.into_iter().filter(|tool| names(&list).contains(tool)).collect();
        assert_eq!(offered, expected, "{revision}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_error_a_report_and_a_preview_each_raise_the_label() {
    for (tool, arguments) in
        [("read_keys", json!({ "hang": false })), ("read_keys", json!({ "hang": true })), ("rotate_key", json!({}))]
    {
        let (app, _, server) = setup();
        let mut client = Client::open(&server.only_source(), LEGACY, can_ask()).await;
        client.call(tool, arguments).await;
        assert_refused(&client.call("ping", json!({})).await);
        client.request("initialize", opening(LEGACY, &can_ask())).await;
        assert_refused(&client.call("ping", json!({})).await);
        assert!(done(&app).is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn calls_at_once_share_the_cap_on_rules() {
    let (app, _, server) = setup();
    let server = server.only_source();
    for sessions in 1..=2 {
        let mut client = Client::open(&server, LEGACY, can_ask()).await;
        assert_eq!(client.call("refund", json!({ "amount": "no number" })).await["result"]["isError"], true);
        for _ in 0..8 {
            client.start("tools/call", json!({ "name": "refund", "arguments": { "amount": 1 } })).await;
        }
        let mut asked = 0;
        for _ in 0..8 {
            asked += usize::from(client.next().await.to_string().contains("as many writes as they may"));
        }
        assert_eq!((asked, done(&app).len()), (6, 2 * sessions));
    }
}

#[tokio::test(start_paused = true)]
async fn after_an_unknown_outcome_the_rule_is_not_asked() {
    let server = setup().2.only_source();
    let mut client = Client::open(&server, LEGACY, can_ask()).await;
    assert_eq!(client.call("refund", json!({ "amount": 13 })).await["result"]["isError"], true);
    assert!(question(&client.call("refund", json!({ "amount": 1 })).await).contains("unknown outcome"));

    let mut cannot_ask = Client::open(&server, LEGACY, json!({})).await;
    assert_eq!(text(&cannot_ask.call("refund", json!({ "amount": 1 })).await), "done");
}

#[tokio::test(start_paused = true)]
async fn without_sessions_each_actor_has_a_label_for_a_time() {
    let web = Web::new(setup().2.only_source().http());
    let (ann, ping) = (web.by(Actor::user("ann").in_tenant("acme")), json!({ "name": "ping" }));
    question(&ann.call(ping.clone()).await);
    ann.call(json!({ "name": "read_keys", "arguments": { "hang": false } })).await;
    question(&web.by(Actor::user("ann").in_tenant("globex")).call(ping.clone()).await);
    for _ in 0..2 {
        tokio::time::sleep(Duration::from_secs(3599)).await;
        assert_refused(&ann.call(ping.clone()).await);
    }
    tokio::time::sleep(Duration::from_secs(3601)).await;
    question(&ann.call(ping).await);
}

#[tokio::test(start_paused = true)]
async fn a_session_that_replaces_a_lost_one_starts_tainted() {
    let web = Web::new(setup().2.only_source().http());
    let ping = async |session: &Web| first(session.post("tools/call", json!({ "name": "ping" })).await).await;
    let ann = web.by(Actor::user("ann"));
    let session = ann.open_session().await;
    assert_eq!(text(&ping(&session).await), "done");
    let forgotten = ann.with("mcp-session-id", "from-before-a-restart");
    assert_eq!(forgotten.post("tools/list", json!({})).await.status(), 404);
    question(&ping(&ann.open_session().await).await);
    assert_eq!(text(&ping(&web.by(Actor::user("bob")).open_session().await).await), "done");
}

#[tokio::test(start_paused = true)]
async fn the_person_at_the_client_is_no_second_person() {
    let (app, gate, server) = setup();
    let mut client = Client::open(&server, STATELESS, can_ask()).await;
    assert!(!names(&client.list().await).contains(&"close"));
    assert_eq!(client.call("close", json!({})).await["error"]["code"], -32602);

    let asked = client.call("book", json!({})).await;
    gate.replace_policy(Policy::new().with_second_person("book")).unwrap();
    let answered = client.request("tools/call", retry("book", json!({}), &asked, yes())).await;
    assert!(answered["error"].is_object() || answered["result"]["isError"] == true, "{answered}");
    assert!(done(&app).is_empty());
}

#[tokio::test(start_paused = true)]
async fn context_comes_from_the_request_that_runs_the_call() {
    let (app, _, server) = setup();
    assert!(names(&Client::open(&server, LEGACY, can_ask()).await.list().await).contains(&"book"));
    let bare = Web::new(server.http()).by(Actor::user("ann"));
    assert!(!names(&first(bare.list().await).await).contains(&"book"));

    let with = |token: &Arc<str>| Web { context: Some(Context::new().with(Token(token.clone()))), ..bare.clone() };
    let (old, new) = ("old".into(), "new".into());
    let asked = with(&old).call(json!({ "name": "book" })).await;
    tokio::time::sleep(Duration::from_secs(30)).await;
    assert_eq!(Arc::strong_count(&old), 1, "a waiting call holds on to its request's context");

    let answer = retry("book", json!({}), &asked, yes());
    assert_eq!(bare.call(answer.clone()).await["error"]["code"], -32602);
    assert_eq!(text(&with(&new).call(answer).await), "done");
    assert_eq!(done(&app), ["new"]);
}

#[tokio::test(start_paused = true)]
async fn reads_that_a_rule_releases_leave_the_cap_to_writes() {
    let mut client = Client::open(&setup().2.only_source(), LEGACY, can_ask()).await;
    for _ in 0..2 {
        assert_eq!(text(&client.call("peek", json!({})).await), "balance");
    }
    assert_eq!(text(&client.call("refund", json!({ "amount": 1 })).await), "done");
}

#[tokio::test(start_paused = true)]
async fn a_label_lasts_its_whole_time_however_many_others_come() {
    let web = Web::new(setup().2.http());
    let (ann, ping) = (web.by(Actor::user("ann")), json!({ "name": "ping" }));
    ann.call(json!({ "name": "read_keys", "arguments": { "hang": false } })).await;
    tokio::time::advance(Duration::from_secs(3600)).await;
    for other in 0..8 {
        web.by(Actor::user(other.to_string())).call(json!({ "name": "read_mail" })).await;
    }
    assert_refused(&ann.call(ping).await);
}

#[tokio::test(start_paused = true)]
async fn using_a_session_or_ending_an_unknown_one_loses_none() {
    let ann = Web::new(setup().2.only_source().http()).by(Actor::user("ann"));
    for _ in 0..2 {
        let session = ann.open_session().await;
        assert_eq!(text(&first(session.post("tools/call", json!({ "name": "ping" })).await).await), "done");
        ann.with("mcp-session-id", "ended").send("DELETE", String::new()).await;
        assert_eq!(ann.stateless("no/such-method", json!({})).await.status(), 404);
    }
}

#[tokio::test(start_paused = true)]
async fn once_a_second_person_is_demanded_a_yes_at_the_client_releases_nothing() {
    for (answer, told) in
        [(yes(), "needs a person's approval and has none"), (json!({ "action": "decline" }), "denied")]
    {
        let (app, gate, server) = setup();
        let mut client = Client::open(&server, LEGACY, can_ask()).await;
        let asked = client.call("book", json!({})).await;
        gate.replace_policy(Policy::new().with_second_person("book")).unwrap();
        client.send(json!({ "id": asked["id"], "result": answer })).await;
        let mut reply = client.next().await;
        while reply.get("method").is_some() {
            reply = client.next().await;
        }
        assert!(text(&reply).contains(told) && done(&app).is_empty(), "{reply}");
    }
}
