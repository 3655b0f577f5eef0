//! Conversations that are stored, and outlive their server.

mod correlation;
mod format;
mod management;
mod messages;
mod recovery;
mod store;
mod versions;
