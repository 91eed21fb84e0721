#![expect(dead_code, reason = "these types are only asked for their class")]

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use library::{Author, Foreign, ForeignList, body};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tool_core::DataClass::{self, *};
use tool_core::prelude::*;

#[derive(Classified, Serialize, JsonSchema)]
#[data_class(EditorContent)]
struct Paged<T> {
    items: Vec<T>,
}

#[derive(Classified)]
#[data_class(SourceCode)]
struct Pair<A, B>(A, B);

#[derive(Classified, Serialize, JsonSchema)]
#[data_class(PublicContent, lowered_because = "only the count is written")]
struct Counted<T>(Vec<T>);

#[derive(Classified)]
struct Id<T>(u64, PhantomData<T>);

/// The class of a struct with one field of this type.
macro_rules! field {
    ($type:ty) => {{
        #[derive(Classified)]
        struct Holder($type);
        Holder::CLASS
    }};
}

macro_rules! assert_fields {
    ($class:ident: $($type:ty),* $(,)?) => {
        $(assert_eq!(field!($type), $class, stringify!($type));)*
    };
}

#[test]
fn a_field_is_seen_through_containers() {
    assert_fields! { SecretAdjacent:
        Author, Option<Author>, Vec<Author>, VecDeque<Author>, [Author; 2], &'static [Author], Box<[Author]>,
        Box<Author>, Arc<Mutex<Author>>, Cow<'static, Author>, HashSet<Author>, BTreeSet<Author>,
        HashMap<Foreign, Author>, BTreeMap<Author, Foreign>, Result<Foreign, Author>,
        Option<Vec<BTreeMap<String, Box<Author>>>>,
    }
}

#[test]
fn no_foreign_type_hides_a_class_in_a_field() {
    assert_fields! { SecretAdjacent:
        (Foreign, Author), Vec<(Foreign, Foreign, (Author, Foreign))>, ForeignList<Author>,
        Paged<ForeignList<Author>>, Pair<Foreign, Pair<Foreign, Pair<Foreign, Author>>>,
    }
}

#[test]
fn aliases_are_seen_through() {
    type Authors = Vec<Author>;
    type ById<T> = BTreeMap<Foreign, T>;
    type Mixed = (Foreign, Author);
    assert_fields! { SecretAdjacent: Authors, ById<Author>, Mixed }
}

#[test]
fn foreign_and_unwritten_types_make_no_claim() {
    assert_fields! { PublicContent:
        u8, String, Foreign, ForeignList<Foreign>, PhantomData<Author>, Id<Author>, fn() -> Author,
    }
}

#[test]
fn a_generic_type_keeps_its_own_class() {
    assert_fields! { EditorContent: Paged<Foreign>, Vec<Paged<Foreign>>, Paged<u8> }
    assert_fields! { SourceCode: Paged<Pair<Foreign, Foreign>> }
    assert_eq!(Paged::<String>::CLASS, EditorContent);
    assert_eq!(Paged::<Paged<Author>>::CLASS, SecretAdjacent);
}

#[test]
fn every_kind_of_parameter_is_taken() {
    trait Backend {
        type Row;
    }
    impl Backend for Foreign {
        type Row = Author;
    }
    struct Bounded<T, const N: usize>([T; N]);

    #[derive(Classified)]
    struct Rows<'a, B: Backend, T: ?Sized = str, const N: usize = 1>
    where
        B::Row: Clone,
    {
        rows: Bounded<B::Row, N>,
        again: <B as Backend>::Row,
        title: Pair<&'a T, Cow<'a, str>>,
    }
    assert_eq!(Rows::<Foreign>::CLASS, SecretAdjacent);
}

