//! The commands, the review page and the MCP server as their users meet them, at two sizes.

mod commands;
mod desk;
mod mcp;
mod page;
mod site;

use std::time::{Duration, Instant};

pub use self::commands::run_if_asked;
use self::site::Site;
use crate::Figure;
use crate::race::{median, runtime};

/// How many times as long the large size may take: where the work need not grow, and where all the input is read.
const FLAT: f64 = 2.0;
const LINEAR: f64 = 12.0;

/// A row has the most rounds, unless its time is up after the fewest.
const FEWEST_ROUNDS: usize = 3;
const MOST_ROUNDS: usize = 15;
const TIME_PER_ROW: Duration = Duration::from_secs(1);

pub fn figures() -> Vec<Figure> {
    runtime().block_on(async {
        let mut sites = [Site::seed(1).await, Site::seed(10).await];
        let mut figures = page::figures(&mut sites).await;
        figures.extend(mcp::figures(&sites).await);
        figures.extend(commands::figures(&mut sites).await);
        figures
    })
}

/// Times `ask` on the small input and the large one in turn. The first round only warms the caches.
async fn row<T>(work: &str, most: f64, inputs: &mut [T; 2], ask: impl AsyncFn(&mut T) -> Answer) -> Figure {
    eprintln!("Timing: {work}");
    let (start, mut samples) = (Instant::now(), [Vec::new(), Vec::new()]);
    for round in 0..=MOST_ROUNDS {
        for (input, samples) in inputs.iter_mut().zip(&mut samples) {
            let took = ask(input).await.took;
            samples.extend((round > 0).then_some(took.as_secs_f64() * 1e3));
        }
        if round >= FEWEST_ROUNDS && start.elapsed() > TIME_PER_ROW {
            break;
        }
    }
    let [small, large] = samples.map(median);
    Figure::ratio(work.to_owned(), large, small, "ms", most)
}

/// What an interface said, and how long that took by the wall clock.
struct Answer {
    text: String,
    took: Duration,
}

impl Answer {
    async fn of(asking: impl Future<Output = String>) -> Self {
        let start = Instant::now();
        Self { text: asking.await, took: start.elapsed() }
    }

    #[track_caller]
    fn says(self, words: &str) -> Self {
        assert!(self.text.contains(words), "no {words:?} in {:.3000}", self.text);
        self
    }

    #[track_caller]
    fn repeats(self, words: &str, times: usize) -> Self {
        assert_eq!(self.text.matches(words).count(), times, "{words:?} in {:.3000}", self.text);
        self
    }
}
