//! A sound library that exports no bundle.
