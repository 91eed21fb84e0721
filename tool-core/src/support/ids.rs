//! Random numbers and ids, from the operating system.

use super::Timestamp;

/// 128 random bits in hex, which nobody can guess.
#[cfg_attr(not(feature = "mcp"), allow(dead_code))]
pub(crate) fn secret() -> Result<String, getrandom::Error> {
    Ok(format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?))
}

/// A unique id that sorts by time. It is no secret.
pub(crate) fn ordered() -> Result<String, getrandom::Error> {
    Ok(format!("{:011x}{:016x}", Timestamp::now().unix_millis(), getrandom::u64()?))
}

/// A number below 256, to keep apart waits that began together.
pub(crate) fn jitter() -> u32 {
    getrandom::u32().unwrap_or_default() % 256
}
