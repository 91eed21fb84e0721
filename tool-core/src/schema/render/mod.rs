//! The one walker that writes a model as a schema, within what a [`Profile`] allows.

pub(super) mod change;
mod containers;
pub(super) mod profile;
mod recursion;

use self::change::{Change, ChangeKind};
use self::profile::{Choices, Null, Profile};
use crate::schema::shape::rules::Constraint;
use crate::schema::shape::{Choice, Node, Shape, ShapeId, ShapeModel, Union};
use crate::support::json::{Json, Kind, OwnedJson};

pub(crate) struct Rendered {
    pub(crate) schema: OwnedJson,
    pub(crate) changes: Vec<Change>,
    /// The first thing that the profile cannot express. The schema is then not for use.
    pub(crate) unfit: Option<Change>,
}

/// Renders the root as an object: as it is, or inside the property `wrapper`.
pub(crate) fn render(tool: &'static str, model: &ShapeModel, wrapper: Option<&str>, profile: &Profile) -> Rendered {
    let mut renderer = Renderer {
        tool,
        model,
        profile,
        path: String::new(),
        contested: false,
        reshapings: 0,
        met: Vec::new(),
        changes: Vec::new(),
        unfit: None,
    };
    if let Some(doubt) = model.doubt {
        renderer.record(ChangeKind::Unsupported, doubt);
    }
    let mut root = renderer.root(wrapper);
    renderer.define(&mut root);
    Rendered { schema: root.finish(""), changes: renderer.changes, unfit: renderer.unfit }
}

struct Renderer<'a> {
    tool: &'static str,
    model: &'a ShapeModel,
    profile: &'a Profile,
    path: String,
    /// Inside a union where a reshaped value could be read as another branch.
    contested: bool,
    /// How many forms so far differ from the type's natural JSON.
    reshapings: usize,
    /// The recursive shapes met so far, each with the path where it first was.
    met: Vec<(ShapeId, String)>,
    changes: Vec<Change>,
    unfit: Option<Change>,
}

/// A schema being written, with the sentences that will end its description.
#[derive(Default)]
struct SchemaDraft {
    members: Vec<(&'static str, OwnedJson)>,
    notes: Vec<String>,
}

impl SchemaDraft {
    fn with(keyword: &'static str, value: OwnedJson) -> Self {
        Self { members: vec![(keyword, value)], notes: Vec::new() }
    }

    fn typed(name: &str) -> Self {
        Self::with("type", name.into())
    }

    fn set(&mut self, keyword: &'static str, value: OwnedJson) {
        self.members.push((keyword, value));
    }

    fn has(&self, keyword: &str) -> bool {
        self.members.iter().any(|(known, _)| *known == keyword)
    }

    /// Moves `$ref` into a lone branch of `anyOf`.
    fn enclose_reference(&mut self) {
        let branch = Json::object(self.members.extract_if(.., |(keyword, _)| *keyword == "$ref"));
        self.members.insert(0, ("anyOf", Json::Array(vec![branch])));
    }

    fn finish(mut self, description: &str) -> OwnedJson {
        if !description.is_empty() {
            self.notes.insert(0, description.to_owned());
        }
        if !self.notes.is_empty() {
            let description = ("description", Json::from(self.notes.join("\n")));
            let after_type = usize::from(self.has("type"));
            self.members.insert(after_type, description);
        }
        Json::object(self.members)
    }
}

impl Renderer<'_> {
    fn change(&self, kind: ChangeKind, reason: &str) -> Change {
        Change { tool: self.tool, path: self.path.trim_start_matches('.').to_owned(), kind, reason: reason.to_owned() }
    }

    fn record(&mut self, kind: ChangeKind, reason: &str) {
        let change = self.change(kind, reason);
        if !self.changes.contains(&change) {
            self.changes.push(change);
        }
    }

    /// Records a form that differs from the type's natural JSON.
    fn reshape(&mut self, reason: &str) {
        self.reshapings += 1;
        self.record(ChangeKind::Reshaped, reason);
    }

    fn cannot_express(&mut self, what: &str) {
        if self.unfit.is_none() {
            self.unfit = Some(self.change(ChangeKind::FellBack, what));
        }
    }

    /// States `what` in the description only. A `complete` profile does not allow that, so there the schema is unfit.
    fn describe(&mut self, draft: &mut SchemaDraft, what: &str, note: String) {
        if self.profile.complete {
            self.cannot_express(what);
        }
        let reason = format!("{what} is stated in the description");
        self.record(ChangeKind::Described, &reason);
        draft.notes.push(note);
    }

    fn within<T>(&mut self, step: &str, render: impl FnOnce(&mut Self) -> T) -> T {
        let length = self.path.len();
        self.path.push_str(step);
        let rendered = render(self);
        self.path.truncate(length);
        rendered
    }

    fn child(&mut self, step: &str, node: &Node) -> OwnedJson {
        self.within(step, |this| this.node(node, node.nullable))
    }

    fn node(&mut self, node: &Node, nullable: bool) -> OwnedJson {
        let reshapings = self.reshapings;
        let mut draft = match self.model.handles_at(node) {
            Some(_) => self.plain_string(node),
            None => self.recur(node.shape).unwrap_or_else(|| self.shape(node.shape)),
        };
        if nullable && !matches!(self.model[node.shape], Shape::Any | Shape::Null) {
            self.allow_null(&mut draft);
        }
        match &node.default {
            None | Some(Json::Null) => {}
            // A default is natural JSON, which a reshaped schema would not admit.
            Some(value) if self.profile.has("default") && reshapings == self.reshapings => {
                draft.set("default", value.clone());
            }
            Some(value) => {
                self.record(ChangeKind::Described, "`default` is in the description");
                draft.notes.push(format!("Default: {value}."));
            }
        }
        self.describe_unchecked(&mut draft, node);
        self.keep_reference_bare(&mut draft, node);
        draft.finish(&node.description)
    }

