//! Everything that a Millrace plugin needs.
