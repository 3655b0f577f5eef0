//! XML's character classes, and the cursor with which DTDs and XPath are read.

pub(crate) fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\n' | '\r')
}

/// Whether XML 1.0 can hold the character at all, even as a reference.
pub fn is_xml_char(character: char) -> bool {
    matches!(character, ' '..='\u{FFFD}' | '\t' | '\n' | '\r' | '\u{10000}'..)
}

fn is_name_start(character: char) -> bool {
    matches!(character,
        'a'..='z' | 'A'..='Z' | '_'
        | '\u{C0}'..='\u{D6}' | '\u{D8}'..='\u{F6}' | '\u{F8}'..='\u{2FF}'
        | '\u{370}'..='\u{37D}' | '\u{37F}'..='\u{1FFF}' | '\u{200C}'..='\u{200D}'
        | '\u{2070}'..='\u{218F}' | '\u{2C00}'..='\u{2FEF}' | '\u{3001}'..='\u{D7FF}'
        | '\u{F900}'..='\u{FDCF}' | '\u{FDF0}'..='\u{FFFD}' | '\u{10000}'..='\u{EFFFF}')
}

pub(crate) fn is_name_char(character: char) -> bool {
    is_name_start(character)
        || matches!(character,
            '0'..='9' | '-' | '.' | '\u{B7}' | '\u{300}'..='\u{36F}' | '\u{203F}'..='\u{2040}')
}

/// Whether `text` is an XML name without a colon.
pub fn is_ncname(text: &str) -> bool {
    text.starts_with(is_name_start) && text.chars().all(is_name_char)
}

/// The words of `text`, between XML's four white space characters.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_space).filter(|word| !word.is_empty())
}

/// The prefix and the local name, if `text` is a qualified name.
pub(crate) fn split_qname(text: &str) -> Option<(&str, &str)> {
    let mut cursor = Cursor::new(text);
    cursor.qname().filter(|_| cursor.rest.is_empty())
}

/// The text that is still to be read. Copy it to look ahead.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'s> {
    pub rest: &'s str,
}

impl<'s> Cursor<'s> {
    pub fn new(text: &'s str) -> Self {
        Self { rest: text }
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let rest = self.rest.strip_prefix(token);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'s str {
        let end = self.rest.find(|character| !wanted(character));
        let (taken, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// The text before `end`, which is passed as well.
    pub fn take_until(&mut self, end: &str) -> Option<&'s str> {
        let (taken, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(taken)
    }

    /// Tells whether there was any.
    pub fn skip_space(&mut self) -> bool {
        !self.take_while(is_space).is_empty()
    }

    pub fn ncname(&mut self) -> Option<&'s str> {
        let starts = self.rest.starts_with(is_name_start);
        starts.then(|| self.take_while(is_name_char))
    }

    /// The prefix, which may be empty, and the local name.
    pub fn qname(&mut self) -> Option<(&'s str, &'s str)> {
        let first = self.ncname()?;
        let mut ahead = *self;
        if ahead.eat(":")
            && let Some(local) = ahead.ncname()
        {
            *self = ahead;
            return Some((first, local));
        }
        Some(("", first))
    }

    /// The text between a pair of single or double quotes.
    pub fn quoted(&mut self) -> Option<&'s str> {
        let mut ahead = *self;
        let quote = ["\"", "'"].into_iter().find(|quote| ahead.eat(quote))?;
        let text = ahead.take_until(quote)?;
        *self = ahead;
        Some(text)
    }
}
