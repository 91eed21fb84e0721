//! Hands checked JSON to a type's `Deserialize`, as serde_json would. It checks nothing itself.
//!
//! serde_json's own reader would parse the text again, cannot say at which field a type refused, and
//! cannot be watched: see [`KeyWatch`].

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::{any, fmt, iter, mem, ptr, slice};

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::forward_to_deserialize_any;

use super::error::{ArgumentError, ValueStep};
use crate::support::json::{self, Json, JsonMember, Kind};

#[derive(Clone, Copy)]
pub(crate) struct Reader<'de> {
    pub(super) value: &'de Json<'de>,
    pub(super) watch: Option<&'de KeyWatch<'de>>,
}

/// What a type does with one key or string, which is known by its address. Reading stops before that key's value.
pub(super) struct KeyWatch<'de> {
    pub(super) name: &'de str,
    pub(super) seen: Cell<KeySeen>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct KeySeen {
    /// Which of its fields or variants the type took the name for.
    pub(super) identifier: Option<u64>,
    /// Whether it took the name as text, as a map does.
    pub(super) as_text: bool,
    /// Whether it went on to read the key's value as a plain `Option`.
    pub(super) holds_option: bool,
}

#[derive(Debug)]
pub(crate) struct ReadFailure {
    pub(super) cause: ReadCause,
    pub(super) refusal: ArgumentError,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ReadCause {
    /// A field or an item is missing.
    Incomplete,
    /// This field came twice, under any of its names.
    Repeated(&'static str),
    /// The type holds a `RawValue`, which only serde_json can read.
    NeedsText,
    Other,
}

/// An error that a type made while it read. It may have gone on all the same, as an untagged enum does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stumble {
    Missing(&'static str),
    Repeated(&'static str),
    Other,
}

thread_local! {
    /// serde makes errors through functions without a receiver, so they have nowhere else to be noted.
    static STUMBLES: RefCell<Option<Vec<Stumble>>> = const { RefCell::new(None) };
}

impl Stumble {
    pub(super) fn missing(&self) -> Option<&'static str> {
        if let Self::Missing(field) = self { Some(field) } else { None }
    }

    fn note(self) {
        STUMBLES.with_borrow_mut(|noted| noted.iter_mut().for_each(|noted| noted.push(self)));
    }
}

/// Runs `read`, and gives the errors that were made meanwhile, in order.
pub(super) fn noting_stumbles<T>(read: impl FnOnce() -> T) -> (T, Vec<Stumble>) {
    /// Stops the noting after a panic too.
    struct Outer(Option<Vec<Stumble>>);

    impl Drop for Outer {
        fn drop(&mut self) {
            STUMBLES.set(self.0.take());
        }
    }

    let _outer = Outer(STUMBLES.replace(Some(Vec::new())));
    (read(), STUMBLES.take().unwrap_or_default())
}

type ReadResult<T> = Result<T, ReadFailure>;

impl ReadFailure {
    fn new(cause: ReadCause, problem: impl fmt::Display) -> Self {
        Self { cause, refusal: ArgumentError::new(&problem.to_string()) }
    }

    fn within(self, step: ValueStep<'_>) -> Self {
        Self { refusal: self.refusal.within(step), ..self }
    }
}

impl fmt::Display for ReadFailure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.refusal.problem())
    }
}

impl std::error::Error for ReadFailure {}

impl de::Error for ReadFailure {
    fn custom<T: fmt::Display>(problem: T) -> Self {
        Stumble::Other.note();
        Self::new(ReadCause::Other, problem)
    }

    fn missing_field(field: &'static str) -> Self {
        Stumble::Missing(field).note();
        Self::new(ReadCause::Incomplete, format_args!("missing field `{field}`"))
    }

    fn invalid_length(length: usize, expected: &dyn de::Expected) -> Self {
        Stumble::Other.note();
        Self::new(ReadCause::Incomplete, format_args!("invalid length {length}, expected {expected}"))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Stumble::Repeated(field).note();
        Self::new(ReadCause::Repeated(field), format_args!("duplicate field `{field}`"))
    }
}

impl<'de> Reader<'de> {
    fn at(self, value: &'de Json<'de>) -> Self {
        Self { value, ..self }
    }

    fn name(self, text: &'de str) -> KeyReader<'de> {
        KeyReader { text, watch: self.watch.filter(|watch| ptr::eq(watch.name, text)) }
    }

    fn members(self) -> Members<'de> {
        Members { reader: self, rest: self.value.members().iter(), current: None }
    }

