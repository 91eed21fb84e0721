//! The little that const code needs of strings: comparing, hashing, and building a compile error.

pub(crate) const fn equal(a: &str, b: &str) -> bool {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    if a.len() != b.len() {
        return false;
    }
    let mut index = 0;
    while index < a.len() && a[index] == b[index] {
        index += 1;
    }
    index == a.len()
}

/// Hashes eight bytes at a time. The table is fixed at compile time, so no input can degrade it.
#[inline]
pub(crate) const fn hash(name: &str) -> u32 {
    const fn mix(state: u64, word: u64) -> u64 {
        (state ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32)
    }
    let bytes = name.as_bytes();
    let mut state = bytes.len() as u64;
    let mut rest = bytes;
    while let Some((word, tail)) = rest.split_first_chunk() {
        state = mix(state, u64::from_le_bytes(*word));
        rest = tail;
    }
    let mut last = 0;
    if let Some(word) = bytes.last_chunk() {
        last = u64::from_le_bytes(*word);
    } else {
        while let [byte, tail @ ..] = rest {
            last = last << 8 | *byte as u64;
            rest = tail;
        }
    }
    mix(mix(state, last), 0) as u32
}

/// A compile error under construction. Parts that do not fit are left out.
pub(crate) struct CompileError {
    bytes: [u8; 4096],
    length: usize,
}

impl CompileError {
    pub(crate) const fn new() -> Self {
        Self { bytes: [0; 4096], length: 0 }
    }

    pub(crate) const fn add_line(&mut self, parts: &[&str]) {
        if self.length > 0 {
            self.push("\n");
        }
        self.add(parts);
    }

    pub(crate) const fn add(&mut self, mut parts: &[&str]) {
        while let [part, rest @ ..] = parts {
            self.push(part);
            parts = rest;
        }
    }

    const fn push(&mut self, part: &str) {
        let free = self.bytes.split_at_mut(self.length).1;
        if let Some((target, _)) = free.split_at_mut_checked(part.len()) {
            target.copy_from_slice(part.as_bytes());
            self.length += part.len();
        }
    }

    #[track_caller]
    #[expect(clippy::panic, reason = "a const panic is how const code reports a compile error")]
    pub(crate) const fn raise(&self) -> ! {
        match std::str::from_utf8(self.bytes.split_at(self.length).0) {
            Ok(message) => panic!("{}", message),
            Err(_) => unreachable!(),
        }
    }
}

/// Stops the build with a one-line message.
#[track_caller]
pub(crate) const fn fail(parts: &[&str]) -> ! {
    let mut error = CompileError::new();
    error.add_line(parts);
    error.raise()
}
