//! A server on 127.0.0.1, on a thread of its own, so that none of its time or heap counts as a contender's.

use std::net::{Ipv4Addr, SocketAddr};
use std::thread;

use axum::Router;
use axum::serve::ListenerExt;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpSocket;
use tokio::sync::oneshot;

use crate::race::uncounted_runtime;

pub const MOST_RUNS: usize = 1000;

/// Serves until it is dropped.
pub struct Server {
    address: SocketAddr,
    _stop: oneshot::Sender<()>,
}

impl Server {
    pub fn start(router: Router) -> Self {
        // Both ends of every connection are in this process, and those of the last pass may still be closing.
        let limit = getrlimit(Resource::Nofile);
        let files = limit.current.map(|files| files.max(8 * MOST_RUNS as u64));
        setrlimit(Resource::Nofile, Rlimit { current: files, ..limit }).expect("8,000 open files");

        let socket = TcpSocket::new_v4().expect("a socket");
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).expect("a free port");
        let (address, runtime) = (socket.local_addr().expect("an address"), uncounted_runtime());
        let listener = {
            let _inside = runtime.enter();
            socket.listen(2 * MOST_RUNS as u32).expect("a listener")
        };
        let listener = listener.tap_io(|connection| connection.set_nodelay(true).expect("an open connection"));
        let (stop, stopped) = oneshot::channel();
        thread::spawn(move || {
            runtime.spawn(axum::serve(listener, router).into_future());
            runtime.block_on(stopped)
        });
        Self { address, _stop: stop }
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    pub fn base_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }
}
