//! Reads, compiles and interprets WS-BPEL processes. It knows no file format and no wire protocol.
//!
//! A [`Configuration`] finds process files. [`Pipeline::deploy_file`] compiles one, with those that it
//! calls, into [`Program`]s. The [`interpreter`] steps their instances, and a [`Runner`] carries
//! out its effects in memory.

mod compile;
mod data;
mod deployment;
mod diagnostic;
mod fault;
pub mod interpreter;
mod names;
mod pipeline;
mod problem;
mod program;
mod source;

pub use data::{Blackboard, Handle, Handles, Message, Part};
pub use deployment::Configuration;
pub use diagnostic::{Diagnostic, Severity};
pub use fault::Fault;
pub use names::nearest;
pub use pipeline::{
    ActivityTime, Catalogue, Cores, Grouping, Occupied, PipeletError, Pipeline, RecordFailure, Runner,
};
pub use problem::Problem;
pub use program::{ActivityId, Endpoint, Program};
