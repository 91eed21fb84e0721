//! A quiet tenant's approvals, while another tenant's keep the same agent and store as busy as they can.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tokio::runtime::Builder;
use tokio::task::JoinSet;
use tool_core::{Agent, Conversation};

use crate::database::Database;
use crate::race::median;
use crate::{Figure, approval};

/// How many runs the other tenant has under way at all times.
const FLOOD: usize = 500;
const SAMPLES: usize = 31;
/// Between two samples, so that they do not fall into step with the flood.
const PAUSE: Duration = Duration::from_millis(10);

pub fn figures() -> Vec<Figure> {
    // As a server would have it: with one thread, the executor's queue would be all that is measured.
    Builder::new_multi_thread().enable_all().build().expect("a runtime").block_on(async {
        let mut figures = Vec::new();
        for database in Database::each().await {
            let agent = database.attach(approval::agent()).await;
            let (idle, flooded) = (quiet_cycle(&agent).await, beside_a_flood(&agent).await);
            let work = format!("{}: a quiet tenant's cycle beside a flood, against idle", database.name());
            figures.push(Figure::ratio(work, flooded, idle, "ms", 5.0));
        }
        figures
    })
}

async fn beside_a_flood(agent: &Agent) -> f64 {
    let is_over = Arc::new(AtomicBool::new(false));
    let flood = std::iter::repeat_n((agent.clone(), is_over.clone()), FLOOD).map(|(agent, is_over)| async move {
        while !is_over.load(Ordering::Relaxed) {
            approval::cycle(&agent, "loud", Conversation::new()).await;
        }
    });
    let flood: JoinSet<()> = flood.collect();
    let time = quiet_cycle(agent).await;
    is_over.store(true, Ordering::Relaxed);
    flood.join_all().await;
    time
}

/// The median, in milliseconds. Each cycle is a task, as a request would be.
async fn quiet_cycle(agent: &Agent) -> f64 {
    let mut times = Vec::new();
    for agent in std::iter::repeat_n(agent.clone(), SAMPLES) {
        tokio::time::sleep(PAUSE).await;
        let start = Instant::now();
        tokio::spawn(async move { approval::cycle(&agent, "quiet", Conversation::new()).await })
            .await
            .expect("no panic");
        times.push(start.elapsed().as_secs_f64() * 1e3);
    }
    median(times)
}
