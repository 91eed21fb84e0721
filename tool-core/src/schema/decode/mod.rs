//! A model's arguments, checked against the tool's schema and read into its type.
//!
//! The text is parsed into a tree. [`conform`] is the one validator: it passes natural JSON as it is, and
//! rewrites any other form as natural JSON or refuses it with the reason. [`reader`] hands the result to serde.

mod conform;
mod dropped;
mod effort;
mod error;
mod expected;
mod probe;
mod reader;
mod root;
mod survey;

use schemars::Schema;
use serde::de::DeserializeOwned;

use self::conform::{Conformer, Reading};
pub use self::error::ArgumentError;
use self::probe::{ParentObject, Read, TypeProbe, ValuePlace};
use self::reader::{ReadCause, Reader};
use self::root::Root;
use super::WRAPPER;
use super::shape::{self, Shape, ShapeModel};
use crate::support::json::{self, Json, Kind, OwnedJson, Quoted};

#[derive(Clone, Copy, Debug)]
pub(crate) struct ArgumentLimits {
    pub(crate) bytes: usize,
    pub(crate) depth: usize,
}

impl ArgumentLimits {
    /// serde_json nests no deeper, and the stack is safe up to here.
    const MOST_LEVELS: usize = 127;

    fn levels(self) -> usize {
        self.depth.min(Self::MOST_LEVELS)
    }

    fn check_size(self, text: &str) -> Result<(), ArgumentError> {
        match text.len() <= self.bytes {
            true => Ok(()),
            false => Err(ArgumentError::too_large(text.len(), self.bytes)),
        }
    }
}

/// A type's `Deserialize`, with the type erased.
#[derive(Clone, Copy)]
pub(crate) struct Deserializing(Read);

impl Deserializing {
    pub(crate) const fn of<T: DeserializeOwned>() -> Self {
        Self(|reader| T::deserialize(reader).map(drop))
    }
}

pub(crate) struct Decoder {
    pub(crate) model: ShapeModel,
    /// The type, if it can be asked about values that its schema refuses.
    read: Option<Read>,
    /// Whether the type has an untagged enum whose variants serde could mistake for one another.
    has_untagged: bool,
}

impl Decoder {
    pub(crate) fn new(schema: &Schema, deserializing: Option<Deserializing>) -> Self {
        let (mut model, read) = (ShapeModel::new(schema, WRAPPER), deserializing.map(|Deserializing(read)| read));
        if model.fault.is_none() {
            survey::complete(&mut model, read);
        }
        let has_untagged = !model.foreign && model.has_contested_union();
        Self { read: read.filter(|_| !model.foreign && TypeProbe::suits(&model)), has_untagged, model }
    }

    /// Closes each object that lists its properties and is open only by its schema's silence.
    pub(crate) fn refuse_unlisted_keys(&mut self) {
        for shape in &mut self.model.shapes {
            if let Shape::Object(object) = shape
                && object.silent_on_rest
                && object.lists_properties
            {
                object.rest = None;
            }
        }
    }

    pub(crate) fn decode<T: DeserializeOwned>(&self, text: &str, limits: ArgumentLimits) -> Result<T, ArgumentError> {
        self.with_parsed(text, limits, |sent| {
            if self.is_natural(sent, text.len(), limits)? {
                return self.read_whole(text, sent);
            }
            let natural = self.rewrite(text, sent, limits)?;
            self.read_whole(&natural, &parse(&natural, usize::MAX)?)
        })
    }

    /// Reads checked, natural JSON, unless the type would drop a field of it.
    fn read_whole<T: DeserializeOwned>(&self, text: &str, value: &Json<'_>) -> Result<T, ArgumentError> {
        let (arguments, stumbles) = reader::noting_stumbles(|| read(text, value));
        let (arguments, has_stumbled) = (arguments?, !stumbles.is_empty());
        if has_stumbled || self.has_untagged {
            dropped::check(&self.model, value, text.len(), self.read.filter(|_| has_stumbled))?;
        }
        Ok(arguments)
    }

