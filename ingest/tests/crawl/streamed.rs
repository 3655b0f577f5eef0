//! Compounds that can be read only from front to back.

use super::limits::{MEGABYTE, allowing};
use super::*;
use millrace_ingest::Filter;

fn tar(members: Files) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_entry_type(if name.ends_with('/') {
            tar::EntryType::Directory
        } else {
            tar::EntryType::Regular
        });
        builder.append_data(&mut header, name, *content).unwrap();
    }
    builder.into_inner().unwrap()
}

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut compressor = Compressor::new(CompressionLvl::default());
    let mut packed = vec![0; compressor.gzip_compress_bound(content.len())];
    let length = compressor.gzip_compress(content, &mut packed).unwrap();
    packed[..length].into()
}

fn tgz(members: Files) -> Vec<u8> {
    gzip(&tar(members))
}

fn filtered(crawl: Crawl, include: &[&str], exclude: &[&str]) -> Crawl {
    let globs = |globs: &[&str]| Vec::from_iter(globs.iter().map(ToString::to_string));
    let mut crawl = crawl;
    crawl.selection.filter = Filter::new(&globs(include), &globs(exclude)).unwrap();
    crawl
}

#[test]
fn members_stay_readable_after_the_listing_has_ended() {
    let large = MEGABYTE.repeat(5);
    let inner = zip(&[("c.txt.gz", &gzip(b"deep"))]);
    let folder = Folder::with(&[("a.tgz", &tgz(&[("d/", b""), ("d/large", &large), ("b.zip", &inner)]))]);
    assert_eq!(outline(folder.crawl()), ["a.tgz!/d/large", "a.tgz!/b.zip!/c.txt.gz!/c.txt"]);
    let contents = Vec::from_iter(records(folder.crawl()).iter().map(|record| content(record).unwrap()));
    assert!(contents == [large, b"deep".into()]);
}

#[test]
fn a_tar_is_known_whatever_its_first_name_looks_like() {
    let folder = Folder::with(&[("a", &tar(&[("BM.txt", b"1")])), ("b", &tar(&[("%PDF-1.txt", b"2")]))]);
    assert_eq!(outline(folder.crawl()), ["a!/BM.txt", "b!/%PDF-1.txt"]);
}

#[test]
fn the_listing_ends_at_the_allowance_even_where_members_are_left_out() {
    let folder = Folder::with(&[("a.tgz", &tgz(&[("1", MEGABYTE), ("2", MEGABYTE), ("3", b"")]))]);
    assert_eq!(outline(allowing(1_500_000, &folder)), ["a.tgz!/1", "failed a.tgz"]);
    assert_eq!(outline(filtered(allowing(1_500_000, &folder), &[], &["?"])), ["skipped", "failed a.tgz"]);
    assert!(causes(allowing(1_500_000, &folder)).contains("raise --max-expansion"));
}

#[test]
fn content_of_unknown_size_and_bare_headers_are_held_to_the_allowance() {
    let folder = Folder::with(&[("a.gz", &gzip(MEGABYTE)), ("b.tgz", &tgz(&[("d/", &b""[..]); 2000]))]);
    assert_eq!(outline(allowing(500_000, &folder)), ["failed a.gz", "failed b.tgz"]);
}

#[test]
fn nested_members_get_through_exactly_if_the_whole_fits() {
    let inner = gzip(MEGABYTE);
    let folder = Folder::with(&[("a.tgz", &tgz(&[("b.gz", &inner), ("unnamed", &inner)]))]);
    assert_eq!(outline(allowing(2_200_000, &folder)), ["a.tgz!/b.gz!/b", "a.tgz!/unnamed!/unnamed"]);
    assert_eq!(outline(allowing(1_500_000, &folder)), ["failed a.tgz!/b.gz", "failed a.tgz!/unnamed"]);
}

#[test]
fn a_mail_is_a_record_beside_its_attachments() {
    let mail = "Message-ID: <m@x>\nContent-Type: multipart/mixed; boundary=B\n\n--B\n\nHello\n--B\n\
        Content-Disposition: attachment; filename=a.txt\n\ntext\n--B--\n";
    let mailbox = format!("From - Tue Nov 14 22:13:20 2023\n{mail}");
    let folder = Folder::with(&[("Inbox", mailbox.as_bytes()), ("note", b"From here at 10:15\nto there")]);
    assert_eq!(outline(folder.crawl()), ["Inbox!/m@x.eml", "Inbox!/m@x.eml!/a.txt", "note"]);
    assert_eq!(outline(filtered(folder.crawl(), &["*.txt"], &[])), ["Inbox!/m@x.eml!/a.txt", "skipped"]);
    let record = &records(folder.crawl())[0];
    assert_eq!((content(record).unwrap(), record.get("_isCompound")), (mail.into(), None));
}

#[test]
fn a_mail_that_may_not_be_opened_keeps_its_record() {
    let folder =
        Folder::with(&[("a.eml", b"Subject: a\n\nHello"), ("b.eml", b"Content-Type: image/png\n\nx")]);
    let mut crawl = folder.crawl();
    crawl.limits.depth = 0;
    assert_eq!(outline(crawl), ["a.eml", "b.eml", "failed b.eml"]);
}

#[test]
fn a_patch_from_git_is_no_mailbox() {
    let folder = Folder::with(&[("1.patch", b"From 5d1c Mon Sep 17 00:00:00 2001\nFrom: a@x\n\n---\n")]);
    assert_eq!(outline(folder.crawl()), ["1.patch"]);
}
