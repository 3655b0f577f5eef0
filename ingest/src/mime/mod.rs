//! Tells a document's MIME type: from its content first, and then from its extension.

mod text;
mod zip;

use std::io::{self, Read};

use infer::MatcherType;
use memchr::memmem;
use pipelet_api::{Attachment, RandomAccess, Text};

use crate::spool::MEMORY_BYTES;

/// The type of content about which nothing is known.
pub const UNKNOWN: &str = "application/octet-stream";

const HEAD_BYTES: usize = 1024;

/// The type that the content and the file name suggest. The name may be empty, or a path.
///
/// Only the first kilobyte is read, unless it could be that of a zip, whose directory then decides.
pub fn detect(name: &str, content: Option<&Attachment>) -> io::Result<Option<Text>> {
    let mime_type = match content {
        Some(content) => examine(name, content)?.mime_type,
        None => by_name(name),
    };
    Ok(mime_type.map(Text::from))
}

pub(crate) struct Examined {
    pub mime_type: Option<&'static str>,
    /// The content, if it had to be made seekable. Using this spares unpacking it again.
    pub seekable: Option<RandomAccess>,
}

impl Examined {
    /// Whoever states a type may know better.
    pub fn is_vague(&self) -> bool {
        matches!(self.mime_type, None | Some(text::PLAIN))
    }
}

pub(crate) fn examine(name: &str, content: &Attachment) -> io::Result<Examined> {
    let mut head = Vec::with_capacity(HEAD_BYTES);
    content.reader()?.take(HEAD_BYTES as u64).read_to_end(&mut head)?;
    let named = by_name(name);
    let is_small = content.size().is_some_and(|size| size <= MEMORY_BYTES);
    let fallback = match by_head(&head, named, is_small) {
        Verdict::Certain(mime_type) => {
            return Ok(Examined { mime_type: Some(mime_type), seekable: None });
        }
        Verdict::Unknown => return Ok(Examined { mime_type: None, seekable: None }),
        Verdict::ZipOrElse(fallback) => fallback,
    };
    let seekable =
        content.random_access_in_place()?.map_or_else(|| crate::spool::keep(&mut content.reader()?), Ok)?;
    let mime_type = zip::kind(&seekable, extension(name).unwrap_or_default(), named).or(fallback);
    Ok(Examined { mime_type, seekable: Some(seekable) })
}

/// What follows the last dot of the file name. A leading dot, as in `.profile`, does not count.
pub(crate) fn extension(name: &str) -> Option<&str> {
    let (stem, extension) = name.rsplit(['/', '\\']).next()?.rsplit_once('.')?;
    (!stem.is_empty() && !extension.is_empty()).then_some(extension)
}

pub(crate) fn by_name(name: &str) -> Option<&'static str> {
    const CORRECTIONS: [(&str, &str); 9] = [
        ("bpel", "text/xml"),
        ("jsonl", "application/jsonl"),
        ("ndjson", "application/jsonl"),
        ("tbz", "application/x-bzip2"),
        ("tbz2", "application/x-bzip2"),
        ("tgz", "application/gzip"),
        ("txz", "application/x-xz"),
        ("tzst", "application/zstd"),
        ("zst", "application/zstd"),
    ];
    let extension = extension(name)?;
    match CORRECTIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(extension)) {
        Some((_, mime_type)) => Some(mime_type),
        None => mime_guess::from_ext(extension).first_raw().filter(|mime_type| *mime_type != UNKNOWN),
    }
}

enum Verdict {
    Certain(&'static str),
    Unknown,
    /// The end of the content tells whether it is a zip. If not, it is this.
    ZipOrElse(Option<&'static str>),
}

fn by_head(head: &[u8], named: Option<&'static str>, is_small: bool) -> Verdict {
    // A damaged archive must keep its type, to reach its handler and fail there.
    let named_archive = named.filter(|named| zip::is_archive(named));
    // A tar starts with a file's name, which may look like any signature.
    if matches!(head.get(257..265), Some(b"ustar\x0000" | b"ustar  \0")) {
        return Verdict::Certain("application/x-tar");
    }
    if zip::has_signature(head) {
        return Verdict::ZipOrElse(named.filter(|named| zip::is_kin(named)).or(Some(zip::ZIP)));
    }
    if let Some(mime_type) = by_long_signature(head, named) {
        return Verdict::Certain(mime_type);
    }
    let text_type = text::kind(head, named);
    let signature = if text_type.is_none() { infer::get(head) } else { None };
    let program = match signature.map(|found| (found.matcher_type(), found.mime_type())) {
        Some((MatcherType::App, mime_type)) => Some(mime_type),
        Some((MatcherType::Text, _)) | None => None,
        Some((_, mime_type)) => return Verdict::Certain(mime_type),
    };
    let mime_type = named_archive.or(text_type).or(program).or(named);
    let is_launcher = program.is_some() || head.starts_with(b"#!") || starts_with_any_case(head, "@echo");
    let is_nondescript = named.is_none() && matches!(text_type, None | Some(text::PLAIN));
    let shows_member = text_type.is_none() && memmem::find(head, zip::MEMBER_SIGNATURE).is_some();
    if named_archive.is_some() || is_launcher || shows_member || (is_nondescript && is_small) {
        Verdict::ZipOrElse(mime_type)
    } else {
        mime_type.map_or(Verdict::Unknown, Verdict::Certain)
    }
}

/// Signatures that no text starts with by chance, so they count even in a head that reads as text.
fn by_long_signature(head: &[u8], named: Option<&'static str>) -> Option<&'static str> {
    const PDF: &str = "application/pdf";
    const OLE: &[u8] = b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1";
    const SIGNATURES: [(&[u8], &str); 5] = [
        (b"%PDF-1.", PDF),
        (b"%PDF-2.", PDF),
        (b"{\\rtf1", "application/rtf"),
        (b"%!PS-Adobe", "application/postscript"),
        (b"ITSF\x03\0\0\0", "application/vnd.ms-htmlhelp"),
    ];
    if head.starts_with(OLE) {
        // The older Office formats share one container.
        return named.filter(|named| is_office(named)).or(Some("application/x-ole-storage"));
    }
    if named == Some(PDF) && memmem::find(head, b"%PDF-").is_some() {
        return named;
    }
    SIGNATURES.iter().find(|(signature, _)| head.starts_with(signature)).map(|(_, mime_type)| *mime_type)
}

fn is_office(mime_type: &str) -> bool {
    const FAMILIES: [&str; 4] = [
        "application/msword",
        "application/vnd.ms-",
        "application/vnd.openxmlformats-",
        "application/vnd.visio",
    ];
    FAMILIES.iter().any(|family| mime_type.starts_with(family))
}

fn starts_with_any_case(bytes: &[u8], start: &str) -> bool {
    bytes.get(..start.len()).is_some_and(|found| found.eq_ignore_ascii_case(start.as_bytes()))
}