    /// The arguments as the type's natural, compact JSON, which decodes to the same value.
    pub(crate) fn canonical(&self, text: &str, limits: ArgumentLimits) -> Result<String, ArgumentError> {
        let natural = self.with_parsed(text, limits, |sent| self.rewrite(text, sent, limits))?;
        let canonical = match (&self.model[self.model.root.shape], &self.model.wrapper) {
            (Shape::Null, _) => "{}".to_owned(),
            // A map with that one key would be taken for wrapped.
            (_, Some(key)) if natural.starts_with(&format!("{{{}:", Quoted(key))) => {
                format!("{{{}:{natural}}}", Quoted(key))
            }
            _ => natural,
        };
        // It is decoded again later, and `1e9` has grown.
        limits.check_size(&canonical)?;
        Ok(canonical)
    }

    /// One of the root's `fields`, as natural JSON.
    pub(crate) fn argument(
        &self,
        fields: &[shape::Field],
        field: &shape::Field,
        text: &str,
        limits: ArgumentLimits,
    ) -> Result<OwnedJson, ArgumentError> {
        let root = ParentObject { place: ValuePlace::Root, fields, sent: &[] };
        let read = |value: &Json<'_>| {
            let place = ValuePlace::Member(&root, &field.name);
            let natural = self.conformer(limits.levels(), Reading::Forgiving).rewrite(&field.node, value, place)?;
            parse(&natural, limits.levels()).map(Json::into_owned)
        };
        self.with_parsed(text, limits, read).map_err(|refusal| refusal.under(&field.name))
    }

    fn conformer(&self, levels: usize, reading: Reading) -> Conformer<'_> {
        Conformer::new(&self.model, TypeProbe::new(&self.model, self.read), levels, reading)
    }

    fn check_usable(&self) -> Result<(), ArgumentError> {
        let refusal = |fault| Err(ArgumentError::new(&format!("this tool cannot be called, as {fault}")));
        self.model.fault.as_ref().map_or(Ok(()), refusal)
    }

    /// Hands the parsed text to `read`. Blank text stands for null.
    fn with_parsed<T>(
        &self,
        text: &str,
        limits: ArgumentLimits,
        read: impl FnOnce(&Json<'_>) -> Result<T, ArgumentError>,
    ) -> Result<T, ArgumentError> {
        self.check_usable()?;
        limits.check_size(text)?;
        let parsed = json::parse(text, limits.levels());
        read(match &parsed {
            Ok(sent) => sent,
            Err(_) if text.trim().is_empty() => &Json::Null,
            Err(error) => return Err(ArgumentError::unparsed(text, *error, limits.levels())),
        })
    }

    /// Whether what was sent is valid, and can go to serde as it is.
    fn is_natural(&self, sent: &Json<'_>, bytes: usize, limits: ArgumentLimits) -> Result<bool, ArgumentError> {
        let is_bare_object = self.model.wrapper.is_none() && sent.kind() == Kind::Object;
        let is_natural = is_bare_object && self.conformer(limits.levels(), Reading::Natural).passes_unchanged(sent);
        if is_natural && self.model.is_recursive() {
            effort::check(&self.model, sent, bytes)?;
        }
        Ok(is_natural)
    }

    /// The JSON that serde reads as the value that the model meant.
    fn rewrite(&self, text: &str, sent: &Json<'_>, limits: ArgumentLimits) -> Result<String, ArgumentError> {
        let read =
            |reading| Root { decoder: self, levels: limits.levels(), reading }.rewrite(sent, text.trim().is_empty());
        let natural = match self.model.wrapper {
            // As in a union, a value that fits with or without its wrapper is not guessed at.
            Some(_) => read(Reading::Quoted).or_else(|_| read(Reading::Forgiving))?,
            None => read(Reading::Forgiving)?,
        };
        if self.model.is_recursive() {
            effort::check(&self.model, &parse(&natural, usize::MAX)?, natural.len())?;
        }
        Ok(natural)
    }
}

/// Reads checked, natural JSON, which is given as text and as a tree.
fn read<T: DeserializeOwned>(text: &str, value: &Json<'_>) -> Result<T, ArgumentError> {
    T::deserialize(Reader { value, watch: None }).or_else(|failure| match failure.cause {
        ReadCause::NeedsText => serde_json::from_str(text).map_err(|error| ArgumentError::new(&error.to_string())),
        _ => Err(failure.refusal),
    })
}

fn parse(text: &str, levels: usize) -> Result<Json<'_>, ArgumentError> {
    json::parse(text, levels).map_err(|error| ArgumentError::unparsed(text, error, levels))
}
