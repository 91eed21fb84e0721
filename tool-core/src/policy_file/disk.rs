//! Reads a policy file's text.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::locate::Locator;
use crate::policy::Problem;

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
        Problem { position: Some(Locator::new(valid).advance_to(valid.len())), ..problem }
    })
}
