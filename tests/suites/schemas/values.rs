//! Random values for a schema, and a value rewritten as a model that follows a declaration writes it.

use fastrand::Rng;
use serde_json::{Map, Value, json};

fn resolve<'a>(root: &'a Value, reference: &Value) -> Option<&'a Value> {
    root.pointer(&reference.as_str()?[1..])
}

fn list<'a>(schema: &'a Value, key: &str) -> &'a [Value] {
    schema[key].as_array().map_or(&[], Vec::as_slice)
}

pub struct Generator<'a> {
    pub root: &'a Value,
    pub rng: &'a mut Rng,
}

impl Generator<'_> {
    /// A value that is usually valid. The caller has a validator judge it.
    pub fn value(&mut self, schema: &Value, depth: usize) -> Value {
        if depth > 12 {
            return Value::Null;
        }
        let mut parts = Vec::from_iter(resolve(self.root, &schema["$ref"]));
        parts.extend(list(schema, "allOf"));
        parts.extend(["anyOf", "oneOf"].iter().filter_map(|key| self.rng.choice(list(schema, key))));
        let mut value = match (parts.is_empty(), schema.get("properties")) {
            (false, None) => json!({}),
            _ => self.own(schema, depth),
        };
        // An empty branch is a flattened `None`.
        for part in parts.into_iter().filter(|part| **part != json!({})) {
            match (&mut value, self.value(part, depth + 1)) {
                (Value::Object(own), Value::Object(more)) => own.extend(more),
                (_, other) => value = other,
            }
        }
        value
    }

    fn own(&mut self, schema: &Value, depth: usize) -> Value {
        if let Some(value) = schema.get("const").or(self.rng.choice(list(schema, "enum"))) {
            return value.clone();
        }
        let name = self.rng.choice(list(schema, "type")).unwrap_or(&schema["type"]);
        let bound = |key, otherwise: f64| schema[key].as_f64().unwrap_or(otherwise);
        match name.as_str() {
            Some("null") => Value::Null,
            Some("boolean") => self.rng.bool().into(),
            Some("integer") => {
                let (min, max) = (bound("minimum", -3.0) as i64, bound("maximum", 9.0) as i64);
                let small = self.rng.i64(min.max(-3)..=max.min(9));
                self.rng.choice([min, max, small, small]).into()
            }
            Some("number") => {
                let (min, max) = (bound("minimum", -8.0), bound("maximum", 8.0));
                (min + (max - min) * f64::from(self.rng.u8(0..=16)) / 16.0).into()
            }
            Some("string") => self.text(schema).into(),
            Some("array") if schema.get("prefixItems").is_some() => {
                let members = list(schema, "prefixItems").iter();
                members.map(|member| self.value(member, depth + 1)).collect()
            }
            Some("array") => {
                let most = bound("maxItems", if depth > 5 { 0.0 } else { 3.0 }) as usize;
                let least = bound("minItems", 0.0) as usize;
                let length = self.rng.usize(least..=most.max(least));
                (0..length).map(|_| self.value(&schema["items"], depth + 1)).collect()
            }
            Some("object") => self.object(schema, depth),
            _ => {
                let any = [json!({}), json!({"a": [1, null, "2", -0.5]}), json!("text"), json!(null)];
                self.rng.choice(any).unwrap()
            }
        }
    }

    fn object(&mut self, schema: &Value, depth: usize) -> Value {
        let mut object = Map::new();
        for (name, inner) in schema["properties"].as_object().into_iter().flatten() {
            if list(schema, "required").contains(&json!(name)) || self.rng.bool() {
                object.insert(name.clone(), self.value(inner, depth + 1));
            }
        }
        let numbered = schema["patternProperties"].as_object().and_then(|all| all.values().next());
        let others = ["additionalProperties", "unevaluatedProperties"].map(|key| schema.get(key));
        let mut rest = numbered.into_iter().chain(others.into_iter().flatten());
        if let Some(inner) = rest.find(|inner| **inner != false) {
            let words = numbered.is_none() && schema.get("propertyNames").is_none();
            for key in if words { ["key", "a \"b\"", "7"] } else { ["0", "7", "42"] } {
                if self.rng.bool() {
                    object.insert(key.to_owned(), self.value(inner, depth + 1));
                }
            }
        }
        object.into()
    }

    fn text(&mut self, schema: &Value) -> &'static str {
        let says = |format: &str, words: &str| {
            schema["format"] == format || schema["description"].as_str().is_some_and(|d| d.contains(words))
        };
        let formats = [
            ("uuid", "a UUID", "67e55044-10b1-426f-9247-bb680e5fe0c8"),
            ("uri", "URI", "https://example.org/a?b=c"),
            ("email", "email", "info@example.org"),
            ("date-time", "time such as 2", "2031-02-03T04:05:06Z"),
            ("partial-date-time", "and time without", "2031-02-03T04:05:06"),
            ("partial-time", "a time without", "04:05:06"),
            ("date", "a date such", "2028-02-29"),
            ("ipv4", "IPv4", "192.0.2.1"),
            ("ipv6", "IPv6", "2001:db8::1"),
            ("ip", "IP address", "192.0.2.7"),
        ];
        match formats.iter().find(|(format, words, _)| says(format, words)) {
            Some((.., text)) => text,
            None => self.rng.choice(["", "x", "é", "abc", "007", "12", "true", "null", "{}", "a\n\"😀\\"]).unwrap(),
        }
    }
}

