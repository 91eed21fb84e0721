//! What a type's JSON may look like: the one form that every dialect and the decoder work from.

mod format;
pub(super) mod generate;
mod lower;
mod names;
mod normalise;
pub(super) mod pattern;
pub(super) mod rules;

use std::collections::BTreeMap;
use std::ops::Index;

pub(crate) use self::names::NameRule;
use self::pattern::Pattern;
use self::rules::{Count, IntegerRules, NumberRules, TextRules};
use crate::support::json::{Json, Kind, OwnedJson};

/// A graph of shapes. Recursive types are cycles, and each cycle passes through a named shape.
pub(crate) struct ShapeModel {
    pub(crate) shapes: Vec<Shape>,
    /// The shapes of named types.
    pub(crate) names: BTreeMap<ShapeId, String>,
    /// The shapes that contain themselves, with their types' names.
    pub(crate) recursive: Vec<(ShapeId, String)>,
    /// Whether some cycle passes through no optional field.
    pub(crate) has_required_cycle: bool,
    pub(crate) root: Node,
    /// The property that holds the root in a declaration, when the root is not an object.
    pub(crate) wrapper: Option<String>,
    /// Whether the type only holds JSON for someone else, whose schema this is.
    pub(crate) foreign: bool,
    /// Why no arguments can be checked against this, if none can.
    pub(crate) fault: Option<String>,
    /// Why a bound that its author wrote may be missing here, if one may.
    pub(crate) doubt: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ShapeId(pub(crate) usize);

/// One use of a shape.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) shape: ShapeId,
    pub(crate) nullable: bool,
    pub(crate) description: String,
    pub(crate) default: Option<OwnedJson>,
    /// Keywords that the model has no place for, each as `keyword: value`.
    pub(crate) unchecked: Vec<String>,
    /// Set if the type here is an `Untrusted`.
    pub(crate) untrusted: Option<Takes>,
}

/// The handles that an `Untrusted` parameter takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Takes {
    /// Any handle, also inside a text.
    Text,
    /// One whole handle of a name whose type has this path.
    Name(String),
}

/// Any JSON value. Every model's first shape is [`Shape::Any`].
pub(crate) static ANY: Node = Node {
    shape: ShapeId(0),
    nullable: true,
    description: String::new(),
    default: None,
    unchecked: Vec::new(),
    untrusted: None,
};

#[derive(Debug)]
pub(crate) enum Shape {
    Any,
    Null,
    Bool,
    Integer(IntegerRules),
    Number(NumberRules),
    Text(TextRules),
    /// One of these values. With none, nothing is valid.
    Choice(Vec<Choice>),
    List(List),
    Tuple(Vec<Node>),
    Object(Object),
    Union(Union),
}

#[derive(Clone, Debug)]
pub(crate) struct Choice {
    pub(crate) value: OwnedJson,
    pub(crate) description: String,
}

#[derive(Debug)]
pub(crate) struct List {
    pub(crate) item: Node,
    pub(crate) count: Count,
    pub(crate) unique: bool,
}

#[derive(Debug)]
pub(crate) struct Object {
    /// Required fields as declared, then the others by name.
    pub(crate) fields: Vec<Field>,
    /// What any other key holds, if the type collects them.
    pub(crate) rest: Option<Rest>,
    /// Whether the schema says nothing of other keys. JSON Schema then allows them, but a derived struct
    /// would drop them unread, so the object is closed unless its type turns out to keep them.
    pub(crate) silent_on_rest: bool,
    /// Whether the schema lists its properties. An empty list counts only at the root, where it means "no
    /// arguments"; further in, generators write it for an object that takes anything.
    pub(crate) lists_properties: bool,
    pub(crate) count: Count,
}

#[derive(Debug)]
pub(crate) struct Field {
    pub(crate) name: String,
    /// A second name that every provider accepts, if some refuse the first.
    pub(crate) safe_name: Option<String>,
    pub(crate) required: bool,
    /// Whether null and leaving the field out may mean different things, such as "clear" and "keep".
    pub(crate) null_differs: bool,
    pub(crate) node: Node,
}

