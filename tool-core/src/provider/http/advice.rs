//! What a provider says about trying again.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

use crate::agent::Retry;
use crate::provider::wire::ReportedError;

/// The provider's advice, or `usual` where it gives none. A delay alone does not make a lasting error worth a retry.
pub(super) fn retry(usual: Retry, headers: &HeaderMap, failure: &ReportedError) -> Retry {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let worthwhile = match header("x-should-retry") {
        Some("true") => true,
        Some("false") => false,
        _ => usual != Retry::Never && !failure.is_out_of_quota(),
    };
    if !worthwhile {
        return Retry::Never;
    }
    (header("retry-after-ms").and_then(seconds).map(|delay| delay / 1000))
        .or_else(|| header("retry-after").and_then(|value| seconds(value).or_else(|| until(value))))
        .or_else(|| seconds(&failure.retry_delay()?))
        .map_or(Retry::WithBackoff, Retry::After)
}

fn seconds(text: &str) -> Option<Duration> {
    let seconds = text.parse::<f64>().ok().filter(|seconds| *seconds >= 0.0)?;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

fn until(date: &str) -> Option<Duration> {
    Some(httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).unwrap_or_default())
}
