//! Two searches through files. Neither takes a path, so a model cannot name one.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use tokio::fs::{self, File};
use tokio::io::{AsyncBufReadExt, BufReader};
use tool_core::prelude::*;

const MAX_MATCHES: usize = 20;
const MAX_LINE_CHARS: usize = 300;

/// The folder of the site's source.
#[derive(Debug, Clone)]
pub struct SourceTree(pub PathBuf);

/// The site's log.
#[derive(Debug, Clone)]
pub struct LogFile(pub PathBuf);

#[derive(Serialize, JsonSchema, Classified)]
#[data_class(SourceCode)]
pub struct SourceLine {
    file: String,
    line: usize,
    text: String,
}

/// Find lines of the site's source code that contain some text. Gives the first twenty.
#[tool_core::tool(group = groups::Code, effect = ReadOnly, timeout = "10s")]
#[data_class(SourceCode)]
#[origin(ThirdParty)]
pub async fn search_source(
    #[state] SourceTree(root): &SourceTree,
    /// The text to look for, in any letter case.
    #[schemars(length(min = 1))]
    text: String,
) -> Result<Vec<SourceLine>, ToolError> {
    let mut found = Vec::new();
    for path in visible_files(root).await? {
        let file = path.strip_prefix(root)?.display().to_string();
        each_match(&path, &text, |line, text| {
            if found.len() < MAX_MATCHES {
                found.push(SourceLine { file: file.clone(), line, text });
            }
        })
        .await?;
        if found.len() == MAX_MATCHES {
            break;
        }
    }
    Ok(found)
}

#[derive(Serialize, JsonSchema, Classified)]
#[data_class(SystemDiagnostics)]
pub struct LogLines(VecDeque<String>);

/// Find lines of the site's log that contain some text. Gives the latest twenty, oldest first.
// A log quotes what visitors sent.
#[tool_core::tool(group = groups::System, effect = ReadOnly, admin, timeout = "10s")]
#[data_class(SystemDiagnostics)]
#[origin(ThirdParty)]
pub async fn search_log(
    #[state] LogFile(path): &LogFile,
    /// The text to look for, in any letter case.
    text: String,
) -> Result<LogLines, ToolError> {
    let mut latest = VecDeque::new();
    each_match(path, &text, |_, text| {
        if latest.len() == MAX_MATCHES {
            latest.pop_front();
        }
        latest.push_back(text);
    })
    .await?;
    Ok(LogLines(latest))
}

/// Sorted. It leaves out links, which could lead anywhere, and hidden entries such as `.env`.
async fn visible_files(root: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        let mut entries = fs::read_dir(folder).await?;
        while let Some(entry) = entries.next_entry().await? {
            match entry.file_type().await? {
                _ if entry.file_name().as_encoded_bytes().starts_with(b".") => {}
                kind if kind.is_dir() => folders.push(entry.path()),
                kind if kind.is_file() => files.push(entry.path()),
                _ => {}
            }
        }
    }
    files.sort();
    Ok(files)
}

/// Calls `found` with the number and the start of each line that contains `text`.
async fn each_match(path: &Path, text: &str, mut found: impl FnMut(usize, String)) -> io::Result<()> {
    let text = text.to_lowercase();
    let mut lines = BufReader::new(File::open(path).await?).split(b'\n');
    let mut number = 0;
    while let Some(line) = lines.next_segment().await? {
        number += 1;
        let line = String::from_utf8_lossy(&line);
        if line.to_lowercase().contains(&text) {
            found(number, line.trim().chars().take(MAX_LINE_CHARS).collect());
        }
    }
    Ok(())
}
