//! The general pipelets of Millrace.
