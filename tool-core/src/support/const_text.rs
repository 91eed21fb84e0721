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

/// Hashes sixteen bytes at a time, so most names take one multiplication. The table is fixed at
/// compile time, so no input can degrade it.
#[inline]
pub(crate) const fn hash(name: &str) -> u32 {
    const fn mix(a: u64, b: u64) -> u64 {
        let product = (a ^ 0x9e37_79b9_7f4a_7c15) as u128 * (b ^ 0xd6e8_feb8_6659_fd93) as u128;
        (product >> 64) as u64 ^ product as u64
    }
    let (mut state, mut rest) = (name.len() as u64, name.as_bytes());
    while rest.len() > 16
        && let Some((block, tail)) = rest.split_first_chunk()
    {
        let block = u128::from_le_bytes(*block);
        state = mix(state ^ block as u64, (block >> 64) as u64);
        rest = tail;
    }
    // The two ends may overlap. Patterns take them, since `first_chunk` is many calls when the compiler evaluates it.
    let (first, last) = match (rest, rest) {
        (&[a, b, c, d, e, f, g, h, ..], &[.., s, t, u, v, w, x, y, z]) => {
            (u64::from_le_bytes([a, b, c, d, e, f, g, h]), u64::from_le_bytes([s, t, u, v, w, x, y, z]))
        }
        (&[a, b, c, d, ..], &[.., w, x, y, z]) => {
            (u32::from_le_bytes([a, b, c, d]) as u64, u32::from_le_bytes([w, x, y, z]) as u64)
        }
        (&[a, ..], &[.., z]) => (a as u64, (z as u64) << 8 | rest[rest.len() / 2] as u64),
        _ => (0, 0),
    };
    mix(state ^ first, last) as u32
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
