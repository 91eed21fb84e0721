use std::collections::BTreeSet;

use ops_assistant::tools::StartJob;
use serde_json::json;
use tool_core::testing::call;
use tool_core::{Actor, CallStatus, Denial, Policy, TrustZone};

use crate::{Site, output, sample_policy};

async fn jobs(site: &Site) -> Vec<(String, String)> {
    sqlx::query_as("SELECT source_url, artifacts FROM jobs").fetch_all(site.database()).await.unwrap()
}

#[tokio::test]
async fn it_is_off_until_switched_on_and_then_offered_in_every_zone() {
    let site = Site::new().await;
    for zone in [TrustZone::ExternalGlobal, TrustZone::ExternalEu, TrustZone::PrivateHosted, TrustZone::Local] {
        let decide = |policy| site.access(policy, Actor::user("editor"), zone).decide("start_job");
        assert_eq!(decide(Policy::new()).denial(), Some(Denial::Disabled));
        assert!(decide(sample_policy()).is_offered());
        assert_eq!(decide(sample_policy().with_group_switch("jobs", false)).denial(), Some(Denial::Disabled));
    }
}

#[tokio::test]
async fn it_does_not_run_without_approval() {
    let site = Site::new().await;
    let arguments = json!({ "source_url": "https://example.org/", "artifacts": ["summary"] });
    assert_eq!(site.call(sample_policy(), "start_job", arguments).await.status(), CallStatus::NotApproved);
    assert_eq!(jobs(&site).await, []);
}

#[tokio::test]
async fn it_stores_the_whole_url_and_returns_it_without_query_and_fragment() {
    let site = Site::new().await;
    let url = "https://example.org/report?signature=abc#top";
    let arguments = json!({ "source_url": url, "artifacts": ["slides", "summary", "slides"] });
    assert_eq!(
        output(call::<StartJob>(site.app.clone(), arguments).await),
        json!({ "id": 1, "source_url": "https://example.org/report", "artifacts": ["summary", "slides"] })
    );
    assert_eq!(jobs(&site).await, [(url.to_owned(), r#"["summary","slides"]"#.to_owned())]);
}

#[tokio::test]
async fn every_refusal_is_the_same_fixed_message() {
    let site = Site::new().await;
    let mut messages = BTreeSet::new();
    for (url, artifacts) in [
        ("not a URL", json!(["summary"])),
        ("ftp://example.org/", json!(["summary"])),
        ("https://user@example.org/", json!(["summary"])),
        ("https://:key@example.org/", json!(["summary"])),
        ("https://example.org/", json!([])),
    ] {
        let refused = call::<StartJob>(site.app.clone(), json!({ "source_url": url, "artifacts": artifacts })).await;
        assert!(refused.text().starts_with("No job was started."), "{refused:?}");
        messages.insert(refused.text().to_owned());
    }
    assert_eq!((messages.len(), jobs(&site).await.len()), (1, 0));
}
