//! From quick-xml's events to a tree.

use std::rc::Rc;

use memchr::{memchr, memmem};
use quick_xml::Reader;
use quick_xml::events::Event;

use super::dtd::{self, AttributeLists};
use super::entities::{Entities, Reference};
use super::{Limits, ParseError, ParseErrorKind, Parsed, prolog};
use crate::lexical::is_space;
use crate::tree::Arena;
use crate::{Document, Node};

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
    has_cdata_end: bool,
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
            has_cdata_end: memmem::find(source.as_bytes(), b"]]>").is_some(),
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
        let (outer_depth, is_source) = (self.depth, !self.entities.is_expanding());
        // quick-xml would take this character for a byte order mark and drop it.
        let markup = input.trim_start_matches('\u{FEFF}');
        self.text(&input[..input.len() - markup.len()])?;

        let mut reader = Reader::from_str(markup);
        reader.config_mut().enable_all_checks(true);
        loop {
            let start = reader.buffer_position() as usize;
            if is_source {
                self.offset = start;
            }
            match reader.read_event()? {
                Event::Start(tag) => self.open(&tag, tag.name().as_ref().len())?,
                Event::Empty(tag) => {
                    self.open(&tag, tag.name().as_ref().len())?;
                    self.close();
                }
                Event::End(_) => self.close(),
                Event::Text(text) => self.text(&text)?,
                Event::CData(text) => self.cdata(&text)?,
                Event::GeneralRef(reference) => self.reference(&reference)?,
                Event::Comment(text) => {
                    self.arena.comment(&self.entities.normalize_line_ends(&text));
                }
                Event::PI(content) => {
                    let content = self.entities.normalize_line_ends(&content);
                    let (target, data) = prolog::instruction(&content)?;
                    self.arena.processing_instruction(target, data);
                }
                Event::Decl(declaration) if is_source && start == 0 => {
                    prolog::declared_encoding(&declaration)?;
                }
                Event::Decl(_) => return Err(ParseErrorKind::MisplacedDeclaration),
                Event::DocType(_) => {
                    self.doctype(&markup[start..reader.buffer_position() as usize])?;
                }
                Event::Eof if self.depth == outer_depth => return Ok(()),
                Event::Eof => {
                    let element = self.arena.open_node();
                    self.offset = element.offset();
                    return Err(ParseErrorKind::UnclosedElement(element.name().to_string()));
                }
            }
        }
    }

    fn open(&mut self, tag: &str, name_length: usize) -> Parsed {
        if self.depth == 0 && self.has_root_element {
            return Err(ParseErrorKind::OutsideRootElement);
        }
        if self.depth == self.limits.depth {
            return Err(ParseErrorKind::TooDeep(self.limits.depth));
        }
        self.has_root_element = true;
        self.depth += 1;
        self.start_tag(tag, name_length)
    }

    fn close(&mut self) {
        self.depth -= 1;
        self.arena.close_element();
    }

    #[inline]
    fn text(&mut self, text: &str) -> Parsed {
        if self.depth == 0 {
            return match text.find(|character| !is_space(character)) {
                Some(at) => self.fail_at(at, ParseErrorKind::OutsideRootElement),
                None => Ok(()),
            };
        }
        if (self.has_cdata_end || self.entities.is_expanding())
            && let Some(at) = text.find("]]>")
        {
            return self.fail_at(at, ParseErrorKind::CdataEndInText);
        }
        self.append(text);
        Ok(())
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

    fn reference(&mut self, text: &str) -> Parsed {
        self.require_element()?;
        match Reference::parse(text)?.or_predefined() {
            Reference::Character(character) => self.arena.text(character.encode_utf8(&mut [0; 4])),
            Reference::Entity(name) => {
                let replacement = self.entities.enter(name)?;
                self.content(&replacement)?;
                self.entities.leave();
            }
        }
        Ok(())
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