    fn unexpected(self, expected: &dyn de::Expected) -> ReadFailure {
        let found = match self.value.kind() {
            Kind::Null => "null",
            Kind::Bool => "boolean",
            Kind::Number => "number",
            Kind::String => "string",
            Kind::Array => "array",
            Kind::Object => "object",
        };
        de::Error::invalid_type(Unexpected::Other(found), expected)
    }
}

/// Methods that take values of one form, and refuse the others.
macro_rules! only {
    ($form:pat, |$reader:ident, $visitor:ident| $read:expr; $($method:ident($($ignored:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $ignored,)* $visitor: V) -> ReadResult<V::Value> {
            let $reader = self;
            match $reader.value {
                $form => $read,
                _ => Err($reader.unexpected(&$visitor)),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'de> {
    type Error = ReadFailure;

    only!(Json::Null, |reader, visitor| visitor.visit_unit(); deserialize_unit() deserialize_unit_struct(&'static str));
    only!(Json::Bool(value), |reader, visitor| visitor.visit_bool(*value); deserialize_bool());
    only!(Json::Number(text), |reader, visitor| visit_number(text, false, visitor);
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_f32()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_f64());
    only!(Json::Number(text), |reader, visitor| visit_wide(text, visitor); deserialize_i128() deserialize_u128());
    only!(Json::String(text), |reader, visitor| visitor.visit_borrowed_str(text);
        deserialize_char() deserialize_str() deserialize_string());
    only!(Json::String(text), |reader, visitor| reader.name(text).deserialize_identifier(visitor);
        deserialize_identifier());
    only!(Json::Array(_), |reader, visitor| visit_items(reader, visitor);
        deserialize_seq() deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize));
    only!(Json::Object(_), |reader, visitor| visitor.visit_map(reader.members());
        deserialize_map() deserialize_struct(&'static str, &'static [&'static str]));

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        match self.value {
            Json::Null => visitor.visit_unit(),
            Json::Bool(value) => visitor.visit_bool(*value),
            Json::Number(text) => visit_number(text, true, visitor),
            Json::String(text) => visitor.visit_borrowed_str(text),
            Json::Array(_) => visit_items(self, visitor),
            Json::Object(_) => visitor.visit_map(self.members()),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        match self.value {
            Json::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> ReadResult<V::Value> {
        match self.value {
            Json::String(text) => visitor.visit_enum(self.name(text)),
            Json::Object(members) if members.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(self.members()))
            }
            _ => Err(self.unexpected(&visitor)),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> ReadResult<V::Value> {
        match is_reserved(name) {
            true => Err(ReadFailure::new(ReadCause::NeedsText, "raw JSON cannot be read here")),
            false => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        match self.value {
            Json::String(text) => visitor.visit_borrowed_bytes(text.as_bytes()),
            _ => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_byte_buf<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        self.deserialize_bytes(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        visitor.visit_unit()
    }
}

/// serde_json reads an object with such a key as some other value, unseen by checks and approvers.
pub(super) fn is_reserved(key: &str) -> bool {
    key.starts_with("$serde_json::private::")
}

fn visit_number<'de, V: Visitor<'de>>(text: &str, keep_digits: bool, visitor: V) -> ReadResult<V::Value> {
    if let Ok(value) = text.parse() {
        return visitor.visit_u64(value);
    }
    if let Ok(value @ ..0) = text.parse() {
        return visitor.visit_i64(value);
    }
    // With `arbitrary_precision`, a `Value` keeps digits that a double would lose.
    let is_exact = |value: f64| (text.len() <= f64::DIGITS as usize && value.is_normal()) || value.to_string() == text;
    match text.parse() {
        Ok(value) if !keep_digits || is_exact(value) => visitor.visit_f64(value),
        _ => text
            .parse()
            .and_then(|number: serde_json::Number| number.deserialize_any(visitor))
            .map_err(de::Error::custom),
    }
}

fn visit_wide<'de, V: Visitor<'de>>(text: &str, visitor: V) -> ReadResult<V::Value> {
    match (text.parse::<u128>(), text.parse::<i128>()) {
        (Ok(value), _) if value > u64::MAX.into() => visitor.visit_u128(value),
        (_, Ok(value)) if value < i64::MIN.into() => visitor.visit_i128(value),
        _ => visit_number(text, false, visitor),
    }
}

fn visit_items<'de, V: Visitor<'de>>(reader: Reader<'de>, visitor: V) -> ReadResult<V::Value> {
    let mut items = Items { reader, rest: reader.value.items().iter().enumerate() };
    let value = visitor.visit_seq(&mut items)?;
    match items.rest.len() {
        0 => Ok(value),
        left => Err(ReadFailure::new(ReadCause::Other, format_args!("{left} items too many"))),
    }
}

struct Items<'de> {
    reader: Reader<'de>,
    rest: iter::Enumerate<slice::Iter<'de, Json<'de>>>,
}

impl<'de> SeqAccess<'de> for Items<'de> {
    type Error = ReadFailure;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> ReadResult<Option<T::Value>> {
        let Some((index, item)) = self.rest.next() else { return Ok(None) };
        seed.deserialize(self.reader.at(item)).map(Some).map_err(|failure| failure.within(ValueStep::Index(index)))
    }
}

struct Members<'de> {
    reader: Reader<'de>,
    rest: slice::Iter<'de, JsonMember<'de>>,
    current: Option<&'de JsonMember<'de>>,
}

impl<'de> MapAccess<'de> for Members<'de> {
    type Error = ReadFailure;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> ReadResult<Option<K::Value>> {
        self.current = self.rest.next();
        let Some((key, _)) = self.current else { return Ok(None) };
        seed.deserialize(self.reader.name(key)).map(Some).map_err(|failure| failure.within(ValueStep::Key(key)))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> ReadResult<V::Value> {
        let (key, value) =
            self.current.ok_or_else(|| ReadFailure::new(ReadCause::Other, "a value was read before its key"))?;
        if let Some(watch) = self.reader.name(key).watch {
            return Err(watch.stop_at(any::type_name::<V::Value>()));
        }
        seed.deserialize(self.reader.at(value)).map_err(|failure| failure.within(ValueStep::Key(key)))
    }
}

impl KeyWatch<'_> {
    fn stop_at(&self, type_name: &str) -> ReadFailure {
        let outermost = |name: &str| name.split('<').next().map(str::to_owned);
        let holds_option = outermost(type_name) == outermost(any::type_name::<Option<()>>());
        self.seen.update(|seen| KeySeen { holds_option, ..seen });
        ReadFailure::new(ReadCause::Other, "read no further")
    }
}

/// A key, or a string that names a variant.
#[derive(Clone, Copy)]
struct KeyReader<'de> {
    text: &'de str,
    watch: Option<&'de KeyWatch<'de>>,
}

/// A map's key may stand for a number, written as JSON writes one.
macro_rules! number_keys {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
            match json::parse(self.text, 0) {
                Ok(Json::Number(text)) if text == self.text => visit_wide(&text, visitor),
                _ => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for KeyReader<'de> {
    type Error = ReadFailure;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        visitor.visit_borrowed_str(self.text)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        let value = self.deserialize_any(visitor)?;
        if let Some(watch) = self.watch {
            // serde derives an enum of a type's fields or variants, and an alias gives the same case of it.
            let identifier = Some(BuildHasherDefault::<DefaultHasher>::new().hash_one(mem::discriminant(&value)));
            watch.seen.update(|seen| KeySeen { identifier, ..seen });
        }
        Ok(value)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        self.watch.inspect(|watch| watch.seen.update(|seen| KeySeen { as_text: true, ..seen }));
        self.deserialize_any(visitor)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        match self.text.parse() {
            Ok(value) => visitor.visit_bool(value),
            Err(_) => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> ReadResult<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> ReadResult<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> ReadResult<V::Value> {
        visitor.visit_enum(self)
    }

    number_keys!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128 deserialize_f32
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128 deserialize_f64);

    forward_to_deserialize_any!(char bytes byte_buf unit unit_struct seq tuple tuple_struct map struct ignored_any);
}

impl<'de> EnumAccess<'de> for KeyReader<'de> {
    type Error = ReadFailure;
    type Variant = <BorrowedStrDeserializer<'de, ReadFailure> as EnumAccess<'de>>::Variant;

    fn variant_seed<V: DeserializeSeed<'de>>(self, seed: V) -> ReadResult<(V::Value, Self::Variant)> {
        let (de::IgnoredAny, without_data) = BorrowedStrDeserializer::<ReadFailure>::new(self.text).variant()?;
        Ok((seed.deserialize(self)?, without_data))
    }
}