#[test]
fn the_highest_of_type_variant_and_field_wins() {
    #[derive(Classified)]
    #[data_class(SourceCode)]
    enum Event {
        #[data_class(SystemDiagnostics)]
        Crash(String),
        Edit {
            #[data_class(EditorContent)]
            title: String,
        },
    }

    #[derive(Classified)]
    struct NoLowerWithoutAReason(#[data_class(PublicContent)] Author);

    assert_eq!(Event::CLASS, SystemDiagnostics);
    assert_eq!(NoLowerWithoutAReason::CLASS, SecretAdjacent);
}

#[test]
fn only_what_serde_writes_counts() {
    #[derive(Classified, Serialize)]
    enum Skipped {
        Fields(#[serde(skip)] Author, #[serde(skip_serializing)] Author),
        #[serde(skip)]
        Variant(Author),
    }

    #[derive(Classified, Serialize)]
    struct Sometimes {
        #[serde(rename = "skip", skip_serializing_if = "Option::is_none")]
        author: Option<Author>,
    }

    #[derive(Classified, Serialize, Clone)]
    #[serde(into = "Vec<Author>")]
    struct Converted;

    impl From<Converted> for Vec<Author> {
        fn from(_: Converted) -> Self {
            Vec::new()
        }
    }

    assert_eq!([Skipped::CLASS, Sometimes::CLASS, Converted::CLASS], [PublicContent, SecretAdjacent, SecretAdjacent]);
}

#[test]
fn a_type_may_hold_itself() {
    #[derive(Classified)]
    struct Tree<T> {
        value: T,
        children: BTreeMap<String, Box<Tree<T>>>,
        pages: Option<Paged<Self>>,
    }

    #[derive(Classified)]
    enum Thread {
        Reply(Box<(Thread, Author)>),
    }

    assert_eq!([Tree::<u8>::CLASS, Tree::<Author>::CLASS], [EditorContent, SecretAdjacent]);
    assert_eq!(Thread::CLASS, SecretAdjacent);
}

#[test]
fn a_namesake_is_not_taken_for_recursion() {
    #[derive(Classified)]
    struct Author(library::Author);

    assert_eq!(Author::CLASS, SecretAdjacent);
}

#[test]
fn two_types_may_hold_each_other_once_one_field_states_the_class() {
    #[derive(Classified)]
    #[data_class(EditorContent)]
    struct Folder(Vec<Entry>);

    #[derive(Classified)]
    struct Entry(#[data_class(EditorContent, lowered_because = "a folder holds only entries")] Option<Folder>);

    assert_eq!([Folder::CLASS, Entry::CLASS], [EditorContent; 2]);
}

#[test]
fn a_reason_lowers_only_what_it_is_written_on() {
    #[derive(Classified)]
    struct Byline(#[data_class(EditorContent, lowered_because = "the address is masked")] Author);

    assert_eq!(Byline::CLASS, EditorContent);
    assert_fields! { PublicContent: Counted<Author>, Box<Counted<Author>> }
    assert_fields! { SecretAdjacent: (Byline, Author), Pair<Counted<Author>, Author> }
}

#[test]
fn a_lowered_field_may_have_any_type() {
    const MAX: usize = 4;
    struct Bounded<T, const N: usize>([T; N]);

    #[derive(Classified)]
    #[data_class(EditorContent, lowered_because = "only their sizes are written")]
    struct Sizes<'a, T, const N: usize> {
        borrowed: Cow<'a, [Author]>,
        by_constant: Bounded<Author, MAX>,
        by_parameter: Bounded<(T, Author), N>,
        itself: Option<Box<Self>>,
        opaque: Box<dyn Fn(&'a T) -> Author>,
    }

    assert_eq!(Sizes::<Foreign, 1>::CLASS, EditorContent);
}

#[test]
fn a_stated_class_stands_for_what_cannot_be_seen() {
    #[derive(Classified)]
    struct Report(#[data_class(SystemDiagnostics)] Box<dyn std::fmt::Debug + Send>);

    const CLASS: DataClass = Report::CLASS;
    assert_eq!(CLASS, SystemDiagnostics);
}

macro_rules! tools {
    ($($tool:ident: $class:ident => $output:ty,)*) => {$(
        /// A tool.
        #[derive(Tool, Deserialize, JsonSchema)]
        #[tool(group = groups::Content, effect = ReadOnly)]
        #[data_class($class)]
        struct $tool;
        body!($tool, $output);
    )*};
}

tools! {
    Level: SecretAdjacent => Author,
    Higher: SourceCode => Paged<String>,
    OfGroup: group => Paged<Foreign>,
    Underived: PublicContent => Vec<(Foreign, u8)>,
    Lowered: PublicContent => Counted<Author>,
    // The manual lists these as unseen.
    InsideForeign: PublicContent => ForeignList<Author>,
    DeepKey: EditorContent => Paged<BTreeMap<Author, u8>>,
    DeepBesideForeign: PublicContent => (Foreign, Foreign, Foreign, Author),
}
