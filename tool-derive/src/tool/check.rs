//! The rules that concern a tool as a whole.

use syn::{Attribute, Data, DeriveInput, Fields};

use super::parse::{DocLine, Tool};
use crate::class::{CLASSES, ClassAttr};
use crate::errors::{self, Errors};
use crate::{attr, serde_attr};

pub(super) fn check(tool: &Tool<'_>, errors: &mut Errors) {
    has_description(tool, errors);
    has_group(tool, errors);
    has_class(tool, errors);
    attr::check_name(&tool.name, "tool", errors);
    permission_is_named(tool, errors);
    is_concrete(tool.input, errors);
    is_json_object(tool.input, errors);
    fields_have_no_tool_attributes(tool.input, errors);
}

fn has_description(tool: &Tool<'_>, errors: &mut Errors) {
    let ident = &tool.input.ident;
    if tool.description.iter().all(|line| matches!(line, DocLine::Text(text) if text.trim().is_empty())) {
        errors.at(
            ident,
            format!(
                "`{ident}` has no description; add a doc comment (`/// …`) that tells the model what the tool does"
            ),
        );
    }
}

fn has_group(tool: &Tool<'_>, errors: &mut Errors) {
    let ident = &tool.input.ident;
    if !tool.entries.mentions("group") {
        errors.at(ident, format!("`{ident}` has no group; add one, as in `#[tool(group = groups::Content)]`"));
    }
}

fn has_class(tool: &Tool<'_>, errors: &mut Errors) {
    let ident = &tool.input.ident;
    if matches!(tool.class, ClassAttr::Absent) && !tool.entries.mentions("data_class") {
        let classes = errors::list(CLASSES);
        errors.at(
            ident,
            format!(
                "`{ident}` has no data class; say what it returns, as in `#[data_class(EditorContent)]`\n\
                 the classes, lowest first: {classes}\n\
                 `#[data_class(group)]` takes the group's default"
            ),
        );
    }
}

fn permission_is_named(tool: &Tool<'_>, errors: &mut Errors) {
    if let Some(permission) = tool.permission.as_ref().filter(|permission| permission.value().trim().is_empty()) {
        errors.at(permission, "a permission needs a name, as in `permission = \"pages.edit\"`");
    }
}

fn is_concrete(input: &DeriveInput, errors: &mut Errors) {
    if !input.generics.params.is_empty() {
        errors.at(&input.generics, "a tool has one name and one schema, so it cannot be generic; own the fields, and put what varies in `Run::State`");
    }
}

fn is_json_object(input: &DeriveInput, errors: &mut Errors) {
    let rule = "a tool's arguments must be a JSON object";
    match &input.data {
        Data::Struct(data) => {
            if let Fields::Unnamed(fields) = &data.fields {
                errors.at(fields, format!("{rule}; name the fields, as in `struct {} {{ id: u64 }}`", input.ident));
            } else if let Some(key) = serde_attr::key(&input.attrs, "transparent") {
                errors.at(key, format!("{rule}; remove `transparent`, or put `#[serde(flatten)]` on the field"));
            }
        }
        Data::Enum(data) if serde_attr::key(&input.attrs, "tag").is_none() => {
            errors.at(
                data.enum_token,
                format!("{rule}; add `#[serde(tag = \"action\")]`, or make the enum a field of a struct"),
            );
        }
        Data::Enum(_) => {}
        Data::Union(data) => errors.at(data.union_token, format!("{rule}; use a struct with named fields")),
    }
}

/// The compiler allows our attributes on fields, where they would silently do nothing.
fn fields_have_no_tool_attributes(input: &DeriveInput, errors: &mut Errors) {
    let inner: Vec<&Attribute> = match &input.data {
        Data::Struct(data) => data.fields.iter().flat_map(|field| &field.attrs).collect(),
        Data::Enum(data) => {
            let fields = data.variants.iter().flat_map(|variant| &variant.fields).flat_map(|field| &field.attrs);
            data.variants.iter().flat_map(|variant| &variant.attrs).chain(fields).collect()
        }
        Data::Union(_) => Vec::new(),
    };
    for attr in inner.into_iter().filter(|attr| attr.path().is_ident("tool") || attr.path().is_ident("data_class")) {
        errors.at(attr, format!("this attribute describes the whole tool; move it above `{}`", input.ident));
    }
}
