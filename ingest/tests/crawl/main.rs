//! Crawls real folders and archives, with the real handlers.
#![cfg(test)]

mod archives;
mod filters;
mod folders;
mod limits;
mod mime_types;
mod spool;
mod streamed;

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use libdeflater::{CompressionLvl, Compressor};
use millrace_ingest::{Crawl, Feed, Handler, Handlers, Item};
use pipelet_api::{CompoundHandler, Record, testing};
use rawzip::{CompressionMethod, DataDescriptorOutput, ZipArchiveWriter};
use tempfile::TempDir;

type Files<'a> = &'a [(&'a str, &'a [u8])];

/// An archive of deflated members.
fn zip(members: Files) -> Vec<u8> {
    let mut archive = ZipArchiveWriter::new(Vec::new());
    let mut compressor = Compressor::new(CompressionLvl::default());
    for (name, content) in members {
        let mut packed = vec![0; compressor.deflate_compress_bound(content.len())];
        let length = compressor.deflate_compress(content, &mut packed).unwrap();
        let name = rawzip::path::EntryPath::verbatim(name.as_bytes());
        let (mut entry, _) =
            archive.new_file(name).compression_method(CompressionMethod::DEFLATE).start().unwrap();
        entry.write_all(&packed[..length]).unwrap();
        entry.finish(DataDescriptorOutput::new(libdeflater::crc32(content), content.len() as u64)).unwrap();
    }
    archive.finish().unwrap()
}

/// Makes the checksum of the first member wrong.
fn spoiled(mut archive: Vec<u8>) -> Vec<u8> {
    let entry = memchr::memmem::find(&archive, b"PK\x01\x02").unwrap();
    archive[entry + 16] ^= 1;
    archive
}

struct Folder(TempDir);

impl Folder {
    fn with(files: Files) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (name, content) in files {
            fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
            fs::write(folder.path(name), content).unwrap();
        }
        folder
    }

    fn root(&self) -> PathBuf {
        dunce::canonicalize(self.0.path()).unwrap()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    fn crawl(&self) -> Crawl {
        Crawl { inputs: vec![self.root()], ..Crawl::default() }
    }
}

fn handler<H: CompoundHandler>(is_document: bool) -> Handler {
    Handler {
        instance: testing::handler::<H>("{}").unwrap().into(),
        is_document,
        is_expanding: true,
        rules: Default::default(),
        description: String::new(),
    }
}

fn start(crawl: Crawl) -> Feed {
    let mut handlers = Handlers::default();
    handlers.insert("Application/ZIP", handler::<compound_zip::ZipHandler>(false));
    handlers.insert("application/java-archive", handler::<compound_zip::ZipHandler>(false));
    handlers.insert("application/x-tar", handler::<compound_extra::TarHandler>(false));
    handlers.insert("application/gzip", handler::<compound_extra::CompressedHandler>(false));
    handlers.insert("application/mbox", handler::<compound_extra::MailboxHandler>(false));
    handlers.insert("message/rfc822", handler::<compound_extra::MailHandler>(true));
    crawl.start(Arc::new(handlers)).unwrap()
}

fn flatten(feed: Feed) -> Vec<Item> {
    let expand = |item| match item {
        Item::Nested(feed) => flatten(feed),
        other => vec![other],
    };
    feed.flatten().flat_map(expand).collect()
}

/// A record's ID, `skipped`, or `failed` and an ID.
fn describe(item: &Item) -> String {
    match item {
        Item::Record(record, _) => record.id().unwrap().into(),
        Item::Skipped => "skipped".into(),
        Item::Failed(failure) => format!("failed {}", failure.place),
        Item::Nested(_) | Item::Unchanged | Item::Mark(_) => unreachable!(),
    }
}

fn outline(crawl: Crawl) -> Vec<String> {
    flatten(start(crawl)).iter().map(describe).collect()
}

fn records(crawl: Crawl) -> Vec<Record> {
    let record = |item| if let Item::Record(record, _) = item { Some(record) } else { None };
    flatten(start(crawl)).into_iter().filter_map(record).collect()
}

fn causes(crawl: Crawl) -> String {
    let cause = |item| if let Item::Failed(failure) = item { Some(failure.cause) } else { None };
    flatten(start(crawl)).into_iter().filter_map(cause).collect()
}

fn text(record: &Record, attribute: &str) -> String {
    record.get(attribute).unwrap().to_str().unwrap().into()
}

fn content(record: &Record) -> std::io::Result<Vec<u8>> {
    Ok(record.attachment("Content").unwrap().bytes()?.to_vec())
}
