//! The library's folders are layers: a path in its code points down, and names the folder that it means.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// Lowest first. Folders on one line do not import each other.
const LAYERS: &[&[&str]] = &[
    &["support"],
    &["label"],
    &["schema"],
    &["policy", "conversation"],
    &["tool"],
    &["registry"],
    &["gate"],
    &["egress", "tables"],
    &["call"],
    &["turn"],
    &["store"],
    &["agent"],
    &["provider", "mcp", "policy_file", "lock", "console"],
    &["testing", "cli"],
];

/// The one exception: a tool's body is handed what asks the gate, and the registry holds the bodies.
const KNOT: &[(&str, &str)] = &[("tool", "call::Cx"), ("tool", "call::Review"), ("registry", "call::Handler")];

fn layer(folder: &str) -> Option<usize> {
    LAYERS.iter().position(|folders| folders.contains(&folder))
}

/// What is wrong with the paths in `code`, which is the module `depth` levels below the root, in `folder`.
///
/// Comments are no tokens, and a doc comment is a string, so neither is read.
fn faults(folder: &str, depth: usize, code: TokenStream) -> Vec<String> {
    let tokens: Vec<TokenTree> = code.into_iter().collect();
    let before = |index: usize, by: usize| index.checked_sub(by).map(|index| tokens[index].to_string());
    let mut found = Vec::new();
    let mut index = 0;
    while let Some(token) = tokens.get(index) {
        let mut length = 1;
        match token {
            TokenTree::Group(group) => {
                let is_module = before(index, 2).as_deref() == Some("mod");
                found.extend(faults(folder, depth + usize::from(is_module), group.stream()));
            }
            TokenTree::Ident(start) if start == "crate" || start == "super" => {
                let in_macro = before(index, 1).as_deref() == Some("$");
                let named;
                (named, length) = paths(&tokens[index..]);
                found.extend(named.iter().filter_map(|path| fault(folder, depth, path, in_macro)));
            }
            _ => {}
        }
        index += length;
    }
    found
}

/// The paths that `tokens` starts with, one for each name in braces, and the number of tokens that they take.
fn paths(tokens: &[TokenTree]) -> (Vec<String>, usize) {
    let is = |token: &TokenTree, mark| matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark);
    match tokens {
        [TokenTree::Ident(name), a, b, rest @ ..] if is(a, ':') && is(b, ':') => {
            let (tails, length) = paths(rest);
            (tails.iter().map(|tail| format!("{name}::{tail}")).collect(), length + 3)
        }
        [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Brace => {
            let inner: Vec<TokenTree> = group.stream().into_iter().collect();
            (inner.split(|token| is(token, ',')).flat_map(|branch| paths(branch).0).collect(), 1)
        }
        [last, ..] => (vec![last.to_string()], 1),
        [] => (Vec::new(), 0),
    }
}

fn fault(folder: &str, depth: usize, path: &str, in_macro: bool) -> Option<String> {
    let Some(target) = path.strip_prefix("crate::") else {
        let steps = path.split("::").take_while(|&name| name == "super").count();
        return (steps >= depth && path.contains("::")).then(|| format!("`{path}` leaves its folder"));
    };
    let home = target.split("::").next()?;
    // An exported macro expands in the user's crate, where only the root's names can be reached.
    if home == folder || KNOT.contains(&(folder, target)) || (in_macro && home == "macro_support") {
        return None;
    }
    let direction = match layer(home) {
        None => "through the root",
        other if other > layer(folder) => "up",
        other if other == layer(folder) => "sideways",
        Some(_) => return None,
    };
    Some(format!("`{path}` points {direction}"))
}

fn check(path: &Path, folder: &str, depth: usize, found: &mut Vec<String>) {
    if path.is_dir() {
        for entry in fs::read_dir(path).unwrap().map(Result::unwrap) {
            check(&entry.path(), folder, depth + usize::from(entry.file_name() != "mod.rs"), found);
        }
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        let code = fs::read_to_string(path).unwrap().parse().unwrap();
        found.extend(faults(folder, depth, code).iter().map(|fault| format!("{}: {fault}", path.display())));
    }
}

