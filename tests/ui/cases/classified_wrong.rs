use tool_core::prelude::*;

macro_rules! hidden {
    () => { String };
}

#[derive(Classified)]
#[data_class(group)] //~ only a tool can take
#[classified(krate = tool_core)] //~ did you mean `crate`?
struct Attributes {
    #[data_class(SecretAdjacnt)] //~ did you mean `SecretAdjacent`?
    misspelt: String,
    #[data_class(PublicContent, lowered_because)] //~ takes a written reason
    no_reason: library::Author,
    #[data_class(PublicContent, lowered_because = " ")] //~ takes a written reason
    blank_reason: library::Author,
    #[classified(skip)] //~ goes on the type
    misplaced: String,
}

#[derive(Classified)]
struct Opaque {
    object: Vec<Box<dyn std::fmt::Debug>>, //~ a trait object could hide a classified type
    generated: hidden!(), //~ a macro could hide a classified type
}

#[derive(Classified)]
union Bits { //~ a union cannot be classified
    number: u8,
}

fn main() {}
