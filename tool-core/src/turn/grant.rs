//! A release that is given in advance, and which calls it covers.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::folder;
use crate::call::catch;
use crate::gate::Access;
use crate::label::{DataClass, Label, Tag, is_tag_name};
use crate::schema::ToolSchema;
use crate::support::json::Json;
use crate::support::named::named;
use crate::support::{UnknownName, escape, is_default};
use crate::tool::ToolInfo;
use crate::tool::remote::Brought;

/// The size of a grant as JSON, since each step of a run stores it.
const MOST_BYTES: usize = 64 << 10;

/// How many calls the grant releases that a page or a terminal offers with an approval.
const OBVIOUS_TIMES: u32 = 50;

/// Releases calls in advance: for a button, a scheduled job, or a person who says "and again".
///
/// A pinned argument must equal its pin, a path must lie in its folder, and an open argument may be anything.
/// Any other must be absent or its default. It holds in a tainted conversation too, so injected text can use it
/// within those bounds. It expires as an approval does, and lapses when its tool's definition changes.
///
/// ```
/// use serde_json::json;
/// use tool_core::approval::{Grant, Lasts};
///
/// let grant = Grant::new("edit_file").under("path", "src/").leave_open("edits").times(50).lasts(Lasts::Thread);
/// let written = json!({"tool": "edit_file", "under": {"path": "src/"}, "open": ["edits"], "times": 50, "lasts": "thread"});
/// assert_eq!(grant, serde_json::from_value(written)?);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[must_use]
pub struct Grant {
    tool: String,
    #[serde(default)]
    pinned: BTreeMap<String, Value>,
    #[serde(default, skip_serializing_if = "is_default")]
    under: BTreeMap<String, String>,
    #[serde(default)]
    open: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    up_to: Option<DataClass>,
    #[serde(default, skip_serializing_if = "is_default")]
    accepts: BTreeSet<String>,
    #[serde(default = "once")]
    pub(super) times: u32,
    #[serde(default)]
    pub(crate) lasts: Lasts,
}

fn once() -> u32 {
    1
}

/// How long a [`Grant`] lasts, unless it is used up, expires or is revoked before.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Lasts {
    /// Until its run ends.
    #[default]
    Run,
    /// Through the later runs of its thread.
    Thread,
}

named!(Lasts as "lifetime" { Run = "run", Thread = "thread" });

impl Grant {
    /// A grant for one call of this tool without arguments, in one run.
    pub fn new(tool: impl Into<String>) -> Self {
        Self {
            tool: tool.into(),
            pinned: BTreeMap::new(),
            under: BTreeMap::new(),
            open: BTreeSet::new(),
            up_to: None,
            accepts: BTreeSet::new(),
            times: once(),
            lasts: Lasts::Run,
        }
    }

    /// The argument must have this value, once both are decoded.
    pub fn pin(mut self, argument: impl Into<String>, value: impl Into<Value>) -> Self {
        self.pinned.insert(argument.into(), value.into());
        self
    }

    /// The argument, a path or a list of paths, must lie below `folder`: by whole segments that are separated by
    /// `/`, with no `..`. Only the text is compared, so a link can lead elsewhere. In a sink it counts as open.
    pub fn under(mut self, argument: impl Into<String>, folder: impl Into<String>) -> Self {
        self.under.insert(argument.into(), folder.into());
        self
    }

    /// The model may choose the argument, which must be marked `#[tool(open)]`. If the tool sends its
    /// arguments out, that holds only while the conversation is within [`up_to`](Self::up_to).
    pub fn leave_open(mut self, argument: impl Into<String>) -> Self {
        self.open.insert(argument.into());
        self
    }

    /// Covers a sink's open arguments while the conversation is within this class. The default is `PublicContent`.
    /// The sink's own ceiling still holds.
    pub fn up_to(self, class: DataClass) -> Self {
        Self { up_to: Some(class).filter(|&class| class != DataClass::PublicContent), ..self }
    }

