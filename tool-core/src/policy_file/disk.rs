//! Reads a policy file, and replaces one in a single step.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Read, Write};
use std::path::Path;

use super::locate::Cursor;
use crate::policy::Problem;
use crate::support::Timestamp;

const MOST_BYTES: u64 = 1 << 20;

pub(super) fn read(path: &Path) -> Result<String, Problem> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes));
    let length = read.map_err(|error| Problem::at_key(&[], format!("the policy file cannot be read: {error}")))?;
    if length as u64 > MOST_BYTES {
        return Err(Problem::at_key(&[], "the file is larger than 1 MiB, the limit for a policy"));
    }
    if matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, 1..=255, ..] | [1..=255, 0, ..]) {
        return Err(Problem::at_key(&[], "the file is UTF-16, and TOML must be UTF-8; save it as UTF-8"));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = error.as_bytes().utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let problem = Problem::at_key(&[], "this character is not UTF-8, as TOML must be; save the file as UTF-8");
        Problem { position: Some(Cursor::new(valid).advance_to(valid.len())), ..problem }
    })
}

/// A reader sees the old text or the new, never a part. A link stays a link.
pub(super) fn replace(path: &Path, old: &str, new: &str) -> io::Result<()> {
    let path = fs::canonicalize(path)?;
    let metadata = fs::metadata(&path)?;
    if metadata.permissions().readonly() {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
    }
    let draft = path.with_added_extension(format!("{}-{}.tmp", std::process::id(), Timestamp::now().unix_millis()));
    let mut file = OpenOptions::new().write(true).create_new(true).open(&draft)?;
    let replaced = copy_access(&metadata, &file).and_then(|()| {
        file.write_all(new.as_bytes())?;
        file.sync_all()?;
        drop(file);
        if fs::read(&path)? != old.as_bytes() {
            return Err(io::Error::other("it has changed since it was read"));
        }
        fs::rename(&draft, &path)
    });
    if replaced.is_err() {
        let _already_failing = fs::remove_file(&draft);
    }
    replaced
}

/// Without the owner, a stamp by root would lock a service out of its own policy.
fn copy_access(from: &Metadata, to: &File) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away. Anyone else keeps at least the group, if they are in it.
        let _best_effort =
            fchown(to, Some(from.uid()), Some(from.gid())).or_else(|_| fchown(to, None, Some(from.gid())));
    }
    to.set_permissions(from.permissions())
}
