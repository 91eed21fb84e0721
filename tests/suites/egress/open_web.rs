//! The scope `OpenWeb`. Every gate here is on a simulated web, which can connect only to this file's servers.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tool_core::EgressErrorKind::{Denied, Transport};
use tool_core::testing::SimulatedWeb;
use tool_core::{EgressError, EgressResponse, Policy};

use crate::check::assert_verdicts;
use crate::server::Server;
use crate::tools::App;

const PUBLIC: &str = "11.0.0.1";
const PRIVATE: &str = "10.0.0.1";

/// A web with two servers: one at a public address, and one at a private address that nothing may reach.
struct World {
    app: App,
    outside: Server,
    inside: Server,
}

impl World {
    async fn new(resolve: impl Fn(&str) -> Vec<&'static str> + Send + Sync + 'static) -> Self {
        let (outside, inside) = (Server::start().await, Server::start().await);
        let app = App::new(Policy::new().with_own_site(&inside.url));
        let ip = |text: &str| text.parse::<IpAddr>().unwrap();
        SimulatedWeb::new(move |name| resolve(name).into_iter().map(ip).collect())
            .with_server(ip(PUBLIC), outside.port())
            .with_server(ip(PRIVATE), inside.port())
            .install(&app.gate);
        Self { app, outside, inside }
    }

    async fn usual() -> Self {
        Self::new(|name| match name {
            "news.example" | "other.example" => vec![PUBLIC],
            "inside.example" => vec![PRIVATE],
            "both.example" => vec![PUBLIC, PRIVATE],
            "translated.example" => vec![PUBLIC, "64:ff9b::a00:1"],
            "loop.example" => vec!["127.0.0.1"],
            "unserved.example" => vec!["11.0.0.2"],
            _ => Vec::new(),
        })
        .await
    }

    async fn fetch(&self, url: &str) -> Result<EgressResponse, EgressError> {
        let url = url.to_owned();
        self.app.inside("fetch", move |egress| Box::pin(egress.get(&url).send())).await
    }
}

#[tokio::test]
async fn only_a_public_host_passes_the_check() {
    let allowed = [
        "https://news.example/a?b",
        "http://news.example:8080",
        "http://11.0.0.1",
        "http://172.32.0.1",
        "http://100.128.0.1",
        "http://[2600::1]",
        "http://[::ffff:11.0.0.1]",
        "http://[64:ff9b::11.0.0.1]",
    ];
    let names = ["http://localhost", "http://a.LOCALHOST.", "http://wiki", "http://db.internal", "http://nas.local."];
    let loopback = ["http://127.0.0.1", "http://127.1", "http://2130706433", "http://0x7f.0.0.1", "http://0177.0.0.1"];
    let private = ["http://10.0.0.1", "http://172.31.255.255", "http://192.168.0.1", "http://169.254.1.1"];
    let special = ["http://0", "http://100.64.0.1", "http://192.0.0.8", "http://198.19.0.1", "http://203.0.113.1"];
    let many = ["http://224.0.0.1", "http://255.255.255.255", "http://[ff02::1]"];
    let v6 = ["http://[::]", "http://[::1]", "http://[fd00::1]", "http://[fe80::1]", "http://[fec0::1]"];
    let carried = [
        "http://[::ffff:127.0.0.1]",
        "http://[::10.0.0.1]",
        "http://[::ffff:0:10.0.0.1]",
        "http://[64:ff9b::10.0.0.1]",
        "http://[64:ff9b:1::11.0.0.1]",
        "http://[2002:a00:1::]",
        "http://[2002:b00:1::5efe:10.0.0.1]",
        "http://[2001::1]",
        "http://[2600::5efe:10.0.0.1]",
    ];
    let other = ["http://[2001:db8::1]", "ftp://news.example", "http://me@news.example", "http://１２７.0.0.1"];
    let denied = [&names[..], &loopback, &private, &special, &many, &v6, &carried, &other].concat();
    assert_verdicts(&World::usual().await.app, "fetch", &allowed, &denied).await;
}

#[tokio::test]
async fn a_name_is_judged_by_all_of_its_addresses() {
    let world = World::usual().await;
    assert_eq!(world.fetch("http://news.example/a").await.unwrap().status(), 200);
    for name in ["inside", "both", "translated", "loop"] {
        let error = world.fetch(&format!("http://{name}.example/")).await.unwrap_err();
        let expected = format!("http://{name}.example is not a public address");
        assert_eq!((error.kind(), format!("{error:#}")), (Denied, expected));
    }
    assert_eq!((world.outside.lines(), world.inside.lines()), (vec!["GET /a".to_owned()], vec![]));
}

#[tokio::test]
async fn each_redirect_is_judged_too() {
    let world = World::usual().await;
    let followed = world.fetch("http://news.example/redirect/302?http://other.example/b").await.unwrap();
    assert_eq!(followed.url(), "http://other.example/b");
    for target in ["http://inside.example/", "http://both.example/", &world.inside.url] {
        let error = world.fetch(&format!("http://news.example/redirect/307?{target}")).await.unwrap_err();
        assert!(error.kind() == Denied && error.to_string().starts_with("a redirect was not followed"), "{error}");
    }
    assert!(world.inside.lines().is_empty());
}

#[tokio::test]
async fn a_name_that_changes_its_answer_is_resolved_once_for_a_connection() {
    let lookups = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&lookups);
    let world =
        World::new(move |_| vec![if counter.fetch_add(1, Ordering::Relaxed) == 0 { PUBLIC } else { PRIVATE }]).await;
    // A body that is not read to its end leaves no connection to use again.
    assert_eq!(
        world.fetch("http://shifty.example/endless").await.unwrap_err().kind(),
        tool_core::EgressErrorKind::TooLarge
    );
    assert_eq!(world.fetch("http://shifty.example/").await.unwrap_err().kind(), Denied);
    assert_eq!((lookups.load(Ordering::Relaxed), world.outside.lines().len(), world.inside.lines().len()), (2, 1, 0));
}

#[tokio::test]
async fn an_own_site_is_not_part_of_the_open_web() {
    let world = World::usual().await;
    assert_eq!(world.app.get(world.inside.at("/own")).await.unwrap().status(), 200);
    assert_eq!(world.fetch(&world.inside.at("/open")).await.unwrap_err().kind(), Denied);
    assert_eq!(world.inside.lines(), ["GET /own"]);
}

#[tokio::test]
async fn a_simulated_web_reaches_nothing_that_it_does_not_list() {
    let world = World::usual().await;
    let by_port = format!("http://news.example:{}/", world.inside.port());
    for url in [&by_port, "http://unserved.example/", "http://unknown.example/"] {
        assert_eq!(world.fetch(url).await.unwrap_err().kind(), Transport, "{url}");
    }
    assert!(world.inside.lines().is_empty() && world.outside.lines().is_empty());
}

#[tokio::test]
#[should_panic = "has its web already"]
async fn a_gates_web_cannot_be_replaced() {
    SimulatedWeb::new(|_| Vec::new()).install(&World::usual().await.app.gate);
}
