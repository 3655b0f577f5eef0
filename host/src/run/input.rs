use std::path::PathBuf;
use std::sync::Arc;

use millrace_ingest::{
    CompoundLimits, Crawl, Feed, Filter, Handlers, RecordLimits, STDIN, Selection, read_record_files,
};

use crate::HostError;
use crate::cli::{InputOptions, RunOptions};

/// What the run reads. `own_files` are those that it writes, which may lie in an input folder.
pub(super) fn feed(
    options: &RunOptions,
    own_files: Vec<PathBuf>,
    handlers: &Arc<Handlers>,
) -> Result<Feed, HostError> {
    let InputOptions { records, keep_compounds, keep_os_clutter, follow_links, .. } = options.input;
    let filter = Filter::new(&options.input.include, &options.input.exclude)?;
    let ignored = own_files.into_iter().chain([options.data.clone()]).collect();
    if records {
        let limits =
            RecordLimits { bytes: options.limits.max_record_size, nesting: options.limits.max_nesting };
        let inputs = if options.inputs.is_empty() { &[STDIN.into()][..] } else { &options.inputs };
        return Ok(read_record_files(
            inputs,
            &Selection { filter, keep_os_clutter, follow_links, ignored },
            limits,
        )?);
    }
    if options.inputs.is_empty() {
        return Err(HostError::NoInput);
    }
    if options.inputs.iter().any(|input| input.as_os_str() == STDIN) {
        return Err(HostError::DocumentsFromStdin);
    }
    let limits = CompoundLimits {
        depth: options.limits.max_archive_depth,
        ratio: options.limits.max_expansion,
        ..CompoundLimits::default()
    };
    let (inputs, source) = (options.inputs.clone(), options.input.source.clone());
    let crawl =
        Crawl { inputs, source, filter, keep_compounds, keep_os_clutter, follow_links, ignored, limits };
    Ok(crawl.start(Arc::clone(handlers))?)
}
