//! What a run reads.

use std::path::PathBuf;
use std::sync::Arc;

use clap::ValueEnum;
use millrace_ingest::delta::Delta;
use millrace_ingest::{
    Crawl, CrawlError, Feed, Filter, RecordLimits, STDIN, Selection, Splitter, read_record_files,
};
use pipelet_api::SplitOptions;

use crate::bundles::has_extension;
use crate::cli::{InputOptions, RunOptions, Strategy};
use crate::{HostError, messages};

/// Catches the usual slips.
pub(super) fn check(options: &RunOptions) -> Result<(), HostError> {
    if options.input.records {
        return Ok(());
    }
    if options.inputs.is_empty() {
        return Err(HostError::NoInput);
    }
    if options.inputs.iter().any(|input| input.as_os_str() == STDIN) {
        return Err(HostError::DocumentsFromStdin);
    }
    let is_strategy =
        |input: &&PathBuf| Strategy::from_str(&input.to_string_lossy(), true).is_ok() && !input.exists();
    if let Some(word) = options.inputs.iter().find(is_strategy).filter(|_| options.delta.strategy().is_some())
    {
        return Err(HostError::StrategyAsInput(word.clone()));
    }
    let holds_records = |input: &&PathBuf| has_extension(input, &["jsonl", "ndjson"]);
    if let Some(input) = options.inputs.iter().find(holds_records) {
        messages::warning(format_args!(
            "{} is taken as one document; to read its records, add --records",
            input.display()
        ));
    }
    Ok(())
}

/// `ignored` is what the run writes, which may lie in an input folder.
pub(super) fn feed(
    options: &RunOptions,
    ignored: Vec<PathBuf>,
    splitter: &Splitter,
    delta: Option<&Delta>,
) -> Result<Feed, HostError> {
    let InputOptions { records, keep_compounds, keep_os_clutter, follow_links, .. } = options.input;
    let filter = Filter::new(&options.input.include, &options.input.exclude)?;
    let selection = Selection { filter, keep_os_clutter, follow_links, ignored };
    if records {
        return records_in(options, &selection, splitter);
    }
    let (inputs, source) = (options.inputs.clone(), options.input.source.clone());
    let handlers = Arc::clone(splitter.jobs.of_source(source.as_deref()));
    let crawl =
        Crawl { inputs, source, selection, keep_compounds, limits: splitter.limits, delta: delta.cloned() };
    crawl.start(handlers).map_err(|error| match error {
        CrawlError::Missing(input) if delta.is_some_and(|delta| delta.detects_deletes) => {
            HostError::InputGone(input)
        }
        other => other.into(),
    })
}

fn records_in(options: &RunOptions, selection: &Selection, splitter: &Splitter) -> Result<Feed, HostError> {
    let limits = RecordLimits { bytes: options.limits.max_record_size, nesting: options.limits.max_nesting };
    let inputs = if options.inputs.is_empty() { &[STDIN.into()][..] } else { &options.inputs };
    let feed = read_record_files(inputs, selection, limits)?;
    let mut split = SplitOptions::default();
    split.keep_compounds = options.input.keep_compounds;
    let opens_compounds = split.keep_compounds || !options.input.compounds.is_empty();
    Ok(if opens_compounds { splitter.clone().expand(feed, split) } else { feed })
}
