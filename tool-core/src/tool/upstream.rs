//! The way into the macro that pins an upstream's tools.

#[doc = include_str!("upstream.md")]
#[macro_export]
macro_rules! upstream {
    ($($input:tt)*) => {
        $crate::macro_support::upstream! { $crate $($input)* }
    };
}