#[test]
fn every_import_points_down() {
    let mut found = Vec::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../tool-core/src")).unwrap().map(Result::unwrap) {
        match entry.file_name().to_str().unwrap() {
            name if name == "lib.rs" || name.starts_with('.') => {}
            folder if layer(folder).is_some() => check(&entry.path(), folder, 1, &mut found),
            stray => found.push(format!("`{stray}` is in no layer")),
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn each_kind_of_wrong_import_is_found() {
    for (folder, code, expected) in [
        ("schema", "use crate::mcp::Server;", "`crate::mcp::Server` points up"),
        ("policy", "fn f() { g(crate::conversation::X) }", "`crate::conversation::X` points sideways"),
        ("agent", "use crate::Gate;", "`crate::Gate` points through the root"),
        ("agent", "use crate::*;", "`crate::*` points through the root"),
        ("gate", "use crate::{label::Tag, store::{sql::Row}};", "`crate::store::sql::Row` points up"),
        ("gate", "use super::super::label::Tag;", "`super::super::label::Tag` leaves its folder"),
        ("gate", "use super::{Actor, super::agent};", "`super::super::agent` leaves its folder"),
        ("tool", "use crate::call::{Cx, Handler};", "`crate::call::Handler` points up"),
        ("label", "use crate::call::Cx;", "`crate::call::Cx` points up"),
    ] {
        assert_eq!(faults(folder, 2, code.parse().unwrap()), [expected]);
    }
    let fine = "/// [`Agent`](crate::Agent)\npub(crate) use crate::label::Tag; mod inner { use super::super::Actor; }";
    assert_eq!(faults("gate", 2, fine.parse().unwrap()), [""; 0]);
}

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tool-core/src");

/// `path` itself, and all below it.
fn walk(path: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(path).into_iter().flatten().flat_map(|entry| walk(&entry.unwrap().path()));
    [path.to_owned()].into_iter().chain(entries).collect()
}

fn tokens_of(path: &Path) -> Vec<TokenTree> {
    let code = path.extension().filter(|extension| *extension == "rs").map(|_| fs::read_to_string(path).unwrap());
    code.unwrap_or_default().parse::<TokenStream>().unwrap().into_iter().collect()
}

/// The paths in a file's `use` items, each from the crate's root.
fn imports(file: &Path) -> Vec<Vec<String>> {
    let module = file.strip_prefix(SOURCE).unwrap().with_extension("");
    let module = module.iter().map(|name| name.to_str().unwrap().to_owned()).filter(|name| name != "mod");
    let (module, tokens) = (Vec::from_iter(module), tokens_of(file));
    let starts = (0..tokens.len()).filter(|&index| tokens[index].to_string() == "use");
    let from_the_root = |path: String| {
        let mut names = if path.starts_with("crate::") { Vec::new() } else { module.clone() };
        for name in path.split("::") {
            match name {
                "crate" | "self" => {}
                "super" => drop(names.pop()),
                name => names.push(name.to_owned()),
            }
        }
        names
    };
    starts.flat_map(|start| paths(&tokens[start + 1..]).0).map(from_the_root).collect()
}

/// Which of a folder's modules each imports, also by a name that its `mod.rs` passes on. What that file itself
/// defines is theirs to share.
fn imports_within(folder: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let prefix =
        Vec::from_iter(folder.strip_prefix(SOURCE).unwrap().iter().map(|name| name.to_str().unwrap().to_owned()));
    let inside = |file: &Path| {
        Vec::from_iter(imports(file).iter().filter_map(|path| Some(path.strip_prefix(&prefix[..])?.to_vec())))
    };
    let passed_on = inside(&folder.join("mod.rs"))
        .into_iter()
        .filter_map(|path| Some((path.last()?.clone(), path.first()?.clone())));
    let homes = BTreeMap::from_iter(passed_on);
    let modules = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let modules = modules.filter(|path| !path.ends_with("mod.rs") && path.extension().is_none_or(|it| it == "rs"));
    let imported = modules.map(|module| {
        let name = module.file_stem().unwrap().to_str().unwrap().to_owned();
        let firsts = walk(&module).into_iter().flat_map(|file| inside(&file)).filter_map(|path| path.first().cloned());
        let others =
            firsts.map(|first| homes.get(&first).cloned().unwrap_or(first)).filter(|other| *other != name).collect();
        (name, others)
    });
    imported.collect()
}

/// The modules that are in a circle, or lead to one.
fn entangled(mut imports: BTreeMap<String, BTreeSet<String>>) -> Vec<String> {
    while let Some(lowest) =
        imports.keys().find(|name| !imports[*name].iter().any(|it| imports.contains_key(it))).cloned()
    {
        imports.remove(&lowest);
    }
    imports.into_keys().collect()
}

#[test]
fn no_folder_has_a_circle_of_imports() {
    let folders = walk(Path::new(SOURCE)).into_iter().filter(|path| path.join("mod.rs").exists());
    let circles =
        folders.map(|folder| (entangled(imports_within(&folder)), folder)).filter(|(modules, _)| !modules.is_empty());
    assert_eq!(Vec::from_iter(circles), []);

    let mut with_circle = imports_within(&Path::new(SOURCE).join("turn"));
    assert!(with_circle["run"].contains("slot"));
    with_circle.get_mut("slot").unwrap().insert("run".to_owned());
    assert!(entangled(with_circle).contains(&"slot".to_owned()));
}

/// A public name of two types, of which one is always written with its module.
const NAMESAKES: [&str; 1] = ["Configuration"];

#[test]
fn no_two_types_share_a_name() {
    let mut files = BTreeMap::<String, Vec<PathBuf>>::new();
    for file in walk(Path::new(SOURCE)) {
        for pair in tokens_of(&file).windows(2) {
            if ["struct", "enum", "trait", "type"].contains(&pair[0].to_string().as_str()) {
                files.entry(pair[1].to_string()).or_default().push(file.strip_prefix(SOURCE).unwrap().to_owned());
            }
        }
    }
    files.retain(|_, files| files.len() > 1);
    assert_eq!(Vec::from_iter(files.keys()), NAMESAKES, "{files:#?}");
}
