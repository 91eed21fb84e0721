//! A typed call's fields as JSON, held to the bounds in its schema. The call need not be `Serialize`.

use serde::Serialize;

use super::conform::Reading;
use super::probe::Place;
use super::{ArgumentError, ArgumentLimits, Decoder};
use crate::schema::shape::{Node, Object, Shape};
use crate::support::json::{self, Json, Kind};

/// What `#[derive(Tool)]` hands over.
#[doc(hidden)]
#[derive(Default)]
pub struct Fields {
    /// An enum's tag, and its variant's name.
    variant: Option<(&'static str, &'static str)>,
    /// The key that holds the variant's fields, if one does.
    inside: Option<&'static str>,
    values: Vec<(String, Revealed)>,
    /// Whether there may be fields that are not among the values.
    incomplete: bool,
}

/// As much as can be seen of a value.
#[doc(hidden)]
pub enum Revealed {
    Json(String),
    /// A collection of this many values that are not `Serialize`.
    Count(usize),
    Nothing,
}

impl Revealed {
    fn of(value: &impl Serialize) -> Self {
        serde_json::to_string(value).map_or(Self::Nothing, Self::Json)
    }
}

#[allow(missing_docs)]
impl Fields {
    pub fn variant(&mut self, tag: &'static str, name: &'static str) {
        self.variant = Some((tag, name));
    }

    pub fn inside(&mut self, key: &'static str) {
        self.inside = Some(key);
    }

    pub fn incomplete(&mut self) {
        self.incomplete = true;
    }

    pub fn plain(&mut self, name: &str, value: &impl Serialize) {
        self.add(name, Revealed::of(value));
    }

    pub fn add(&mut self, name: &str, value: Revealed) {
        self.values.push((name.to_owned(), value));
    }

    pub fn flatten(&mut self, value: Revealed) {
        let Revealed::Json(text) = value else { return self.incomplete() };
        let Ok(object) = json::parse(&text, ArgumentLimits::MOST_LEVELS) else { return self.incomplete() };
        object.members().iter().for_each(|(name, value)| self.add(name, Revealed::Json(value.to_string())));
    }
}

impl Fields {
    pub(super) fn json(&self, name: &str) -> Option<&str> {
        match self.values.iter().find(|(known, _)| known == name)? {
            (_, Revealed::Json(text)) => Some(text),
            _ => None,
        }
    }
}

/// `(&&&&&Field(value)).reveal()` takes the first of the impls below that the value's type allows.
#[doc(hidden)]
pub struct Field<'a, T>(pub &'a T);

#[doc(hidden)]
pub trait Reveal {
    fn reveal(&self) -> Revealed;
}

impl<T: Serialize> Reveal for &&&&Field<'_, T> {
    fn reveal(&self) -> Revealed {
        Revealed::of(self.0)
    }
}

impl<T> Reveal for &&&Field<'_, Option<Vec<T>>> {
    fn reveal(&self) -> Revealed {
        self.0.as_ref().map_or_else(|| Revealed::of(&()), |items| Revealed::Count(items.len()))
    }
}

impl<T> Reveal for &&Field<'_, Option<T>> {
    fn reveal(&self) -> Revealed {
        if self.0.is_none() { Revealed::of(&()) } else { Revealed::Nothing }
    }
}

impl<T> Reveal for &Field<'_, Vec<T>> {
    fn reveal(&self) -> Revealed {
        Revealed::Count(self.0.len())
    }
}

impl<T> Reveal for Field<'_, T> {
    fn reveal(&self) -> Revealed {
        Revealed::Nothing
    }
}

