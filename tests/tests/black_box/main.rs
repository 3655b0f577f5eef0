//! Black-box tests of the real binary, with really loaded bundles.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

#[path = "../support/mod.rs"]
mod support;

mod assign;
mod bundles;
mod check;
mod compounds;
mod configuration;
mod control;
mod delta;
mod deployment_errors;
mod determinism;
mod docs;
mod documents;
mod durable;
mod failures;
mod output;
mod partners;
mod pipelets;
mod records;
mod serve;
mod variables;
