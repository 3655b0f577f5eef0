//! The test bundle as a library.
#![forbid(unsafe_code)]

pipelet_api::export!(tests::bundle);