    /// Covers a sink's open arguments while the conversation holds this tag too.
    pub fn accepting<T: Tag>(mut self) -> Self {
        self.accepts.insert(T::NAME.to_owned());
        self
    }

    /// Releases this many calls. The default is one.
    pub fn times(self, times: u32) -> Self {
        Self { times, ..self }
    }

    /// Says how long it lasts. The default is one run.
    pub fn lasts(self, lasts: Lasts) -> Self {
        Self { lasts, ..self }
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// What a person must know before they give it, in one sentence. Escape it before showing it.
    pub fn warning(&self) -> String {
        let times = if self.times == 1 { "once more".to_owned() } else { format!("up to {} more times", self.times) };
        let place = if self.lasts == Lasts::Thread { "conversation" } else { "run" };
        let folders: String =
            self.under.iter().map(|(name, folder)| format!(", with any {name} in {folder}")).collect();
        let open: String = self.open.iter().map(|name| format!(", with any {name}")).collect();
        let leaves =
            if self.up_to.is_some() || !self.accepts.is_empty() { ", and so send out private data" } else { "" };
        format!(
            "Any text that the model reads, a stranger's too, can then use {} {times} in this {place} without asking you{folders}{open}{leaves}.",
            self.subject()
        )
    }

    /// Its tool's name. One tool stands for all of the servers that a caller brings, so the pinned one is named too.
    fn subject(&self) -> String {
        match Brought::TARGET.map(|name| self.pinned.get(name).and_then(Value::as_str)) {
            [Some(server), Some(tool), Some(_)] => format!("{} for `{tool}` of the server `{server}`", self.tool),
            _ => self.tool.clone(),
        }
    }
}

#[cfg_attr(not(feature = "runtime"), expect(dead_code))]
impl Grant {
    /// "This tool again in this thread": the same arguments but for the open ones, and any path in the same folder.
    pub(crate) fn like(tool: &ToolInfo, arguments: &str, seen: &Label) -> Option<Self> {
        let mut grant = Self::new(tool.name()).times(OBVIOUS_TIMES).lasts(Lasts::Thread);
        grant.open = tool.open.iter().map(|&name| name.to_owned()).collect();
        for (name, value) in serde_json::from_str::<Map<String, Value>>(arguments).ok()? {
            if let Some(folder) = folder::common_folder(&value).filter(|_| tool.paths.contains(&name.as_str())) {
                grant.open.remove(&name);
                grant.under.insert(name, folder);
            } else if !grant.open.contains(&name) {
                grant.pinned.insert(name, value);
            }
        }
        if tool.sends_to().is_some() {
            grant.accepts = seen.tags().map(str::to_owned).collect();
            grant = grant.up_to(seen.class());
        }
        Some(grant)
    }

    /// Checks it against its tool, and gives it back with each pin as that tool would read it.
    pub(crate) fn checked(mut self, access: &Access) -> Result<Self, String> {
        let (gate, name) = (&access.gate, escape::line(&self.tool));
        let fault = |why: &dyn fmt::Display| format!("the grant for `{name}` is invalid: {why}");
        let known = || gate.tools().iter().map(|tool| tool.name());
        let (index, tool) =
            access.find(&self.tool).ok_or_else(|| fault(&UnknownName::new("tool", &self.tool, known())))?;
        let schema = catch(|| gate.toolbox().schema(index)).map_err(|panic| fault(&panic))?;
        self.check_names(tool, schema).map_err(|why| fault(&why))?;
        for (argument, pin) in &mut self.pinned {
            *pin = schema.canonical_argument(argument, pin, gate.limits().into()).map_err(|error| fault(&error))?;
        }
        Ok(self)
    }

