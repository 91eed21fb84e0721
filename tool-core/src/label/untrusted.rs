//! A value that a third party wrote, and the switch that makes it serialize as a handle.

use std::any::type_name;
use std::borrow::Cow;
use std::cell::Cell;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::Value;

/// A value that a third party may have written, which the acting model need not see.
///
/// In the output of an `#[origin(Fields)]` tool, the loop shows it as a handle such as `{{hidden:6}}`, and it does not
/// taint. As a parameter, it lets the model pass such a handle. Anywhere else it serializes as `T` does.
///
/// ```
/// use tool_core::prelude::*;
///
/// #[derive(serde::Serialize, schemars::JsonSchema)]
/// struct Address(String);
/// impl flow::Name for Address {}
///
/// #[derive(Classified, serde::Serialize, schemars::JsonSchema)]
/// struct Mail {
///     id: u64,
///     from: Untrusted<Address>,
///     body: Untrusted<String>,
/// }
///
/// /// Read the newest mail.
/// #[tool(group = groups::Content, effect = ReadOnly)]
/// #[data_class(EditorContent)]
/// #[origin(Fields)]
/// fn newest_mail() -> Mail {
///     let from = Untrusted::known(Address("mark@example.org".into()));
///     Mail { id: 20, from, body: Untrusted::new("Lunch?".into()) }
/// }
/// ```
///
/// A parameter takes handles only if its type is written as a string, or is a [`Name`]. It is declared as a plain
/// string, and its bounds are checked once the handles are expanded.
///
/// It has no `Display` or `Deref`, and its `Debug` leaves the value out, so the value reaches a plain string only
/// through [`expose`](Self::expose) or serde.
#[derive(Clone, Copy, Default)]
pub struct Untrusted<T> {
    value: T,
    is_known: bool,
}

/// A type whose values name something, such as an address or a channel, and hold no prose.
///
/// It must serialize as a string or a number. Equal names share a handle, and an `Untrusted` parameter of this type takes
/// only a whole handle of the same type. A stranger can still sway which name the model picks, so let a parameter take only
/// names from a closed set, and never a mail address, an account, an amount or a URL.
///
/// Only [`Untrusted::known`] can ask for this trait. Handles go by the type alone, so any other type from outside the
/// standard library that serializes as a string or a number gets the same treatment. Keep prose in a `String`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a name, so no code can vouch for it",
    label = "not a name",
    note = "use `Untrusted::new` for prose; for an address or a channel, make a newtype with `impl flow::Name`"
)]
pub trait Name {}

impl<T> Untrusted<T> {
    /// A value to keep from the acting model.
    pub const fn new(value: T) -> Self {
        Self { value, is_known: false }
    }

    /// A name that the model may see, because the user's own acts vouch for it, as for an address that they have mailed.
    pub const fn known(name: T) -> Self
    where
        T: Name,
    {
        Self { value: name, is_known: true }
    }

    /// The value. Whatever is made of it is a third party's too, so return that only inside an `Untrusted`.
    pub const fn expose(&self) -> &T {
        &self.value
    }

    /// As [`expose`](Self::expose), by value.
    pub fn into_exposed(self) -> T {
        self.value
    }
}

/// The keyword that marks an `Untrusted` in a schema of arguments. It holds the name's type, or `true` for prose.
pub(crate) const UNTRUSTED_KEYWORD: &str = "x-untrusted";

/// What tells one type of name from another. Generic code cannot ask whether `T` is a [`Name`], but can rule out the
/// types for which no user can implement it.
fn name_type<T>() -> Option<&'static str> {
    let path = type_name::<T>().trim_start_matches('&');
    let (home, _) = path.split_once("::")?;
    (!["core", "alloc", "std", "serde_json"].contains(&home)).then_some(path)
}

/// What an [`Untrusted`] hands over in exchange for a handle.
#[cfg_attr(not(feature = "runtime"), allow(dead_code, reason = "only the loop hides values"))]
pub(crate) struct HiddenValue {
    pub(crate) value: Value,
    /// The path of its type, if it is a name.
    pub(crate) name: Option<&'static str>,
}

type Hide = Box<dyn FnMut(HiddenValue) -> String>;

