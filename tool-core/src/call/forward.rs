//! The way of a call to its upstream.

use std::error::Error;
use std::fmt;

use serde_json::{Map, Value};

use super::contain::Cancel;
use super::cx::Cx;
use super::outcome::Refusal;
use super::scope::Scope;
use crate::conversation::{CallStatus, ToolResult};
use crate::gate::{Access, Denial};
use crate::support::json::{self, Json};
use crate::tool::remote::{Contact, RemoteAnswer, RemoteCall};
use crate::tool::{Run, ToolError, ToolInfo};

/// The body of every upstream tool.
#[doc(hidden)]
pub fn forward<'a, T: Run>(cx: Cx<'a, T>, arguments: Value) -> impl Future<Output = Result<String, ToolError>> + Send {
    cx.scope().forward(T::INFO, arguments)
}

impl Scope<'_> {
    async fn forward(&self, tool: &'static ToolInfo, arguments: Value) -> Result<String, ToolError> {
        let access = self.access();
        let (remote, upstream) = access.gate.remote().zip(tool.upstream()).ok_or(Denial::NotRegistered)?;
        let arguments = match self.checked(tool, arguments)? {
            Value::Object(arguments) => arguments,
            Value::Null => Map::new(),
            _ => return Err(ToolError::literal("The arguments must be a JSON object.")),
        };
        let call = self.remote_call(access.contact(upstream)?, arguments);
        Ok(self.with_images(remote.client.call(call).await?))
    }

    /// This call, as it goes to `contact`.
    pub(crate) fn remote_call<'c>(&'c self, contact: Contact<'c>, arguments: Map<String, Value>) -> RemoteCall<'c> {
        let tool = self.permit.tool();
        let timeout = tool.timeout().unwrap_or(self.access().gate.limits().tool_timeout);
        // An inner call is dropped with the outer one, and has no ending of its own.
        let stopped = self.around.cancellation.0.filter(|_| self.depth == 0).map(Cancel::cancelled);
        RemoteCall { tool: tool.as_remote(), contact, arguments, timeout, stopped }
    }

    /// The call has run, so an image that cannot be passed on is noted in the text, and is no failure.
    pub(crate) fn with_images(&self, RemoteAnswer { mut text, images }: RemoteAnswer) -> String {
        for (media_type, bytes) in images {
            if self.attach_image(media_type, &bytes).is_err() {
                text += &format!("\n[{media_type}, {} bytes, was left out: it is over a limit on images]", bytes.len());
            }
        }
        text
    }

    /// A model's arguments have met the pinned schema. Those that another tool put together have not.
    pub(crate) fn checked(&self, tool: &ToolInfo, arguments: Value) -> Result<Value, ToolError> {
        let canonical = |text: &str| -> Result<String, ToolError> {
            let (gate, (index, _)) =
                (&self.access().gate, self.access().find(tool.name()).ok_or(Denial::NotRegistered)?);
            Ok(gate.toolbox().canonical(index, text, gate.limits())?)
        };
        if self.depth > 0 {
            return Ok(serde_json::from_str(&canonical(&arguments.to_string())?)?);
        }
        // A `Value` has rounded such a number, so the server would not get what an approver saw.
        let has_many_digits = self.arguments.as_bytes().split(|c| !c.is_ascii_digit()).any(|run| run.len() > 18);
        if has_many_digits && json::parse(&canonical(self.arguments)?, 128).is_ok_and(|it| has_long_integer(&it)) {
            return Err(ToolError::literal("The call was not sent: a whole number in it does not fit in 64 bits."));
        }
        Ok(arguments)
    }
}

fn has_long_integer(value: &Json<'_>) -> bool {
    match value {
        Json::Number(text) => {
            !text.contains(['.', 'e', 'E']) && text.parse::<i64>().is_err() && text.parse::<u64>().is_err()
        }
        _ => value.items().iter().chain(value.members().iter().map(|(_, member)| member)).any(has_long_integer),
    }
}

/// The cause of a call that a brought server is never sent, however often it is tried.
#[derive(Debug, Clone)]
pub(crate) struct Unsendable {
    /// For the audit trail.
    pub(crate) word: &'static str,
    pub(crate) status: CallStatus,
    /// For the application.
    pub(crate) why: String,
}

impl fmt::Display for Unsendable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.why)
    }
}

impl Error for Unsendable {}

impl ToolError {
    /// The refusal that this stands for, if a tool on another's server found that the call may not be sent.
    pub(super) fn as_refusal(&self, tool: &'static ToolInfo, access: &Access) -> Option<Refusal> {
        let cause = self.cause()?;
        if tool.upstream().is_some() && cause.downcast_ref() == Some(&Denial::ChangedUpstream) {
            return Some(Refusal::withheld(access, Some(tool), Denial::ChangedUpstream));
        }
        let unsendable = cause.downcast_ref::<Unsendable>().filter(|_| tool.brought.is_some())?;
        let result = ToolResult::new(unsendable.status, self.model_message()?).caused_by(unsendable.clone());
        Some(Refusal::unsendable(tool, unsendable.word, result))
    }
}