/// The declared names that the corpus's `OddNames` takes on.
const ALIASES: [(&str, &str); 4] =
    [("max-age", "max_age_2"), ("$top", "_top"), ("größe in cm", "gr__e_in_cm"), ("2nd", "_2nd")];

/// Natural JSON in the form that `root` declares, if it has one.
pub fn as_declared(root: &Value, natural: &Value) -> Option<Value> {
    if natural.is_null() {
        return Some(json!({}));
    }
    let wrapped = || ["input", "input_2"].iter().find_map(|key| rewrite(root, root, &json!({*key: natural})));
    rewrite(root, root, natural).or_else(wrapped)
}

fn rewrite(root: &Value, schema: &Value, value: &Value) -> Option<Value> {
    if let Some(target) = resolve(root, &schema["$ref"]) {
        return rewrite(root, target, value);
    }
    if let Some(branches) = schema["anyOf"].as_array() {
        return branches.iter().find_map(|branch| rewrite(root, branch, value));
    }
    if schema["enum"].as_array().is_some_and(|values| !values.contains(value)) {
        return None;
    }
    let is = |name: &str| schema["type"] == name || list(schema, "type").contains(&json!(name));
    let fits = match value {
        _ if schema.get("type").is_none() => true,
        Value::Null => is("null"),
        Value::Bool(_) => is("boolean"),
        Value::Number(number) => is("number") || (is("integer") && !number.is_f64()),
        Value::String(_) => is("string"),
        Value::Array(items) if is("array") => {
            let place = |index| list(schema, "prefixItems").get(index).unwrap_or(&schema["items"]);
            let items = items.iter().enumerate();
            return items.map(|(index, item)| rewrite(root, place(index), item)).collect();
        }
        Value::Array(items) if schema["properties"].get("item_0").is_some() => {
            let named = items.iter().enumerate().map(|(i, item)| (format!("item_{i}"), item.clone()));
            return rewrite(root, schema, &named.collect());
        }
        Value::Object(map) if is("array") && schema["items"]["required"] == json!(["key", "value"]) => {
            let pairs = map.iter().map(|(key, value)| json!({"key": key, "value": value}));
            return rewrite(root, schema, &pairs.collect());
        }
        Value::Object(map) if is("object") => return rewrite_object(root, schema, map),
        _ => false,
    };
    fits.then(|| value.clone())
}

fn rewrite_object(root: &Value, schema: &Value, map: &Map<String, Value>) -> Option<Value> {
    let Some(properties) = schema["properties"].as_object() else {
        return Some(map.clone().into());
    };
    let described_as_open = properties.is_empty() || schema.get("description").is_some() || std::ptr::eq(root, schema);
    let mut object = Map::new();
    for (key, value) in map {
        let alias = ALIASES.iter().find(|(name, alias)| name == key && properties.contains_key(*alias));
        let key = alias.map_or(key.as_str(), |(_, alias)| alias);
        let inner = match (properties.get(key), schema.get("additionalProperties")) {
            (Some(inner), _) => inner,
            (None, Some(inner)) if *inner != false => inner,
            (None, None) if described_as_open => &Value::Bool(true),
            _ => return None,
        };
        match rewrite(root, inner, value) {
            Some(value) => drop(object.insert(key.to_owned(), value)),
            None if value.is_null() => {}
            None => return None,
        }
    }
    for name in list(schema, "required").iter().filter_map(Value::as_str) {
        if !object.contains_key(name) {
            object.insert(name.to_owned(), rewrite(root, &properties[name], &Value::Null)?);
        }
    }
    Some(object.into())
}

/// Gemini's `nullable` as JSON Schema, so that a validator can judge it.
pub fn as_json_schema(schema: &Value) -> Value {
    let Value::Object(map) = schema else {
        return schema.clone();
    };
    let kept = map.iter().filter(|(key, _)| *key != "nullable");
    let kept: Value = kept.map(|(key, inner)| (key.clone(), as_json_schema(inner))).collect();
    match schema["nullable"] == true {
        true => json!({"anyOf": [kept, {"type": "null"}]}),
        false => kept,
    }
}
