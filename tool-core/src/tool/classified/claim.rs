use crate::label::DataClass;

/// A class and where it comes from. The names are carried along because `type_name` is not const.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Claim {
    pub(crate) class: DataClass,
    /// The outermost derived type.
    pub(crate) holder: &'static str,
    /// The type, variant or field whose attribute states the class.
    pub(crate) source: &'static str,
}

impl Claim {
    /// The lowest class is above no tool's, so it serves as "no claim".
    pub const NONE: Self = Self::new(DataClass::PublicContent, "");

    pub const fn new(class: DataClass, source: &'static str) -> Self {
        Self { class, holder: source, source }
    }

    /// The higher claim, or `self` if they are level.
    pub const fn or(self, other: Self) -> Self {
        if other.class.is_above(self.class) { other } else { self }
    }

    /// An array, because rustc would make a constant of its own out of a slice.
    pub const fn highest<const N: usize>(claims: [Self; N]) -> Self {
        let (mut highest, mut index) = (Self::NONE, 0);
        while index < N {
            // This runs for every tool, and in const a call costs more than the comparison.
            if claims[index].class as u8 > highest.class as u8 {
                highest = claims[index];
            }
            index += 1;
        }
        highest
    }

    pub const fn held_by(self, holder: &'static str) -> Self {
        Self { holder, ..self }
    }

    pub const fn unless(self, hidden: bool) -> Self {
        if hidden { Self::NONE } else { self }
    }
}
