//! Black-box tests of the millrace command.
