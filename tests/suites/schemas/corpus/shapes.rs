//! Shapes that need only serde and schemars.

use std::collections::{BTreeMap, BTreeSet};
use std::num::{NonZeroI32, NonZeroU8};
use std::ops::Range;
use std::time::Duration;

use serde_json::{Map, Value};

types! {
    /// A place on the plane.
    #[serde(deny_unknown_fields)]
    struct Point { x: f64, y: f64 }

    #[derive(Default)]
    struct Paging {
        #[serde(default)]
        #[schemars(range(max = 100))]
        limit: u32,
        cursor: Option<String>,
    }

    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Scale { Celsius, Fahrenheit }

    enum Mode {
        /// Quick.
        Fast,
        /// Careful.
        Slow,
        Auto,
    }

    enum Action {
        Stop,
        /// Wait this many seconds.
        Wait(u16),
        Say(String, bool),
        Move { to: Point, #[serde(default)] speed: u8 },
    }

    #[serde(tag = "kind", rename_all = "snake_case")]
    enum Figure {
        /// A round one.
        Circle { #[schemars(range(min = 0))] r: f64 },
        Square { side: f64, label: Option<String> },
        Dot(Point),
        Nothing,
    }

    #[serde(tag = "t", content = "c")]
    enum Message { Ping, Text(String), Pair(u8, String), Tags(BTreeMap<String, u8>) }

    #[serde(untagged)]
    enum Scalar { Flag(bool), Whole(i32), Real(f64), Text(String) }

    #[serde(untagged)]
    enum OneOrMany { One(u32), Many(Vec<u32>) }

    #[serde(untagged)]
    enum ListOrMap { List(Vec<String>), Map(BTreeMap<String, String>) }

    #[serde(untagged)]
    enum Target { ById { id: u32 }, ByPath { path: String, #[serde(default)] follow: bool } }

    #[serde(untagged)]
    enum Row { Cells(u8, String), Named { item_0: u8, item_1: String } }

    #[serde(tag = "op")]
    enum Op { Get { key: String }, Clear }

    enum Source { File(String), Lines { from: u32, to: u32 } }

    /// An account's number.
    struct Account(#[schemars(range(min = 1))] u32);

    struct Branch { name: String, children: Vec<Branch> }

    struct Folder { files: Vec<File> }

    struct File { size: u32, archive: Option<Folder> }

    #[serde(tag = "op")]
    enum Filter {
        Is { field: String, value: Scalar },
        Not { filter: Box<Filter> },
        All { filters: Vec<Filter> },
    }

    #[serde(untagged)]
    enum Nest { Leaf(u8), List(Vec<Nest>) }

    struct Page<T> { items: Vec<T>, next: Option<Box<Page<T>>> }

    struct Blank {}
}

fn ten() -> u32 {
    10
}

fn some_text() -> Option<String> {
    Some("text".to_owned())
}

echo_tools! {
    Unit => struct Unit;
    NoFields => struct NoFields {}
    Switch => struct Switch { x: bool }
    Plain => struct Plain {
        /// What to look for.
        query: String,
        limit: u32,
        exact: bool,
    }
    Widths => struct Widths { a: u8, b: i8, c: u16, d: i16, e: u32, f: i32, g: u64, h: i64, i: usize }
    Wide => struct Wide { signed: i128, unsigned: u128 }
    NonZero => struct NonZero { count: NonZeroU8, step: NonZeroI32 }
    Floats => struct Floats { single: f32, #[schemars(range(min = 0.5, max = 2))] double: f64 }
    Letter => struct Letter { letter: char }
    Bounded => struct Bounded {
        #[schemars(range(min = 1, max = 100))]
        limit: u32,
        #[schemars(length(min = 2, max = 5))]
        name: String,
        #[schemars(length(min = 2, max = 3), inner(range(max = 9)))]
        digits: Vec<u8>,
    }
    Patterned => struct Patterned { #[schemars(regex(pattern = r"^[a-z]+$"))] slug: String }
    Optionals => struct Optionals { note: Option<String>, globs: Option<Vec<String>>, at: Option<Point> }
    Holes => struct Holes { readings: Vec<Option<i16>>, scales: Vec<Option<Scale>> }
    Defaults => struct Defaults {
        query: String,
        #[serde(default = "ten")]
        limit: u32,
        #[serde(default)]
        tags: Vec<String>,
        #[serde(default = "some_text")]
        format: Option<String>,
    }
    DeepDefaults => struct DeepDefaults { pages: Vec<Paging>, #[serde(default)] first: Paging }
    Renamed => #[serde(rename_all = "camelCase")] struct Renamed { page_id: u32, r#type: String }
    OddNames => struct OddNames {
        #[serde(rename = "max-age")]
        age: u32,
        max_age: bool,
        #[serde(rename = "$top", default)]
        top: u8,
        #[serde(rename = "größe in cm")]
        size: u8,
        #[serde(rename = "2nd")]
        second: u8,
    }
    KeywordNames => struct KeywordNames { title: String, properties: Point, default: bool, required: Vec<String> }
    Skipped => struct Skipped { shown: u8, #[serde(skip)] _hidden: u8 }
    Nested => struct Nested {
        /// Where to start.
        from: Point,
        via: Vec<Point>,
    }
    EmptyInside => struct EmptyInside { blank: Blank, nothing: () }
    PlainEnum => struct PlainEnum {
        /// Scale to use.
        unit: Scale,
        other: Option<Scale>,
    }
    Documented => struct Documented { mode: Mode, note: Option<String> }
    External => struct External { actions: Vec<Action> }
    Internal => struct Internal { figure: Figure, other: Option<Figure> }
    Adjacent => struct Adjacent { message: Message }
    Untagged => struct Untagged { value: Scalar, ids: OneOrMany }
    UntaggedObjects => struct UntaggedObjects { target: Target }
    ContestedMap => struct ContestedMap { env: ListOrMap }
    ContestedTuple => struct ContestedTuple { row: Row }
    Flattened => struct Flattened { query: String, #[serde(flatten)] paging: Paging }
    FlattenedEnum => struct FlattenedEnum { id: u32, #[serde(flatten)] op: Op }
    TwoFlattened => struct TwoFlattened { #[serde(flatten)] op: Op, #[serde(flatten)] source: Source }
    FlattenedOption => struct FlattenedOption { id: u32, #[serde(flatten)] op: Option<Op> }
    Collects => struct Collects { id: u32, #[serde(flatten)] extra: BTreeMap<String, u8> }
    Newtypes => struct Newtypes { from: Account, #[schemars(range(max = 50))] to: Option<Account> }
    Tags => struct Tags { tags: BTreeMap<String, Vec<String>> }
    MapOfMaps => struct MapOfMaps { #[serde(default)] grid: BTreeMap<String, BTreeMap<String, Paging>> }
    NumberKeys => struct NumberKeys { names: BTreeMap<u32, String> }
    EnumKeys => struct EnumKeys { readings: BTreeMap<Scale, i8> }
    Sets => struct Sets { ids: BTreeSet<u16>, scales: BTreeSet<Scale> }
    Tuples => struct Tuples { range: (u32, String), nested: Vec<(bool, (u8, Point))> }
    Arrays => struct Arrays { rgb: [u8; 3], size: (u16, u16) }
    Standard => struct Standard { span: Range<u8>, outcome: Result<u8, String>, wait: Duration }
    Payload => struct Payload { payload: Value, more: Vec<Value> }
    FreeObject => struct FreeObject { options: Map<String, Value> }
    Tree => struct Tree {
        /// The top of the tree.
        tree: Branch,
    }
    Chain => struct Chain { value: u8, next: Option<Box<Chain>> }
    Family => struct Family { name: String, children: Vec<Family> }
    Mutual => struct Mutual { root: Folder }
    Query => struct Query { filter: Filter }
    Nesting => struct Nesting { nest: Nest }
    Generic => struct Generic { numbers: Page<u8>, scales: Page<Scale> }
    InternalTool => #[serde(tag = "action")] enum InternalTool { Open { input: String }, Close }
    AdjacentTool => #[serde(tag = "action", content = "with")] enum AdjacentTool { Seek(u32), Rewind }
    SourceTool => struct SourceTool { #[serde(flatten)] source: Source }
    TextTool => #[derive(Clone)] #[serde(from = "String", into = "String")] struct TextTool { text: String }
    MapTool => struct MapTool { #[serde(flatten)] counts: BTreeMap<String, u8> }
}

impl From<String> for TextTool {
    fn from(text: String) -> Self {
        Self { text }
    }
}

impl From<TextTool> for String {
    fn from(tool: TextTool) -> Self {
        tool.text
    }
}
