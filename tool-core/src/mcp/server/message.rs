//! A client's message before rmcp reads it.
//!
//! rmcp parses arguments into a map, which drops a repeated key and rounds a long number. So the
//! arguments are lifted out as text, and reach the same decoder and limits as any model's.

use std::borrow::Cow;
use std::sync::Arc;

use rmcp::ErrorData;
use rmcp::model::{RequestId, ServerJsonRpcMessage};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use tokio::sync::{OwnedSemaphorePermit, watch};

use crate::gate::{Caller, Gate};
use crate::support::json_size::{MESSAGE_VALUES, count_values};

/// The values that a message may hold beside a call's arguments. rmcp builds several copies of these, and keeps
/// some for as long as the request or its session lasts.
const ENVELOPE_VALUES: usize = 2_000;

/// What a transport knows of a request that rmcp does not carry.
#[derive(Clone)]
pub(super) struct Arrival {
    /// The server's caller, with this request's actor and context.
    pub(super) caller: Caller,
    pub(super) arguments: Option<Arc<str>>,
    /// The policy's changes since the request came in.
    pub(super) changes: watch::Receiver<()>,
    /// Whether other messages can reach the client before the reply.
    pub(super) streams: bool,
    /// On stdio, the request's place among those being served.
    pub(super) _place: Option<Arc<OwnedSemaphorePermit>>,
}

impl Arrival {
    pub(super) fn new(gate: &Gate, caller: Caller, arguments: Option<Arc<str>>) -> Self {
        Self { caller, arguments, changes: gate.policy_changes(), streams: true, _place: None }
    }
}

pub(super) struct IncomingMessage {
    /// The message, with `{}` for a call's arguments.
    pub(super) json: String,
    pub(super) arguments: Option<Arc<str>>,
    pub(super) id: Option<RequestId>,
    pub(super) method: Option<String>,
}

/// The answer to a message that cannot be served.
pub(super) struct RpcRefusal(pub(super) ErrorData, pub(super) Option<RequestId>);

impl From<RpcRefusal> for ServerJsonRpcMessage {
    fn from(RpcRefusal(error, id): RpcRefusal) -> Self {
        Self::error(error, id)
    }
}

#[derive(Deserialize)]
struct Envelope<'a> {
    id: Option<RequestId>,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct CallParams<'a> {
    /// Named only so that a second one is refused.
    #[serde(rename = "name")]
    _name: Option<IgnoredAny>,
    #[serde(borrow, default, deserialize_with = "even_null")]
    arguments: Option<&'a RawValue>,
}

fn even_null<'de, D: Deserializer<'de>>(value: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(value).map(Some)
}

impl IncomingMessage {
    pub(super) fn read(bytes: &[u8]) -> Result<Self, RpcRefusal> {
        let text = serde_json::from_slice::<&RawValue>(without_bom(bytes))
            .map_err(|error| {
                RpcRefusal(ErrorData::parse_error(format!("the message is not JSON: {error}"), None), None)
            })?
            .get();
        if !text.starts_with('{') {
            return Err(invalid("a message must be one JSON object; batches are not served", None));
        }
        let Envelope { id, method, params } = serde_json::from_str(text)
            .map_err(|_| invalid("`id`, `method` or `params` is repeated or of the wrong type", None))?;
        let arguments = match params.map(RawValue::get).filter(|_| method.as_deref() == Some("tools/call")) {
            Some(params) => {
                arguments(params).map_err(|why| RpcRefusal(ErrorData::invalid_params(why, None), id.clone()))?
            }
            None => None,
        };
        if count_values(text.as_bytes()) > MESSAGE_VALUES {
            return Err(invalid(format!("the message holds more than {MESSAGE_VALUES} JSON values"), id));
        }
        let json = arguments.map_or_else(|| text.to_owned(), |arguments| without_arguments(text, arguments));
        if count_values(json.as_bytes()) > ENVELOPE_VALUES {
            let why = format!("the message holds more than {ENVELOPE_VALUES} JSON values beside a call's arguments");
            return Err(invalid(why, id));
        }
        Ok(Self { json, arguments: arguments.filter(|arguments| *arguments != "null").map(Arc::from), id, method })
    }
}

/// `arguments` is a slice of `message`, as a borrowed raw value always is.
fn without_arguments(message: &str, arguments: &str) -> String {
    let start = arguments.as_ptr().addr() - message.as_ptr().addr();
    [&message[..start], "{}", &message[start + arguments.len()..]].concat()
}

fn arguments(params: &str) -> Result<Option<&str>, &'static str> {
    if !params.starts_with('{') {
        return Err("`params` must be an object");
    }
    let params: CallParams = serde_json::from_str(params).map_err(|_| "`name` or `arguments` is repeated")?;
    match params.arguments.map(RawValue::get) {
        Some(arguments) if !arguments.starts_with('{') && arguments != "null" => Err("`arguments` must be an object"),
        arguments => Ok(arguments),
    }
}

pub(super) fn invalid(why: impl Into<Cow<'static, str>>, id: Option<RequestId>) -> RpcRefusal {
    RpcRefusal(ErrorData::invalid_request(why, None), id)
}

/// Refuses a message of which only `start` was kept. Its id is known if it precedes the `params`.
pub(super) fn too_long(start: &[u8], limit: usize) -> RpcRefusal {
    #[derive(Deserialize)]
    struct Head {
        id: RequestId,
    }
    let start = String::from_utf8_lossy(without_bom(start));
    let head = start.split_once(r#""params""#).map(|(head, _)| format!(r#"{head}"params":0}}"#));
    let id = head.and_then(|head| serde_json::from_str::<Head>(&head).ok()).map(|head| head.id);
    invalid(format!("the message is longer than {limit} bytes"), id)
}

pub(super) fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}