#[derive(Debug)]
pub(crate) struct Rest {
    pub(crate) key: Option<Pattern>,
    pub(crate) value: Node,
}

/// Two or more branches, none of them a union or null.
#[derive(Debug)]
pub(crate) struct Union {
    pub(crate) branches: Vec<Node>,
    /// Whether serde finds the branch by a tag, rather than by trying each.
    pub(crate) tagged: bool,
}

/// The properties of one entry of a map that is sent as a list.
pub(crate) const PAIR: [&str; 2] = ["key", "value"];

/// The property for one item of a tuple that is sent as an object.
pub(crate) fn tuple_key(index: usize) -> String {
    format!("item_{index}")
}

impl Index<ShapeId> for ShapeModel {
    type Output = Shape;

    fn index(&self, id: ShapeId) -> &Shape {
        &self.shapes[id.0]
    }
}

impl ShapeModel {
    pub(crate) fn is_recursive(&self) -> bool {
        !self.recursive.is_empty()
    }

    /// Whether some value of this kind is natural JSON for the shape.
    pub(crate) fn takes(&self, shape: ShapeId, kind: Kind) -> bool {
        match &self[shape] {
            Shape::Any => true,
            Shape::Null => kind == Kind::Null,
            Shape::Bool => kind == Kind::Bool,
            Shape::Integer(_) | Shape::Number(_) => kind == Kind::Number,
            Shape::Text(_) => kind == Kind::String,
            Shape::Choice(choices) => choices.iter().any(|choice| choice.value.kind() == kind),
            Shape::List(_) | Shape::Tuple(_) => kind == Kind::Array,
            Shape::Object(_) => kind == Kind::Object,
            Shape::Union(union) => union.branches.iter().any(|b| self.takes(b.shape, kind)),
        }
    }

    /// The handles that may stand for a value here. Only text has room for prose, and a name is a string or a number.
    pub(crate) fn handles_at<'a>(&self, node: &'a Node) -> Option<&'a Takes> {
        let takes = node.untrusted.as_ref().filter(|_| !self.foreign)?;
        match (takes, &self[node.shape]) {
            (_, Shape::Text(_)) | (Takes::Name(_), Shape::Integer(_) | Shape::Number(_) | Shape::Choice(_)) => {
                Some(takes)
            }
            _ => None,
        }
    }

    /// Whether an `Untrusted` is anywhere in the type. Someone else's schema cannot claim to have one.
    pub(crate) fn has_untrusted(&self) -> bool {
        let mut nodes = self.shapes.iter().flat_map(Shape::nodes).chain([&self.root]);
        !self.foreign && nodes.any(|node| node.untrusted.is_some())
    }

    /// The one string that a field must hold, as an enum's tag does.
    pub(crate) fn tag(&self, field: &Field) -> Option<&str> {
        match &self[field.node.shape] {
            Shape::Choice(choices) if field.required && !field.node.nullable => match choices.as_slice() {
                [only] => only.value.as_str(),
                _ => None,
            },
            _ => None,
        }
    }

    /// The forms that the root takes: one for a struct, several for an enum. `None` is no object.
    pub(crate) fn variants(&self) -> Vec<Option<&Object>> {
        let nodes = match &self[self.root.shape] {
            Shape::Union(union) => &union.branches,
            _ => std::slice::from_ref(&self.root),
        };
        nodes
            .iter()
            .map(|node| if let Shape::Object(object) = &self[node.shape] { Some(object) } else { None })
            .collect()
    }

    /// Whether the test holds for this shape or for any inside it.
    pub(crate) fn reaches(&self, start: ShapeId, test: impl Fn(&Shape) -> bool) -> bool {
        let (mut seen, mut next) = (vec![false; self.shapes.len()], vec![start]);
        while let Some(id) = next.pop() {
            if std::mem::replace(&mut seen[id.0], true) {
                continue;
            }
            if test(&self[id]) {
                return true;
            }
            next.extend(self[id].inner().into_iter().map(|(shape, _)| shape));
        }
        false
    }

    pub(crate) fn has_contested_union(&self) -> bool {
        self.shapes.iter().any(|shape| matches!(shape, Shape::Union(union) if self.is_contested(union)))
    }

    /// Whether a value reshaped for one branch could be mistaken for another's natural JSON.
    pub(crate) fn is_contested(&self, union: &Union) -> bool {
        let nests = |branch: &&Node| self.takes(branch.shape, Kind::Array) || self.takes(branch.shape, Kind::Object);
        !union.tagged && union.branches.iter().filter(nests).count() > 1
    }
}

