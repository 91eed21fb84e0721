//! Asks any type for its class, and gets "no claim" from those that have none.
//!
//! An inherent const of [`Probe`] shadows the one in [`NoClaim`] wherever its bounds hold. That choice
//! is made where the const is named, so only generated code, which names concrete types, can ask.

use std::marker::PhantomData;

use super::{Claim, Classified};
use crate::tool::Run;

/// What is known of a type whatever its arguments are.
///
/// A generic type is [`Classified`] only if all of its arguments are. Without this trait, one foreign
/// argument would hide the type's own class and that of its other arguments.
#[doc(hidden)]
pub trait Outline {
    /// The claim without that of the arguments. A container passes on its item's.
    const OWN: Claim;
    /// The same, but never passed on, so that a recursive type can ask it of `Wrapper<Self>`.
    const SHELL: Claim = Claim::NONE;
    /// Whether no argument reaches the output, as in a redacted view or a typed id.
    const HIDES_ARGUMENTS: bool = false;
    /// The first argument that reaches the output, or `()`.
    type First: ?Sized;
    /// The others.
    type Rest: ?Sized;
}

/// Asks about a tool's output, or about a [`Type`]. A tool without `impl Run` makes no claim.
#[doc(hidden)]
pub struct Probe<S>(PhantomData<S>);

#[doc(hidden)]
pub struct Type<T: ?Sized>(PhantomData<T>);

#[doc(hidden)]
pub trait Subject {
    type Type: ?Sized;
}

impl<T: Run> Subject for T {
    type Type = T::Output;
}

impl<T: ?Sized> Subject for Type<T> {
    type Type = T;
}

#[doc(hidden)]
pub trait NoClaim {
    const WHOLE: Claim = Claim::NONE;
    const OWN: Claim = Claim::NONE;
    const FIRST_WHOLE: Claim = Claim::NONE;
    const FIRST_OWN: Claim = Claim::NONE;
    const REST_WHOLE: Claim = Claim::NONE;
    const REST_OWN: Claim = Claim::NONE;
    const SHELL: Claim = Claim::NONE;
    const HIDES_ARGUMENTS: bool = false;
}

impl<S> NoClaim for Probe<S> {}

impl<S: Subject<Type: Classified>> Probe<S> {
    pub const WHOLE: Claim = S::Type::__CLAIM;
}

impl<S: Subject<Type: Outline>> Probe<S> {
    pub const OWN: Claim = S::Type::OWN;
    pub const SHELL: Claim = S::Type::SHELL;
    pub const HIDES_ARGUMENTS: bool = S::Type::HIDES_ARGUMENTS;
}

impl<S: Subject<Type: Outline<First: Classified>>> Probe<S> {
    pub const FIRST_WHOLE: Claim = <S::Type as Outline>::First::__CLAIM;
}

impl<S: Subject<Type: Outline<First: Outline>>> Probe<S> {
    pub const FIRST_OWN: Claim = <S::Type as Outline>::First::OWN;
}

impl<S: Subject<Type: Outline<Rest: Classified>>> Probe<S> {
    pub const REST_WHOLE: Claim = <S::Type as Outline>::Rest::__CLAIM;
}

impl<S: Subject<Type: Outline<Rest: Outline>>> Probe<S> {
    pub const REST_OWN: Claim = <S::Type as Outline>::Rest::OWN;
}
