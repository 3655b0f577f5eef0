//! The bundle as a library to drop into a plugins folder.

pipelet_api::export!(pipelets_xml::bundle);
