//! The reader as a serde `Deserializer`. Everything here is compiled once per type, so it only forwards.

use std::borrow::Cow;
use std::fmt;

use serde::de::value::{BorrowedStrDeserializer, MapAccessDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::containers::{Items, Members};
use super::{Number, Reader};
use crate::support::json::Kind;

/// The reader's only error. The slow route finds the words.
#[derive(Debug)]
pub(in crate::schema::decode) struct Declined;

impl fmt::Display for Declined {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("not plain, valid arguments")
    }
}

impl std::error::Error for Declined {}

impl de::Error for Declined {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self
    }
}

type Read<T> = Result<T, Declined>;

impl Reader<'_> {
    #[inline]
    fn decline<T>(&mut self) -> Read<T> {
        self.declined = true;
        Err(Declined)
    }

    #[inline]
    fn settle<T>(&mut self, read: Read<T>) -> Read<T> {
        self.declined |= read.is_err();
        read
    }
}

/// Reads a whole object or array through `$visit`.
macro_rules! container {
    ($reader:ident.$open:ident(), |$inside:ident| $visit:expr) => {{
        let Some(mut $inside) = $reader.$open() else { return $reader.decline() };
        let read = $visit;
        if read.is_err() || $inside.finish().is_none() {
            return $reader.decline();
        }
        read
    }};
}

macro_rules! forward {
    ($target:ident: $($method:ident($($ignored:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'a>>(self, $(_: $ignored,)* visitor: V) -> Read<V::Value> {
            self.$target(visitor)
        }
    )*};
}

impl<'a> Deserializer<'a> for &mut Reader<'a> {
    type Error = Declined;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        match self.lexer.kind() {
            Some(Kind::Null) => self.deserialize_unit(visitor),
            Some(Kind::Bool) => self.deserialize_bool(visitor),
            Some(Kind::Number) => self.deserialize_f64(visitor),
            Some(Kind::String) => self.deserialize_str(visitor),
            Some(Kind::Array) => self.deserialize_seq(visitor),
            Some(Kind::Object) => self.deserialize_map(visitor),
            None => self.decline(),
        }
    }

    #[inline]
    fn deserialize_unit<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        match self.null() {
            true => visitor.visit_unit(),
            false => self.decline(),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        match self.lexer.peek() {
            Some(b'n') if self.null() => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    #[inline]
    fn deserialize_bool<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        match self.bool() {
            Some(value) => visitor.visit_bool(value),
            None => self.decline(),
        }
    }

    #[inline]
    fn deserialize_f64<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        match self.number() {
            Some(Number::Unsigned(value)) => visitor.visit_u64(value),
            Some(Number::Negative(value)) => visitor.visit_i64(value),
            Some(Number::Float(value)) => visitor.visit_f64(value),
            None => self.decline(),
        }
    }

    #[inline]
    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        match self.string() {
            Some(Cow::Borrowed(text)) => visitor.visit_borrowed_str(text),
            Some(Cow::Owned(text)) => visitor.visit_string(text),
            None => self.decline(),
        }
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        container!(self.items(), |items| visitor.visit_seq(&mut items))
    }

    #[inline]
    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Read<V::Value> {
        container!(self.members(), |members| visitor.visit_map(&mut members))
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Read<V::Value> {
        if self.lexer.peek() == Some(b'{') {
            return container!(self.members(), |members| visitor.visit_enum(MapAccessDeserializer::new(&mut members)));
        }
        match self.string() {
            Some(Cow::Borrowed(name)) => visitor.visit_enum(BorrowedStrDeserializer::new(name)),
            _ => self.decline(),
        }
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'a>>(self, name: &'static str, visitor: V) -> Read<V::Value> {
        // `RawValue` speaks a private protocol that only serde_json knows.
        match name.starts_with('$') {
            true => self.decline(),
            false => visitor.visit_newtype_struct(self),
        }
    }

    #[inline]
    fn deserialize_ignored_any<V: Visitor<'a>>(self, _: V) -> Read<V::Value> {
        self.decline()
    }

    forward!(deserialize_ignored_any: deserialize_bytes() deserialize_byte_buf());
    forward!(deserialize_unit: deserialize_unit_struct(&'static str));
    forward!(deserialize_f64: deserialize_f32()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128());
    forward!(deserialize_str: deserialize_char() deserialize_string() deserialize_identifier());
    forward!(deserialize_seq: deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize));
    forward!(deserialize_map: deserialize_struct(&'static str, &'static [&'static str]));
}

impl<'a> MapAccess<'a> for Members<'_, 'a> {
    type Error = Declined;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'a>>(&mut self, seed: K) -> Read<Option<K::Value>> {
        let read = match self.key() {
            Some(Some(key)) => seed.deserialize(BorrowedStrDeserializer::new(key)).map(Some),
            Some(None) => Ok(None),
            None => Err(Declined),
        };
        self.reader.settle(read)
    }

    #[inline]
    fn next_value_seed<V: DeserializeSeed<'a>>(&mut self, seed: V) -> Read<V::Value> {
        seed.deserialize(&mut *self.reader)
    }
}

impl<'a> SeqAccess<'a> for Items<'_, 'a> {
    type Error = Declined;

    #[inline]
    fn next_element_seed<T: DeserializeSeed<'a>>(&mut self, seed: T) -> Read<Option<T::Value>> {
        match self.advance() {
            Some(true) => seed.deserialize(&mut *self.reader).map(Some),
            Some(false) => Ok(None),
            None => self.reader.decline(),
        }
    }
}
