//! Reads, compiles and interprets WS-BPEL processes. It knows no file format and no wire protocol.
//!
//! A [`Configuration`] finds process files, and a [`Deployer`] checks them and makes each a [`Process`].
//! The [`interpreter`] steps their instances. Two drivers carry its effects out: a [`Runner`] makes
//! calls of one [`Pipeline`] on its own thread, and a [`Service`] routes messages to any process.

mod compile;
mod data;
mod deployment;
mod diagnostic;
mod element;
mod fault;
mod files;
pub mod interpreter;
mod names;
mod partners;
mod pipeline;
mod problem;
mod program;
mod service;
mod source;
pub mod store;
#[cfg(test)]
mod tests;
mod wsdl;

pub use data::{Blackboard, Handle, Handles, Item, Message, Parcel, Part};
pub use deployment::{
    Catalogue, Configuration, Definition, Deployer, Offer, PipeletError, Process, is_process_file,
};
pub use diagnostic::{Diagnostic, Position, Severity};
pub use fault::Fault;
pub use names::nearest;
pub use partners::{PartnerCall, Partners};
pub use pipeline::{ActivityTime, Cores, Grouping, Occupied, Pipeline, RecordFailure, Runner};
pub use problem::{Problem, Violation};
pub use program::{ActivityId, Endpoint, Operation, Program, Role};
pub use service::{
    ActivityView, Alarm, Answer, Capacity, Command, DeadLetter, Deployed, Details, Heading, HistoryEntry,
    InstanceView, Job, Phase, Reply, Respond, Scheduler, Search, Sending, Served, Service, VariableView,
    VersionSummary,
};
pub use wsdl::{
    BodyBinding, Content, DataType, MessageType, OperationBinding, PartType, Port, Shape, Signature, WsdlFile,
};

/// Nothing that a step does is under a lock, so what a panic leaves there is still worth serving.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
