//! Pages that take a store more than one statement.

use tool_core::store::{Phase, RunQuery, Store};

use crate::cost::add_ended_runs;
use crate::place::Place;

on_both!(a_long_page_is_whole);

async fn a_long_page_is_whole(place: Place) {
    let store = place.open().await;
    add_ended_runs(&place, 600).await;
    let mut query = RunQuery::new(Phase::Ended);
    query.limit = 1000;
    assert_eq!(store.list(&query).await.unwrap().len(), 600);
}