    /// A handle would not meet the type's own bounds, which are checked once it is expanded.
    fn plain_string(&mut self, node: &Node) -> SchemaDraft {
        if !self.model.takes(node.shape, Kind::String) {
            self.reshape("a name that may be a handle is declared as a string");
        }
        SchemaDraft::typed("string")
    }

    /// Puts the keywords that nothing checks into the description.
    fn describe_unchecked(&mut self, draft: &mut SchemaDraft, node: &Node) {
        for keyword in &node.unchecked {
            let reason = format!("`{keyword}` is in the description, and is not checked");
            self.record(ChangeKind::Unsupported, &reason);
            draft.notes.push(keyword.clone());
        }
    }

    fn allow_null(&self, draft: &mut SchemaDraft) {
        let null = || Json::object([("type", "null".into())]);
        let is_simple = !["enum", "$ref", "properties"].iter().any(|keyword| draft.has(keyword));
        match (self.profile.null, draft.members.as_mut_slice()) {
            // Without a keyword, null is valid already.
            (_, []) => {}
            (Null::Nullable, _) => draft.set("nullable", Json::Bool(true)),
            (_, [("anyOf", Json::Array(branches))]) => branches.push(null()),
            (Null::TypeList, [("type", name), ..]) if is_simple => {
                *name = Json::Array(vec![name.clone(), "null".into()]);
            }
            _ => {
                let branch = Json::object(draft.members.drain(..));
                draft.set("anyOf", Json::Array(vec![branch, null()]));
            }
        }
    }

    fn shape(&mut self, id: ShapeId) -> SchemaDraft {
        match &self.model[id] {
            Shape::Any => {
                if self.profile.complete {
                    self.cannot_express("a value of any type");
                }
                SchemaDraft { members: Vec::new(), notes: vec!["Any JSON value.".to_owned()] }
            }
            Shape::Null => {
                if self.profile.protobuf {
                    self.cannot_express("a value that is always null");
                }
                SchemaDraft::typed("null")
            }
            Shape::Bool => SchemaDraft::typed("boolean"),
            Shape::Integer(rules) => self.constrained("integer", rules.constraints()),
            Shape::Number(rules) => self.constrained("number", rules.constraints()),
            Shape::Text(rules) => self.constrained("string", rules.constraints()),
            Shape::Choice(choices) => self.choice(choices),
            Shape::List(list) => self.list(list),
            Shape::Tuple(members) => self.tuple(members),
            Shape::Object(object) => self.object_or_pairs(object),
            Shape::Union(union) => self.union(union),
        }
    }

    fn constrained(&mut self, name: &str, constraints: Vec<Constraint>) -> SchemaDraft {
        let mut draft = SchemaDraft::typed(name);
        self.constrain(&mut draft, constraints);
        draft
    }

    fn constrain(&mut self, draft: &mut SchemaDraft, constraints: Vec<Constraint>) {
        let mut phrases = Vec::new();
        for constraint in constraints {
            if self.profile.can_say(&constraint) && !draft.has(constraint.keyword) {
                draft.set(constraint.keyword, constraint.value);
            } else {
                let reason = format!("`{}` is in the description", constraint.keyword);
                self.record(ChangeKind::Described, &reason);
                phrases.push(constraint.phrase);
            }
        }
        phrases.dedup();
        if !phrases.is_empty() {
            let phrases = phrases.join(" and ");
            draft.notes.push(format!("Must be {phrases}."));
        }
    }

    fn choice(&mut self, choices: &[Choice]) -> SchemaDraft {
        let values: Vec<_> = choices.iter().map(|choice| choice.value.clone()).collect();
        let all = |kind| !values.is_empty() && values.iter().all(|value| value.kind() == kind);
        let (name, needs) = if all(Kind::String) {
            (Some("string"), Choices::Strings)
        } else if all(Kind::Number) {
            let whole = values.iter().all(|value| value.as_i128().is_some());
            (Some(if whole { "integer" } else { "number" }), Choices::Numbers)
        } else if all(Kind::Bool) {
            (Some("boolean"), Choices::Booleans)
        } else {
            (None, Choices::Mixed)
        };
        let listable = !values.is_empty() && needs <= self.profile.choices;
        if self.profile.protobuf && values.iter().any(|value| value.as_str() == Some("")) {
            self.cannot_express("an empty string among the choices");
        }
        let mut draft = name.map(SchemaDraft::typed).unwrap_or_default();
        let values = Json::Array(values);
        if listable {
            draft.set("enum", values);
        } else {
            let note = format!("Must be one of {values}.");
            self.describe(&mut draft, "a choice of values that are not strings", note);
        }
        for Choice { value, description } in choices {
            if !description.is_empty() {
                draft.notes.push(format!("{value}: {description}"));
            }
        }
        draft
    }

    fn union(&mut self, union: &Union) -> SchemaDraft {
        if self.profile.protobuf {
            // `anyOf` is a field of the message, but each node needs a type and Vertex allows none beside it.
            self.cannot_express("a choice between shapes");
        }
        let outer = self.contested;
        self.contested |= self.model.is_contested(union);
        let branches = union.branches.iter().map(|branch| self.child("", branch));
        let draft = SchemaDraft::with("anyOf", Json::Array(branches.collect()));
        self.contested = outer;
        draft
    }
}
