use schemars::JsonSchema;
use serde::Serialize;
use tool_core::prelude::*;
use tool_core::tags::Personal;

#[derive(Classified, Serialize, JsonSchema)]
#[data_class(SecretAdjacent)]
struct Comment {
    #[origin(ThirdParty)]
    text: String,
    #[holds(Personal)]
    author: String,
}

#[derive(Classified)]
struct Silent<'a> {
    #[data_class(PublicContent, lowered_because = "they are published")]
    comments: Box<[&'a Comment]>, //~ add `#[origin(ThirdParty)]` for `Comment.text`
}

#[derive(Classified)]
#[data_class(PublicContent, lowered_because = "it is published")]
#[origin(ThirdParty)]
struct LacksTag(Comment); //~ add the tag `personal` with `#[holds(…)]` for `Comment.author`

#[derive(Classified)]
#[data_class(PublicContent, lowered_because = "it is published")]
#[origin(ThirdParty)]
#[holds(Personal)]
struct Repeats(Comment);

#[derive(Classified)]
#[data_class(PublicContent, lowered_because = "only its length is written", drops_tags)] //~ can follow the reason
struct Misspelt(Comment);

#[derive(Classified, Serialize, JsonSchema)]
#[data_class(PublicContent, lowered_because = "it is published")]
struct Published<T>(T);

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)] //~ does not hold the tag `personal`
fn published() -> Vec<Published<Comment>> {
    Vec::new()
}

macro_rules! tags {
    ($($tag:ident)*) => {$(
        #[derive(tool_core::Tag)]
        struct $tag;
    )*};
}

tags!(A B C D E F G H);

#[derive(Classified)]
#[data_class(EditorContent)]
struct NineTags {
    #[holds(A, B, C, D, E, F, G, H)]
    eight: u8,
    #[holds(Personal)]
    ninth: u8,
}

#[derive(Classified)]
#[data_class(PublicContent, lowered_because = "it is published")]
#[holds(A, B, C, D, E, F, G, H)]
struct LacksNinthTag(NineTags); //~ add the tag `personal` with `#[holds(…)]` for `NineTags`

fn main() {}
