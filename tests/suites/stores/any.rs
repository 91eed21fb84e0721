//! A store that is named by a setting.

use tool_core::store::{AnyStore, Store};
use tool_core_tests::stores::SaveWhole;

use crate::place::{Place, stored};

on_both!(each_spelling_of_a_place_opens_one_store, closing_a_store_closes_its_clones);

async fn each_spelling_of_a_place_opens_one_store(place: Place) {
    let run = stored("a", 1, "{}");
    place.open().await.save(&run).await.unwrap();

    let (address, schemes) = match place.address.strip_prefix("postgres://") {
        Some(address) => (address, &["postgres://", "postgresql://"][..]),
        None => (place.address.as_str(), &["", "sqlite:", "sqlite://"][..]),
    };
    for scheme in schemes {
        let store = AnyStore::open(format!("{scheme}{address}")).await.unwrap();
        assert_eq!(store.load("a").await.unwrap().as_ref(), Some(&run), "{scheme}");
    }
}

async fn closing_a_store_closes_its_clones(place: Place) {
    let store = AnyStore::open(&place.address).await.unwrap();
    store.clone().close().await;
    assert!(store.load("a").await.is_err());
}

#[tokio::test]
async fn the_url_of_another_database_is_refused_and_not_repeated() {
    let error = AnyStore::open("mysql://app:hunter2@127.0.0.1:1/runs").await.unwrap_err();
    let told = format!("{error} {error:?}");
    assert!(told.contains("the path of a SQLite file, or a postgres:// URL") && !told.contains("hunter2"), "{told}");
}
