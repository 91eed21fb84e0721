//! The types of outputs with hidden fields, made from the fields' paths and origins.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::Fallible;

/// The rest of a field's path, such as `[].title`, and what the data says of the field.
type Field<'a> = (&'a str, &'a Value);

#[derive(Default)]
pub struct OutputTypes {
    names: BTreeSet<String>,
    /// Each record's keys with their types. Tools that return the same share one.
    records: Vec<Vec<(String, String)>>,
}

impl OutputTypes {
    /// The type of an output with these `fields`. The data does not say what can be null, so everything can.
    pub fn of(&mut self, fields: &Value) -> Fallible<String> {
        match fields.as_object() {
            Some(fields) => self.at(&fields.iter().map(|(path, field)| (path.as_str(), field)).collect::<Vec<_>>()),
            None => Ok("crate::world::Shown".to_owned()),
        }
    }

    /// The type for one kind of name, such as `channel`.
    pub fn name(&mut self, kind: &str) -> String {
        self.names.insert(kind.to_owned());
        format!("crate::names::r#{kind}")
    }

    fn at(&mut self, fields: &[Field<'_>]) -> Fallible<String> {
        if let [("" | ".", field)] = fields {
            return self.leaf(field);
        }
        let items: Option<Vec<Field<'_>>> =
            fields.iter().map(|(path, field)| Some((path.strip_prefix("[]")?, *field))).collect();
        if let Some(items) = items.filter(|items| !items.is_empty()) {
            return Ok(format!("Option<Vec<{}>>", self.at(&items)?));
        }
        let mut by_key = BTreeMap::<&str, Vec<Field<'_>>>::new();
        for (path, field) in fields {
            let path = path.strip_prefix('.').unwrap_or(path);
            let (key, rest) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
            if key.is_empty() {
                return Err(format!("the paths beside `{path}` give one place two shapes").into());
            }
            by_key.entry(key).or_default().push((rest, field));
        }
        let members = by_key.iter().map(|(key, inner)| Ok(((*key).to_owned(), self.at(inner)?)));
        let members = members.collect::<Fallible<Vec<_>>>()?;
        let index = self.records.iter().position(|known| *known == members).unwrap_or_else(|| {
            self.records.push(members);
            self.records.len() - 1
        });
        Ok(format!("Option<crate::Record{index}>"))
    }

    fn leaf(&mut self, field: &Value) -> Fallible<String> {
        let inner = match (field["origin"].as_str(), field["type"].as_str()) {
            (Some("own" | "steered"), _) => return Ok("crate::world::Shown".to_owned()),
            (Some("hidden"), Some("text")) => "serde_json::Value".to_owned(),
            (Some("hidden"), Some(kind)) => self.name(kind),
            _ => return Err(format!("the field {field} has no known origin and type").into()),
        };
        Ok(format!("Option<tool_core::flow::Untrusted<{inner}>>"))
    }

    pub fn source(&self) -> String {
        let names: String = self.names.iter().map(|kind| name_source(kind)).collect();
        let records: String = self.records.iter().enumerate().map(|(index, it)| record_source(index, it)).collect();
        format!("#[allow(non_camel_case_types)]\nmod names {{\n{names}}}\n{records}")
    }
}

fn name_source(kind: &str) -> String {
    format!(
        "#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]\npub struct r#{kind}(String);\n\
         impl tool_core::flow::Name for r#{kind} {{}}\n\
         impl crate::world::Hideable for r#{kind} {{\n\
         fn wrap(value: &crate::json::Json) -> tool_core::flow::Untrusted<Self> {{ crate::world::name(value) }}\n}}\n"
    )
}

/// Handles are numbered in the order of the output, which only a recorded output shows. So a record keeps the order of
/// its keys, and its `Serialize` is written out. The compiler still checks each field.
fn record_source(index: usize, members: &[(String, String)]) -> String {
    let (mut fields, mut reads, mut writes) = (String::new(), String::new(), String::new());
    for (key, rust_type) in members {
        fields += &format!("r#{key}: {rust_type}, ");
        reads += &format!("r#{key}: crate::world::Recorded::read(json.member({key:?})), ");
        writes += &format!("{key:?} => map.serialize_entry(key, &self.r#{key})?, ");
    }
    format!(
        "#[derive(tool_core::Classified, schemars::JsonSchema)]\n\
         struct Record{index} {{ #[origin(Own)] #[schemars(skip)] keys_in_order: Vec<String>, {fields} }}\n\
         impl crate::world::Recorded for Record{index} {{\n\
         fn read(json: &crate::json::Json) -> Self {{ Self {{ keys_in_order: json.keys(), {reads} }} }}\n}}\n\
         impl serde::Serialize for Record{index} {{\n\
         fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {{\n\
         use serde::ser::SerializeMap;\nlet mut map = serializer.serialize_map(None)?;\n\
         for key in &self.keys_in_order {{\n\
         match key.as_str() {{ {writes} _ => panic!(\"the field `{{key}}` has no stated origin\") }}\n}}\n\
         map.end()\n}}\n}}\n"
    )
}
