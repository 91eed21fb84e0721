//! Prints the transcript. It is a program of its own so that building it with other features is quick.

#[macro_use]
#[path = "../../suites/schemas/harness.rs"]
#[expect(dead_code, reason = "the rest serves the test suite")]
mod harness;
#[path = "../../suites/schemas/corpus/shapes.rs"]
mod shapes;
mod transcript;

fn main() {
    print!("{}", transcript::of(&shapes::tools()));
}
