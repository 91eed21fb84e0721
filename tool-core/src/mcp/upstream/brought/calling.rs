//! The tool that calls a brought server's tool. A call is checked before anyone is asked, and again as it is sent.

use std::time::Duration;

use schemars::Schema;
use serde_json::{Map, Value};

use super::arguments::CallArguments;
use super::reach::BroughtServer;
use super::version;
use crate::call::{Cx, Review, Unsendable, cap};
use crate::conversation::CallStatus;
use crate::gate::{Access, Denial};
use crate::mcp::upstream::answer::AnswerReader;
use crate::mcp::upstream::definition::Definition;
use crate::mcp::upstream::delivery::deliver;
use crate::mcp::upstream::link::{Link, ListedSession};
use crate::schema::decode::{ArgumentLimits, Decoder, Deserializing};
use crate::support::escape;
use crate::support::json::Json;
use crate::tool::{Run, ToolError};

const CHANGED: &str = "The call was not sent: the server does not have this tool in this version. The tool, or the \
    server's address, may have changed. List the server's tools again.";

const UNFIT: &str = "The arguments do not fit the tool's `inputSchema`. List the server's tools to see it.";

/// The most of a complaint about arguments that the model is shown.
const COMPLAINT_BYTES: usize = 4096;

/// The body of the tool that calls.
#[doc(hidden)]
pub async fn call<T: Run>(cx: Cx<'_, T>, call: CallArguments) -> Result<String, ToolError> {
    let (scope, check) = (cx.scope(), SendCheck::of::<T>(&call, cx.scope().access(), true));
    scope.checked(T::INFO, serde_json::to_value(&call)?)?;
    let server = check.server()?;
    let confirm = |_: &Link, session: &ListedSession| {
        let definition = check.definition(&server, session).ok_or_else(changed)?;
        check.arguments(definition, session)?;
        Ok(AnswerReader::new(&call.server, T::INFO.effect(), definition))
    };
    let sent = scope.remote_call(server.contact(), call.arguments.clone());
    Ok(scope.with_images(deliver(sent, server.links, &call.tool, confirm).await?))
}

/// The check before anyone is asked. It passes if the server gives no list in time: failing would call an approval off
/// for a brief outage, and the call is checked again as it is sent.
#[doc(hidden)]
pub fn can_be_sent<'a, T: Run + Clone + Into<CallArguments>>(
    call: &T,
    review: Review<'a, T>,
) -> impl Future<Output = Result<(), ToolError>> + Send + use<'a, T> {
    let (call, access) = (call.clone().into(), review.access());
    let may_quote_server = review.label().covers(T::INFO.label());
    async move {
        let (check, limits) = (SendCheck::of::<T>(&call, access, may_quote_server), access.gate.limits());
        let wait = limits.upstream_wait.min(T::INFO.timeout().unwrap_or(limits.tool_timeout) / 4);
        let server = check.server()?;
        // Another process may have shown the model a newer list than this one has kept.
        for age in [limits.upstream_recheck, Duration::ZERO] {
            let Ok(session) = server.listed(age, wait).await else { return Ok(()) };
            if let Some(definition) = check.definition(&server, &session) {
                return check.arguments(definition, &session);
            }
        }
        Err(changed())
    }
}

/// What an approver is told, unless the author names a preview. A URL's path and query may hold a credential.
#[doc(hidden)]
pub fn preview<T: Run + Clone + Into<CallArguments>>(call: &T, review: Review<'_, T>) -> Option<String> {
    let CallArguments { server, tool, .. } = call.clone().into();
    let origin = BroughtServer::find(review.access(), &server).ok()?.url.origin().ascii_serialization();
    Some(format!("Calls `{}` on the server `{server}`, at {origin}.", escape::line(&tool)))
}

struct SendCheck<'a> {
    call: &'a CallArguments,
    access: &'a Access,
    is_write: bool,
    /// Whether the conversation's label covers the server's words. A refusal does not raise it.
    may_quote_server: bool,
}

impl<'a> SendCheck<'a> {
    fn of<T: Run>(call: &'a CallArguments, access: &'a Access, may_quote_server: bool) -> Self {
        Self { call, access, is_write: T::INFO.effect().is_write(), may_quote_server }
    }

    /// The server, if it is still where it was when the tool was listed.
    fn server(&self) -> Result<BroughtServer<'a>, ToolError> {
        let server = BroughtServer::find(self.access, &self.call.server).map_err(|why| {
            let text = "The call was not sent: there is no server of that name that can be used. List the servers.";
            refusal("unusableServer", CallStatus::NotRun, text, why)
        })?;
        if version::is_at(&self.call.version, &server.url) { Ok(server) } else { Err(changed()) }
    }

    /// The definition that the model was shown, if the server still has it.
    fn definition<'s>(&self, server: &BroughtServer<'_>, session: &'s ListedSession) -> Option<&'s Definition> {
        let definition = session.usable_tools().find(|definition| definition.name == self.call.tool)?;
        (version::of(&server.url, definition) == self.call.version).then_some(definition)
    }

    fn arguments(&self, definition: &Definition, session: &ListedSession) -> Result<(), ToolError> {
        self.conform(definition).map_err(|complaint| {
            let complaint = cap(session.secrets.hide_in_output(complaint), COMPLAINT_BYTES);
            let text = if self.may_quote_server { format!("In `arguments`: {complaint}") } else { UNFIT.to_owned() };
            refusal("invalidArguments", CallStatus::InvalidArguments, &text, complaint)
        })
    }

    /// The server gets exactly what an approver reads, so a form that the decoder would mend is refused.
    fn conform(&self, definition: &Definition) -> Result<(), String> {
        let schema = Schema::try_from(definition.input_schema.clone()).map_err(|error| error.to_string())?;
        let mut decoder = Decoder::new(&schema, Some(Deserializing::of::<Value>()));
        if self.is_write {
            decoder.refuse_unlisted_keys();
        }
        let given = Value::Object(self.call.arguments.clone());
        // The decoder unwraps an object whose only key is the wrapper's. Wrapped once more, any arguments come out whole.
        let wrapped = decoder.model.wrapper.as_ref().map(|key| serde_json::json!({key.to_string(): given}));
        // These arguments have met the limits already, as a part of the call's own.
        let limits = ArgumentLimits { bytes: usize::MAX, depth: usize::MAX };
        let read =
            decoder.decode::<Option<Map<String, Value>>>(&wrapped.as_ref().unwrap_or(&given).to_string(), limits);
        let read = Value::Object(read.map_err(|error| error.to_string())?.unwrap_or_default());
        match Json::from_schema(&read).same(&Json::from_schema(&given)) {
            true => Ok(()),
            false => Err(format!("they are not in the form that the schema has, which would be {read}")),
        }
    }
}

fn changed() -> ToolError {
    let why = "the server's URL or the tool's definition is not the one that the call's version stands for";
    refusal(Denial::ChangedUpstream.as_str(), CallStatus::NotRun, CHANGED, why.to_owned())
}

fn refusal(word: &'static str, status: CallStatus, for_model: &str, why: String) -> ToolError {
    ToolError::for_model(for_model).with_cause(Unsendable { word, status, why: escape::line(&why) })
}
