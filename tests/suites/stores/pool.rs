//! How many connections a store opens, and how long a caller waits for one.

use futures_util::FutureExt;
use tool_core::store::RunStore;

use crate::place::Place;

on_both!(a_caller_waits_30_seconds_once_every_connection_is_taken);

async fn a_caller_waits_30_seconds_once_every_connection_is_taken(place: Place) {
    let (store, connections) = (place.open().await, if place.is_postgres() { 8 } else { 4 });
    // A load that is begun and not polled again keeps its connection.
    let hold = || {
        std::iter::repeat_with(|| Box::pin(store.load("a")))
            .find_map(|mut load| (&mut load).now_or_never().is_none().then_some(load))
    };
    let mut held: Vec<_> = (1..connections).map(|_| hold()).collect();
    assert_eq!(store.load("a").await.unwrap(), None);

    held.push(hold());
    tokio::time::pause();
    let error = store.load("a").await.unwrap_err();
    assert!(error.to_string().contains("no connection to the database within 30 seconds"), "{error}");
}
