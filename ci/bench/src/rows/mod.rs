//! The comparisons. Each gives its lines of the table.

pub mod campaign;
pub mod files;
pub mod growth;
pub mod interpreter;
