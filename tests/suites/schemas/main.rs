//! Declarations in every dialect, and arguments as models send them.

#[macro_use]
mod harness;

mod budgets;
mod corpus;
mod declarations;
mod export;
mod lenient;
mod limits;
mod properties;
mod refusals;
mod rules;
mod values;
