//! Types from other crates, and formats declared on plain strings.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Utc, Weekday};

echo_tools! {
    Id => struct Id { id: uuid::Uuid, parent: Option<uuid::Uuid> }
    Link => struct Link { page: url::Url }
    Dates => struct Dates { day: NaiveDate, at: DateTime<Utc>, weekday: Weekday }
    LocalTimes => struct LocalTimes { at: NaiveDateTime, times: Vec<NaiveTime> }
    Addresses => struct Addresses { any: IpAddr, four: Ipv4Addr, six: Ipv6Addr }
    Contact => struct Contact {
        #[schemars(email)]
        email: String,
        #[schemars(url)]
        site: Option<String>,
    }
    Calendar => struct Calendar { days: BTreeMap<String, Vec<NaiveDate>> }
}
