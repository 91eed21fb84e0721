//! Which names of properties a provider takes.

#[derive(Clone, Copy)]
pub(crate) enum NameRule {
    Any,
    /// `[A-Za-z0-9_.-]{1,64}`
    Dotted,
    /// `[A-Za-z_][A-Za-z0-9_]{0,63}`
    Identifiers,
}

impl NameRule {
    pub(crate) fn allows(self, name: &str) -> bool {
        let made_of = |marks: &str| {
            let allowed = |c: char| c.is_ascii_alphanumeric() || marks.contains(c);
            (1..=64).contains(&name.len()) && name.chars().all(allowed)
        };
        match self {
            Self::Any => true,
            Self::Dotted => made_of("_.-"),
            Self::Identifiers => made_of("_") && !name.starts_with(|c: char| c.is_ascii_digit()),
        }
    }
}
