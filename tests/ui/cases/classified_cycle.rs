use tool_core::prelude::*;

#[derive(Classified)] //~ cycle
struct Folder(Vec<Entry>);

#[derive(Classified)]
struct Entry(Option<Folder>);

const _: tool_core::DataClass = Folder::CLASS;

fn main() {}
