//! Any text from a model, on the first line, and then any requests to the review page, a line each. Text stays text,
//! and no tenant sees another's. Only a post from the page itself changes a run, and a write is one that was shown,
//! at most once.
//!
//! A request is `WHO METHOD ADDRESS BODY`, with headers after tabs. `$R` and `$D` stand for the id and digest of a
//! run that waits, `$O` for its first digest, and `$U` and `$E` for the id and digest of one that is unsettled.
#![no_main]

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{Method, Request, Response, header};
use serde_json::json;
use tool_core::approval::Page;
use tool_core::console::Console;
use tool_core::testing::ScriptedModel;
use tool_core::{Actor, Adapter, Agent, PendingRun, Reply, ToolCall};
use tool_core_fuzz::{Journal, Write, caller, gate, owner, without_waiting};
use tower::ServiceExt;

/// No markup of the page's own holds either of these.
const BREAKS_OUT: [&str; 2] = ["<z", "z\"z"];
const REORDERS: char = '\u{202e}';
/// In each of the tenant's runs. No input spells it.
const PRIVATE: &str = "\u{2603}\u{2604}\u{2605}";

fn admin() -> Actor {
    Actor::admin("ann").in_tenant("acme")
}

struct Site {
    agent: Agent,
    router: Router,
    journal: Journal,
    first: PendingRun,
    unsettled: String,
}

impl Site {
    async fn new(text: &str) -> Self {
        let text = format!("{PRIVATE}{}{REORDERS}{text}", BREAKS_OUT.concat());
        let mail = |to: &str| json!({"to": to, "body": text, "cc": [text]}).to_string();
        let calls = Reply::new(&text)
            .with_call(ToolCall::new(&text, "send_mail", mail(&text)))
            .with_call(ToolCall::new("", "pay", r#"{"cents":5}"#));
        let model = ScriptedModel::new().then_call("send_mail", mail("nobody")).then_say("Done.").then(calls);
        let (gate, journal) = gate(Adapter::OpenAiChat);
        let agent = Agent::new(gate, model.then_say("Done."));
        let note: String = text.chars().take(60).collect();
        let suspend =
            async || agent.run(caller(), "Go.").with_metadata("note", &note).await.unwrap().pending().unwrap().clone();

        let doubtful = suspend().await;
        let _unsettled = agent.approve(doubtful.run(), doubtful.digest(), &admin()).await.unwrap();
        assert_eq!(journal.take().len(), 1);
        let first = suspend().await;
        let console = Console::new(agent.clone(), |request| async move { request.extensions.get::<Actor>().cloned() });
        let router = Router::new().nest("/{mount}", console.only_hosts(["app.test"]).router());
        Self { agent, router, journal, first, unsettled: doubtful.run().to_owned() }
    }

    /// The run that waits, and the digest of the unsettled one, while they last.
    async fn state(&self) -> (Option<PendingRun>, Option<String>) {
        let unsettled = self.agent.unsettled_run(&self.unsettled, &admin()).await.unwrap();
        let pending = self.agent.pending_run(self.first.run(), &admin()).await.unwrap();
        (pending, unsettled.map(|run| run.digest().to_owned()))
    }

    async fn check_cursor(&self, cursor: &str) {
        let all = self.agent.pending(&admin(), &Page::new()).await.unwrap().runs;
        let page = self.agent.pending(&admin(), &Page::new().after(cursor)).await.unwrap().runs;
        assert!(page.iter().map(PendingRun::run).eq(all.iter().map(PendingRun::run).filter(|run| *run > cursor)));
    }
}

fn request(line: &str) -> Option<Request<Body>> {
    let mut parts = line.split('\t');
    let mut words = parts.next()?.splitn(4, ' ');
    let actor = match words.next()? {
        "admin" => admin(),
        "owner" => owner(),
        "stranger" => Actor::admin("owner").in_tenant("other"),
        _ => Actor::anonymous(),
    };
    let request = Request::builder().extension(actor).method(words.next()?).uri(words.next()?);
    let request = parts.filter_map(|part| part.split_once(':')).fold(request, |all, (name, it)| all.header(name, it));
    // A request that names no host would get no further than the guard.
    let request = if request.headers_ref()?.contains_key(header::HOST) {
        request
    } else {
        request.header(header::HOST, "app.test")
    };
    request.body(words.next().unwrap_or_default().to_owned().into()).ok()
}

/// Checks what holds for every response, and returns its body.
async fn checked(response: Response<Body>) -> String {
    let (head, body) = response.into_parts();
    let body = String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
    assert!(!head.status.is_server_error(), "{body}");
    let is_local = |link: &str| link.starts_with('/') && !link[1..].starts_with(['/', '\\']);
    assert!(head.headers.get(header::LOCATION).is_none_or(|link| is_local(&String::from_utf8_lossy(link.as_bytes()))));
    if head.headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html")) {
        assert!(head.headers.contains_key(header::CONTENT_SECURITY_POLICY));
        assert!(!BREAKS_OUT.iter().any(|text| body.contains(text)), "{body}");
        for link in [" href=\"", " action=\"", " formaction=\"", " src=\"", " data-source=\""]
            .iter()
            .flat_map(|it| body.split(it).skip(1))
        {
            assert!(is_local(link) || link.starts_with("#content\"") || link.starts_with("data:image/svg"), "{link}");
        }
    }
    body
}

libfuzzer_sys::fuzz_target!(|input: &str| without_waiting(async {
    let Some((text, requests)) = input.split_once('\n') else { return };
    let site = Site::new(text).await;
    site.check_cursor(text).await;
    // A form is filled in again with what was typed into it.
    let is_typed = requests.contains(REORDERS) || requests.to_ascii_lowercase().contains("%ae");

    let (mut before, mut writes) = (site.state().await, Vec::new());
    for line in requests.lines().take(8) {
        let digest = before.0.as_ref().unwrap_or(&site.first).digest();
        let line = line.replace("$R", site.first.run()).replace("$D", digest).replace("$O", site.first.digest());
        let line = line.replace("$U", &site.unsettled).replace("$E", before.1.as_deref().unwrap_or_default());
        let Some(request) = request(&line) else { continue };
        let is_member = request.extensions().get::<Actor>().unwrap().tenant() == Some("acme");
        let is_cross_site = request.headers().get("sec-fetch-site").is_some_and(|site| site != "same-origin");
        let may_change = is_member && request.method() == Method::POST && !is_cross_site;

        let body = checked(site.router.clone().oneshot(request).await.unwrap()).await;
        assert!((is_member || !body.contains(PRIVATE)) && (is_typed || !body.contains(REORDERS)), "{body}");

        let after = site.state().await;
        let digest_of = |pending: &Option<PendingRun>| pending.as_ref().map(|run| run.digest().to_owned());
        assert!(may_change || (digest_of(&before.0), &before.1) == (digest_of(&after.0), &after.1));
        for write in site.journal.take() {
            let mut shown = before.0.iter().flat_map(PendingRun::calls).map(Write::shown_in);
            assert!(may_change && shown.any(|shown| shown == write), "{write:?} was not shown");
            assert!(matches!(write, Write::Mail(_)) || line.starts_with("admin"), "the owner was their second person");
            assert!(!writes.contains(&std::mem::discriminant(&write)), "{write:?} is a second write");
            writes.push(std::mem::discriminant(&write));
        }
        before = after;
    }
}));
