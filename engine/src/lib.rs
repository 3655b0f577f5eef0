//! Reads, compiles and interprets WS-BPEL processes.
