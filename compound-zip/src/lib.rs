//! Opens zip and jar archives for Millrace.
