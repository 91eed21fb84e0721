//! Argument types of every shape that the schemas must handle.

pub mod formats;
pub mod shapes;

use crate::harness::Tools;

pub fn all() -> [Tools; 2] {
    [shapes::tools(), formats::tools()]
}
