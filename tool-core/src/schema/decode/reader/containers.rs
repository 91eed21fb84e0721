//! The reader's place inside an object or an array.

use std::collections::BTreeSet;

use super::Reader;
use crate::schema::shape::{ANY, Field, Node, Object, Shape};
use crate::support::json::is_reserved;

pub(super) struct Members<'r, 'a> {
    pub(super) reader: &'r mut Reader<'a>,
    /// `None` for free-form JSON.
    object: Option<&'a Object>,
    /// The fields met so far, one bit each.
    fields: u64,
    /// The other keys met so far. Most objects have none, and `None` is free to drop.
    others: Option<BTreeSet<&'a str>>,
    count: usize,
    /// Whether a comma must come before another member.
    started: bool,
}

pub(super) struct Items<'r, 'a> {
    pub(super) reader: &'r mut Reader<'a>,
    shape: &'a Shape,
    count: usize,
    /// The text of each item of a set so far.
    seen: BTreeSet<&'a str>,
}

impl<'a> Reader<'a> {
    #[inline]
    fn open(&mut self, bracket: u8) -> Option<&'a Shape> {
        let shape = self.shape()?;
        self.levels = self.levels.checked_sub(1)?;
        self.lexer.eat(bracket).then_some(shape)
    }

    #[inline]
    fn close(&mut self, bracket: u8) -> Option<()> {
        self.levels += 1;
        self.lexer.expect(bracket)
    }

    /// The object that opens here, which is `None` for free-form JSON.
    fn open_object(&mut self) -> Option<Option<&'a Object>> {
        match self.open(b'{')? {
            Shape::Object(object) if object.fields.len() <= u64::BITS as usize => Some(Some(object)),
            Shape::Any => Some(None),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn members(&mut self) -> Option<Members<'_, 'a>> {
        let object = self.open_object()?;
        Some(Members { reader: self, object, fields: 0, others: None, count: 0, started: false })
    }

    pub(super) fn items(&mut self) -> Option<Items<'_, 'a>> {
        let shape = self.open(b'[')?;
        Some(Items { reader: self, shape, count: 0, seen: BTreeSet::new() })
    }
}

impl<'a> Members<'_, 'a> {
    /// Reads the next key and points the reader at its value. `Some(None)` is the end.
    pub(super) fn key(&mut self) -> Option<Option<&'a str>> {
        loop {
            let lexer = &mut self.reader.lexer;
            // Whatever is there in place of a comma, `finish` takes only a brace.
            let is_over = if self.started { !lexer.eat(b',') } else { lexer.peek()? == b'}' };
            if is_over {
                return Some(None);
            }
            self.started = true;
            let fields = self.object.map_or(&[][..], |object| &object.fields);
            let position = match lexer.short_key(fields.iter().map(|field| &field.key)) {
                Some(position) => position,
                None => match self.long_key(fields)? {
                    Ok(position) => position,
                    Err(key) => return Some(Some(key)),
                },
            };
            let (field, bit) = (fields.get(position)?, 1 << position);
            if self.fields & bit != 0 {
                return None;
            }
            self.fields |= bit;
            if field.required || field.node.nullable || !self.reader.lexer.null() {
                self.reader.node = &field.node;
                self.count += 1;
                return Some(Some(&field.name));
            }
        }
    }

    /// The position of the next key's field, or the key itself, now pointed at, if it is no field's.
    #[inline(never)]
    fn long_key(&mut self, fields: &[Field]) -> Option<Result<usize, &'a str>> {
        let key = self.reader.lexer.plain_key()?;
        if let Some(position) = fields.iter().position(|field| field.name == key) {
            return Some(Ok(position));
        }
        self.reader.node = self.other(key)?;
        self.count += 1;
        Some(Err(key))
    }

    fn other(&mut self, key: &'a str) -> Option<&'a Node> {
        if is_reserved(key) || !self.others.get_or_insert_default().insert(key) {
            return None;
        }
        let Some(object) = self.object else {
            return Some(&ANY);
        };
        let is_alias = object.fields.iter().any(|f| f.alias.as_deref() == Some(key));
        let rest = object.rest.as_ref()?;
        (!is_alias && rest.admits(key)).then_some(&rest.value)
    }

    #[inline]
    pub(super) fn finish(&mut self) -> Option<()> {
        // Required fields come first, so the first one not met tells whether any is missing.
        let is_whole = |object: &Object| {
            let first_absent = object.fields.get(self.fields.trailing_ones() as usize);
            first_absent.is_none_or(|field| !field.required) && object.count.admits(self.count)
        };
        self.object.is_none_or(is_whole).then_some(())?;
        self.reader.close(b'}')
    }
}

impl Items<'_, '_> {
    /// Points the reader at the next item. `Some(false)` is the end.
    pub(super) fn advance(&mut self) -> Option<bool> {
        let lexer = &mut self.reader.lexer;
        if lexer.peek() == Some(b']') {
            return Some(false);
        }
        if self.count > 0 {
            lexer.expect(b',')?;
        }
        self.reader.node = match self.shape {
            Shape::List(list) => {
                if list.unique {
                    self.check_unique()?;
                }
                &list.item
            }
            Shape::Tuple(members) => members.get(self.count)?,
            Shape::Any => &ANY,
            _ => return None,
        };
        self.count += 1;
        Some(true)
    }

    /// Only integers and strings without escapes are equal exactly when their text is.
    fn check_unique(&mut self) -> Option<()> {
        let mut ahead = self.reader.lexer.clone();
        ahead.peek()?;
        let start = ahead.offset();
        (ahead.integer().is_some() || ahead.string().is_some()).then_some(())?;
        let text = ahead.since(start);
        (!text.contains('\\') && self.seen.insert(text)).then_some(())
    }

    pub(super) fn finish(&mut self) -> Option<()> {
        let is_whole = match self.shape {
            Shape::List(list) => list.count.admits(self.count),
            Shape::Tuple(members) => members.len() == self.count,
            shape => matches!(shape, Shape::Any),
        };
        is_whole.then(|| self.reader.close(b']'))?
    }
}
