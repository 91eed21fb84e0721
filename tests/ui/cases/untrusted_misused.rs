use tool_core::prelude::*;

type Drafts = Vec<Untrusted<String>>;

/// A tool.
#[tool(group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
#[origin(Own)]
fn count(
    drafts: Drafts, //~ takes an `Untrusted` argument
) -> usize {
    drafts.len()
}

#[derive(Classified)]
#[origin(Fields)] //~ unknown origin
struct Mail;

fn main() {
    let body = Untrusted::known(String::new()); //~ is not a name
    println!("{body}"); //~ doesn't implement `std::fmt::Display`
    body.len(); //~ no method named `len`
}
