use std::path::PathBuf;
use std::sync::Arc;

use millrace_ingest::{
    CompoundLimits, Crawl, Feed, Filter, Handlers, RecordLimits, STDIN, Selection, read_record_files,
};

use crate::bundles::has_extension;
use crate::cli::{InputOptions, RunOptions};
use crate::{HostError, messages};

/// What the run reads. `own_files` are those that it writes, which may lie in an input folder.
pub(super) fn feed(
    options: &RunOptions,
    own_files: Vec<PathBuf>,
    handlers: &Arc<Handlers>,
) -> Result<Feed, HostError> {
    let InputOptions { records, keep_compounds, keep_os_clutter, follow_links, .. } = options.input;
    let filter = Filter::new(&options.input.include, &options.input.exclude)?;
    let ignored = own_files.into_iter().chain([options.data.clone()]).collect();
    let selection = Selection { filter, keep_os_clutter, follow_links, ignored };
    if records {
        let limits =
            RecordLimits { bytes: options.limits.max_record_size, nesting: options.limits.max_nesting };
        let inputs = if options.inputs.is_empty() { &[STDIN.into()][..] } else { &options.inputs };
        return Ok(read_record_files(inputs, &selection, limits)?);
    }
    if options.inputs.is_empty() {
        return Err(HostError::NoInput);
    }
    if options.inputs.iter().any(|input| input.as_os_str() == STDIN) {
        return Err(HostError::DocumentsFromStdin);
    }
    let holds_records = |input: &&PathBuf| has_extension(input, &["jsonl", "ndjson"]);
    if let Some(input) = options.inputs.iter().find(holds_records) {
        messages::warning(format_args!(
            "{} is taken as one document; to read its records, add --records",
            input.display()
        ));
    }
    let limits = CompoundLimits {
        depth: options.limits.max_archive_depth,
        ratio: options.limits.max_expansion,
        ..CompoundLimits::default()
    };
    let (inputs, source) = (options.inputs.clone(), options.input.source.clone());
    let crawl = Crawl { inputs, source, selection, keep_compounds, limits };
    Ok(crawl.start(Arc::clone(handlers))?)
}
