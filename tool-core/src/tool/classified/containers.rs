//! The standard types that serde can write, and `Untrusted`.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::marker::PhantomData;
use std::num::NonZero;
use std::ops::{Bound, Range, RangeInclusive};
use std::rc::{self, Rc};
use std::sync::{self, Arc, Mutex, RwLock};

use super::proof::ProvenContent;
use super::{Claim, Classified, Outline, Proof, Proven};
use crate::label::Untrusted;
use crate::support::Timestamp;

/// Types with nothing inside. They are classified so that they hide nothing that stands beside them.
macro_rules! plain {
    ($($content:ident: $($type:ty),*;)*) => {$($(
        impl Classified for $type {
            const __CLAIM: Claim = Claim::NONE;
        }

        impl<Lazy> Proven<Lazy> for $type {
            const PROOF: Proof = Proof::of(ProvenContent::$content);
        }
    )*)*};
}

plain! {
    Harmless: (), bool, f32, f64, i16, i32, i64, i128, isize, u16, u32, u64, u128, usize;
    Harmless: NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<usize>, NonZero<i32>, NonZero<i64>;
    Harmless: std::time::Duration, std::time::SystemTime, Timestamp;
    Byte: u8, i8, NonZero<u8>;
    Text: char, str, String, std::path::Path, std::path::PathBuf;
    Text: std::net::IpAddr, std::net::Ipv4Addr, std::net::Ipv6Addr, std::net::SocketAddr;
}

/// Containers that are exactly as sensitive as their item `T`. `repeated` marks those with any number of items.
macro_rules! transparent {
    ($([$($parameters:tt)*] $type:ty $(=> $repeated:ident)?,)*) => {$(
        impl<Lazy, $($parameters)*> Proven<Lazy> for $type where T: Proven<Lazy> {
            const PROOF: Proof = T::PROOF$(.$repeated())?;
        }

        #[diagnostic::do_not_recommend]
        impl<$($parameters)*> Classified for $type where T: Classified {
            const __CLAIM: Claim = T::__CLAIM;
        }

        impl<$($parameters)*> Outline for $type where T: Outline {
            const OWN: Claim = T::OWN;
            type First = T::First;
            type Rest = T::Rest;
        }
    )*};
}

transparent! {
    [T] Option<T>,
    [T] Vec<T> => repeated,
    [T] VecDeque<T> => repeated,
    [T] LinkedList<T> => repeated,
    [T] BinaryHeap<T> => repeated,
    [T] BTreeSet<T> => repeated,
    [T, S] HashSet<T, S> => repeated,
    [T] [T] => repeated,
    [T, const N: usize] [T; N] => repeated,
    [T] (T,),
    [T] Bound<T>,
    [T] Range<T>,
    [T] RangeInclusive<T>,
    [T] Reverse<T>,
    [T: ?Sized] &T,
    [T: ?Sized] &mut T,
    [T: ?Sized] Box<T>,
    [T: ?Sized] Rc<T>,
    [T: ?Sized] Arc<T>,
    [T: ?Sized] rc::Weak<T>,
    [T: ?Sized] sync::Weak<T>,
    [T: ?Sized] Cell<T>,
    [T: ?Sized] RefCell<T>,
    [T: ?Sized] Mutex<T>,
    [T: ?Sized] RwLock<T>,
    [T: ?Sized + ToOwned] Cow<'_, T>,
}

/// A map is `Classified` whatever its key is, since keys are often ids from another crate. Its `Outline` tells of the key.
macro_rules! maps {
    ($([$($parameters:tt)*] $type:ty,)*) => {$(
        impl<$($parameters)*> Classified for $type where V: Classified {
            const __CLAIM: Claim = V::__CLAIM;
        }

        impl<$($parameters)*> Outline for $type {
            const OWN: Claim = Claim::NONE;
            type First = K;
            type Rest = V;
        }

        impl<Lazy, $($parameters)*> Proven<Lazy> for $type where K: Proven<Lazy>, V: Proven<Lazy> {
            const PROOF: Proof = Proof::all(const { &[K::PROOF.as_key(), V::PROOF] });
        }
    )*};
}

maps! {
    [K, V] BTreeMap<K, V>,
    [K, V, S] HashMap<K, V, S>,
}

/// Types that hold each of their arguments.
macro_rules! products {
    ($($type:ty = $first:ident $($rest:ident)+;)*) => {$(
        impl<$first: Classified, $($rest: Classified),+> Classified for $type {
            const __CLAIM: Claim = $first::__CLAIM$(.join($rest::__CLAIM))+;
        }

        impl<$first, $($rest),+> Outline for $type {
            const OWN: Claim = Claim::NONE;
            type First = $first;
            type Rest = ($($rest,)+);
        }

        impl<Lazy, $first: Proven<Lazy>, $($rest: Proven<Lazy>),+> Proven<Lazy> for $type {
            const PROOF: Proof = Proof::all(const { &[$first::PROOF, $($rest::PROOF),+] });
        }
    )*};
}

products! {
    Result<A, B> = A B;
    (A, B) = A B;
    (A, B, C) = A B C;
    (A, B, C, D) = A B C D;
    (A, B, C, D, E) = A B C D E;
    (A, B, C, D, E, F) = A B C D E F;
    (A, B, C, D, E, F, G) = A B C D E F G;
    (A, B, C, D, E, F, G, H) = A B C D E F G H;
    (A, B, C, D, E, F, G, H, I) = A B C D E F G H I;
    (A, B, C, D, E, F, G, H, I, J) = A B C D E F G H I J;
    (A, B, C, D, E, F, G, H, I, J, K) = A B C D E F G H I J K;
    (A, B, C, D, E, F, G, H, I, J, K, L) = A B C D E F G H I J K L;
}

/// A pair whose members need not be sized, for a derived type's [`Outline::Rest`].
#[doc(hidden)]
pub struct Pair<A: ?Sized, B: ?Sized>(PhantomData<A>, PhantomData<B>);

impl<A: Classified + ?Sized, B: Classified + ?Sized> Classified for Pair<A, B> {
    const __CLAIM: Claim = A::__CLAIM.join(B::__CLAIM);
}

/// An argument whose class a reason has lowered. Its origin and tags still count.
#[doc(hidden)]
pub struct Lowered<T: ?Sized>(PhantomData<T>);

impl<T: Classified + ?Sized> Classified for Lowered<T> {
    const __CLAIM: Claim = T::__CLAIM.without_class();
}

impl<T: ?Sized> Classified for PhantomData<T> {
    const __CLAIM: Claim = Claim::NONE;
}

impl<T: ?Sized> Outline for PhantomData<T> {
    const OWN: Claim = Claim::NONE;
    const HIDES_ARGUMENTS: bool = true;
    type First = ();
    type Rest = ();
}

impl<Lazy, T: ?Sized> Proven<Lazy> for PhantomData<T> {
    const PROOF: Proof = Proof::of(ProvenContent::Harmless);
}

// Hiding a value keeps its class and its tags.
impl<T: Classified> Classified for Untrusted<T> {
    const __CLAIM: Claim = T::__CLAIM.join(Claim::UNTRUSTED);
}

impl<T> Outline for Untrusted<T> {
    const OWN: Claim = Claim::UNTRUSTED;
    const SHELL: Claim = Claim::UNTRUSTED;
    type First = T;
    type Rest = ();
}

impl<Lazy, T> Proven<Lazy> for Untrusted<T> {
    const PROOF: Proof = Proof::of(ProvenContent::Harmless);
}
