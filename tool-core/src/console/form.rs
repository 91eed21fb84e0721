//! The fields of a query string or of a posted form.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;

use super::Console;

const TIME_TO_SEND: Duration = Duration::from_secs(30);
const MOST_FIELDS: usize = 1024;
const FIELDS_PER_CALL: usize = 4;

#[derive(Default)]
pub(super) struct Fields(HashMap<String, String>);

pub(super) type FormRefusal = (StatusCode, String);

impl Fields {
    fn parse(text: &[u8], most: usize) -> Result<Self, FormRefusal> {
        let refuse = |why: &str| Err((StatusCode::BAD_REQUEST, format!("Refused: {why}. Nothing was done.\n")));
        let mut fields = HashMap::new();
        for (name, value) in form_urlencoded::parse(text) {
            // A browser sends every line break as CR LF.
            if fields.insert(name.into_owned(), value.replace("\r\n", "\n")).is_some() {
                return refuse("a field was sent twice");
            }
            if fields.len() > most {
                return refuse("the form has too many fields");
            }
        }
        Ok(Self(fields))
    }

    pub(super) fn of_query(query: &str) -> Result<Self, FormRefusal> {
        Self::parse(query.as_bytes(), MOST_FIELDS)
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// A field that is missing counts as empty.
    pub(super) fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    pub(super) fn filled(&self, name: &str) -> Option<&str> {
        self.get(name).filter(|value| !value.is_empty())
    }
}

impl FromRequest<Arc<Console>> for Fields {
    type Rejection = FormRefusal;

    async fn from_request(request: Request, console: &Arc<Console>) -> Result<Self, FormRefusal> {
        let limits = console.agent.gate().limits();
        // A byte of the arguments can come back as eight: `%5Cu007f`.
        let bytes = limits.argument_bytes.saturating_mul(8).saturating_add(64 << 10);
        match tokio::time::timeout(TIME_TO_SEND, axum::body::to_bytes(request.into_body(), bytes)).await {
            Ok(Ok(body)) => {
                Self::parse(&body, MOST_FIELDS.saturating_add(limits.calls_per_turn.saturating_mul(FIELDS_PER_CALL)))
            }
            Ok(Err(_)) => {
                let why = format!("Refused: the form was cut off, or has over {bytes} bytes. Nothing was done.\n");
                Err((StatusCode::PAYLOAD_TOO_LARGE, why))
            }
            Err(_) => {
                Err((StatusCode::REQUEST_TIMEOUT, "Refused: the form came too slowly. Nothing was done.\n".into()))
            }
        }
    }
}
