//! Past 32 members, several share one check.

use schemars::JsonSchema;
use serde::Deserialize;
use tool_core::prelude::*;

macro_rules! registry_of {
    ($($name:ident)*; $($more:tt)*) => {
        $(
            /// A tool.
            #[derive(Tool, Deserialize, JsonSchema)]
            #[tool(group = groups::Content, effect = ReadOnly)]
            #[data_class(EditorContent)]
            struct $name;
            library::body!($name);
        )*
        registry! { TOOLS for (), zone = ExternalGlobal: [$($name,)* $($more)*] }
    };
}

registry_of!(
    T0 T1 T2 T3 T4 T5 T6 T7 T8 T9 T10 T11 T12 T13 T14 T15 T16
    T17 T18 T19 T20 T21 T22 T23 T24 T25 T26 T27 T28 T29 T30 T31 T32;
    library::ReadLog, //~ the ceiling
);

fn main() {}
