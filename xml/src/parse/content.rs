//! From markup to a tree. Tags, text and references are read here, and the rarer kinds by quick-xml.

use std::rc::Rc;

use memchr::memchr;
use quick_xml::Reader;
use quick_xml::events::Event;
use smallvec::SmallVec;

use super::dtd::{self, AttributeLists};
use super::entities::{Entities, Reference};
use super::scan::{name_end, past_space, until};
use super::{Limits, ParseError, ParseErrorKind, Parsed, prolog};
use crate::Document;
use crate::lexical::is_space;
use crate::tree::Arena;

pub(super) struct Parser<'s> {
    source: &'s str,
    pub limits: &'s Limits,
    pub arena: Arena,
    pub entities: Entities,
    /// Present once there has been a DOCTYPE.
    pub attribute_lists: Option<Rc<AttributeLists>>,
    /// Where an error would be: the start of the current event, or of the reference that led to it.
    pub offset: usize,
    depth: usize,
    has_root_element: bool,
    // One search of the whole source spares most documents a search of each text.
    has_carriage_return: bool,
}

impl<'s> Parser<'s> {
    pub fn new(source: &'s str, limits: &'s Limits) -> Self {
        Self {
            source,
            limits,
            arena: Arena::with_capacity(source.len()),
            entities: Entities::new(limits.expansion),
            attribute_lists: None,
            offset: 0,
            depth: 0,
            has_root_element: false,
            has_carriage_return: memchr(b'\r', source.as_bytes()).is_some(),
        }
    }

    pub fn document(mut self) -> Result<Document, ParseError> {
        let kind = match self.content(self.source) {
            Ok(()) if self.has_root_element => return Ok(self.arena.finish()),
            Ok(()) => ParseErrorKind::NoRootElement,
            Err(kind) => kind,
        };
        Err(ParseError::new(kind, self.source, self.offset))
    }

    /// Reads the source or an entity's text. Either must close the elements that it opens.
    fn content(&mut self, input: &str) -> Parsed {
        let (is_source, mut open, mut position) =
            (!self.entities.is_expanding(), SmallVec::<[&str; 16]>::new(), 0);
        loop {
            if is_source {
                self.offset = position;
            }
            let rest = &input[position..];
            position += match rest.as_bytes() {
                [] => break,
                [b'<', b'/', ..] => self.end_tag(rest, open.pop())?,
                [b'<', b'!' | b'?', ..] => self.rare_markup(rest, is_source && position == 0)?,
                [b'<', ..] => {
                    self.open()?;
                    let (name, length) = self.start_tag(rest)?;
                    if rest[..length].ends_with("/>") {
                        self.close()
                    } else {
                        open.push(name)
                    }
                    length
                }
                [b'&', ..] => self.reference(rest)?,
                _ => self.text(rest)?,
            };
        }
        let Some(name) = open.pop() else { return Ok(()) };
        self.offset = self.arena.open_node().offset();
        Err(ParseErrorKind::UnclosedElement(name.into()))
    }

    /// This and those below read the start of `rest`, and give its length.
    #[inline(always)]
    fn end_tag(&mut self, rest: &str, expected: Option<&str>) -> Parsed<usize> {
        let name = &rest["</".len()..name_end(rest.as_bytes(), "</".len())];
        let end = past_space(rest.as_bytes(), "</".len() + name.len());
        if rest.as_bytes().get(end) != Some(&b'>') {
            return Err(ParseErrorKind::Expected("`>` at the end of the tag"));
        }
        match expected {
            Some(expected) if expected == name => self.close(),
            Some(expected) => {
                return Err(ParseErrorKind::WrongEndTag { expected: expected.into(), found: name.into() });
            }
            None => return Err(ParseErrorKind::StrayEndTag(name.into())),
        }
        Ok(end + 1)
    }

