//! `#[tool(open)]`: the arguments that a grant may leave to the model.

use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Field, Meta};

use crate::errors::Errors;
use crate::{attr, case, serde_attr};

pub(super) fn is_marker(attr: &Attribute) -> bool {
    matches!(&attr.meta, Meta::List(list) if list.path.is_ident("tool") && attr::written(&list.tokens) == "open")
}

/// The open fields, by their names in the schema.
pub(super) fn fields(input: &DeriveInput, errors: &mut Errors) -> Vec<String> {
    let lists = match &input.data {
        Data::Struct(data) => vec![(&data.fields, serde_attr::renaming(&input.attrs, "rename_all"))],
        Data::Enum(data) => {
            let for_all = serde_attr::renaming(&input.attrs, "rename_all_fields");
            let rule = |attrs| serde_attr::renaming(attrs, "rename_all").or(for_all.clone());
            data.variants.iter().map(|variant| (&variant.fields, rule(&variant.attrs))).collect()
        }
        Data::Union(_) => Vec::new(),
    };
    let fields = lists.iter().flat_map(|(fields, rule)| fields.iter().map(|field| (field, rule.as_deref())));
    let fields: Vec<_> = fields.map(|(field, rule)| (field, name_in_schema(input, field, rule))).collect();

    let mut open = Vec::new();
    for (field, name) in &fields {
        let Some(marker) = field.attrs.iter().find(|attr| is_marker(attr)) else { continue };
        let Some(name) = name else {
            errors
                .at(marker, "only an argument with a name of its own at the top of the call can be open; remove this");
            continue;
        };
        // A grant names an argument, and cannot tell one variant's from another's.
        if fields.iter().any(|(other, its)| its.as_ref() == Some(name) && !other.attrs.iter().any(is_marker)) {
            errors.at(marker, format!("another variant's `{name}` is not open; mark both, or rename one"));
        } else if !open.contains(name) {
            open.push(name.clone());
        }
    }
    open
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
