//! The bundle that the black-box tests drop into a plugins folder. Like any bundle, it needs no `unsafe`.
#![forbid(unsafe_code)]

mod batches;
mod lines_handler;
mod probe;
mod smila;

pipelet_api::bundle!();
