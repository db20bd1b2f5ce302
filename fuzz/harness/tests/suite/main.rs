//! The tests of `miscomp`, in one binary.

mod campaign;
mod check;
mod compare;
mod corpus;
mod emit_data;
mod faults;
mod kernels;
mod library;
mod llvms;
mod passes;
mod reducing;
mod run;
mod subjects;
mod support;
mod triage;
mod tutorials;
mod usage;
