//! The tests of `miscomp`, in one binary.

mod campaign;
mod check;
mod compare;
mod corpus;
mod kernels;
mod library;
mod llvms;
mod reducing;
mod run;
mod support;
mod triage;
mod usage;
