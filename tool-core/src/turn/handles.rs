//! Handles in the JSON that a model wrote: expanding them once, and finding out whether each is where it may be.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::conversation::{Aside, Handle, Hidden};
use crate::policy::Limits;
use crate::schema::{PathStep, Takes, ToolSchema};
use crate::support::is_default;
use crate::support::json::{self, Json};

/// How many handles one call can have.
const MOST_HANDLES: usize = 1000;

/// The longest mail address, in bytes.
const LONGEST_NAME: usize = 254;

/// A part of a call's arguments that a third party wrote, and that the model passed on without reading it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HiddenPart {
    /// Where it is, such as `body` or `to.0`.
    pub argument: String,
    /// The text, as it is in that argument. Escape it before showing it.
    pub text: String,
    /// The tool that brought it.
    pub source: String,
    /// What the model wrote in its place.
    pub handle: String,
}

impl HiddenPart {
    /// Its text as it reads inside a JSON string.
    pub(super) fn text_in_json(&self) -> String {
        let quoted = Json::from(self.text.as_str()).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    }
}

/// What the handles in one call's arguments come to.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Expansion {
    /// Whether a handle is where the tool's types do not take it.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) is_misplaced: bool,
    /// Whether the call is judged as if its conversation were tainted.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) taints: bool,
    /// Whether a text has a value that is not public.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) has_private_words: bool,
    /// The values are stored with the conversation, so a resumed run expands the call again.
    #[serde(skip)]
    pub(crate) json: Option<String>,
    #[serde(skip)]
    pub(super) parts: Vec<HiddenPart>,
}

impl Expansion {
    /// There is none if `text` has no handle. Without a schema no place takes one. The error is for the model.
    pub(crate) fn of(
        text: &str,
        aside: &Aside,
        schema: Option<&ToolSchema>,
        limits: &Limits,
    ) -> Result<Option<Self>, String> {
        let parsed =
            (text.len() <= limits.argument_bytes).then(|| json::parse(text, limits.argument_depth.min(127)).ok());
        let Some(root) = parsed.flatten() else {
            let has_handle = Handle::split(text).is_some();
            return if has_handle {
                Err("A handle can only be passed in valid JSON, inside a string.".to_owned())
            } else {
                Ok(None)
            };
        };
        let mut expander = Expander { aside, schema, root: &root, room: limits.argument_bytes, found: Self::default() };
        let expanded = expander.value(&root, &mut Vec::new())?;
        let mut found = expander.found;
        found.parts.dedup();
        Ok((!found.parts.is_empty()).then(|| Self { json: Some(expanded.to_string()), ..found }))
    }
}

struct Expander<'a> {
    aside: &'a Aside,
    schema: Option<&'a ToolSchema>,
    root: &'a Json<'a>,
    /// How many more bytes the values may add.
    room: usize,
    found: Expansion,
}

impl<'a> Expander<'a> {
    fn value(&mut self, value: &'a Json<'a>, path: &mut Vec<PathStep<'a>>) -> Result<Json<'a>, String> {
        let mut inner = |this: &mut Self, step, value| {
            path.push(step);
            let expanded = this.value(value, path);
            path.pop();
            expanded
        };
        Ok(match value {
            Json::Array(items) => {
                let items = items.iter().enumerate().map(|(index, item)| inner(self, PathStep::Index(index), item));
                Json::Array(items.collect::<Result<_, _>>()?)
            }
            Json::Object(members) => {
                let members = members.iter().map(|(key, member)| {
                    Ok((self.text(key, &[PathStep::Key(key)], false)?, inner(self, PathStep::Key(key), member)?))
                });
                Json::Object(members.collect::<Result<_, String>>()?)
            }
            Json::String(text) => Json::String(self.text(text, path, true)?),
            Json::Null | Json::Bool(_) | Json::Number(_) => value.clone(),
        })
    }

    fn text(&mut self, text: &'a str, path: &[PathStep<'_>], is_value: bool) -> Result<Cow<'a, str>, String> {
        if Handle::split(text).is_none() {
            return Ok(text.into());
        }
        let takes = self.schema.filter(|_| is_value).and_then(|schema| schema.untrusted_at(self.root, path));
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, handle, after)) = Handle::split(rest) {
            let value = self.take(handle, path)?;
            let is_whole = rest.len() == text.len() && before.is_empty() && after.is_empty();
            let is_name = is_whole && matches!(takes, Some(Takes::Name(name)) if value.name.as_ref() == Some(name));
            // Any type of the author's counts as a name, even one that was made for prose.
            let is_words = !is_name || value.text.len() > LONGEST_NAME || value.text.contains('\n');
            self.found.is_misplaced |= !is_name && takes != Some(&Takes::Text);
            self.found.has_private_words |= is_words && !value.is_public;
            expanded.extend([before, &value.text]);
            rest = after;
        }
        Ok((expanded + rest).into())
    }

    fn take(&mut self, handle: Handle, path: &[PathStep<'_>]) -> Result<&'a Hidden, String> {
        let Some(value) = self.aside.hidden(handle) else {
            return Err(format!(
                "{handle} stands for nothing in this conversation. Use only handles that a result has shown you."
            ));
        };
        if self.found.parts.len() >= MOST_HANDLES || value.text.len() > self.room {
            return Err("The handles stand for more text than can be passed at once. Pass fewer of them.".to_owned());
        }
        self.room -= value.text.len();
        let steps = path.iter().map(|step| match step {
            PathStep::Key(key) => key[..key.floor_char_boundary(64)].to_owned(),
            PathStep::Index(index) => index.to_string(),
        });
        let (argument, text, source) = (steps.collect::<Vec<_>>().join("."), value.text.clone(), value.source.clone());
        self.found.parts.push(HiddenPart { argument, text, source, handle: handle.to_string() });
        Ok(value)
    }
}
