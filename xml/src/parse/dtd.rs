//! The DOCTYPE's internal subset. Entities and attribute lists are kept; the rest is only checked.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use super::entities::{Entities, Entity, Reference};
use super::{ParseErrorKind, Parsed, prolog};
use crate::lexical::{Cursor, is_name_char};

/// By the name of the element, as it is written.
pub(super) type AttributeLists = HashMap<String, AttributeList>;

#[derive(Default)]
pub(super) struct AttributeList {
    pub types: BTreeMap<String, AttributeType>,
    /// Names and values.
    pub defaults: Vec<(String, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AttributeType {
    Text,
    Id,
    Tokens,
}

impl AttributeType {
    pub fn normalize(self, value: Cow<'_, str>) -> Cow<'_, str> {
        if self == Self::Text || !value.contains(' ') {
            return value;
        }
        let tokens = value.split(' ').filter(|token| !token.is_empty());
        Cow::Owned(Vec::from_iter(tokens).join(" "))
    }
}

/// Reads from `<!DOCTYPE` to its `>`.
pub(super) fn read(doctype: &str, entities: &mut Entities) -> Parsed<AttributeLists> {
    let mut lists = AttributeLists::new();
    let mut reader = DtdReader { cursor: Cursor::new(doctype), entities, lists: &mut lists };
    reader.doctype()?;
    Ok(lists)
}

struct DtdReader<'s, 'p> {
    cursor: Cursor<'s>,
    entities: &'p mut Entities,
    lists: &'p mut AttributeLists,
}

impl<'s> DtdReader<'s, '_> {
    fn doctype(&mut self) -> Parsed {
        require(self.cursor.eat("<!DOCTYPE"), "`<!DOCTYPE` in capitals")?;
        self.spaced_name()?;
        if self.cursor.skip_space() && !self.cursor.rest.starts_with(['[', '>']) {
            self.external_id(false)?;
            self.cursor.skip_space();
        }
        if self.cursor.eat("[") {
            self.declarations()?;
            require(self.cursor.eat("]"), "a declaration or `]` in the DOCTYPE")?;
        }
        self.end()
    }

    fn declarations(&mut self) -> Parsed {
        loop {
            self.cursor.skip_space();
            if self.cursor.eat("<!ENTITY") {
                self.entity()?;
            } else if self.cursor.eat("<!ATTLIST") {
                self.attribute_list()?;
            } else if self.cursor.eat("<!ELEMENT") {
                self.element()?;
            } else if self.cursor.eat("<!NOTATION") {
                self.spaced_name()?;
                self.space()?;
                self.external_id(true)?;
                self.end()?;
            } else if self.cursor.eat("<!--") {
                let is_closed = self.cursor.take_until("--").is_some() && self.cursor.eat(">");
                require(is_closed, "a comment without `--` in it")?;
            } else if self.cursor.eat("<?") {
                let content = self.cursor.take_until("?>");
                prolog::instruction(content.ok_or(ParseErrorKind::Expected("`?>`"))?)?;
            } else if self.cursor.eat("%") {
                self.parameter_reference()?;
            } else {
                return Ok(());
            }
        }
    }

    fn parameter_reference(&mut self) -> Parsed {
        let name = format!("%{}", self.name()?);
        require(self.cursor.eat(";"), "`;` after a parameter entity's name")?;
        // Any other lives outside the document, where nothing is read.
        if self.entities.is_internal(&name) {
            let text = self.entities.enter(&name)?;
            let mut inner =
                DtdReader { cursor: Cursor::new(&text), entities: self.entities, lists: self.lists };
            inner.declarations()?;
            require(inner.cursor.rest.is_empty(), "declarations in the entity")?;
            self.entities.leave();
        }
        Ok(())
    }

    fn entity(&mut self) -> Parsed {
        self.space()?;
        let is_parameter = self.cursor.eat("%");
        let name = if is_parameter { format!("%{}", self.spaced_name()?) } else { self.name()?.to_owned() };
        self.space()?;
        let entity = match self.cursor.quoted() {
            Some(raw) => {
                let text = replacement_text(&self.entities.normalize_line_ends(raw))?;
                Entity::Internal(text.into())
            }
            None => {
                let identifier = self.external_id(false)?;
                if !is_parameter && self.cursor.skip_space() && self.cursor.eat("NDATA") {
                    self.spaced_name()?;
                    self.entities.unparsed.push((name.clone(), identifier.to_owned()));
                }
                Entity::External
            }
        };
        self.entities.declare(name, entity);
        self.end()
    }

    fn attribute_list(&mut self) -> Parsed {
        let element = self.spaced_name()?;
        while self.cursor.skip_space() && !self.cursor.rest.starts_with('>') {
            let name = self.name()?;
            self.space()?;
            let kind = self.attribute_type()?;
            self.space()?;
            let default = self.default_value()?;

            let list = self.lists.entry(element.to_owned()).or_default();
            if !list.types.contains_key(name) {
                list.types.insert(name.to_owned(), kind);
                list.defaults.extend(default.map(|value| (name.to_owned(), kind.normalize(value).into())));
            }
        }
        self.end()
    }

    fn attribute_type(&mut self) -> Parsed<AttributeType> {
        match self.cursor.ncname() {
            Some("CDATA") => return Ok(AttributeType::Text),
            Some("ID") => return Ok(AttributeType::Id),
            Some("IDREF" | "IDREFS" | "ENTITY" | "ENTITIES" | "NMTOKEN" | "NMTOKENS") => {}
            Some("NOTATION") if self.cursor.skip_space() => self.enumeration()?,
            None => self.enumeration()?,
            Some(_) => return Err(ParseErrorKind::Expected("an attribute type such as CDATA")),
        }
        Ok(AttributeType::Tokens)
    }

    fn enumeration(&mut self) -> Parsed {
        const VALUES: &str = "a list of values such as `(a|b)`";
        require(self.cursor.eat("("), VALUES)?;
        loop {
            self.cursor.skip_space();
            let value = self.cursor.take_while(|c| is_name_char(c) || c == ':');
            require(!value.is_empty(), VALUES)?;
            if !self.symbol("|") {
                return require(self.symbol(")"), VALUES);
            }
        }
    }

    fn default_value(&mut self) -> Parsed<Option<Cow<'s, str>>> {
        if self.cursor.eat("#REQUIRED") || self.cursor.eat("#IMPLIED") {
            return Ok(None);
        }
        if self.cursor.eat("#FIXED") {
            self.space()?;
        }
        let raw = self.literal()?;
        self.entities.attribute_value(raw).map(Some)
    }

    fn element(&mut self) -> Parsed {
        self.spaced_name()?;
        self.space()?;
        if !self.cursor.eat("EMPTY") && !self.cursor.eat("ANY") {
            require(self.cursor.eat("("), "EMPTY, ANY or a content model")?;
            if self.symbol("#PCDATA") {
                self.mixed_content()?;
            } else {
                self.element_content()?;
            }
        }
        self.end()
    }

    fn mixed_content(&mut self) -> Parsed {
        let mut has_elements = false;
        while self.symbol("|") {
            self.cursor.skip_space();
            self.name()?;
            has_elements = true;
        }
        let is_closed = self.symbol(")*") || (!has_elements && self.symbol(")"));
        require(is_closed, "`)*` at the end of mixed content")
    }

    fn element_content(&mut self) -> Parsed {
        // The separator of each open group, once it is known: `,` and `|` do not mix.
        let mut groups = vec![None];
        loop {
            while self.symbol("(") {
                groups.push(None);
            }
            self.name()?;
            self.skip_repetition();
            while self.symbol(")") {
                self.skip_repetition();
                groups.pop();
                if groups.is_empty() {
                    return Ok(());
                }
            }
            let separator = [",", "|"].into_iter().find(|token| self.symbol(token));
            let earlier = groups.pop().flatten().or(separator);
            let fits = separator.is_some() && separator == earlier;
            require(fits, "a sequence `(a,b)` or a choice `(a|b)`")?;
            groups.push(separator);
        }
    }

    fn skip_repetition(&mut self) {
        let rest = self.cursor.rest;
        self.cursor.rest = rest.strip_prefix(['?', '*', '+']).unwrap_or(rest);
    }

    /// Gives the system identifier.
    fn external_id(&mut self, public_is_enough: bool) -> Parsed<&'s str> {
        if self.cursor.eat("PUBLIC") {
            self.space()?;
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || " \r\n-'()+,./:=?;!*#@$_%".contains(c);
            let is_valid = self.literal()?.chars().all(is_allowed);
            require(is_valid, "a public identifier in plain ASCII")?;
            if public_is_enough && self.cursor.rest.trim_ascii_start().starts_with('>') {
                return Ok("");
            }
        } else {
            require(self.cursor.eat("SYSTEM"), "SYSTEM or PUBLIC in the DOCTYPE")?;
        }
        self.space()?;
        self.literal()
    }

