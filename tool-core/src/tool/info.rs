//! A tool's declaration, and how the macros build one.

use std::time::Duration;

use super::ContextNeed;
use super::classified::Proof;
use super::effect::Effect;
use super::remote::{Brought, Pinned, RemoteTool};
use crate::label::{DataClass, GroupInfo, Label, Origin, Sink, Tags, TrustZone};
use crate::support::const_text;

/// What a tool's attributes say. All of it is known at compile time.
// Const code that runs for each tool reads the fields directly: there a call costs more than the work.
#[derive(Debug)]
pub struct ToolInfo {
    name: &'static str,
    pub(crate) name_hash: u32,
    description: &'static str,
    /// A waiting run's digest covers this. It covers a `#[schemars(description)]` through the schema.
    #[cfg_attr(not(feature = "runtime"), expect(dead_code))]
    pub(crate) doc_comment: &'static str,
    pub(crate) type_path: &'static str,
    pub(crate) group: &'static GroupInfo,
    pub(crate) label: Label,
    pub(crate) states_origin: bool,
    /// Of its output, if it is `#[origin(Fields)]`.
    pub(crate) proof: Option<&'static Proof>,
    pub(crate) sink: Option<Sink>,
    reviewed_up_to: Option<&'static Label>,
    calls: &'static [&'static ToolInfo],
    result_bytes: Option<usize>,
    pub(crate) pinned: Option<&'static Pinned>,
    pub(crate) brought: Option<&'static Brought>,
    pub(crate) needs: &'static [ContextNeed],
    /// The arguments that a grant may leave open, by their names in the schema.
    pub(crate) open: &'static [&'static str],
    /// The arguments that are paths, so that a grant for one may cover its folder.
    pub(crate) paths: &'static [&'static str],
    effect: Effect,
    pub(crate) permission: Option<&'static str>,
    timeout: Option<Duration>,
    pub(crate) admin: bool,
    pub(crate) disabled: bool,
    approval: bool,
    /// The name of the function that says which calls need a person.
    pub(crate) needs_approval_if: Option<&'static str>,
    second_person: bool,
    /// The name of the function that says which calls need a second person.
    pub(crate) second_person_if: Option<&'static str>,
    rule: Option<&'static str>,
    even_if_tainted: bool,
}

impl ToolInfo {
    /// The name that models call it by.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// What the model is told of it: its `#[schemars(description = …)]`, or else its doc comment.
    pub const fn description(&self) -> &'static str {
        self.description
    }

    /// Its group.
    pub const fn group(&self) -> &'static GroupInfo {
        self.group
    }

    /// The class of what it returns.
    pub const fn class(&self) -> DataClass {
        self.label.class
    }

    /// The whole label of what it returns, errors and progress included.
    pub const fn label(&self) -> &Label {
        &self.label
    }

    /// Whether it is `#[origin(Fields)]`: all that a third party wrote of its output is
    /// [`Untrusted`](crate::flow::Untrusted). Its [label](Self::label) is a third party's all the same, for wherever
    /// those values are not hidden.
    pub const fn hides_fields(&self) -> bool {
        self.proof.is_some()
    }

    /// The outside party that its arguments reach, if there is one.
    pub const fn sends_to(&self) -> Option<&Sink> {
        self.sink.as_ref()
    }

    /// The class and tags up to which a person who reads the exact arguments may send them, although the conversation
    /// holds more than [its recipient](Self::sends_to) may get. Its origin is `ThirdParty`, which bounds nothing.
    pub const fn reviewed_up_to(&self) -> Option<&Label> {
        self.reviewed_up_to
    }

    /// The tools that its body may call under its own release.
    pub const fn calls(&self) -> &'static [&'static ToolInfo] {
        self.calls
    }

    /// How much of a result the model is shown at once, in place of [`Limits::result_bytes`](crate::Limits::result_bytes).
    pub const fn result_bytes(&self) -> Option<usize> {
        self.result_bytes
    }

    /// The name of the upstream that it lives on, which gets its arguments.
    pub const fn upstream(&self) -> Option<&'static str> {
        match self.pinned {
            Some(pinned) => Some(pinned.upstream),
            None => None,
        }
    }

    /// What its upstream's client needs to know of it.
    pub(crate) const fn as_remote(&self) -> RemoteTool {
        RemoteTool { name: self.name(), effect: self.effect(), pinned: self.pinned }
    }

    /// Whether it calls the tools of the servers that a caller brings.
    pub(crate) const fn calls_brought_tools(&self) -> bool {
        matches!(self.brought, Some(Brought { is_call: true, .. }))
    }

    /// The types that it needs in its caller's context, as its author wrote them.
    pub fn needs(&self) -> impl Iterator<Item = &'static str> {
        self.needs.iter().map(|need| need.name)
    }

    /// The name of the rule that may release its calls without a person.
    pub const fn rule(&self) -> Option<&'static str> {
        self.rule
    }

    /// Whether its rule is asked in a tainted conversation too.
    pub const fn asks_rule_if_tainted(&self) -> bool {
        self.even_if_tainted
    }

    /// Whether only someone other than the caller may release its calls, whatever their arguments.
    pub const fn needs_second_person(&self) -> bool {
        self.second_person
    }

    /// What it changes.
    pub const fn effect(&self) -> Effect {
        self.effect
    }

    /// The permission that an actor needs for it.
    pub const fn permission(&self) -> Option<&'static str> {
        self.permission
    }

    /// Its own timeout. Without the `runtime` feature, or outside tokio, the caller enforces it.
    pub const fn timeout(&self) -> Option<Duration> {
        self.timeout
    }

    /// Whether only admins may use it.
    pub const fn is_admin_only(&self) -> bool {
        self.admin
    }

    /// Whether it is on when no policy switches it.
    pub const fn is_enabled_by_default(&self) -> bool {
        !self.disabled
    }

    /// Whether every call must be released, because it is declared so or the tool writes.
    pub const fn needs_approval(&self) -> bool {
        self.approval || self.second_person || self.effect.is_write()
    }
}

