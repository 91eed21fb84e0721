//! What a type's `Deserialize` does that its schema does not say, found by giving it small samples.
//!
//! schemars leaves out aliases, and knows nothing of `deserialize_with`. A sample holds one value, inside
//! just enough objects and arrays to put it at its place. No answer here lets a value skip a bound.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::reader::{KeySeen, KeyWatch, ReadCause, ReadFailure, Reader};
use crate::schema::shape::{Field, Shape, ShapeId, ShapeModel};
use crate::support::json::{Json, JsonMember};

/// Reads a value as the type.
pub(crate) type Read = fn(Reader<'_>) -> Result<(), ReadFailure>;

/// A name that no type has.
pub(super) const NONSENSE: &str = "\0?";

/// The most samples for one call that copy a value's neighbours too.
const MOST_WHOLE_SAMPLES: usize = 32;

/// Where a value is in the type's natural JSON.
#[derive(Clone, Copy)]
pub(super) enum ValuePlace<'p> {
    Root,
    Member(&'p ParentObject<'p>, &'p str),
    /// An item of a list, or of a tuple after these.
    Item(&'p ValuePlace<'p>, &'p [Json<'p>]),
}

/// An object, with its members as they were sent.
pub(super) struct ParentObject<'p> {
    pub(super) place: ValuePlace<'p>,
    pub(super) fields: &'p [Field],
    pub(super) sent: &'p [JsonMember<'p>],
}

pub(super) struct TypeProbe<'a> {
    model: &'a ShapeModel,
    read: Option<Read>,
    whole_samples: usize,
    /// Made on first use, since most arguments need no probe.
    found: Option<FoundNames<'a>>,
}

#[derive(Default)]
struct FoundNames<'a> {
    by_identifier: HashMap<(ShapeId, u64), Option<&'a str>>,
    by_repeating: HashMap<(ShapeId, String), Option<&'a str>>,
}

impl<'a> TypeProbe<'a> {
    /// Without `read`, nothing is ever found.
    pub(super) fn new(model: &'a ShapeModel, read: Option<Read>) -> Self {
        Self { model, read, whole_samples: 0, found: None }
    }

    /// Whether samples are safe. In a recursive untagged enum, serde may take exponential time over one.
    pub(super) fn suits(model: &ShapeModel) -> bool {
        !(model.is_recursive() && model.has_contested_union())
    }

    /// Whether the type takes any object and keeps all of it.
    pub(super) fn holds_raw_json(&self) -> bool {
        let root = ParentObject { place: ValuePlace::Root, fields: &[], sent: &[] };
        match self.run(&Json::object([(NONSENSE, Json::Array(vec![Json::Null]))]), None) {
            Ok(()) => self.watch_key(&root, NONSENSE).as_text,
            Err(cause) => cause == ReadCause::NeedsText,
        }
    }

