//! The release and today's library, as two replicas of one application that share their storage.

mod both_ways;
mod refused;

use std::collections::BTreeMap;
use std::sync::Mutex;

mod release {
    use ::released as library;
    include!("application.rs");
}

mod today {
    use ::tool_core as library;
    include!("application.rs");
}

/// What the replicas share. It holds no type of either library.
#[derive(Default)]
pub struct Database {
    runs: Mutex<BTreeMap<String, Row>>,
    trail: Mutex<Vec<String>>,
    refunds: Mutex<Vec<u32>>,
}

#[derive(Clone)]
struct Row {
    revision: u64,
    phase: String,
    owner: Option<String>,
    saved: i64,
    state: String,
}