/// How the derive builds a [`ToolInfo`]: one call per attribute that the user wrote.
#[doc(hidden)]
pub struct Declaration(pub ToolInfo);

impl Declaration {
    pub const fn new(
        name: &'static str,
        doc_comment: &'static str,
        type_path: &'static str,
        group: &'static GroupInfo,
        effect: Effect,
    ) -> Self {
        Self(ToolInfo {
            name,
            name_hash: const_text::hash(name),
            description: doc_comment,
            doc_comment,
            type_path,
            group,
            label: Label::new(group.default_class),
            states_origin: false,
            proof: None,
            sink: None,
            reviewed_up_to: None,
            calls: &[],
            result_bytes: None,
            pinned: None,
            brought: None,
            needs: &[],
            open: &[],
            paths: &[],
            effect,
            permission: None,
            timeout: None,
            admin: false,
            disabled: false,
            approval: false,
            needs_approval_if: None,
            second_person: false,
            second_person_if: None,
            rule: None,
            even_if_tainted: false,
        })
    }

    pub const fn description(self, description: &'static str) -> Self {
        Self(ToolInfo { description, ..self.0 })
    }

    pub const fn class(mut self, class: DataClass) -> Self {
        self.0.label.class = class;
        self
    }

    pub const fn origin(mut self, origin: Origin) -> Self {
        (self.0.label.origin, self.0.states_origin) = (origin, true);
        self
    }

    pub const fn fields(self, proof: &'static Proof) -> Self {
        Self(ToolInfo { proof: Some(proof), states_origin: true, ..self.0 })
    }

    pub const fn holds(mut self, tag: &str) -> Self {
        self.0.label.tags.insert(tag);
        self
    }

    pub const fn sends_to(mut self, zone: TrustZone, mut accepted: &[&str]) -> Self {
        let mut accepts = Tags::NONE;
        while let [tag, rest @ ..] = accepted {
            accepts.insert(tag);
            accepted = rest;
        }
        self.0.sink = Some(Sink { zone, accepts });
        self
    }

    pub const fn reviewed_up_to(self, bound: &'static Label) -> Self {
        Self(ToolInfo { reviewed_up_to: Some(bound), ..self.0 })
    }

    pub const fn calls(self, calls: &'static [&'static ToolInfo]) -> Self {
        Self(ToolInfo { calls, ..self.0 })
    }

    pub const fn result_bytes(self, bytes: usize) -> Self {
        Self(ToolInfo { result_bytes: Some(bytes), ..self.0 })
    }

    pub const fn pinned(self, pinned: &'static Pinned) -> Self {
        Self(ToolInfo { pinned: Some(pinned), ..self.0 })
    }

    pub const fn brought(self, brought: &'static Brought) -> Self {
        Self(ToolInfo { brought: Some(brought), ..self.0 })
    }

    pub const fn needs(self, needs: &'static [ContextNeed]) -> Self {
        Self(ToolInfo { needs, ..self.0 })
    }

    pub const fn open(self, open: &'static [&'static str]) -> Self {
        Self(ToolInfo { open, ..self.0 })
    }

    pub const fn paths(self, paths: &'static [&'static str]) -> Self {
        Self(ToolInfo { paths, ..self.0 })
    }

    pub const fn needs_approval_if(self, function: &'static str) -> Self {
        Self(ToolInfo { needs_approval_if: Some(function), ..self.0 })
    }

    pub const fn second_person(self) -> Self {
        Self(ToolInfo { second_person: true, ..self.0 })
    }

    pub const fn second_person_if(self, function: &'static str) -> Self {
        Self(ToolInfo { second_person_if: Some(function), approval: true, ..self.0 })
    }

    pub const fn unattended_if(self, rule: &'static str, even_if_tainted: bool) -> Self {
        Self(ToolInfo { rule: Some(rule), even_if_tainted, ..self.0 })
    }

    pub const fn permission(self, permission: &'static str) -> Self {
        Self(ToolInfo { permission: Some(permission), ..self.0 })
    }

    pub const fn timeout(self, millis: u64) -> Self {
        Self(ToolInfo { timeout: Some(Duration::from_millis(millis)), ..self.0 })
    }

    pub const fn admin(self) -> Self {
        Self(ToolInfo { admin: true, ..self.0 })
    }

    pub const fn disabled(self) -> Self {
        Self(ToolInfo { disabled: true, ..self.0 })
    }

    pub const fn approval(self) -> Self {
        Self(ToolInfo { approval: true, ..self.0 })
    }
}
