//! References, the entities that they name, and the cap on what those may add.

use std::borrow::Cow;
use std::collections::HashMap;
use std::rc::Rc;

use quick_xml::escape::resolve_xml_entity;

use super::{ParseErrorKind, Parsed};
use crate::lexical::{Cursor, is_ncname, is_xml_char};

/// Entities are expanded by recursion, so this also bounds the stack.
const MAX_NESTING: usize = 32;

pub(super) enum Entity {
    Internal(Rc<str>),
    External,
}

pub(super) enum Reference<'s> {
    Character(char),
    Entity(&'s str),
}

impl<'s> Reference<'s> {
    /// Reads what stands between `&` and `;`.
    pub fn parse(text: &'s str) -> Parsed<Self> {
        let Some(number) = text.strip_prefix('#') else {
            let entity = is_ncname(text).then_some(Self::Entity(text));
            return entity.ok_or(ParseErrorKind::InvalidReference);
        };
        let (digits, radix) = number.strip_prefix('x').map_or((number, 10), |hex| (hex, 16));
        let code = u32::from_str_radix(digits, radix).ok();
        let code = code.filter(|_| !digits.starts_with('+'));
        let code = code.ok_or(ParseErrorKind::InvalidReference)?;
        let character = char::from_u32(code).filter(|&character| is_xml_char(character));
        character.map(Self::Character).ok_or(ParseErrorKind::IllegalCharacter(code))
    }

    /// Reads on from just after the `&`.
    pub fn read(cursor: &mut Cursor<'s>) -> Parsed<Self> {
        let text = cursor.take_until(";");
        Self::parse(text.ok_or(ParseErrorKind::InvalidReference)?)
    }

    /// Turns `&lt;` and the other four into their characters.
    pub fn or_predefined(self) -> Self {
        match self {
            Self::Entity(name) => {
                resolve_xml_entity(name).and_then(|text| text.chars().next()).map_or(self, Self::Character)
            }
            character => character,
        }
    }
}

pub(super) struct Entities {
    /// The names of parameter entities start with `%`.
    declared: HashMap<String, Entity>,
    /// The names and system identifiers of those with `NDATA`.
    pub unparsed: Vec<(String, String)>,
    nesting: usize,
    added: usize,
    limit: usize,
}

impl Entities {
    pub fn new(limit: usize) -> Self {
        Self { declared: HashMap::new(), unparsed: Vec::new(), nesting: 0, added: 0, limit }
    }

    /// The first declaration of a name is the one that counts.
    pub fn declare(&mut self, name: String, entity: Entity) {
        self.declared.entry(name).or_insert(entity);
    }

    pub fn is_internal(&self, name: &str) -> bool {
        matches!(self.declared.get(name), Some(Entity::Internal(_)))
    }

    pub fn is_expanding(&self) -> bool {
        self.nesting > 0
    }

    /// Gives the entity's text. Call [`Self::leave`] when that has been read.
    pub fn enter(&mut self, name: &str) -> Parsed<Rc<str>> {
        let text = match self.declared.get(name) {
            Some(Entity::Internal(text)) => Rc::clone(text),
            Some(Entity::External) => return Err(ParseErrorKind::ExternalEntity(name.to_owned())),
            None => return Err(ParseErrorKind::UnknownEntity(name.to_owned())),
        };
        if self.nesting == MAX_NESTING {
            return Err(ParseErrorKind::EntityTooDeep { name: name.to_owned(), limit: MAX_NESTING });
        }
        self.charge(text.len())?;
        self.nesting += 1;
        Ok(text)
    }

    pub fn leave(&mut self) {
        self.nesting -= 1;
    }

    /// Counts bytes that the document gains without holding them.
    pub fn charge(&mut self, bytes: usize) -> Parsed {
        self.added = self.added.saturating_add(bytes);
        if self.added > self.limit {
            return Err(ParseErrorKind::TooMuchExpansion(self.limit));
        }
        Ok(())
    }

    /// Makes every line end `\n`. In an entity's text that has been done already, and a carriage
    /// return that is left came from a character reference.
    pub fn normalize_line_ends<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if self.is_expanding() {
            return Cow::Borrowed(text);
        }
        quick_xml::events::BytesText::from_escaped(text).xml10_content()
    }

    /// Expands the references, and makes every other white space character a space.
    #[inline]
    pub fn attribute_value<'t>(&mut self, raw: &'t str) -> Parsed<Cow<'t, str>> {
        if !raw.bytes().any(|byte| is_special_in_value(byte.into())) {
            return Ok(Cow::Borrowed(raw));
        }
        let mut value = String::with_capacity(raw.len());
        self.append_value(&self.normalize_line_ends(raw), &mut value)?;
        Ok(Cow::Owned(value))
    }

    fn append_value(&mut self, raw: &str, value: &mut String) -> Parsed {
        let mut cursor = Cursor::new(raw);
        loop {
            value.push_str(cursor.take_while(|character| !is_special_in_value(character)));
            if cursor.eat("&") {
                match Reference::read(&mut cursor)?.or_predefined() {
                    Reference::Character(character) => value.push(character),
                    Reference::Entity(name) => {
                        let text = self.enter(name)?;
                        self.append_value(&text, value)?;
                        self.leave();
                    }
                }
            } else if cursor.eat("\n") || cursor.eat("\t") || cursor.eat("\r") {
                value.push(' ');
            } else if cursor.eat("<") {
                return Err(ParseErrorKind::LessThanInAttribute);
            } else {
                return Ok(());
            }
        }
    }
}

fn is_special_in_value(character: char) -> bool {
    matches!(character, '&' | '<' | '\t' | '\n' | '\r')
}
