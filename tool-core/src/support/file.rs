//! Replaces a file in a single step.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Timestamp;

static DRAFTS: AtomicUsize = AtomicUsize::new(0);

/// A reader sees the old text or the new, never a part. A link stays a link. With `old`, it fails unless the file
/// still holds that.
pub(crate) fn replace(path: &Path, old: Option<&str>, new: &str) -> io::Result<()> {
    let path = fs::canonicalize(path)?;
    let metadata = fs::metadata(&path)?;
    if metadata.permissions().readonly() {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
    }
    // The time keeps clear of a draft that a crash left behind, and the number of another thread's.
    let (time, number) = (Timestamp::now().unix_millis(), DRAFTS.fetch_add(1, Ordering::Relaxed));
    let draft = path.with_added_extension(format!("{}-{time}-{number}.tmp", std::process::id()));
    let mut file = OpenOptions::new().write(true).create_new(true).open(&draft)?;
    let replaced = copy_access(&metadata, &file).and_then(|()| {
        file.write_all(new.as_bytes())?;
        file.sync_all()?;
        drop(file);
        if let Some(old) = old
            && fs::read(&path)? != old.as_bytes()
        {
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