impl Node {
    pub(crate) fn of(shape: ShapeId) -> Self {
        Self { shape, nullable: false, ..ANY.clone() }
    }

    /// Adds a paragraph to the description, unless it is there already.
    pub(crate) fn describe(&mut self, text: &str) {
        let text = text.trim();
        if text.is_empty() || self.description.lines().any(|line| line == text) {
            return;
        }
        if !self.description.is_empty() {
            self.description.push('\n');
        }
        self.description.push_str(text);
    }
}

impl Shape {
    /// Whether it has a rule of its own that the Rust type may not enforce.
    pub(crate) fn is_bounded(&self) -> bool {
        match self {
            Self::Integer(rules) => rules.is_narrower_than_its_type(),
            Self::Number(rules) => !rules.constraints().is_empty(),
            Self::Text(rules) => rules.is_narrower_than_its_type(),
            Self::List(List { count, .. }) | Self::Object(Object { count, .. }) => !count.constraints().is_empty(),
            _ => false,
        }
    }

    /// The shapes directly inside, each with whether it may be left out.
    fn inner(&self) -> Vec<(ShapeId, bool)> {
        match self {
            Self::List(list) => vec![(list.item.shape, false)],
            Self::Tuple(nodes) | Self::Union(Union { branches: nodes, .. }) => {
                nodes.iter().map(|node| (node.shape, false)).collect()
            }
            Self::Object(Object { fields, rest, .. }) => {
                let fields = fields.iter().map(|field| (field.node.shape, !field.required));
                fields.chain(rest.iter().map(|rest| (rest.value.shape, false))).collect()
            }
            _ => Vec::new(),
        }
    }

    fn nodes(&self) -> Vec<&Node> {
        match self {
            Self::List(list) => vec![&list.item],
            Self::Tuple(nodes) | Self::Union(Union { branches: nodes, .. }) => nodes.iter().collect(),
            Self::Object(Object { fields, rest, .. }) => {
                fields.iter().map(|field| &field.node).chain(rest.iter().map(|rest| &rest.value)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn nodes_mut(&mut self) -> Vec<&mut Node> {
        match self {
            Self::List(list) => vec![&mut list.item],
            Self::Tuple(nodes) | Self::Union(Union { branches: nodes, .. }) => nodes.iter_mut().collect(),
            Self::Object(Object { fields, rest, .. }) => {
                let fields = fields.iter_mut().map(|field| &mut field.node);
                fields.chain(rest.iter_mut().map(|rest| &mut rest.value)).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Object {
    /// The entries' shape, if this is a map and nothing else.
    pub(crate) fn as_map(&self) -> Option<&Rest> {
        self.rest.as_ref().filter(|_| self.fields.is_empty())
    }

    pub(crate) fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }
}

impl Field {
    /// What the tool gets when the field is left out, if the schema says.
    pub(crate) fn when_absent(&self) -> Option<OwnedJson> {
        let value = self.node.default.clone().or(self.node.nullable.then_some(Json::Null))?;
        let is_in_doubt = self.null_differs && value == Json::Null;
        (!self.required && !is_in_doubt).then_some(value)
    }
}
