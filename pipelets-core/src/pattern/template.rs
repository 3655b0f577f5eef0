use super::{Pattern, PatternError};

/// A replacement in Java's syntax: `$1` and `${name}` are groups, and a backslash escapes.
pub(crate) struct Template(Vec<Piece>);

enum Piece {
    Literal(String),
    Group(usize),
}

impl Template {
    pub(crate) fn literal(text: &str) -> Self {
        Self(vec![Piece::Literal(text.into())])
    }

    pub(crate) fn parse(source: &str, pattern: &Pattern) -> Result<Self, PatternError> {
        let names = pattern.group_names();
        let mut template = Self(Vec::new());
        let mut rest = source.chars();
        while let Some(character) = rest.next() {
            match character {
                '\\' => template.push(rest.next().ok_or_else(|| PatternError::Backslash(source.into()))?),
                '$' => {
                    let (group, after) =
                        group(rest.as_str(), &names).ok_or_else(|| PatternError::Group(source.into()))?;
                    template.0.push(Piece::Group(group));
                    rest = after.chars();
                }
                _ => template.push(character),
            }
        }
        Ok(template)
    }

    fn push(&mut self, character: char) {
        match self.0.last_mut() {
            Some(Piece::Literal(text)) => text.push(character),
            _ => self.0.push(Piece::Literal(character.into())),
        }
    }

    pub(super) fn expand<'a>(&'a self, group: impl Fn(usize) -> &'a str, out: &mut String) {
        for piece in &self.0 {
            out.push_str(match piece {
                Piece::Literal(text) => text,
                Piece::Group(index) => group(*index),
            });
        }
    }
}

/// The group that `text` starts with, and what follows. A number takes as many digits as name a group.
fn group<'a>(text: &'a str, names: &[Option<&str>]) -> Option<(usize, &'a str)> {
    if let Some((name, rest)) = text.strip_prefix('{').and_then(|text| text.split_once('}')) {
        return Some((names.iter().position(|known| *known == Some(name))?, rest));
    }
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let numbered =
        |length| Some((text[..length].parse().ok().filter(|&group| group < names.len())?, &text[length..]));
    (1..=digits).rev().find_map(numbered)
}
