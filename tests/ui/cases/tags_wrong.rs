use tool_core::prelude::*;
use tool_core::tags::Tag;

#[derive(Tag)]
#[tag(name = "eu only")] //~ a policy cannot use the name
struct Spaced;

#[derive(Tag)]
struct WithData(u8); //~ a tag is only a name

struct ByHand;

impl Tag for ByHand {
    const NAME: &'static str = "a.b";
}

macro_rules! long {
    ($($tag:ident)*) => {$(
        struct $tag;

        impl Tag for $tag {
            const NAME: &'static str = concat!(stringify!($tag), "_with_a_name_that_takes_up_all_the_64_bytes_that_a_tag_may_have");
        }
    )*};
}

long!(A B C D);

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[holds(String)] //~ `String` is not a tag
fn no_tag() {}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[holds(ByHand)] //~ the tag `a.b`, which a policy cannot name
fn malformed() {}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly)]
#[data_class(EditorContent)]
#[holds(A, B, C, D)] //~ holds more tags than fit
fn holds_too_many() {}

/// A tool.
#[tool_core::tool(group = groups::Content, effect = ReadOnly, sends_to = Local, accepts(A, B, C, D))] //~ accepts more tags than fit
#[data_class(EditorContent)]
fn accepts_too_many() {}

fn main() {}
