//! Contenders that do the same work, and how they are timed.

use std::hint::black_box;
use std::time::{Duration, Instant};

/// Short enough that most samples meet no interrupt.
const SAMPLE: Duration = Duration::from_micros(200);
const TIME_PER_RACE: Duration = Duration::from_secs(2);
const FEWEST_ROUNDS: usize = 15;

pub struct Race {
    pub work: &'static str,
    /// The targets are about the first.
    pub contenders: Vec<Contender>,
    pub targets: Vec<Target>,
}

/// A bound on a race's first contender, against the contender that it names.
#[derive(Clone, Copy)]
pub enum Target {
    TimesFaster(f64, &'static str),
    TimeWithin(f64, &'static str),
    HeapWithin(f64, &'static str),
    NoAllocation,
}

pub struct Contender {
    pub name: &'static str,
    /// How many operations one pass makes.
    pub operations: usize,
    passes: Box<dyn FnMut(u32)>,
}

impl Contender {
    pub fn new<T>(name: &'static str, mut pass: impl FnMut() -> T + 'static) -> Self {
        let passes = Box::new(move |count| (0..count).for_each(|_| drop(black_box(pass()))));
        Self { name, operations: 1, passes }
    }

    /// One pass takes every input in turn.
    pub fn over<I: 'static, T>(name: &'static str, inputs: Vec<I>, operation: impl Fn(&I) -> T + 'static) -> Self {
        let operations = inputs.len();
        let pass = move || inputs.iter().for_each(|input| drop(black_box(operation(black_box(input)))));
        Self { operations, ..Self::new(name, pass) }
    }

    pub fn run(&mut self, passes: u32) {
        (self.passes)(passes);
    }

    fn time(&mut self, passes: u32) -> Duration {
        let start = Instant::now();
        self.run(passes);
        start.elapsed()
    }

    fn passes_per_sample(&mut self) -> u32 {
        let mut passes = 1;
        while self.time(passes).min(self.time(passes)) < SAMPLE {
            passes *= 2;
        }
        passes
    }
}

impl Race {
    /// Nanoseconds per operation, for each contender.
    ///
    /// They take turns, so a slow spell falls on all alike. Noise only adds time, so the figure is the
    /// tenth percentile of the samples.
    pub fn time(&mut self) -> Vec<f64> {
        let passes: Vec<u32> = self.contenders.iter_mut().map(Contender::passes_per_sample).collect();
        let mut samples = vec![Vec::new(); passes.len()];
        let start = Instant::now();
        while start.elapsed() < TIME_PER_RACE || samples[0].len() < FEWEST_ROUNDS {
            for ((contender, &passes), samples) in self.contenders.iter_mut().zip(&passes).zip(&mut samples) {
                // Undoes what the contender before did to the caches.
                contender.run(1);
                let operations = f64::from(passes) * contender.operations as f64;
                samples.push(contender.time(passes).as_nanos() as f64 / operations);
            }
        }
        let tenth_percentile = |mut samples: Vec<f64>| {
            samples.sort_by(f64::total_cmp);
            samples[samples.len() / 10]
        };
        samples.into_iter().map(tenth_percentile).collect()
    }
}

/// Runs a future that never waits, so that no executor is timed.
#[inline]
pub fn now<F: Future>(future: F) -> F::Output {
    match std::pin::pin!(future).poll(&mut std::task::Context::from_waker(std::task::Waker::noop())) {
        std::task::Poll::Ready(output) => output,
        std::task::Poll::Pending => panic!("a contender waited"),
    }
}
