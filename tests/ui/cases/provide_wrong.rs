use tool_core::prelude::*;

trait Pages {}
struct Folder;

#[derive(Provide)]
struct Unmarked { //~ nothing is provided
    pages: Folder,
}

#[derive(Provide)]
enum NoStruct {} //~ only a struct

#[derive(Provide)]
struct Malformed {
    #[provide = "Pages"] //~ write `#[provide]`
    pages: Folder,
}

#[derive(Provide)]
struct Twice {
    #[provide]
    pages: Folder,
    #[provide] //~ is provided twice
    files: std::sync::Arc<Folder>,
}

#[derive(Provide)]
struct Unimplemented {
    #[provide(dyn Pages)]
    pages: Folder, //~ `Folder: Pages` is not satisfied
}

fn main() {}
