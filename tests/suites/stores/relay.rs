//! A relay between a store and the test's own PostgreSQL, which fails as a network does.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::place::{Place, Store};

pub struct Relay {
    url: String,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    /// While set, every connection is closed.
    down: watch::Sender<bool>,
    /// The next message that holds this text is executed, its answer is lost, and the relay goes down.
    fatal: std::sync::Mutex<Option<&'static str>>,
    /// How often the client has asked the server to execute something.
    executions: AtomicUsize,
    bytes_sent: AtomicUsize,
    /// Connections that were made before the latest failover pass nothing on, and stay open.
    failovers: AtomicUsize,
}

/// Whether these bytes from a client end in an `Execute` message and a `Sync`.
fn executes(bytes: &[u8]) -> bool {
    bytes.ends_with(b"S\0\0\0\x04") && holds(bytes, b"E\0\0\0\x09\0")
}

fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

impl Relay {
    pub async fn to(place: &Place) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = place.address.split(['@', '/']).nth(3).unwrap().to_owned();
        let url = place.address.replace(&server, &listener.local_addr().unwrap().to_string());
        let state = Arc::new(State::default());
        let shared = state.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(carry(client, server.clone(), shared.clone()));
            }
        });
        Self { url, state }
    }

    pub async fn open(&self) -> Store {
        Store::open(&self.url).await.unwrap()
    }

    pub fn set_down(&self, down: bool) {
        self.state.down.send_replace(down);
    }

    pub fn fail_over(&self) {
        self.state.failovers.fetch_add(1, SeqCst);
    }

    pub fn lose_the_answer_to(&self, text: &'static str) {
        *self.state.fatal.lock().unwrap() = Some(text);
    }

    pub async fn gone_down(&self) {
        self.state.down.subscribe().wait_for(|down| *down).await.unwrap();
    }

    pub fn bytes_sent(&self) -> usize {
        self.state.bytes_sent.load(SeqCst)
    }

    pub fn executions(&self) -> usize {
        self.state.executions.load(SeqCst)
    }
}

async fn carry(mut client: TcpStream, server: String, state: Arc<State>) -> std::io::Result<()> {
    let mut down = state.down.subscribe();
    if *down.borrow_and_update() {
        return Ok(());
    }
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) = (client.split(), server.split());
    let (doomed, failovers) = (AtomicBool::new(false), state.failovers.load(SeqCst));
    let requests = async {
        let mut buffer = vec![0; 1 << 16];
        while let read @ 1.. = from_client.read(&mut buffer).await? {
            if state.failovers.load(SeqCst) > failovers {
                continue;
            }
            let bytes = &buffer[..read];
            state.bytes_sent.fetch_add(read, SeqCst);
            if executes(bytes) {
                state.executions.fetch_add(1, SeqCst);
                let is_fatal = state.fatal.lock().unwrap().take_if(|text| holds(bytes, text.as_bytes())).is_some();
                doomed.fetch_or(is_fatal, SeqCst);
            }
            to_server.write_all(bytes).await?;
        }
        Ok(())
    };
    let answers = async {
        let mut buffer = vec![0; 1 << 16];
        while let read @ 1.. = from_server.read(&mut buffer).await? {
            if !doomed.load(SeqCst) {
                to_client.write_all(&buffer[..read]).await?;
            } else if buffer[..read].ends_with(b"Z\0\0\0\x05I") {
                // The server is ready again, so it has committed.
                state.down.send_replace(true);
            }
        }
        Ok(())
    };
    tokio::select! {
        ended = requests => ended,
        ended = answers => ended,
        _ = down.changed() => Ok(()),
    }
}
