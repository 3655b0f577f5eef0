//! The general pipelets, under SMILA's class names. Their manifests describe their parameters.

mod add_values;
mod charset;
mod chunker;
mod codec;
mod commit_records;
mod copy;
mod document_splitter;
mod exec;
mod files;
mod filter;
mod html_to_text;
mod json_reader;
mod json_writer;
mod language_identify;
mod mime_type_identify;
mod parts;
mod pattern;
mod remove_attribute;
mod replace;
mod script;
mod set_value;
mod splitter;
mod sub_attribute_extractor;

pipelet_api::bundle!();
