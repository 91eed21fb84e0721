//! What a long thread costs its database.

use tool_core::{Actor, Agent, Model, ModelError, ModelRequest, Reply};

use crate::database::Database;
use crate::race::{Clock, median, runtime};
use crate::{Figure, approval};

const MESSAGES: usize = 1000;
/// A message and its answer have this many bytes each.
const HALF_EXCHANGE: usize = 512;
/// How many neighbouring messages a figure is taken from, since only some of them split a page.
const WINDOW: usize = 20;

/// A stand-in for a model, which answers each message with as much text.
struct Scripted;

impl Model for Scripted {
    async fn send(&self, request: ModelRequest<'_>) -> Result<Reply, ModelError> {
        Ok(Reply::new(text(request.conversation().messages().len())))
    }
}

fn text(number: usize) -> String {
    format!("{number:04} {}", "We are open from nine to five. ".repeat(20))[..HALF_EXCHANGE].to_owned()
}

pub fn figures() -> Vec<Figure> {
    runtime().block_on(async {
        let mut figures = Vec::new();
        for database in Database::each().await {
            figures.extend(long_thread(&database).await);
        }
        figures
    })
}

async fn long_thread(database: &Database) -> [Figure; 3] {
    let agent = database.attach(Agent::new(approval::gate(), Scripted)).await;
    let thread = agent.thread(approval::caller(Actor::user("editor")), "long");
    let (empty, mut written, mut times) = (database.size().await, Vec::new(), Vec::new());
    for number in 0..MESSAGES {
        let exchange = async {
            let start = Clock::Process.now();
            let outcome = thread.send(text(number)).await.expect("an answer");
            times.push((Clock::Process.now() - start).as_secs_f64() * 1e3);
            assert_eq!(outcome.answer(), Some(&*text(2 * number + 1)), "the model got the whole history");
        };
        written.push(database.written_by(exchange).await);
    }

    let name = database.name();
    let stored = (database.size().await - empty) as f64 / MESSAGES as f64 / 1000.0;
    let mean_kb = |bytes: &[f64]| bytes.iter().sum::<f64>() / bytes.len() as f64 / 1000.0;
    let (early_kb, late_kb) = (mean_kb(&written[..WINDOW]), mean_kb(&written[MESSAGES - WINDOW..]));
    let early_ms = median(times[MESSAGES / 10 - WINDOW / 2..][..WINDOW].to_vec());
    let late_ms = median(times[MESSAGES - WINDOW..].to_vec());
    [
        Figure {
            work: format!("{name}: stored for each exchange of 1 KB, at 1,000 messages"),
            target: "under 4 KB".to_owned(),
            measured: format!("{stored:.2} KB"),
            is_met: stored < 4.0,
        },
        Figure::ratio(format!("{name}: a message's writes at 1,000, against at 10"), late_kb, early_kb, "KB", 1.2),
        Figure::ratio(format!("{name}: a message's CPU time at 1,000, against at 100"), late_ms, early_ms, "ms", 12.0),
    ]
}
