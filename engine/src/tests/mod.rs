//! The compiler and the interpreter alone: processes and events in, diagnostics and effects out.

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
mod time;
