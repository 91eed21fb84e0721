//! `#[tool(open)]` and `#[tool(path)]` on an argument: what a grant may say of it besides its value.

use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Field, Meta};

use crate::errors::Errors;
use crate::{attr, case, serde_attr};

const MARKS: [&str; 2] = ["open", "path"];

/// The entries of a `#[tool(…)]`, as they are written.
fn words(attr: &Attribute) -> Vec<String> {
    match &attr.meta {
        Meta::List(list) if list.path.is_ident("tool") => {
            attr::written(&list.tokens).split_terminator(',').map(|word| word.trim().to_owned()).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether this is a `#[tool(…)]` that holds nothing but marks.
pub(super) fn is_marker(attr: &Attribute) -> bool {
    let words = words(attr);
    !words.is_empty() && words.iter().all(|word| MARKS.contains(&word.as_str()))
}

fn marker<'a>(field: &'a Field, mark: &str) -> Option<&'a Attribute> {
    field.attrs.iter().find(|attr| words(attr).iter().any(|word| word == mark))
}

/// The fields that have this mark, by their names in the schema.
pub(super) fn fields(input: &DeriveInput, mark: &str, errors: &mut Errors) -> Vec<String> {
    let lists = match &input.data {
        Data::Struct(data) => vec![(&data.fields, serde_attr::renaming(&input.attrs, "rename_all"))],
        Data::Enum(data) => {
            let for_all = serde_attr::renaming(&input.attrs, "rename_all_fields");
            let rule = |attrs| serde_attr::renaming(attrs, "rename_all").or(for_all.clone());
            data.variants.iter().map(|variant| (&variant.fields, rule(&variant.attrs))).collect()
        }
        Data::Union(_) => Vec::new(),
    };
    if !lists.iter().flat_map(|(fields, _)| *fields).any(|field| marker(field, mark).is_some()) {
        return Vec::new();
    }
    let fields = lists.iter().flat_map(|(fields, rule)| fields.iter().map(|field| (field, rule.as_deref())));
    let fields: Vec<_> = fields.map(|(field, rule)| (field, name_in_schema(input, field, rule))).collect();

    let mut marked = Vec::new();
    for (field, name) in &fields {
        let Some(attr) = marker(field, mark) else { continue };
        let Some(name) = name else {
            let rule = "only an argument with a name of its own at the top of the call";
            errors.at(attr, format!("{rule} can be marked `{mark}`; remove this"));
            continue;
        };
        // A grant names an argument, and cannot tell one variant's from another's.
        if fields.iter().any(|(other, its)| its.as_ref() == Some(name) && marker(other, mark).is_none()) {
            errors.at(attr, format!("another variant's `{name}` is not marked `{mark}`; mark both, or rename one"));
        } else if !marked.contains(name) {
            marked.push(name.clone());
        }
    }
    marked
}

fn name_in_schema(input: &DeriveInput, field: &Field, rule: Option<&str>) -> Option<String> {
    let has = |attrs, keys: &[&str]| keys.iter().any(|key| serde_attr::key(attrs, key).is_some());
    if has(&field.attrs, &["flatten", "skip", "skip_deserializing"])
        || has(&input.attrs, &["content", "from", "try_from"])
    {
        return None;
    }
    let name = field.ident.as_ref()?.unraw().to_string();
    Some(serde_attr::renaming(&field.attrs, "rename").unwrap_or_else(|| case::renamed(&name, rule.unwrap_or_default())))
}
