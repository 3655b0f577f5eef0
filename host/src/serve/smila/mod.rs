//! SMILA's REST API for pipelines and pipelets.

pub mod pipelets;
pub mod pipelines;
pub mod records;
