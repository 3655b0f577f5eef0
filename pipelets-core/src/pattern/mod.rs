//! Regular expressions as Java writes them, since SMILA's pipelines do.

mod fixed_groups;
mod java;
mod template;

use std::cell::RefCell;
use std::ops::Range;

use regex_automata::util::captures::Captures;
use regex_automata::{Input, meta};
use thread_local::ThreadLocal;

pub(crate) use template::Template;

#[derive(Debug, thiserror::Error)]
pub(crate) enum PatternError {
    #[error("`{pattern}` is not a regular expression: {cause}")]
    Syntax { pattern: String, cause: Box<fancy_regex::Error> },
    #[error("the regular expression gave up: {0}")]
    Search(Box<fancy_regex::Error>),
    #[error("the replacement `{0}` names a group that the pattern lacks; write a dollar sign as `\\$`")]
    Group(String),
    #[error("the replacement `{0}` ends in a backslash; write one as `\\\\`")]
    Backslash(String),
}

pub(crate) enum Pattern {
    /// Searches in linear time.
    Regular(Box<Regular>),
    /// Needed for look-around and back-references.
    Backtracking(Box<fancy_regex::Regex>),
}

pub(crate) struct Regular {
    regex: meta::Regex,
    fixed_groups: Option<Vec<Range<usize>>>,
    /// Each thread has its own, as the regex's shared pool is slow.
    scratch: ThreadLocal<RefCell<(meta::Cache, Captures)>>,
}

impl Pattern {
    pub(crate) fn anywhere(pattern: &str, ignore_case: bool) -> Result<Self, PatternError> {
        Self::compile(pattern, ignore_case, |translated| translated)
    }

    /// Matches only all of a text.
    pub(crate) fn whole(pattern: &str, ignore_case: bool) -> Result<Self, PatternError> {
        // On its own first: `a)(b` would pass inside the brackets.
        Self::anywhere(pattern, ignore_case)?;
        Self::compile(pattern, ignore_case, |translated| format!(r"\A(?:{translated})\z"))
    }

    fn compile(pattern: &str, ignore_case: bool, wrap: fn(String) -> String) -> Result<Self, PatternError> {
        let translated = java::translate(pattern);
        let source = format!("{}{}", if ignore_case { "(?i)" } else { "" }, wrap(translated.source));
        if !translated.possessive
            && let Ok(regex) = meta::Regex::new(&source)
        {
            let fixed_groups = fixed_groups::of(&source);
            return Ok(Self::Regular(Box::new(Regular { regex, fixed_groups, scratch: ThreadLocal::new() })));
        }
        match fancy_regex::Regex::new(&source) {
            Ok(regex) => Ok(Self::Backtracking(Box::new(regex))),
            Err(cause) => Err(PatternError::Syntax { pattern: pattern.into(), cause: Box::new(cause) }),
        }
    }

    pub(crate) fn is_match(&self, text: &str) -> Result<bool, PatternError> {
        self.search(text, 0, |_| ()).map(|found| found.is_some())
    }

    /// `None` if nothing matches. As in Java, an empty match may follow a full one.
    pub(crate) fn replace_all(
        &self,
        text: &str,
        template: &Template,
    ) -> Result<Option<String>, PatternError> {
        let (mut replaced, mut copied, mut from) = (None, 0, 0);
        while from <= text.len() {
            let found = self.search(text, from, |groups| {
                let out = replaced.get_or_insert_with(|| String::with_capacity(text.len()));
                let whole = groups.get(0).unwrap_or_default();
                out.push_str(&text[copied..whole.start]);
                template.expand(|index| groups.get(index).map_or("", |span| &text[span]), out);
                whole
            });
            let Some(whole) = found? else { break };
            copied = whole.end;
            from = if whole.is_empty() {
                copied + text[copied..].chars().next().map_or(1, char::len_utf8)
            } else {
                copied
            };
        }
        Ok(replaced.map(|out| out + &text[copied..]))
    }

    /// What `take` makes of the first match at or after `from`.
    #[inline]
    fn search<T>(
        &self,
        text: &str,
        from: usize,
        take: impl FnOnce(Groups<'_>) -> T,
    ) -> Result<Option<T>, PatternError> {
        let Regular { regex, fixed_groups, scratch } = match self {
            Self::Regular(regular) => &**regular,
            Self::Backtracking(regex) => {
                let found = regex
                    .captures_from_pos(text, from)
                    .map_err(|cause| PatternError::Search(Box::new(cause)))?;
                let spans = |groups: fancy_regex::Captures<'_, str>| {
                    groups.iter().map(|group| Some(group?.range())).collect::<Vec<_>>()
                };
                return Ok(found.map(spans).map(|spans| take(Groups::Listed(&spans))));
            }
        };
        let scratch = scratch.get_or(|| (regex.create_cache(), regex.create_captures()).into());
        let ((cache, captures), input) = (&mut *scratch.borrow_mut(), Input::new(text).range(from..));
        Ok(match fixed_groups {
            Some(spans) => regex
                .search_half_with(cache, &input)
                .map(|end| take(Groups::Fixed(end.offset() - spans[0].end, spans))),
            None => {
                regex.search_captures_with(cache, &input, captures);
                captures.is_match().then(|| take(Groups::Captured(captures)))
            }
        })
    }

    /// The name of each group, from group 0 on.
    fn group_names(&self) -> Vec<Option<&str>> {
        match self {
            Self::Regular(regular) => {
                regular.regex.group_info().all_names().map(|(_, _, name)| name).collect()
            }
            Self::Backtracking(regex) => regex.capture_names().collect(),
        }
    }
}

/// Where the groups of one match are.
#[derive(Clone, Copy)]
enum Groups<'a> {
    /// The start of the match, and each group's span from there.
    Fixed(usize, &'a [Range<usize>]),
    Captured(&'a Captures),
    Listed(&'a [Option<Range<usize>>]),
}

impl Groups<'_> {
    #[inline]
    fn get(self, index: usize) -> Option<Range<usize>> {
        match self {
            Self::Fixed(start, spans) => spans.get(index).map(|span| start + span.start..start + span.end),
            Self::Captured(captures) => captures.get_group(index).map(|span| span.range()),
            Self::Listed(spans) => spans.get(index)?.clone(),
        }
    }
}
