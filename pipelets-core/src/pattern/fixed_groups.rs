//! Dates, codes and literals have one length. Their groups follow from where a match ends, which
//! spares the second search that would capture them.

use std::ops::Range;

use regex_syntax::hir::{Hir, HirKind};

/// The span of each group within every match, from group 0 on, if the pattern fixes them all.
pub(super) fn of(pattern: &str) -> Option<Vec<Range<usize>>> {
    let pattern = regex_syntax::parse(pattern).ok()?;
    let mut spans = Vec::new();
    spans.push(0..length(&pattern)?);
    collect(&pattern, 0, &mut spans).map(|()| spans)
}

fn length(part: &Hir) -> Option<usize> {
    part.properties().minimum_len().filter(|&least| part.properties().maximum_len() == Some(least))
}

fn collect(part: &Hir, start: usize, spans: &mut Vec<Range<usize>>) -> Option<()> {
    match part.kind() {
        HirKind::Capture(group) if group.index as usize == spans.len() => {
            spans.push(start..start + length(part)?);
            collect(&group.sub, start, spans)
        }
        HirKind::Concat(parts) => {
            let next = |start: usize, part| collect(part, start, spans).and(Some(start + length(part)?));
            parts.iter().try_fold(start, next).map(drop)
        }
        _ => (part.properties().explicit_captures_len() == 0).then_some(()),
    }
}