    fn name(&mut self) -> Parsed<&'s str> {
        let start = self.cursor.rest;
        require(self.cursor.qname().is_some(), "a name in the DOCTYPE")?;
        Ok(&start[..start.len() - self.cursor.rest.len()])
    }

    fn spaced_name(&mut self) -> Parsed<&'s str> {
        self.space()?;
        self.name()
    }

    fn literal(&mut self) -> Parsed<&'s str> {
        let text = self.cursor.quoted();
        text.ok_or(ParseErrorKind::Expected("quoted text in the DOCTYPE"))
    }

    fn space(&mut self) -> Parsed {
        require(self.cursor.skip_space(), "white space in the DOCTYPE")
    }

    fn symbol(&mut self, token: &str) -> bool {
        self.cursor.skip_space();
        self.cursor.eat(token)
    }

    fn end(&mut self) -> Parsed {
        require(self.symbol(">"), "`>` at the end of a declaration")
    }
}

fn require(holds: bool, expected: &'static str) -> Parsed {
    holds.then_some(()).ok_or(ParseErrorKind::Expected(expected))
}

/// Character references are replaced where an entity is declared, other references where it is used.
fn replacement_text(raw: &str) -> Parsed<String> {
    require(!raw.contains('%'), "`&#37;` for `%` in an entity's value")?;
    let mut cursor = Cursor::new(raw);
    let mut text = String::new();
    while let Some(plain) = cursor.take_until("&") {
        text.push_str(plain);
        match Reference::read(&mut cursor)? {
            Reference::Character(character) => text.push(character),
            Reference::Entity(name) => text.extend(["&", name, ";"]),
        }
    }
    Ok(text + cursor.rest)
}