impl Decoder {
    /// Checks a typed call. `reveal` is called only if the schema has a bound.
    pub(crate) fn check_bounds(&self, reveal: impl FnOnce(&mut Fields)) -> Result<(), ArgumentError> {
        self.check_usable()?;
        let (model, mut fields) = (&self.model, Fields::default());
        if !model.reaches(model.root.shape, Shape::is_bounded) {
            return Ok(());
        }
        reveal(&mut fields);
        if let (true, [(_, whole)]) = (model.foreign, fields.values.as_slice()) {
            return self.check_revealed(&model.root, whole);
        }
        // A flattened enum leaves several forms, of which one must fit.
        let mut refusal = None;
        for object in model.variants().into_iter().flatten().filter(|object| self.is_variant(object, &fields)) {
            let inner = fields.inside.and_then(|key| object.field(key)).map(|field| &model[field.node.shape]);
            match self.check_object(if let Some(Shape::Object(inner)) = inner { inner } else { object }, &fields) {
                Ok(()) => return Ok(()),
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        Err(refusal.unwrap_or_else(unseen))
    }

    fn is_variant(&self, object: &Object, fields: &Fields) -> bool {
        let is_tagged = fields
            .variant
            .is_none_or(|(tag, name)| object.field(tag).is_some_and(|field| self.model.tag(field) == Some(name)));
        let has_other_tag = object.fields.iter().any(|field| {
            let tags = self.model.tag(field).zip(fields.json(&field.name));
            tags.is_some_and(|(tag, sent)| Json::from(tag).to_string() != sent)
        });
        let has_all = object.rest.is_some() || fields.values.iter().all(|(name, _)| object.field(name).is_some());
        let is_only = !matches!(self.model[self.model.root.shape], Shape::Union(_));
        is_only || (is_tagged && !has_other_tag && (has_all || fields.inside.is_some() || fields.incomplete))
    }

    fn check_object(&self, object: &Object, fields: &Fields) -> Result<(), ArgumentError> {
        for (name, value) in &fields.values {
            let node = match (object.field(name), &object.rest) {
                // A default need not meet the bounds, since a model gets it too by leaving the field out.
                (Some(field), _) if !field.required && is_default(&field.node, value) => continue,
                (Some(field), _) => &field.node,
                (None, Some(rest)) => &rest.value,
                (None, None) => continue,
            };
            self.check_revealed(node, value).map_err(|refusal| refusal.under(name))?;
        }
        let unseen_fields = object.fields.iter().filter(|field| {
            (field.required || fields.incomplete) && fields.values.iter().all(|(name, _)| *name != field.name)
        });
        for field in unseen_fields {
            self.check_revealed(&field.node, &Revealed::Nothing).map_err(|refusal| refusal.under(&field.name))?;
        }
        match &object.rest {
            Some(rest) if fields.incomplete => self.check_revealed(&rest.value, &Revealed::Nothing),
            _ => Ok(()),
        }
    }

    fn check_revealed(&self, node: &Node, value: &Revealed) -> Result<(), ArgumentError> {
        let model = &self.model;
        match (value, &model[node.shape]) {
            _ if !model.reaches(node.shape, Shape::is_bounded) => Ok(()),
            (Revealed::Json(text), _) => {
                let value = super::parse(text, ArgumentLimits::MOST_LEVELS)?;
                // The field is written in another form than it is read in, as with `deserialize_with`.
                if value.kind() != Kind::Null && !model.takes(node.shape, value.kind()) {
                    return Err(unseen());
                }
                let conformer = self.conformer(ArgumentLimits::MOST_LEVELS, Reading::Declared);
                conformer.rewrite(node, &value, Place::Root).map(drop)
            }
            (Revealed::Count(count), Shape::List(list)) if !list.count.admits(*count) => {
                Err(ArgumentError::wrong_count(model, node, *count))
            }
            (Revealed::Count(0), Shape::List(_)) => Ok(()),
            (Revealed::Count(_), Shape::List(list)) => self.check_revealed(&list.item, &Revealed::Nothing),
            _ => Err(unseen()),
        }
    }
}

/// schemars declares no default that `skip_serializing_if` would skip, which is most often an empty one.
fn is_default(node: &Node, value: &Revealed) -> bool {
    let text = match value {
        Revealed::Json(text) => text,
        Revealed::Count(0) => "[]",
        _ => return false,
    };
    match &node.default {
        Some(default) => json::parse(text, ArgumentLimits::MOST_LEVELS).is_ok_and(|value| value.same(default)),
        None => ["null", "0", "0.0", "\"\"", "[]", "{}"].contains(&text),
    }
}

fn unseen() -> ArgumentError {
    ArgumentError::new(
        "its declared bounds cannot be checked in a call from another tool; give it a type that is `Serialize` \
         and is written as its schema says",
    )
}
