//! Splits a mail into its parts. The library reads only their headers, since it lets a part that is
//! forwarded or left open swallow those that follow.

use mail_parser::{Message, MessageParser, MimeHeaders};

/// Each level reads its text again. A deeper multipart is given whole.
const MOST_LEVELS: usize = 32;

pub struct Part<'a> {
    pub headers: Message<'a>,
    /// Still in its transfer encoding.
    pub body: &'a [u8],
    /// No boundary follows it, so the mail may have been cut short here.
    pub is_open: bool,
    is_in_digest: bool,
}

impl<'a> Part<'a> {
    pub fn root(raw: &'a [u8]) -> Self {
        let head = lines(raw).find(|(_, line)| matches!(*line, b"\n" | b"\r\n"));
        let (head, body) = raw.split_at(head.map_or(raw.len(), |(start, line)| start + line.len()));
        let headers = MessageParser::new().parse_headers(head).filter(|it| !it.parts.is_empty());
        let headers =
            headers.unwrap_or_else(|| Message { parts: vec![Default::default()], ..Default::default() });
        Self { headers, body, is_open: false, is_in_digest: false }
    }

    pub fn has_type(&self, kind: &str, subtype: &str) -> bool {
        let default = if self.is_in_digest { ("message", "rfc822") } else { ("text", "plain") };
        match self.headers.content_type() {
            Some(_) => self.headers.is_content_type(kind, subtype),
            None => (kind, subtype) == default,
        }
    }

    /// The parts that hold no others, in their order. A forwarded mail is one of them.
    pub fn leaves(self) -> Vec<Self> {
        let (mut leaves, mut waiting) = (Vec::new(), vec![(self, 0)]);
        while let Some((part, level)) = waiting.pop() {
            match part.children(level == 0 || part.is_open).filter(|_| level < MOST_LEVELS) {
                Some(children) => waiting.extend(children.into_iter().rev().map(|child| (child, level + 1))),
                None => leaves.push(part),
            }
        }
        leaves
    }

    fn children(&self, ends_with_the_mail: bool) -> Option<Vec<Self>> {
        let content_type =
            self.headers.content_type().filter(|it| it.ctype().eq_ignore_ascii_case("multipart"))?;
        let boundary = content_type.attribute("boundary")?.as_bytes();
        let is_in_digest = self.has_type("multipart", "digest");
        let child = |raw, is_open| Self { is_open, is_in_digest, ..Self::root(raw) };
        let (mut children, mut start) = (Vec::new(), None);
        for (offset, line) in lines(self.body) {
            let ending = line.strip_prefix(b"--").and_then(|rest| rest.strip_prefix(boundary));
            let Some(ending @ (b"" | b"--")) = ending.map(<[u8]>::trim_ascii_end) else { continue };
            children.extend(start.map(|start| child(without_line_end(&self.body[start..offset]), false)));
            if ending == b"--" {
                return Some(children);
            }
            start = Some(offset + line.len());
        }
        children.push(child(&self.body[start?..], ends_with_the_mail));
        Some(children)
    }
}

/// Each with its offset and its end.
pub fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let ends = memchr::memchr_iter(b'\n', text).map(|end| end + 1).chain([text.len()]);
    ends.scan(0, |start, end| Some((*start, &text[std::mem::replace(start, end)..end])))
}

pub fn without_line_end(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or_else(|| line.strip_suffix(b"\n")).unwrap_or(line)
}
