//! The ready-made HTTP server, for clients on the same machine.

use std::io;
use std::pin::pin;
use std::time::Duration;

use axum::serve::Listener;
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;

use super::Server;
use crate::gate::{Actor, Caller, Context};

/// hyper adds its time limit to the clock without a check.
const LONGEST_WAIT: Duration = Duration::from_secs(u32::MAX as u64);

pub(super) async fn serve(server: &Server, mut listener: TcpListener) -> io::Result<()> {
    let address = listener.local_addr()?;
    if !address.ip().to_canonical().is_loopback() {
        let why = format!(
            "{address} is not a loopback address, and this server authenticates nobody; \
             use 127.0.0.1, or mount `Server::http` behind your own authentication"
        );
        return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
    }
    let mut server = server.clone();
    server.stop = server.stop.child_token();
    let _stop_if_dropped = server.stop.clone().drop_guard();
    let service = server.http().with_allowed_host(address.to_string());
    let calls = service.calls.clone();
    let (actor, context) = anonymous(&server.caller);
    let router = Router::new().route_service("/mcp", service).layer((Extension(actor), Extension(context)));

    // `axum::serve` sets no time for a request's head.
    let mut protocol = http1::Builder::new();
    protocol.timer(TokioTimer::new()).header_read_timeout(server.limits.request_time.min(LONGEST_WAIT));
    while let Some((stream, _)) = server.stop.run_until_cancelled(Listener::accept(&mut listener)).await {
        let connection = protocol.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone()));
        let stop = server.stop.clone();
        // Nothing waits for this task: a client that keeps its connection open must not keep the server up.
        tokio::spawn(async move {
            let mut connection = pin!(connection);
            if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _client_gone = connection.await;
            }
        });
    }
    calls.close();
    calls.wait().await;
    Ok(())
}

/// Every client is the anonymous actor of the caller's tenant. A known actor's context is not theirs to use.
fn anonymous(caller: &Caller) -> (Actor, Context) {
    let actor = caller.actor().tenant().into_iter().fold(Actor::anonymous(), Actor::in_tenant);
    let context = if actor == *caller.actor() { caller.context.clone() } else { Context::new() };
    (actor, context)
}
