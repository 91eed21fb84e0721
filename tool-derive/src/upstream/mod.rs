//! `upstream!`.
//!
//! For each listed tool it writes the struct that the derive would be given, and hands that to the derive's own
//! code. The description and the schema come from the snapshot.

mod brought;
mod expand;
mod parse;
mod shared;
mod snapshot;

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::LitStr;
use syn::ext::IdentExt;

use self::parse::Entry;
pub(crate) use self::parse::Invocation;
use self::snapshot::{Definition, Snapshot};
use crate::errors::{self, Errors};
use crate::tool::{self, Form, Tool};
use crate::{attr, case};

pub(crate) fn expand(invocation: &Invocation) -> TokenStream {
    let mut errors = Errors::default();
    let upstream = upstream_name(invocation, &mut errors);
    if invocation.is_from_context() {
        let tools = brought::tools(invocation, &upstream, &mut errors);
        return errors.before(tools);
    }
    let snapshot = Snapshot::read(&invocation.path).map_err(|error| errors.at(&invocation.path, error)).ok();
    let (mut tools, mut listed) = (Vec::new(), Vec::<(Ident, &Entry)>::new());
    for entry in &invocation.entries {
        let mistakes = errors.count();
        let definition = snapshot.as_ref().and_then(|snapshot| find(snapshot, entry, &mut errors));
        let arguments = expand::arguments(invocation, entry);
        // If the earlier entry has a `#[cfg]`, only the compiler knows whether both exist.
        if listed.iter().any(|(earlier, other)| *earlier == arguments.ident && other.conditions().next().is_none()) {
            errors.at(&entry.name, format!("`{}` is listed twice; remove one", arguments.ident.unraw()));
            continue;
        }
        let tool = Tool::parse(&arguments, Form::Upstream, &mut errors);
        let tool = tool.described(description(entry, definition, &mut errors));
        tool::check(&tool, &mut errors);
        if let Some(definition) = definition {
            check_marked(&tool, definition, &mut errors);
        }
        // A tool with a mistake gets no way to its server, and the build fails on the mistake.
        let pin = definition.filter(|_| errors.count() == mistakes);
        let tool = tool.pinned(pin.map(|definition| expand::pin(invocation, &upstream, definition)));
        tools.push(expand::tool(invocation, entry, &tool, definition));
        listed.push((arguments.ident.clone(), entry));
    }
    let tracked = snapshot.as_ref().map(|snapshot| expand::tracking(invocation, snapshot));
    let set = expand::set(invocation, &listed);
    errors.before(quote!(#tracked #(#tools)* #set))
}

fn upstream_name(invocation: &Invocation, errors: &mut Errors) -> LitStr {
    let set = &invocation.set;
    let name = invocation.upstream.clone();
    let name = name.unwrap_or_else(|| LitStr::new(&case::snake_case(&set.unraw().to_string()), set.span()));
    if !attr::is_name(&name.value()) {
        errors.at(&name, format!("a policy cannot use the name {:?}; a name is {}", name.value(), attr::NAME_RULE));
    }
    name
}

fn find<'a>(snapshot: &'a Snapshot, entry: &Entry, errors: &mut Errors) -> Option<&'a Definition> {
    let name = entry.name.value();
    let found = snapshot.tools.iter().find(|definition| definition.name == name);
    if found.is_none() {
        let known: Vec<String> = snapshot.tools.iter().map(|tool| tool.name.escape_debug().to_string()).collect();
        let known: Vec<&str> = known.iter().map(String::as_str).collect();
        let hint = match errors::nearest(&name, &known) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None if known.is_empty() => "it has no tool at all".to_owned(),
            None => format!("it has {}", errors::list(&known)),
        };
        errors.at(&entry.name, format!("the snapshot has no tool `{name}`; {hint}"));
    }
    found
}

/// `open(…)` and `path(…)` must name arguments that the tool has.
fn check_marked(tool: &Tool<'_>, definition: &Definition, errors: &mut Errors) {
    // A schema that refers to a definition has its properties elsewhere, so there is nothing to compare with.
    if definition.arguments.is_empty() && definition.json.contains("\"$ref\"") {
        return;
    }
    let known: Vec<String> = definition.arguments.iter().map(|name| name.escape_debug().to_string()).collect();
    let known: Vec<&str> = known.iter().map(String::as_str).collect();
    for name in tool.open.iter().chain(&tool.paths).filter(|name| !definition.arguments.contains(&name.value())) {
        match known.is_empty() {
            true => errors.at(name, format!("`{}` has no arguments; remove this", definition.name)),
            false => errors.at(name, errors::unknown("argument", &name.value(), &known)),
        }
    }
}

/// The snapshot's description, unless a doc comment takes its place.
fn description(entry: &Entry, definition: Option<&Definition>, errors: &mut Errors) -> Option<String> {
    if entry.attrs.iter().any(|attr| attr.path().is_ident("doc")) {
        return None;
    }
    let text = definition.map(|definition| definition.description.as_str());
    if text.is_some_and(|text| text.trim().is_empty()) {
        let fix = "add a doc comment (`/// …`) that tells the model what it does";
        errors.at(&entry.name, format!("the server gives `{}` no description; {fix}", entry.name.value()));
    }
    // The stand-in keeps a second error, for the missing description, away from a tool that has been reported.
    Some(text.filter(|text| !text.trim().is_empty()).unwrap_or("A stand-in.").to_owned())
}
