//! Strict access to the elements of a configuration file, so that a slip is never ignored.

use std::path::Path;

use millrace_xml::{Node, NodeRef};

use super::{ConfigurationError, Mistake, Origin};

pub type Read<T> = Result<T, ConfigurationError>;

/// Names count in any letter case, since SMILA's two forms differ in it.
#[derive(Clone, Copy)]
pub struct Element<'a> {
    pub node: NodeRef<'a>,
    pub file: &'a Path,
    pub source: &'a str,
}

impl<'a> Element<'a> {
    pub fn origin(self) -> Origin {
        let before = self.source.get(..self.node.offset()).unwrap_or_default();
        Origin { file: self.file.into(), line: before.matches('\n').count() + 1 }
    }

    pub fn refuse<T>(self, mistake: impl Into<Mistake>) -> Read<T> {
        Err(self.origin().error(mistake.into()))
    }

    pub fn lacks<T>(self, missing: &'static str) -> Read<T> {
        self.refuse(Mistake::Missing { element: self.node.name().local.into(), missing })
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.node.child_elements().map(move |node| Self { node, ..self })
    }

    /// Which of these its name is.
    pub fn kind(self, allowed: &[&'static str]) -> Read<&'static str> {
        let name = self.node.name().local;
        self.choose(name, format_args!("<{name}>"), allowed)
    }

    /// Which of these a value is.
    pub fn word(self, value: &str, allowed: &[&'static str]) -> Read<&'static str> {
        self.choose(value.trim(), format_args!("`{value}`"), allowed)
    }

    /// The values of these attributes. Any other is refused, but for one in a namespace.
    pub fn attributes<const N: usize>(self, allowed: [&'static str; N]) -> Read<[Option<&'a str>; N]> {
        let mut values = [None; N];
        for name in self.node.attributes().map(Node::name).filter(|name| name.namespace.is_empty()) {
            let known = self.choose(name.local, format_args!("the attribute `{}`", name.local), &allowed)?;
            let place = allowed.iter().position(|name| *name == known).unwrap_or_default();
            values[place] = self.node.attribute(name.local);
        }
        Ok(values)
    }

    pub fn flag(self, value: Option<&str>) -> Read<Option<bool>> {
        value.map(|value| Ok(self.word(value, &["true", "false"])? == "true")).transpose()
    }

    pub fn required(self, value: Option<&'a str>, missing: &'static str) -> Read<&'a str> {
        value.map(str::trim).filter(|value| !value.is_empty()).map_or_else(|| self.lacks(missing), Ok)
    }

    /// That of an element which has nothing else.
    pub fn text(self) -> Read<String> {
        self.attributes([])?;
        self.check_is_leaf()?;
        let text = self.node.string_value();
        if text.trim().is_empty() { self.lacks("its text") } else { Ok(text.trim().into()) }
    }

    pub fn check_is_leaf(self) -> Read<()> {
        self.children().try_for_each(|child| child.kind(&[]).map(drop))
    }

    pub fn set_once<T>(self, slot: &mut Option<T>, value: T) -> Read<()> {
        match slot.replace(value) {
            Some(_) => self.refuse(Mistake::Repeated(self.node.name().local.into())),
            None => Ok(()),
        }
    }

    fn choose(self, name: &str, found: impl ToString, allowed: &[&'static str]) -> Read<&'static str> {
        if let Some(known) = allowed.iter().find(|known| known.eq_ignore_ascii_case(name)) {
            return Ok(known);
        }
        let allowed = match allowed {
            [] => "none".into(),
            [only] => (*only).into(),
            [most @ .., last] => format!("{} or {last}", most.join(", ")),
        };
        self.refuse(Mistake::Unexpected { found: found.to_string(), allowed })
    }
}
