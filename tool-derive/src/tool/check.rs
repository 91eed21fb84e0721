//! The rules that concern a tool as a whole.

use syn::{Attribute, Data, DeriveInput, Expr, ExprLit, Fields, Lit};

use super::marks;
use super::parse::{DocLine, Form, Tool, is_ours};
use crate::class::{CLASSES, ClassAttr};
use crate::errors::{self, Errors};
use crate::{attr, serde_attr};

pub(crate) fn check(tool: &Tool<'_>, errors: &mut Errors) {
    has_description(tool, errors);
    has_group(tool, errors);
    has_class(tool, errors);
    has_effect(tool, errors);
    upstream_states_sink(tool, errors);
    attr::check_name(&tool.name, "tool", errors);
    permission_is_named(tool, errors);
    accepts_has_a_sink(tool, errors);
    review_has_a_sink(tool, errors);
    calls_are_made_by_a_write(tool, errors);
    result_has_room(tool, errors);
    upstream_has_no_fields(tool, errors);
    rule_can_be_asked(tool, errors);
    second_person_is_stated_once(tool, errors);
    needs_differ(tool, errors);
    is_concrete(tool.input, errors);
    is_json_object(tool.input, errors);
    fields_have_no_tool_attributes(tool.input, errors);
}

fn has_description(tool: &Tool<'_>, errors: &mut Errors) {
    let ident = &tool.input.ident;
    if tool.description.is_none()
        && tool.doc_comment.iter().all(|line| matches!(line, DocLine::Text(text) if text.trim().is_empty()))
    {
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

/// A default would let a write whose author forgot the key run unreleased.
fn has_effect(tool: &Tool<'_>, errors: &mut Errors) {
    let ident = &tool.input.ident;
    if !tool.entries.mentions("effect") {
        let aside = if tool.form == Form::Upstream { ", and a server's own hints are never believed" } else { "" };
        errors.at(
            ident,
            format!(
                "`{ident}` has no effect{aside}; say what it changes in its `#[tool(…)]`\n\
                 `effect = ReadOnly`: nothing\n\
                 `effect = IdempotentWrite`: something, and twice is the same as once\n\
                 `effect = NonIdempotentWrite`: something, anew on each call"
            ),
        );
    }
}

/// Only a tool's body shows where its arguments go, and an upstream's cannot be seen.
fn upstream_states_sink(tool: &Tool<'_>, errors: &mut Errors) {
    let ident = &tool.input.ident;
    if tool.form == Form::Upstream && tool.brought.is_none() && !tool.entries.mentions("sends_to") {
        errors.at(
            ident,
            format!(
                "`{ident}` does not say where its arguments go; add `sends_to` to its `#[tool(…)]`, \
                 or to the block's `#![tool(…)]`\n\
                 `sends_to = Nobody`: they stay with the server\n\
                 `sends_to = ExternalGlobal`, or another zone: they go on to someone whom the model chooses, \
                 or become public"
            ),
        );
    }
}

fn permission_is_named(tool: &Tool<'_>, errors: &mut Errors) {
    if let Some(permission) = tool.permission.as_ref().filter(|permission| permission.value().trim().is_empty()) {
        errors.at(permission, "a permission needs a name, as in `permission = \"pages.edit\"`");
    }
}

fn accepts_has_a_sink(tool: &Tool<'_>, errors: &mut Errors) {
    if let Some(key) = tool.entries.key("accepts").filter(|_| !tool.mentions_sink()) {
        let fix =
            "add `sends_to = ExternalEu` or another zone, or use `#[holds(…)]` for the tags of what the tool returns";
        errors.at(key, format!("`accepts` lists the tags that an outside party may get, and none is named; {fix}"));
    }
}

fn review_has_a_sink(tool: &Tool<'_>, errors: &mut Errors) {
    if let Some(key) = tool.entries.key("reviewed_up_to").filter(|_| !tool.mentions_sink()) {
        let fix = "add `sends_to = ExternalGlobal` or another zone, or remove this";
        errors.at(key, format!("`reviewed_up_to` bounds what a person may send out, and no recipient is named; {fix}"));
    }
}

fn calls_are_made_by_a_write(tool: &Tool<'_>, errors: &mut Errors) {
    let Some(key) = tool.entries.key("calls") else { return };
    if tool.form == Form::Upstream {
        errors.at(key, "an upstream's tool has no body that could call others; put `calls` on a tool of your own");
    } else if tool.effect.as_ref().is_some_and(|effect| effect == "ReadOnly") {
        let fix = "make this tool a write, or remove `calls`, since calling a read needs no release";
        errors.at(key, format!("`calls` lets one write's release cover others; {fix}"));
    }
    for inner in tool.calls.iter().filter(|inner| tool.is_named_by(inner)) {
        errors.at(inner, "a tool's release cannot cover another call of itself; remove this");
    }
}

fn upstream_has_no_fields(tool: &Tool<'_>, errors: &mut Errors) {
    if tool.form == Form::Upstream && tool.has_origin("Fields") {
        let fix = "remove this, and call the tool from a `Fields` tool of your own";
        errors.at(&tool.origin, format!("an upstream's output has no types that could prove who wrote it; {fix}"));
    }
}

fn result_has_room(tool: &Tool<'_>, errors: &mut Errors) {
    if let Some(Expr::Lit(ExprLit { lit, .. })) = &tool.result_bytes
        && !matches!(lit, Lit::Int(bytes) if bytes.base10_digits() != "0")
    {
        errors.at(lit, "expected a number of bytes above zero, as in `result_bytes = 200_000`");
    }
}

fn rule_can_be_asked(tool: &Tool<'_>, errors: &mut Errors) {
    let entries = &tool.entries;
    let Some(rule) = entries.key("unattended_if") else {
        if let Some(key) = entries.key("even_if_tainted").filter(|_| !entries.mentions("unattended_if")) {
            errors.at(
                key,
                "`even_if_tainted` says when a rule is asked; add `unattended_if = your_rule`, or remove this",
            );
        }
        return;
    };
    let may_write = tool.effect.as_ref().is_none_or(|effect| effect != "ReadOnly");
    if tool.second_person {
        errors.at(rule, "no rule can release a `second_person` tool; remove one of the two");
    } else if !(may_write
        || tool.mentions_sink()
        || ["approval", "second_person_if"].iter().any(|key| entries.mentions(key)))
    {
        let fix = "remove the rule, or say why a call waits: `effect = IdempotentWrite` or `NonIdempotentWrite`, `approval` or `sends_to`";
        errors.at(rule, format!("this tool never waits, so its rule would never be asked; {fix}"));
    }
}

fn second_person_is_stated_once(tool: &Tool<'_>, errors: &mut Errors) {
    if let Some(key) = tool.entries.key("second_person_if").filter(|_| tool.second_person) {
        errors
            .at(key, "with `second_person` every call needs one, so this would never be asked; remove one of the two");
    }
}

fn needs_differ(tool: &Tool<'_>, errors: &mut Errors) {
    for (index, need) in tool.needs.iter().enumerate() {
        let name = attr::written(need);
        if tool.needs[..index].iter().any(|earlier| attr::written(earlier) == name) {
            errors
                .at(need, format!("`{name}` is needed twice, and a context holds one value of each type; remove one"));
        }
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
        Data::Struct(data) => on_fields(&data.fields).collect(),
        Data::Enum(data) => data.variants.iter().flat_map(|it| it.attrs.iter().chain(on_fields(&it.fields))).collect(),
        Data::Union(_) => Vec::new(),
    };
    for attr in inner {
        if attr.path().is_ident("tool") {
            let fix =
                format!("move it above `{}`; an argument takes only `#[tool(open)]` and `#[tool(path)]`", input.ident);
            errors.at(attr, format!("this attribute describes the whole tool; {fix}"));
        } else if is_ours(attr) {
            errors.at(attr, format!("this attribute describes the whole tool; move it above `{}`", input.ident));
        }
    }
}

fn on_fields(fields: &Fields) -> impl Iterator<Item = &Attribute> {
    fields.iter().flat_map(|field| &field.attrs).filter(|attr| !marks::is_marker(attr))
}
