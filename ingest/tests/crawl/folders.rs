use millrace_ingest::Selection;
use std::fs::{self, File};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use millrace_ingest::{Crawl, Item, PORTION_BYTES};
use pipelet_api::{Map, Value};

use crate::{Folder, content, describe, outline, records, start, text};

#[test]
fn a_file_becomes_a_record() {
    let folder = Folder::with(&[("Page.HTML", b"<p>Hi")]);
    let file = File::options().write(true).open(folder.path("Page.HTML")).unwrap();
    file.set_modified(UNIX_EPOCH + Duration::from_secs(1_700_000_000)).unwrap();
    let record = records(folder.crawl()).remove(0);
    let expected = Map::from_iter([
        ("_recordid", Value::from("Page.HTML")),
        ("_source", folder.root().to_str().unwrap().into()),
        ("Path", folder.path("Page.HTML").to_str().unwrap().into()),
        ("Filename", "Page.HTML".into()),
        ("Extension", "HTML".into()),
        ("Size", 5.into()),
        ("LastModifiedDate", Value::DateTime("2023-11-14T22:13:20.000Z".into())),
        ("MimeType", "text/html".into()),
    ]);
    assert_eq!(*record, expected);
    assert_eq!(content(&record).unwrap(), b"<p>Hi");
}

#[test]
fn a_file_about_which_nothing_is_known_has_no_extension_and_is_an_octet_stream() {
    let record = records(Folder::with(&[(".blob", &[1, 2, 3])]).crawl()).remove(0);
    assert!(!record.contains("Extension"));
    assert_eq!(text(&record, "MimeType"), "application/octet-stream");
}

#[test]
fn folders_are_walked_by_name() {
    let folder = Folder::with(&[("b", b""), ("a.txt", b""), ("a/z", b""), ("a/m/x", b"")]);
    assert_eq!(outline(folder.crawl()), ["a/m/x", "a/z", "a.txt", "b"]);
}

#[test]
fn inputs_keep_their_order_and_each_has_its_folder_as_source() {
    let folder = Folder::with(&[("z/lone", b""), ("a/deep/file", b"")]);
    let records =
        records(Crawl { inputs: vec![folder.path("z/lone"), folder.path("z/../a/")], ..Crawl::default() });
    let found: Vec<_> =
        records.iter().map(|record| (text(record, "_recordid"), text(record, "_source").into())).collect();
    assert_eq!(found, [("lone".into(), folder.path("z")), ("deep/file".into(), folder.path("a"))]);
}

#[test]
fn the_source_can_be_named() {
    let folder = Folder::with(&[("a", b"")]);
    assert_eq!(text(&records(Crawl { source: Some("wiki".into()), ..folder.crawl() })[0], "_source"), "wiki");
}

#[test]
fn a_missing_input_stops_the_start() {
    let crawl = Crawl { inputs: vec![Folder::with(&[]).path("typo")], ..Crawl::default() };
    assert!(crawl.start(Arc::default()).err().unwrap().to_string().contains("typo does not exist"));
}

#[test]
fn a_file_that_cannot_be_read_fails_alone() {
    let folder = Folder::with(&[("a", b""), ("b", b"")]);
    let portion = start(folder.crawl()).next().unwrap();
    fs::remove_file(folder.path("a")).unwrap();
    assert_eq!(portion.map(|item| describe(&item)).collect::<Vec<_>>(), ["failed a", "b"]);
}

#[test]
fn a_folder_that_cannot_be_read_fails_alone() {
    let folder = Folder::with(&[("a", &[0; PORTION_BYTES]), ("b/x", b""), ("c", b"")]);
    let mut feed = start(folder.crawl());
    feed.next().unwrap().for_each(drop);
    fs::remove_dir_all(folder.path("b")).unwrap();
    assert_eq!(feed.flatten().map(|item| describe(&item)).collect::<Vec<_>>(), ["failed b", "c"]);
}

#[test]
fn ignored_paths_are_passed_over_under_any_spelling_even_if_made_later() {
    let folder = Folder::with(&[("a/file", b""), ("data/state", b"")]);
    let feed = start(Crawl {
        selection: Selection {
            ignored: vec![folder.path("a/../out.jsonl"), folder.path("data/")],
            ..Selection::default()
        },
        ..folder.crawl()
    });
    fs::write(folder.path("out.jsonl"), "{}").unwrap();
    assert_eq!(feed.flatten().map(|item| describe(&item)).collect::<Vec<_>>(), ["a/file"]);
}

#[test]
fn a_portion_ends_at_64_things_or_its_share_of_bytes() {
    let folder = Folder::with(&[("0-large", &[0; PORTION_BYTES])]);
    (100..200).for_each(|name| fs::write(folder.path(&name.to_string()), "").unwrap());
    assert_eq!(start(folder.crawl()).map(Iterator::count).collect::<Vec<_>>(), [1, 64, 36]);
}

#[test]
fn a_small_file_is_loaded_and_a_large_one_is_read_when_asked_for() {
    let folder = Folder::with(&[("large", &vec![b'x'; 1 << 20]), ("small", &vec![b'x'; 1 << 10])]);
    let items: Vec<_> = start(folder.crawl()).flatten().collect();
    for name in ["large", "small"] {
        fs::write(folder.path(name), "changed").unwrap();
    }
    let [Item::Record(large, _), Item::Record(small, _)] = &items[..] else {
        panic!("two records were expected")
    };
    assert_eq!(content(large).unwrap(), b"changed");
    assert_eq!(content(small).unwrap().len(), 1 << 10);
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::symlink;

    use super::*;

    fn folder_with_links() -> Folder {
        let folder = Folder::with(&[("real/file", b"")]);
        symlink(folder.path("real"), folder.path("alias")).unwrap();
        symlink(folder.root(), folder.path("real/loop")).unwrap();
        folder
    }

    #[test]
    fn links_are_skipped() {
        assert_eq!(outline(folder_with_links().crawl()), ["skipped", "real/file", "skipped"]);
    }

    #[test]
    fn links_that_are_followed_do_not_loop() {
        let folder = folder_with_links();
        let found = outline(Crawl {
            selection: Selection { follow_links: true, ..Selection::default() },
            ..folder.crawl()
        });
        assert_eq!(found, ["alias/file", "skipped", "real/file", "skipped"]);
    }

    #[test]
    fn a_link_given_as_an_input_is_followed() {
        let folder = folder_with_links();
        symlink(folder.path("real/file"), folder.path("nickname")).unwrap();
        let inputs = vec![folder.path("alias"), folder.path("nickname")];
        assert_eq!(outline(Crawl { inputs, ..Crawl::default() }), ["file", "skipped", "nickname"]);
    }

    #[test]
    fn a_socket_is_skipped_in_a_folder_and_fails_as_an_input() {
        let folder = Folder::with(&[]);
        std::os::unix::net::UnixListener::bind(folder.path("socket")).unwrap();
        let inputs = vec![folder.root(), folder.path("socket")];
        assert_eq!(outline(Crawl { inputs, ..Crawl::default() }), ["skipped", "failed socket"]);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn names_that_are_not_utf8_get_distinct_ids() {
        use std::os::unix::ffi::OsStrExt;

        let folder = Folder::with(&[]);
        for name in [b"caf\xE8", b"caf\xE9"] {
            fs::write(folder.root().join(std::ffi::OsStr::from_bytes(name)), "").unwrap();
        }
        assert_eq!(outline(folder.crawl()), ["caf\u{FFFD}E8", "caf\u{FFFD}E9"]);
    }
}
