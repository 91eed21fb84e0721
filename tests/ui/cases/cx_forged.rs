use tool_core::prelude::*;

#[allow(unreachable_code)]
fn by_constructor() -> Cx<'static, library::ReadLog> {
    Cx::new(todo!(), todo!()) //~ `new` is private
}

fn by_default() -> Cx<'static, library::ReadLog> {
    Default::default() //~ `Default` is not implemented
}

fn main() {}
