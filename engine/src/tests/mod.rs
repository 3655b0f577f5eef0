//! The engine without a host: processes and events in, diagnostics and effects out.

mod author;
mod compensation;
mod data;
mod faults;
mod flow;
mod loops;
mod messages;
mod random;
mod records;
mod rig;
mod rules;
mod service;
mod time;
