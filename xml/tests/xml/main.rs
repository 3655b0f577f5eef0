//! The crate as its users see it.

mod builder;
mod compile;
mod cost;
mod differential;
mod files;
mod parser;
mod specification;
mod support;
mod sxd_faults;
mod tree;
mod xsd;
mod xslt;
