//! Finds the snippets in a stream of XML. Each gets the namespaces and the DTD that it needs to stand alone.

use std::collections::HashSet;
use std::io::BufRead;

use millrace_xml::{Document, Limits, Node, decode_stream};
use pipelet_api::{Error, Result, Text};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

/// How many bytes of DTD and namespaces the snippets may get in all: these, and so many for each byte that was read.
const FREE_BYTES: u64 = 16 << 20;
const MOST_GROWTH: u64 = 100;

#[derive(PartialEq)]
pub struct Tag {
    /// With or without its prefix.
    pub name: Text,
    pub is_closing: bool,
}

pub struct Marks {
    pub begin: Tag,
    pub end: Tag,
    pub key: Option<Text>,
}

pub struct Snippet {
    pub text: String,
    pub key: Option<String>,
}

#[derive(Debug, thiserror::Error)]
enum Flaw {
    #[error(transparent)]
    Syntax(#[from] quick_xml::Error),
    #[error(transparent)]
    Attribute(#[from] quick_xml::events::attributes::AttrError),
    #[error("a key or an entity is not well-formed: {0}")]
    Key(#[from] millrace_xml::ParseError),
    #[error("it ends early")]
    CutShort,
    #[error("its elements are nested more than {0} deep")]
    TooDeep(usize),
    #[error(
        "its DTD and namespaces, which each snippet gets, would make it more than {MOST_GROWTH} times as large"
    )]
    TooMuchGrowth,
    #[error("the entity `{0}` holds elements and is in no snippet; write them in its place")]
    HiddenElements(String),
}

pub struct Cutter {
    /// `None` after the end, or after damage.
    reader: Option<Reader<Box<dyn BufRead + Send>>>,
    buffer: Vec<u8>,
    state: State,
}

struct State {
    marks: Marks,
    doctype: String,
    /// The entities that are known to hold only text.
    plain_entities: HashSet<String>,
    added_bytes: u64,
    has_root: bool,
    depth: usize,
    /// The namespace declarations in scope: the depth of their element, their name, and their whole text.
    declarations: Vec<(usize, String, String)>,
    open: Option<Open>,
    /// The next snippet is probably about as long.
    last_length: usize,
}

/// The snippet that is being read.
struct Open {
    text: String,
    depth: usize,
    /// The depth of the key element, and where its content starts.
    key_start: Option<(usize, usize)>,
    key: Option<String>,
}

impl Cutter {
    pub fn new(stream: pipelet_api::Reader, marks: Marks) -> Result<Self> {
        let (doctype, plain_entities, declarations) = Default::default();
        let state = State {
            marks,
            doctype,
            plain_entities,
            added_bytes: 0,
            has_root: false,
            depth: 0,
            declarations,
            open: None,
            last_length: 0,
        };
        Ok(Self { reader: Some(Reader::from_reader(decode_stream(stream)?)), buffer: Vec::new(), state })
    }
}

impl Iterator for Cutter {
    type Item = Result<Snippet>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let reader = self.reader.as_mut()?;
            self.buffer.clear();
            let outcome = match reader.read_event_into(&mut self.buffer) {
                Ok(Event::Eof)
                    if self.state.has_root && self.state.depth == 0 && self.state.open.is_none() =>
                {
                    self.reader = None;
                    continue;
                }
                Ok(event) => self.state.take(&event),
                Err(cause) => Err(cause.into()),
            };
            let has_grown = self.state.added_bytes > FREE_BYTES + MOST_GROWTH * reader.buffer_position();
            match if has_grown { Err(Flaw::TooMuchGrowth) } else { outcome } {
                Ok(None) => {}
                Ok(Some(snippet)) => return Some(Ok(snippet)),
                Err(flaw) => {
                    let byte = self.reader.take()?.buffer_position();
                    return Some(Err(
                        Error::from(flaw).context(format_args!("the XML cannot be read past byte {byte}"))
                    ));
                }
            }
        }
    }
}

fn is_named(written: &str, name: &str) -> bool {
    written.strip_suffix(name).is_some_and(|prefix| prefix.is_empty() || prefix.ends_with(':'))
}

impl Tag {
    fn is(&self, written: &str, is_closing: bool) -> bool {
        self.is_closing == is_closing && is_named(written, &self.name)
    }
}