    fn rare_markup(&mut self, rest: &str, is_first: bool) -> Parsed<usize> {
        let mut reader = Reader::from_str(rest);
        reader.config_mut().enable_all_checks(true);
        match reader.read_event()? {
            Event::CData(text) => self.cdata(&text)?,
            Event::Comment(text) => self.arena.comment(&self.entities.normalize_line_ends(&text)),
            Event::PI(content) => {
                let content = self.entities.normalize_line_ends(&content);
                let (target, data) = prolog::instruction(&content)?;
                self.arena.processing_instruction(target, data);
            }
            Event::Decl(declaration) if is_first => drop(prolog::declared_encoding(&declaration)?),
            Event::Decl(_) => return Err(ParseErrorKind::MisplacedDeclaration),
            Event::DocType(_) => self.doctype(&rest[..reader.buffer_position() as usize])?,
            _ => {
                return Err(ParseErrorKind::Expected(
                    "a comment, a CDATA section, a DOCTYPE or an instruction",
                ));
            }
        }
        Ok(reader.buffer_position() as usize)
    }

    #[inline(always)]
    fn open(&mut self) -> Parsed {
        if self.depth == 0 && self.has_root_element {
            return Err(ParseErrorKind::OutsideRootElement);
        }
        if self.depth == self.limits.depth {
            return Err(ParseErrorKind::TooDeep(self.limits.depth));
        }
        self.has_root_element = true;
        self.depth += 1;
        Ok(())
    }

    #[inline(always)]
    fn close(&mut self) {
        self.depth -= 1;
        self.arena.close_element();
    }

    /// It ends before a `]` too, so that `]]>` can only be at the start.
    #[inline(always)]
    fn text(&mut self, rest: &str) -> Parsed<usize> {
        let text = &rest[..until(rest.as_bytes(), 1, *b"<&]")];
        if self.depth == 0 {
            if let Some(at) = text.find(|character| !is_space(character)) {
                return self.fail_at(at, ParseErrorKind::OutsideRootElement);
            }
        } else if rest.starts_with("]]>") {
            return Err(ParseErrorKind::CdataEndInText);
        } else {
            self.append(text);
        }
        Ok(text.len())
    }

    fn cdata(&mut self, text: &str) -> Parsed {
        self.require_element()?;
        self.append(text);
        Ok(())
    }

    #[inline]
    fn append(&mut self, text: &str) {
        if self.has_carriage_return {
            self.arena.text(&self.entities.normalize_line_ends(text));
        } else {
            self.arena.text(text);
        }
    }

    fn reference(&mut self, rest: &str) -> Parsed<usize> {
        let end = until(rest.as_bytes(), 1, *b";<&");
        if !rest[end..].starts_with(';') {
            return Err(ParseErrorKind::InvalidReference);
        }
        self.require_element()?;
        match Reference::parse(&rest[1..end])?.or_predefined() {
            Reference::Character(character) => self.arena.text(character.encode_utf8(&mut [0; 4])),
            Reference::Entity(name) => {
                let replacement = self.entities.enter(name)?;
                self.content(&replacement)?;
                self.entities.leave();
            }
        }
        Ok(end + 1)
    }

    fn doctype(&mut self, doctype: &str) -> Parsed {
        if self.has_root_element || self.attribute_lists.is_some() {
            return Err(ParseErrorKind::MisplacedDoctype);
        }
        self.attribute_lists = Some(Rc::new(dtd::read(doctype, &mut self.entities)?));
        for (name, identifier) in self.entities.unparsed.drain(..) {
            self.arena.unparsed_entity(name, identifier);
        }
        Ok(())
    }

    fn require_element(&self) -> Parsed {
        match self.depth {
            0 => Err(ParseErrorKind::OutsideRootElement),
            _ => Ok(()),
        }
    }

    /// Fails at `at` bytes into the current event.
    pub fn fail_at<T>(&mut self, at: usize, kind: ParseErrorKind) -> Parsed<T> {
        if !self.entities.is_expanding() {
            self.offset += at;
        }
        Err(kind)
    }
}
