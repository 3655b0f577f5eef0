//! Tells archives from the documents that are zips underneath, by the names in the directory.

use std::io;

use pipelet_api::{RandomAccess, ReadAt};
use rawzip::{CompressionMethod, ReaderAt, ZipArchive, ZipFileHeaderRecord, ZipLocator};

pub const ZIP: &str = "application/zip";
pub const MEMBER_SIGNATURE: &[u8] = b"PK\x03\x04";
const JAR: &str = "application/java-archive";

/// Room for the longest comment, and for a signature after a self-extractor.
const TAIL_BYTES: u64 = 128 << 10;

/// The part or folder that marks an Office format, and its extensions, the usual one first.
const OFFICE_FORMATS: [(&str, &[&str]); 6] = [
    ("word/", &["docx", "docm", "dotx", "dotm"]),
    ("xl/", &["xlsx", "xlsm", "xlsb", "xltx", "xltm", "xlam"]),
    ("ppt/", &["pptx", "pptm", "ppsx", "ppsm", "potx", "potm"]),
    ("visio/", &["vsdx"]),
    ("FixedDocumentSequence.fdseq", &["xps", "oxps"]),
    ("FixedDocSeq.fdseq", &["xps", "oxps"]),
];

/// The formats that state their type in a member named `mimetype`.
const SELF_DESCRIBING: [&str; 18] = [
    "epub", "odt", "ods", "odp", "odg", "odf", "odc", "odi", "odm", "odb", "ott", "ots", "otp", "otg", "oth",
    "sxw", "sxc", "sxi",
];

pub fn has_signature(head: &[u8]) -> bool {
    [MEMBER_SIGNATURE, b"PK\x05\x06", b"PK\x07\x08"].iter().any(|signature| head.starts_with(signature))
}

pub fn is_archive(mime_type: &str) -> bool {
    mime_type == ZIP || mime_type == JAR
}

/// Whether content of this type is always a zip.
pub fn is_kin(mime_type: &str) -> bool {
    is_archive(mime_type)
        || mime_type.ends_with("+zip")
        || mime_type.starts_with("application/vnd.openxmlformats-")
        || mime_type.starts_with("application/vnd.oasis.opendocument.")
}

/// The type of `content`, if it has a zip directory.
pub fn kind(content: &RandomAccess, extension: &str, named: Option<&'static str>) -> Option<&'static str> {
    let marks = Marks::read(content)?;
    let office = marks.office_extensions.filter(|_| marks.has_content_types).and_then(|extensions| {
        let as_named = extensions.iter().find(|known| known.eq_ignore_ascii_case(extension));
        type_of(as_named.or(extensions.first())?)
    });
    let apple = || marks.has_apple_index.then(|| apple_type(extension)).flatten();
    let archive =
        named.filter(|named| is_archive(named)).unwrap_or(if marks.has_manifest { JAR } else { ZIP });
    Some(marks.stated_type.or(office).or_else(apple).unwrap_or(archive))
}

fn type_of(extension: &str) -> Option<&'static str> {
    mime_guess::from_ext(extension).first_raw()
}

fn apple_type(extension: &str) -> Option<&'static str> {
    match extension.to_ascii_lowercase().as_str() {
        "pages" => Some("application/vnd.apple.pages"),
        "numbers" => Some("application/vnd.apple.numbers"),
        "key" => Some("application/vnd.apple.keynote"),
        _ => None,
    }
}

#[derive(Default)]
struct Marks {
    stated_type: Option<&'static str>,
    office_extensions: Option<&'static [&'static str]>,
    has_content_types: bool,
    has_apple_index: bool,
    has_manifest: bool,
}

impl Marks {
    fn read(content: &RandomAccess) -> Option<Self> {
        let mut buffer = vec![0; content.size().clamp(1024, rawzip::RECOMMENDED_BUFFER_SIZE as u64) as usize];
        let locator = ZipLocator::new().max_search_space(TAIL_BYTES);
        let archive = locator.locate_in_reader(Source(content), &mut buffer, content.size()).ok()?;
        let mut entries = archive.entries(&mut buffer);
        // Programs hold the signature of a directory's end by chance, but no entry to go with it.
        let (mut marks, mut first) = (None, u64::MAX);
        while let Ok(Some(entry)) = entries.next_entry() {
            marks.get_or_insert_with(Self::default).note(&archive, &entry);
            first = first.min(entry.local_header_offset());
        }
        // The last directory in an archive that was cut short may be that of a document inside it.
        let starts_with_member =
            || content.part(0, 4).and_then(|it| it.bytes()).is_ok_and(|it| *it == *MEMBER_SIGNATURE);
        marks.filter(|_| first == 0 || !starts_with_member())
    }

    fn note(&mut self, archive: &ZipArchive<Source>, entry: &ZipFileHeaderRecord) {
        match entry.file_path().as_bytes() {
            b"mimetype" => self.stated_type = stated_type(archive, entry),
            b"Index/Document.iwa" => self.has_apple_index = true,
            b"META-INF/MANIFEST.MF" => self.has_manifest = true,
            name if name.eq_ignore_ascii_case(b"[Content_Types].xml") => self.has_content_types = true,
            name => {
                let format = OFFICE_FORMATS.iter().find(|(mark, _)| name.starts_with(mark.as_bytes()));
                self.office_extensions = self.office_extensions.or(format.map(|(_, extensions)| *extensions));
            }
        }
    }
}

/// The member should be stored, but a document that was packed again by hand has it deflated.
fn stated_type(archive: &ZipArchive<Source>, entry: &ZipFileHeaderRecord) -> Option<&'static str> {
    let (mut packed, mut inflated) = ([0; 128], [0; 128]);
    let packed = packed.get_mut(..entry.compressed_size_hint().try_into().ok()?)?;
    let (start, _) = archive.get_entry(entry.wayfinder()).ok()?.compressed_data_range();
    archive.get_ref().read_exact_at(packed, start).ok()?;
    let stated = if entry.compression_method() == CompressionMethod::DEFLATE {
        let length = libdeflater::Decompressor::new().deflate_decompress(packed, &mut inflated).ok()?;
        &inflated[..length]
    } else {
        &*packed
    };
    SELF_DESCRIBING.into_iter().filter_map(type_of).find(|known| known.as_bytes() == stated.trim_ascii())
}

struct Source<'a>(&'a RandomAccess);

impl ReaderAt for Source<'_> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.0.read_at(buffer, offset)
    }
}
