//! Each file in `cases/` must fail `cargo check`, with one error for each `//~ words` comment, on
//! that comment's line and with those words in it.
//!
//! The snapshots are the full text, which follows the compiler. On the one that wrote them they must
//! match exactly. Any other compiles a copy of the cases, and only the comments are held against it.
//! After a deliberate change, run this with `TRYBUILD=overwrite` and read the difference.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const SNAPSHOT_COMPILER: &str = "rustc 1.95.";
/// Tells a child process which folder of cases to record.
const RECORD: &str = "TOOL_CORE_UI_RECORD";

#[test]
fn each_mistake_fails_for_its_own_reason() {
    if let Some(folder) = env::var_os(RECORD) {
        return compile(folder.as_ref());
    }
    let mut folder = PathBuf::from("cases");
    if snapshots_apply() {
        compile(&folder);
    } else {
        folder = record_copy(&folder);
    }
    let cases = cases(&folder);
    assert!(!cases.is_empty());
    let faults: Vec<String> = cases.iter().flat_map(|case| faults(case)).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// `upstream!` reads its file beside the manifest, which for a case is the one that trybuild writes.
fn provide_upstream_snapshots() {
    let project = Path::new(env!("CARGO_TARGET_TMPDIR")).join("../tests/trybuild").join(env!("CARGO_PKG_NAME"));
    fs::create_dir_all(&project).unwrap();
    let with_mark = concat!("\u{feff}", include_str!("../../fixtures/snapshot-v1.json")).replace('\n', "\r\n");
    let files: [(&str, &[u8]); 4] = [
        ("snapshot.json", with_mark.as_bytes()),
        ("empty.json", b""),
        ("utf-16.json", b"\xff\xfe{\0}\0"),
        ("newer.json", br#"{"version": 2, "tools": []}"#),
    ];
    files.iter().for_each(|(name, bytes)| fs::write(project.join(name), bytes).unwrap());
}

fn compile(folder: &Path) {
    provide_upstream_snapshots();
    trybuild::TestCases::new().compile_fail(folder.join("*.rs"));
}

/// With rust-src installed, errors quote the standard library.
fn snapshots_apply() -> bool {
    let rustc = |argument: &str| {
        let output = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into())).arg(argument).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    rustc("--version").starts_with(SNAPSHOT_COMPILER)
        && !Path::new(rustc("--print=sysroot").trim()).join("lib/rustlib/src/rust/library").exists()
}

/// trybuild takes its mode from the environment, which only a child process can safely be given.
fn record_copy(folder: &Path) -> PathBuf {
    let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cases");
    fs::remove_dir_all(&copy).ok();
    fs::create_dir_all(&copy).unwrap();
    for case in cases(folder) {
        fs::copy(&case, copy.join(case.file_name().unwrap())).unwrap();
    }
    let child = Command::new(env::current_exe().unwrap()).env(RECORD, &copy).env("TRYBUILD", "overwrite").output();
    let child = child.unwrap();
    assert!(child.status.success(), "{}", String::from_utf8_lossy(&child.stderr));
    copy
}

fn cases(folder: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// The expected errors that are missing and, where snapshots apply, the errors that are noise.
fn faults(case: &Path) -> Vec<String> {
    let (source, output) =
        (fs::read_to_string(case).unwrap(), fs::read_to_string(case.with_extension("stderr")).unwrap());
    // An error quotes its line, and must not pass by quoting the comment.
    let output: String = output.lines().flat_map(|line| ["\n", line.split("//~").next().unwrap()]).collect();
    let mut errors: Vec<&str> = output.split("\nerror").skip(1).collect();
    let mut faults = Vec::new();
    for (line, text) in (1..).zip(source.lines()) {
        for words in text.split("//~").skip(1).map(str::trim) {
            match errors.iter().position(|error| caret_line(error) == Some(line) && error.contains(words)) {
                Some(found) => drop(errors.remove(found)),
                None => faults.push(format!("{}:{line}: no error says {words:?}", case.display())),
            }
        }
    }
    if case.is_relative() {
        faults.extend(errors.iter().map(|error| format!("{}: unexpected error{error}", case.display())));
    }
    faults
}

fn caret_line(error: &str) -> Option<usize> {
    let place = error.lines().find(|line| line.trim_start().starts_with("-->"))?;
    place.rsplit(':').nth(1)?.parse().ok()
}
