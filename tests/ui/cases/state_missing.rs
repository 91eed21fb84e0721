use tool_core::prelude::*;

struct App;

registry! { DIRECTLY for App: [library::ReadPage] } //~ needs the state `Pages`, which `App` does not provide
registry! { IN_A_SET for App: [..library::AllTools] } //~ needs the state `Pages`, which `App` does not provide

fn main() {}