impl State {
    fn take(&mut self, event: &Event<'_>) -> Result<Option<Snippet>, Flaw> {
        let (before, after) = match event {
            Event::Start(tag) => return self.start(tag, ">"),
            Event::Empty(tag) => return Ok(self.start(tag, "/>")?.or(self.end(tag.name().as_ref(), None)?)),
            Event::End(tag) => return self.end(tag.name().as_ref(), Some(tag)),
            Event::Eof => return Err(Flaw::CutShort),
            Event::Decl(_) => return Ok(None),
            Event::DocType(content) => {
                self.doctype = format!("<!DOCTYPE {}>", &**content);
                return Ok(None);
            }
            Event::Text(_) => ("", ""),
            Event::GeneralRef(name) if self.open.is_none() => return self.check_entity(name).map(|()| None),
            Event::GeneralRef(_) => ("&", ";"),
            Event::CData(_) => ("<![CDATA[", "]]>"),
            Event::Comment(_) => ("<!--", "-->"),
            Event::PI(_) => ("<?", "?>"),
        };
        if let Some(open) = &mut self.open {
            open.text.extend([before, event, after]);
        }
        Ok(None)
    }

    fn start(&mut self, tag: &BytesStart<'_>, ending: &str) -> Result<Option<Snippet>, Flaw> {
        let (name, most) = (tag.name(), Limits::default().depth);
        (self.has_root, self.depth) = (true, self.depth + 1);
        if self.depth > most {
            return Err(Flaw::TooDeep(most));
        }
        let is_first = self.open.is_none() && self.marks.begin.is(name.as_ref(), false);
        if is_first {
            self.begin();
        }
        if is_first || self.open.is_none() {
            self.declare(tag)?;
        }
        let Some(open) = &mut self.open else { return Ok(None) };
        open.text.extend(["<", tag]);
        if is_first {
            let mut seen = HashSet::new();
            for (depth, name, text) in self.declarations.iter().rev() {
                self.added_bytes += text.len() as u64;
                if seen.insert(name) && *depth < self.depth {
                    open.text.push_str(text);
                }
            }
        }
        open.text.push_str(ending);
        if open.key.is_none()
            && open.key_start.is_none()
            && self.marks.key.as_ref().is_some_and(|key| is_named(name.as_ref(), key))
        {
            open.key_start = Some((self.depth, open.text.len()));
        }
        Ok((!is_first && self.marks.end.is(name.as_ref(), false)).then(|| self.finish()).flatten())
    }

    /// `written` is what the closing tag holds, if there is one.
    fn end(&mut self, name: &str, written: Option<&str>) -> Result<Option<Snippet>, Flaw> {
        let (depth, is_last) = (self.depth, self.marks.end.is(name, true));
        self.depth = depth.saturating_sub(1);
        while self.declarations.pop_if(|(of, ..)| *of == depth).is_some() {}
        let is_first = self.open.is_none() && self.marks.begin.is(name, true);
        if is_first {
            self.begin();
        }
        let Some(open) = &mut self.open else { return Ok(None) };
        if let Some((_, start)) = open.key_start.take_if(|(of, _)| *of == depth) {
            open.key = Some(plain_text(&self.doctype, &open.text[start..])?).filter(|key| !key.is_empty());
        }
        open.text.extend(written.into_iter().flat_map(|written| ["</", written, ">"]));
        // An element may hold others of its own name.
        let is_inner = depth > open.depth && is_named(name, &self.marks.begin.name);
        Ok((is_last && !is_first && !is_inner).then(|| self.finish()).flatten())
    }

    fn check_entity(&mut self, name: &str) -> Result<(), Flaw> {
        if !name.starts_with('#') && self.plain_entities.insert(name.into()) {
            self.added_bytes += self.doctype.len() as u64;
            let expanded = Document::parse_str(&format!("{}<entity>&{name};</entity>", self.doctype))?;
            if expanded.root_element().is_some_and(|root| root.child_elements().next().is_some()) {
                return Err(Flaw::HiddenElements(name.into()));
            }
        }
        Ok(())
    }

    fn declare(&mut self, tag: &BytesStart<'_>) -> Result<(), Flaw> {
        for attribute in tag.attributes() {
            let attribute = attribute?;
            if attribute.key.as_namespace_binding().is_some() {
                let (name, value) = (attribute.key.as_ref(), attribute.value.replace('"', "&quot;"));
                self.declarations.push((self.depth, name.into(), format!(" {name}=\"{value}\"")));
            }
        }
        Ok(())
    }

    fn begin(&mut self) {
        let mut text = String::with_capacity(self.last_length + self.last_length / 4);
        text.push_str(&self.doctype);
        self.added_bytes += self.doctype.len() as u64;
        self.open = Some(Open { text, depth: self.depth, key_start: None, key: None });
    }

    fn finish(&mut self) -> Option<Snippet> {
        let Open { text, key, .. } = self.open.take()?;
        self.last_length = text.len().min(64 << 10);
        Some(Snippet { text, key })
    }
}

fn plain_text(doctype: &str, content: &str) -> Result<String, Flaw> {
    if !content.contains(['&', '<', '\r']) {
        return Ok(content.trim().into());
    }
    Ok(Document::parse_str(&format!("{doctype}<key>{content}</key>"))?.root().string_value().trim().into())
}
