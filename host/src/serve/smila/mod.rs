//! SMILA's REST API for pipelines and pipelets.

mod expansion;
pub mod pipelets;
pub mod pipelines;
pub mod records;