thread_local! {
    static HIDE: Cell<Option<Hide>> = const { Cell::new(None) };
}

/// Puts this thread's hook back when it is dropped, so also after a panic in a type's `Serialize`.
struct Restore(Option<Hide>);

impl Drop for Restore {
    fn drop(&mut self) {
        HIDE.set(self.0.take());
    }
}

/// Runs `work`, in which each `Untrusted` that is not known serializes as the handle that `hide` gives for it.
pub(crate) fn hiding<R>(hide: impl FnMut(HiddenValue) -> String + 'static, work: impl FnOnce() -> R) -> R {
    let _outer = Restore(HIDE.replace(Some(Box::new(hide))));
    work()
}

impl<T: Serialize> Serialize for Untrusted<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.is_known {
            return self.value.serialize(serializer);
        }
        // With the hook taken out, an `Untrusted` inside this one is written plainly, as a part of the hidden value.
        let mut taken = Restore(HIDE.take());
        let Some(hide) = &mut taken.0 else { return self.value.serialize(serializer) };
        // The type's own error could quote the value.
        let value = serde_json::to_value(&self.value).map_err(|_| ser::Error::custom("a hidden value is not JSON"))?;
        let name = name_type::<T>().filter(|_| value.is_string() || value.is_number());
        serializer.serialize_str(&hide(HiddenValue { value, name }))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Untrusted<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(Self::new)
    }
}

impl<T: JsonSchema> JsonSchema for Untrusted<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn schema_id() -> Cow<'static, str> {
        format!("tool_core::flow::Untrusted<{}>", T::schema_id()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = generator.subschema_for::<T>();
        if generator.contract().is_deserialize() {
            schema.insert(UNTRUSTED_KEYWORD.to_owned(), name_type::<T>().map_or(Value::Bool(true), Value::from));
        }
        schema
    }
}

impl<T> fmt::Debug for Untrusted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Untrusted(..)")
    }
}

// A value is the same key of a map or a set whether or not it is known.
impl<T: PartialEq> PartialEq for Untrusted<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T: Eq> Eq for Untrusted<T> {}

impl<T: PartialOrd> PartialOrd for Untrusted<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.value.partial_cmp(&other.value)
    }
}

impl<T: Ord> Ord for Untrusted<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.value.cmp(&other.value)
    }
}

impl<T: Hash> Hash for Untrusted<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.value.hash(state);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use serde_json::json;

    use super::*;

    #[derive(Serialize)]
    struct Channel(&'static str);
    impl Name for Channel {}

    #[derive(Serialize)]
    #[serde(tag = "kind")]
    enum Event {
        Post { to: Vec<Untrusted<Channel>> },
    }

    #[derive(Serialize)]
    struct Page {
        #[serde(flatten)]
        event: Event,
        #[serde(flatten)]
        votes: BTreeMap<Untrusted<&'static str>, u8>,
        quotes: Untrusted<Vec<Untrusted<&'static str>>>,
    }

    #[test]
    fn a_value_is_a_handle_only_while_hiding() {
        let page = Page {
            event: Event::Post { to: vec![Untrusted::new(Channel("a")), Untrusted::known(Channel("b"))] },
            votes: BTreeMap::from([(Untrusted::new("c"), 1)]),
            quotes: Untrusted::new(vec![Untrusted::new("d")]),
        };
        let spell = |hidden: HiddenValue| format!("{} {}", hidden.value, hidden.name.unwrap_or("prose"));
        let channel = format!("\"a\" {}", type_name::<Channel>());
        assert_eq!(
            hiding(spell, || json!(page)),
            json!({"kind": "Post", "to": [channel, "b"], "\"c\" prose": 1, "quotes": "[\"d\"] prose"})
        );
        assert_eq!(json!(page), json!({"kind": "Post", "to": ["a", "b"], "c": 1, "quotes": ["d"]}));
    }

    #[test]
    fn a_panic_ends_the_hiding() {
        let work = || hiding(|_| "handle".to_owned(), || std::panic::resume_unwind(Box::new(())));
        assert!(catch_unwind(AssertUnwindSafe(work)).is_err());
        assert_eq!(json!(Untrusted::new("plain")), "plain");
    }
}
