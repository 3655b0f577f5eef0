//! The general pipelets, under SMILA's class names. Their manifests describe their parameters.

mod add_values;
mod copy;
mod document_splitter;
mod filter;
mod html;
mod html_to_text;
mod io;
mod mime_type_identify;
mod pattern;
mod remove_attribute;
mod replace;
mod set_value;
mod splitter;

pipelet_api::bundle!();
