//! The XML pipelets, under SMILA's class names. Their manifests describe their parameters.

mod document;
mod expression;
mod files;
mod remove_element;
mod splitter;
mod tidy;
mod validation;
mod xpath_extractor;
mod xpath_filter;
mod xsl_transformation;

pipelet_api::bundle!();
