use std::io::Read;

use proptest::prelude::*;
use proptest::sample::Index;

use crate::build::{Entry, deflated, stored, zip, zip64};
use crate::methods::in_every_method;
use crate::{assert_mentions, attachment, members, open, texts};

fn assert_every_method_fails(spoil: impl Fn(Entry) -> Entry, cause: &str) {
    let entries: Vec<_> = in_every_method(b"flour and bran").into_iter().map(spoil).collect();
    for message in texts(zip64(&entries)) {
        assert_mentions(&message, cause);
    }
}

#[test]
fn a_wrong_checksum_fails_the_member() {
    assert_every_method_fails(|entry| Entry { crc: 1, ..entry }, "CRC");
}

#[test]
fn a_member_gives_no_more_than_it_declares() {
    assert_every_method_fails(|entry| Entry { size: 3, ..entry }, "damaged");
}

#[test]
fn a_member_that_holds_less_than_it_declares_fails_without_a_huge_allocation() {
    assert_every_method_fails(|entry| Entry { size: 1 << 50, ..entry }, "damaged");
}

#[test]
fn a_reader_that_stops_at_the_declared_size_still_meets_the_error() {
    let members = members(zip(&[Entry { crc: 1, ..deflated("a", b"four") }]));
    let error = attachment(&members[0]).unwrap().reader().unwrap().read_exact(&mut [0; 4]).unwrap_err();
    assert_mentions(&error.to_string(), "CRC");
}

#[test]
fn a_member_that_overlaps_an_earlier_one_is_refused() {
    let again = Entry { offset: Some(0), ..stored("b", b"one") };
    let texts = texts(zip(&[stored("a", b"one"), again, stored("c", b"two")]));
    assert_mentions(&texts[1], "overlaps");
    assert_eq!([&texts[0], &texts[2]], ["one", "two"]);
}

#[test]
fn empty_members_may_share_a_header() {
    assert_eq!(texts(zip(&[deflated("a", b""), Entry { offset: Some(0), ..deflated("a", b"") }])), ["", ""]);
}

#[test]
fn a_member_outside_the_archive_fails_alone() {
    let texts = texts(zip(&[Entry { offset: Some(1 << 20), ..stored("a", b"one") }, stored("b", b"two")]));
    assert_mentions(&texts[0], "outside the archive");
    assert_eq!(texts[1], "two");
}

#[test]
fn an_archive_that_is_cut_short_is_an_error() {
    let archive = zip(&[stored("a", b"one")]);
    for length in 0..archive.len() {
        assert!(open(archive[..length].to_vec()).is_err(), "{length} bytes were taken for an archive");
    }
}

#[test]
fn an_archive_that_is_cut_short_is_not_taken_for_the_zip_inside_it() {
    let mut archive = zip(&[stored("inner.zip", &zip(&[stored("a", b"one")])), stored("b", &[0; 500])]);
    archive.truncate(400);
    assert_mentions(open(archive).err().unwrap().message(), "cut short");
}

#[test]
fn a_damaged_directory_gives_what_comes_before_the_damage_and_then_an_error() {
    let mut archive = zip(&[stored("a", b"one"), stored("b", b"two")]);
    let last_entry = archive.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    archive[last_entry] = b'?';
    let listed: Vec<_> = open(archive).unwrap().collect();
    assert!(matches!(&listed[..], [Ok(_), Err(error)] if error.message().contains("directory is damaged")));
}

proptest! {
    #[test]
    fn a_changed_byte_never_panics_or_gives_wrong_content(place: Index, byte: u8, is_zip64: bool) {
        let mut archive = if is_zip64 { zip64 } else { zip }(&in_every_method(b"flour and bran"));
        *place.get_mut(&mut archive) = byte;
        let listed = open(archive).map_or_else(|error| vec![Err(error)], Iterator::collect);
        for member in listed {
            let content = member.map_err(|error| error.to_string()).and_then(|member| attachment(&member).cloned());
            match content.and_then(|content| content.bytes().map_err(|error| error.to_string())) {
                Ok(bytes) => prop_assert_eq!(&*bytes, b"flour and bran"),
                Err(cause) => prop_assert!(!cause.contains("panic"), "{cause}"),
            }
        }
    }
}
