use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use library::{Author, Foreign};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tool_core::prelude::*;

#[derive(Classified, Serialize, JsonSchema)]
struct Paged<T>(Vec<T>);

#[derive(Classified, Serialize, JsonSchema)]
struct Pair<A, B>(A, B);

#[derive(Classified, Serialize, JsonSchema)]
#[data_class(SecretAdjacent)]
struct Vault<T>(T);

#[derive(Classified, Serialize, JsonSchema)]
struct Tupled(Vec<(Foreign, Foreign, Author)>);

#[derive(Classified, Serialize, JsonSchema)]
struct Thread(Author, Vec<Thread>);

#[derive(Classified, Serialize, JsonSchema)]
enum Event {
    #[data_class(SystemDiagnostics)]
    Crash(String),
}

#[derive(Classified, Serialize, JsonSchema)]
#[data_class(SourceCode, lowered_because = "the address is masked")]
struct Masked(Author);

macro_rules! tool {
    ($tool:ident, $class:ident, $output:ty) => {
        /// A tool.
        #[derive(Tool, Deserialize, JsonSchema)]
        #[tool(group = groups::Content, effect = ReadOnly)]
        #[data_class($class)]
        struct $tool;
        library::body!($tool, $output);
    };
}

tool!(Optional, EditorContent, Option<Author>); //~ but its output
tool!(List, EditorContent, Vec<Author>); //~ but its output
tool!(Array, EditorContent, [Author; 2]); //~ but its output
tool!(Slice, EditorContent, &'static [Author]); //~ but its output
tool!(Boxed, EditorContent, Box<Author>); //~ but its output
tool!(Shared, EditorContent, Arc<Author>); //~ but its output
tool!(Set, EditorContent, HashSet<Author>); //~ but its output
tool!(Values, EditorContent, BTreeMap<String, Author>); //~ but its output
tool!(ForeignKeys, EditorContent, HashMap<Foreign, Vec<Paged<Author>>>); //~ but its output
tool!(Keys, EditorContent, BTreeMap<Author, Foreign>); //~ but its output
tool!(Tuple, EditorContent, (u8, String, Author)); //~ but its output
tool!(TupleBesideForeign, EditorContent, (Foreign, Author)); //~ but its output
tool!(TupleInField, EditorContent, Tupled); //~ but its output
tool!(Generic, EditorContent, Paged<Paged<Author>>); //~ but its output
tool!(OwnClass, EditorContent, Vault<Foreign>); //~ but its output
tool!(OwnClassInList, EditorContent, Option<Vec<Vault<Foreign>>>); //~ but its output
tool!(OwnClassInGeneric, EditorContent, Paged<Vault<Foreign>>); //~ but its output
tool!(FirstArgument, EditorContent, Pair<Vec<Author>, Foreign>); //~ but its output
tool!(SecondArgument, EditorContent, Pair<Foreign, Vault<Foreign>>); //~ but its output
tool!(Recursive, EditorContent, Thread); //~ but its output
tool!(Variant, EditorContent, Event); //~ but its output
tool!(LoweredTooLittle, EditorContent, Masked); //~ but its output

fn main() {}
