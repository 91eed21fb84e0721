//! Declarations in every dialect, and arguments as models send them.

#[macro_use]
mod harness;

mod budgets;
mod corpus;
mod declarations;
mod dropped;
mod export;
mod foreign;
mod lenient;
mod limits;
mod llama_cpp;
mod many_types;
mod patterns;
mod properties;
mod refusals;
mod rules;
mod serde_forms;
mod values;
