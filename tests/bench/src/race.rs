//! Contenders that do the same work, and how they are timed.

use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};
use tokio::runtime::{Builder, Runtime};

/// Short enough that most samples meet no interrupt.
const SAMPLE: Duration = Duration::from_micros(200);
const TIME_PER_RACE: Duration = Duration::from_secs(2);
const FEWEST_ROUNDS: usize = 15;
/// No round starts after this, however few there have been.
const LONGEST_RACE: Duration = Duration::from_secs(15);
/// A pass that takes this long warms the caches for itself.
const LONG_PASS: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq)]
pub enum Clock {
    /// The CPU time of the racing thread, the kernel's share included. Other load hardly changes it.
    Thread,
    /// The CPU time of all threads but the scripted model's, for work that SQLite's threads share.
    Process,
    /// For work that waits for a disk or another process.
    Wall,
}

impl Clock {
    pub fn now(self) -> Duration {
        let read = |id| Duration::try_from(clock_gettime(id)).expect("a time after the clock's start");
        match self {
            Self::Thread => read(ClockId::ThreadCPUTime),
            Self::Process => {
                let uncounted = Duration::from_nanos(UNCOUNTED.load(Ordering::Relaxed));
                read(ClockId::ProcessCPUTime) - uncounted
            }
            Self::Wall => read(ClockId::Monotonic),
        }
    }
}

pub struct Race {
    pub work: String,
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

    fn time(&mut self, passes: u32, clock: Clock) -> Duration {
        let start = clock.now();
        self.run(passes);
        clock.now().saturating_sub(start)
    }

    /// How many passes come before a sample, and how many are in it.
    fn plan(&mut self, clock: Clock) -> (u32, u32) {
        if self.time(1, clock) > LONG_PASS {
            return (0, 1);
        }
        let mut passes = 1;
        while self.time(passes, clock).min(self.time(passes, clock)) < SAMPLE {
            passes *= 2;
        }
        (1, passes)
    }
}

impl Race {
    /// Nanoseconds per operation, for each contender.
    ///
    /// They take turns, so a slow spell falls on all alike. Noise only adds time, so the figure is the
    /// tenth percentile of the samples.
    pub fn time(&mut self, clock: Clock) -> Vec<f64> {
        let plans: Vec<_> = self.contenders.iter_mut().map(|contender| contender.plan(clock)).collect();
        let mut samples = vec![Vec::new(); plans.len()];
        let start = Instant::now();
        while start.elapsed() < if samples[0].len() < FEWEST_ROUNDS { LONGEST_RACE } else { TIME_PER_RACE } {
            for ((contender, &(warming, passes)), samples) in self.contenders.iter_mut().zip(&plans).zip(&mut samples) {
                // Undoes what the contender before did to the caches.
                contender.run(warming);
                let operations = f64::from(passes) * contender.operations as f64;
                samples.push(contender.time(passes, clock).as_nanos() as f64 / operations);
            }
        }
        // The server may report its time a sample late, so on this clock noise goes both ways.
        if clock == Clock::Process {
            return samples.into_iter().map(median).collect();
        }
        let tenth_percentile = |mut samples: Vec<f64>| {
            samples.sort_by(f64::total_cmp);
            samples[samples.len() / 10]
        };
        samples.into_iter().map(tenth_percentile).collect()
    }
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The nanoseconds of CPU time that [`Clock::Process`] leaves out.
static UNCOUNTED: AtomicU64 = AtomicU64::new(0);

/// For the thread of a server that stands in for a provider. Whenever it falls idle, its time is taken off the process's.
pub fn uncounted_runtime() -> Runtime {
    thread_local!(static REPORTED: Cell<Duration> = const { Cell::new(Duration::ZERO) });
    let report = || {
        let now = Clock::Thread.now();
        UNCOUNTED.fetch_add((now - REPORTED.replace(now)).as_nanos() as u64, Ordering::Relaxed);
    };
    Builder::new_current_thread().enable_all().on_thread_park(report).build().expect("a runtime")
}

/// One thread, so that the thread's clock and heap count see all that a contender does.
pub fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().expect("a runtime")
}

/// Runs a future that never waits, so that no executor is timed.
#[inline]
pub fn now<F: Future>(future: F) -> F::Output {
    match std::pin::pin!(future).poll(&mut std::task::Context::from_waker(std::task::Waker::noop())) {
        std::task::Poll::Ready(output) => output,
        std::task::Poll::Pending => panic!("a contender waited"),
    }
}
