//! Regular expressions as Java writes them, since SMILA's pipelines do.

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
    /// Searches in linear time. Each thread has its own scratch space, as the shared pool is slow.
    Regular(meta::Regex, Box<ThreadLocal<RefCell<(meta::Cache, Captures)>>>),
    /// Needed for look-around and back-references.
    Backtracking(Box<fancy_regex::Regex>),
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
            return Ok(Self::Regular(regex, Box::default()));
        }
        match fancy_regex::Regex::new(&source) {
            Ok(regex) => Ok(Self::Backtracking(Box::new(regex))),
            Err(cause) => Err(PatternError::Syntax { pattern: pattern.into(), cause: Box::new(cause) }),
        }
    }

    pub(crate) fn is_match(&self, text: &str) -> Result<bool, PatternError> {
        let mut found = false;
        self.for_each_match(text, |_| found = true).map(|()| found)
    }

    /// `None` if nothing matches.
    pub(crate) fn replace_all(
        &self,
        text: &str,
        template: &Template,
    ) -> Result<Option<String>, PatternError> {
        let mut replaced = None;
        let mut copied = 0;
        self.for_each_match(text, |group| {
            let out = replaced.get_or_insert_with(|| String::with_capacity(text.len()));
            let whole = group(0).unwrap_or_default();
            out.push_str(&text[copied..whole.start]);
            template.expand(|index| group(index).map_or("", |span| &text[span]), out);
            copied = whole.end;
        })?;
        Ok(replaced.map(|out| out + &text[copied..]))
    }

    /// Gives `visit` the span of each group, by number. As in Java, an empty match may follow a full one.
    fn for_each_match(
        &self,
        text: &str,
        mut visit: impl FnMut(&dyn Fn(usize) -> Option<Range<usize>>),
    ) -> Result<(), PatternError> {
        let mut from = 0;
        while from <= text.len() {
            let whole = match self {
                Self::Regular(regex, scratch) => {
                    let scratch = scratch.get_or(|| (regex.create_cache(), regex.create_captures()).into());
                    let (cache, groups) = &mut *scratch.borrow_mut();
                    regex.search_captures_with(cache, &Input::new(text).range(from..), groups);
                    let Some(whole) = groups.get_match() else { break };
                    visit(&|index| groups.get_group(index).map(|span| span.range()));
                    whole.range()
                }
                Self::Backtracking(regex) => {
                    let groups = regex.captures_from_pos(text, from);
                    let Some(groups) = groups.map_err(|cause| PatternError::Search(Box::new(cause)))? else {
                        break;
                    };
                    let group = |index| groups.get(index).map(|group| group.range());
                    visit(&group);
                    group(0).unwrap_or_default()
                }
            };
            let next_character = text[whole.end..].chars().next().map_or(1, char::len_utf8);
            from = whole.end + if whole.is_empty() { next_character } else { 0 };
        }
        Ok(())
    }

    /// The name of each group, from group 0 on.
    fn group_names(&self) -> Vec<Option<&str>> {
        match self {
            Self::Regular(regex, _) => regex.group_info().all_names().map(|(_, _, name)| name).collect(),
            Self::Backtracking(regex) => regex.capture_names().collect(),
        }
    }
}