    /// The field that serde reads the key as.
    pub(super) fn field(
        &mut self,
        shape: ShapeId,
        parent: &ParentObject<'_>,
        key: &str,
        value: &Json<'_>,
    ) -> Option<&'a Field> {
        let Shape::Object(object) = &self.model[shape] else { return None };
        let identify = |this: &Self, name: &str| this.watch_key(parent, name).identifier;
        let names = object.fields.iter().map(|field| field.name.as_str());
        let name = match identify(self, key).filter(|sent| identify(self, NONSENSE) != Some(*sent)) {
            Some(sent) => self.identified(shape, sent, names, identify),
            None => self.repeated(shape, parent, key, value),
        };
        object.field(name?)
    }

    /// The one of a choice's `names` that serde reads the text as.
    pub(super) fn variant(
        &mut self,
        shape: ShapeId,
        place: ValuePlace<'_>,
        text: &str,
        names: impl Iterator<Item = &'a str>,
    ) -> Option<&'a str> {
        let identify = |this: &Self, name: &str| {
            let name = &name.to_owned();
            this.watch(name, this.sample(place, Json::String(name.into()), false)).identifier
        };
        self.identified(shape, identify(self, text)?, names, identify)
    }

    fn identified(
        &mut self,
        shape: ShapeId,
        sent: u64,
        mut names: impl Iterator<Item = &'a str>,
        identify: impl Fn(&Self, &str) -> Option<u64>,
    ) -> Option<&'a str> {
        if let Some(known) = self.found.get_or_insert_default().by_identifier.get(&(shape, sent)) {
            return *known;
        }
        let name = names.find(|name| identify(self, name) == Some(sent));
        self.found.get_or_insert_default().by_identifier.insert((shape, sent), name);
        name
    }

    /// serde buffers flattened structs and internally tagged enums, so their keys cannot be watched.
    /// But given a key twice, it complains of the field by its proper name.
    fn repeated(&mut self, shape: ShapeId, parent: &ParentObject<'_>, key: &str, value: &Json<'_>) -> Option<&'a str> {
        if let Some(known) = self.found.get_or_insert_default().by_repeating.get(&(shape, key.to_owned())) {
            return *known;
        }
        let twice = |this: &Self, whole| {
            let members = vec![(Cow::Borrowed(key), value.clone()); 2];
            this.run(&this.sample(parent.place, this.object(parent, members, whole), whole)?, None).err()
        };
        let cause = match twice(self, false) {
            Some(ReadCause::Incomplete) if self.spend_whole_sample() => twice(self, true),
            cause => cause,
        };
        let name = if let Some(ReadCause::Repeated(name)) = cause { Some(name) } else { None };
        self.found.get_or_insert_default().by_repeating.insert((shape, key.to_owned()), name);
        name
    }

    /// Whether the type reads this value at its place, although it does not read just anything there.
    /// Where it does, the schema is the only check.
    pub(super) fn takes(&mut self, place: ValuePlace<'_>, value: &Json<'_>) -> bool {
        let verdict = |this: &Self, whole| {
            let passes = |value: Json<'_>| {
                let sample = this.sample(place, value, whole)?;
                Some(matches!(this.run(&sample, None), Ok(()) | Err(ReadCause::Incomplete)))
            };
            if !passes(value.clone())? {
                return Some(false);
            }
            let nested = Json::Array(vec![Json::Array(vec![Json::Array(vec![Json::Null])])]);
            (!passes(nested)? || !passes(Json::object([(NONSENSE, Json::Null)]))?).then_some(true)
        };
        verdict(self, false).or_else(|| self.spend_whole_sample().then(|| verdict(self, true))?).unwrap_or(false)
    }

    pub(super) fn watch_key(&self, parent: &ParentObject<'_>, key: &str) -> KeySeen {
        // A copy has an address that nothing else in the sample has.
        let key = &key.to_owned();
        self.watch(key, self.sample(ValuePlace::Member(parent, key), Json::Null, false))
    }

    fn watch(&self, name: &str, sample: Option<Json<'_>>) -> KeySeen {
        let watch = KeyWatch { name, seen: Cell::default() };
        if let Some(sample) = sample {
            // Only what was seen on the way matters.
            let _ = self.run(&sample, Some(&watch));
        }
        watch.seen.get()
    }

    fn spend_whole_sample(&mut self) -> bool {
        self.whole_samples += 1;
        self.whole_samples <= MOST_WHOLE_SAMPLES
    }

    /// The value at its place. A `whole` sample has its neighbours, and only that can have a tuple's later items.
    fn sample<'s>(&self, place: ValuePlace<'s>, value: Json<'s>, whole: bool) -> Option<Json<'s>> {
        match place {
            ValuePlace::Root => Some(value),
            ValuePlace::Member(parent, key) => {
                self.sample(parent.place, self.object(parent, vec![(key.into(), value)], whole), whole)
            }
            ValuePlace::Item(_, [_, ..]) if !whole => None,
            ValuePlace::Item(outer, before) => self.sample(*outer, Json::Array([before, &[value]].concat()), whole),
        }
    }

    /// The members, after the tags that lead serde to their variant and before any neighbours.
    fn object<'s>(&self, parent: &ParentObject<'s>, members: Vec<JsonMember<'s>>, whole: bool) -> Json<'s> {
        let (mut tags, mut neighbours) = (Vec::new(), Vec::new());
        for field in parent.fields.iter().filter(|field| members.iter().all(|(key, _)| *key != field.name)) {
            match self.model.tag(field) {
                Some(tag) => tags.push((field.name.as_str().into(), tag.into())),
                None if whole => neighbours.extend(parent.sent.iter().find(|(key, _)| *key == field.name).cloned()),
                None => {}
            }
        }
        Json::Object(tags.into_iter().chain(members).chain(neighbours).collect())
    }

    fn run<'s>(&self, value: &'s Json<'s>, watch: Option<&'s KeyWatch<'s>>) -> Result<(), ReadCause> {
        let read = self.read.ok_or(ReadCause::Other)?;
        // A sample is not what the type's author expects, so a panic only means that it is not taken.
        let outcome = catch_unwind(AssertUnwindSafe(|| read(Reader { value, watch })));
        outcome.map_err(|_| ReadCause::Other)?.map_err(|failure| failure.cause)
    }
}
