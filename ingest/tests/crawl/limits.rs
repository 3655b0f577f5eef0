use std::io::Cursor;
use std::sync::Arc;

use millrace_ingest::{CompoundLimits, Crawl, Feed, Handlers, Item};
use pipelet_api::{
    Attachment, CompoundHandler, Content, Host, Member, MemberContent, Members, Reader, Result,
};

use crate::{Folder, causes, describe, flatten, outline, start, zip};

pub const MEGABYTE: &[u8] = &[b'0'; 1_000_000];

pub fn allowing(free_bytes: u64, folder: &Folder) -> Crawl {
    Crawl { limits: CompoundLimits { free_bytes, ratio: 1, ..CompoundLimits::default() }, ..folder.crawl() }
}

#[test]
fn an_archive_that_is_nested_too_deep_is_refused_alone() {
    let inner = zip(&[("c.zip", &zip(&[("x", b"")])), ("y", b"")]);
    let folder = Folder::with(&[("a.zip", &zip(&[("b.zip", &inner)]))]);
    let crawl = Crawl { limits: CompoundLimits { depth: 2, ..CompoundLimits::default() }, ..folder.crawl() };
    assert_eq!(outline(crawl.clone()), ["failed a.zip!/b.zip!/c.zip", "a.zip!/b.zip!/y"]);
    assert!(causes(crawl).contains("--max-archive-depth"));
}

#[test]
fn only_the_members_beyond_the_allowance_are_refused() {
    let archive = zip(&[("1", MEGABYTE), ("2", MEGABYTE), ("small", b"fine")]);
    let folder = Folder::with(&[("a.zip", &archive), ("b.zip", &zip(&[("1", MEGABYTE)]))]);
    assert_eq!(
        outline(allowing(1_500_000, &folder)),
        ["a.zip!/1", "failed a.zip!/2", "a.zip!/small", "b.zip!/1"]
    );
    assert!(causes(allowing(1_500_000, &folder)).contains("--max-expansion"));
}

#[test]
fn the_ratio_adds_to_the_free_bytes() {
    let folder = Folder::with(&[("a.zip", &zip(&[("1", MEGABYTE)]))]);
    let limits = CompoundLimits { free_bytes: 0, ratio: 2000, ..CompoundLimits::default() };
    assert_eq!(outline(Crawl { limits, ..folder.crawl() }), ["a.zip!/1"]);
}

#[test]
fn an_excluded_member_costs_nothing() {
    let folder = Folder::with(&[("a.zip", &zip(&[("._1", MEGABYTE), ("2", MEGABYTE)]))]);
    assert_eq!(outline(allowing(1_500_000, &folder)), ["skipped", "a.zip!/2"]);
}

#[test]
fn nothing_is_refused_while_the_whole_archive_is_within_its_allowance() {
    let folder = Folder::with(&[("a.zip", &zip(&[("1", MEGABYTE), ("b.zip", &zip(&[("2", MEGABYTE)]))]))]);
    assert_eq!(outline(allowing(2_100_000, &folder)), ["a.zip!/1", "a.zip!/b.zip!/2"]);
}

#[test]
fn a_deep_bomb_is_refused_by_its_branches_and_an_honest_neighbour_is_not() {
    let (bomb, honest) = (zip(&[("1", MEGABYTE), ("2", MEGABYTE)]), zip(&[("x", b"fine")]));
    let third = zip(&[("bomb.zip", &bomb), ("honest.zip", &honest)]);
    let folder = Folder::with(&[("a.zip", &zip(&[("b.zip", &zip(&[("c.zip", &third)]))]))]);
    let expected = ["failed a.zip!/b.zip!/c.zip!/bomb.zip", "a.zip!/b.zip!/c.zip!/honest.zip!/x"];
    assert_eq!(outline(allowing(1_500_000, &folder)), expected);
}

/// Like `flatten`, but it opens the last things first.
fn outline_backwards(feed: Feed) -> Vec<String> {
    let expand = |item| match item {
        Item::Nested(feed) => outline_backwards(feed),
        other => vec![describe(&other)],
    };
    feed.flatten().collect::<Vec<_>>().into_iter().rev().flat_map(expand).collect()
}

#[test]
fn nested_archives_share_one_allowance_in_whatever_order_they_are_opened() {
    let inner = zip(&[("1", MEGABYTE), ("2", MEGABYTE)]);
    let folder = Folder::with(&[("a.zip", &zip(&[("b.zip", &inner), ("c.zip", &inner)]))]);
    let mut expected =
        ["a.zip!/b.zip!/1", "failed a.zip!/b.zip!/2", "a.zip!/c.zip!/1", "failed a.zip!/c.zip!/2"];
    assert_eq!(outline(allowing(3_000_000, &folder)), expected);
    expected.reverse();
    assert_eq!(outline_backwards(start(allowing(3_000_000, &folder))), expected);
}

/// Two members of a megabyte each, which do not tell their size.
struct Unsized;

impl CompoundHandler for Unsized {
    type Settings = std::collections::HashMap<String, String>;

    fn configure(_: Self::Settings, _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn open(&self, _: &str, _: &Attachment) -> Result<Members> {
        let member = |name| Ok(Member::new(name, MemberContent::Readable(Attachment::lazy(Self))));
        Ok(Members::new(["1", "2"].into_iter().map(member)))
    }
}

impl Content for Unsized {
    fn size(&self) -> Option<u64> {
        None
    }

    fn open(&self) -> std::io::Result<Reader> {
        Ok(Reader::new(Cursor::new(MEGABYTE)))
    }
}

#[test]
fn members_that_declare_no_size_are_held_to_the_allowance_too() {
    let folder = Folder::with(&[("a.gz", b"")]);
    let mut handlers = Handlers::default();
    handlers.insert("application/gzip", crate::handler::<Unsized>(false));
    let items = flatten(allowing(1_500_000, &folder).start(Arc::new(handlers)).unwrap());
    assert_eq!(items.iter().map(describe).collect::<Vec<_>>(), ["a.gz!/1", "failed a.gz!/2"]);
}