    fn check_names(&self, tool: &ToolInfo, schema: &ToolSchema) -> Result<(), String> {
        let (parameters, mut named) = (schema.parameters(), BTreeSet::new());
        for argument in self.pinned.keys().chain(self.under.keys()).chain(&self.open) {
            if !parameters.iter().any(|(known, _)| known == argument) {
                return Err(UnknownName::new("argument", argument, parameters.iter().map(|(it, _)| &**it)).to_string());
            }
            if !named.insert(argument) {
                let both = if self.under.contains_key(argument) {
                    "under a folder and pinned or open"
                } else {
                    "pinned and open"
                };
                return Err(format!("`{argument}` is both {both}"));
            }
        }
        if let Some(argument) = self.open.iter().find(|argument| !tool.open.contains(&argument.as_str())) {
            Err(format!("`{argument}` is not marked `#[tool(open)]`; pin it"))
        } else if let Some((argument, _)) = self.under.iter().find(|(_, it)| it.is_empty() || !folder::is_folder(it)) {
            Err(format!("the folder of `{argument}` must be a path with `/` between its names, and no `..` or `~`"))
        } else if let Some(tag) = self.accepts.iter().find(|tag| !is_tag_name(tag)) {
            Err(format!("`{}` is not a tag's name", escape::line(tag)))
        } else if tool.calls_brought_tools() && !Brought::TARGET.iter().all(|&name| self.pinned.contains_key(name)) {
            Err("it must pin `server`, `tool` and `version`; `upstream::version_of` gives the last".to_owned())
        } else if self.times == 0 {
            Err("`times` must be at least 1".to_owned())
        } else if serde_json::to_string(self).is_ok_and(|json| json.len() > MOST_BYTES) {
            Err("a grant may take 64 KiB as JSON".to_owned())
        } else {
            Ok(())
        }
    }
}

impl Grant {
    /// Whether it covers a call of its tool with these canonical arguments, or else why not. No value is quoted.
    pub(crate) fn covers(&self, arguments: &Map<String, Value>, access: &Access, seen: &Label) -> Result<(), String> {
        let (index, tool) = access.find(&self.tool).ok_or("its tool is gone")?;
        let default = |name: &str| access.gate.toolbox().schema(index).default_argument(name);
        let given = |name: &str| arguments.get(name).cloned().or_else(|| default(name));
        if let Some((name, _)) =
            self.pinned.iter().find(|(name, pin)| !given(name).is_some_and(|value| same(&value, pin)))
        {
            return Err(format!("`{name}` differs from the value that it pins"));
        }
        if let Some((name, folder)) =
            self.under.iter().find(|(name, it)| !given(name).is_some_and(|value| folder::is_under(&value, it)))
        {
            return Err(format!("`{name}` is not in `{}`", escape::line(folder)));
        }
        let unpinned = arguments.iter().filter(|(name, _)| !self.pinned.contains_key(*name));
        for (name, _) in unpinned.filter(|(name, value)| !default(name).is_some_and(|default| same(&default, value))) {
            let is_open = self.open.contains(name) && tool.open.contains(&name.as_str());
            if !is_open && !self.under.contains_key(name) {
                return Err(format!("it neither pins `{}` nor leaves it open", escape::line(name)));
            }
            // What the model puts in an open argument of a sink leaves, so it must have had no more than this to put there.
            if tool.sends_to().is_some() {
                self.bounds(seen)
                    .map_err(|held| format!("`{name}` is open and leaves, and the conversation holds {held}"))?;
            }
        }
        Ok(())
    }

    /// The error is the part of `seen` that is beyond this grant.
    fn bounds(&self, seen: &Label) -> Result<(), String> {
        if seen.class().is_above(self.up_to.unwrap_or(DataClass::PublicContent)) {
            return Err(format!("{}, which is above its `upTo`", seen.class()));
        }
        let unaccepted = seen.tags().find(|tag| !self.accepts.contains(*tag));
        unaccepted.map_or(Ok(()), |tag| Err(format!("the tag `{}`, which is not in its `accepts`", escape::line(tag))))
    }
}

fn same(a: &Value, b: &Value) -> bool {
    Json::from_schema(a).same(&Json::from_schema(b))
}

// Pins are arguments, which stay out of logs.
impl fmt::Debug for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grant").field("tool", &self.tool).finish_non_exhaustive()
    }
}
