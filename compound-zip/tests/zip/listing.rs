use jiff::civil::date;
use jiff::tz::TimeZone;
use pipelet_api::testing;

use crate::build::{Entry, SIZES_FOLLOW_FLAG, deflated, field, stored, zip, zip64};
use crate::{attachment, members, open, paths, read, texts};

fn modified(entry: Entry) -> Option<i64> {
    members(zip(&[entry]))[0].modified()
}

#[test]
fn the_manifest_claims_zip_and_jar() {
    let manifest: pipelet_api::Manifest =
        include_str!("../../SMILA-INF/ZipCompoundHandler.json").parse().unwrap();
    for mime_type in ["application/zip", "application/java-archive"] {
        assert!(manifest.mime_types.iter().any(|claimed| claimed == mime_type));
    }
}

#[test]
fn members_come_as_stored_and_folders_are_not_among_them() {
    assert_eq!(paths(zip(&[stored("z/", b""), stored("z/b", b""), stored("a", b"")])), ["z/b", "a"]);
}

#[test]
fn an_empty_archive_has_no_members() {
    assert!(members(zip(&[])).is_empty());
}

#[test]
fn a_repeated_name_hides_nothing() {
    assert_eq!(texts(zip(&[stored("a", b"old"), stored("a", b"new")])), ["old", "new"]);
}

#[test]
fn a_symbolic_link_is_skipped() {
    assert_eq!(texts(zip(&[Entry { unix_mode: Some(0o120_777), ..stored("link", b"target") }])), ["skipped"]);
}

#[test]
fn sizes_may_follow_the_data() {
    let streamed =
        [stored("a", b"one"), deflated("b", b"two")].map(|entry| Entry { flags: SIZES_FOLLOW_FLAG, ..entry });
    assert_eq!(texts(zip(&streamed)), ["one", "two"]);
}

#[test]
fn a_stub_may_come_first_and_other_bytes_last() {
    for write in [zip, zip64] {
        let archive =
            [&b"#!/bin/sh\nexec java -jar $0\n"[..], &write(&[deflated("a", b"one")]), b"signature"].concat();
        assert_eq!(texts(archive), ["one"]);
    }
}

#[test]
fn more_than_65535_members_are_listed_with_or_without_zip64() {
    let entries: Vec<_> = (0..66_000).map(|number| stored(number.to_string(), b"")).collect();
    for write in [zip, zip64] {
        assert_eq!(open(write(&entries)).unwrap().flatten().count(), 66_000);
    }
}

#[test]
fn zip64_declares_sizes_beyond_4_gib() {
    let members = members(zip64(&[Entry { size: 5 << 30, ..deflated("huge", b"") }]));
    assert_eq!(attachment(&members[0]).unwrap().size(), Some(5 << 30));
}

#[test]
fn the_directory_need_not_be_in_the_order_of_the_data() {
    let at = |offset| Entry { offset: Some(offset), ..stored("a", b"same") };
    assert_eq!(texts(zip(&[at(35), at(0)])), ["same", "same"]);
}

#[test]
fn a_member_outlives_the_listing_and_is_read_on_any_thread() {
    let member = open(zip(&[deflated("a", b"one")])).unwrap().next().unwrap().unwrap();
    assert_eq!(std::thread::spawn(move || read(&member)).join().unwrap().unwrap(), b"one");
}

#[test]
fn a_stored_member_is_accessed_without_a_copy() {
    let archive = zip(&[stored("a", &[7; 100])]);
    let memory = archive.as_ptr_range();
    let access = attachment(&members(archive)[0]).unwrap().random_access(&testing::host()).unwrap();
    assert!(memory.contains(&access.bytes().unwrap().as_ptr()));
}

#[test]
fn the_time_comes_from_the_extended_field() {
    let extra = field(0x5455, &[&[1][..], &1_700_000_001_u32.to_le_bytes()].concat());
    assert_eq!(modified(Entry { extra, ..stored("a", b"") }), Some(1_700_000_001_000));
}

#[test]
fn the_time_comes_from_the_ntfs_field() {
    let ticks: u64 = (11_644_473_600_000 + 1_700_000_001_234) * 10_000;
    let extra = field(0x000A, &[&[0, 0, 0, 0, 1, 0, 24, 0][..], &ticks.to_le_bytes(), &[0; 16]].concat());
    assert_eq!(modified(Entry { extra, ..stored("a", b"") }), Some(1_700_000_001_234));
}

#[test]
fn a_dos_time_is_local() {
    let dos_date_and_time = (40 << 9 | 3 << 5 | 4) << 16 | 5 << 11 | 6 << 5 | 4;
    let expected = TimeZone::system().to_timestamp(date(2020, 3, 4).at(5, 6, 8, 0)).unwrap();
    assert_eq!(modified(Entry { dos_date_and_time, ..stored("a", b"") }), Some(expected.as_millisecond()));
}
