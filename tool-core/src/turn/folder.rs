//! Whether a path lies in a folder, by its text alone. No file system is asked, so a link can lead elsewhere.

use serde_json::Value;

/// A path's segments, of which the first is empty if it starts at the root. There are none if it might not stay where
/// it seems to: it has `..`, a backslash or a control character, or starts with `~` or a drive or a scheme.
fn segments(path: &str) -> Option<Vec<&str>> {
    let root = path.starts_with('/').then_some("");
    let names = path.split('/').filter(|name| !matches!(*name, "" | "."));
    let segments: Vec<&str> = root.into_iter().chain(names).collect();
    let starts_elsewhere = segments.first().is_some_and(|first| first.starts_with(['~', ':']) || first.ends_with(':'));
    let climbs = segments.iter().any(|name| name.trim() == "..");
    (!starts_elsewhere && !climbs && !path.contains(|c: char| c == '\\' || c.is_control())).then_some(segments)
}

pub(super) fn is_folder(folder: &str) -> bool {
    segments(folder).is_some()
}

/// The paths in an argument, which is one path or a list of them.
fn paths(argument: &Value) -> Option<Vec<Vec<&str>>> {
    let items = argument.as_array().map_or(std::slice::from_ref(argument), Vec::as_slice);
    items.iter().map(|item| segments(item.as_str()?)).collect()
}

/// Whether every path in `argument` lies below `folder`, by whole segments.
pub(super) fn is_under(argument: &Value, folder: &str) -> bool {
    let (Some(paths), Some(folder)) = (paths(argument), segments(folder)) else { return false };
    let is_absolute = |segments: &[&str]| segments.first() == Some(&"");
    let is_below = |path: &Vec<&str>| {
        path.len() > folder.len() && path.starts_with(&folder) && is_absolute(path) == is_absolute(&folder)
    };
    !paths.is_empty() && paths.iter().all(is_below)
}

/// The deepest folder that holds every path in `argument`, unless that is the root of the file system.
pub(super) fn common_folder(argument: &Value) -> Option<String> {
    let paths = paths(argument)?;
    let mut folder = paths.first()?.split_last()?.1;
    for path in &paths {
        let shared = folder.iter().zip(path.split_last()?.1).take_while(|(a, b)| a == b).count();
        folder = &folder[..shared];
    }
    let text = if folder.is_empty() { "./".to_owned() } else { folder.join("/") + "/" };
    (text != "/" && is_under(argument, &text)).then_some(text)
}
