use compound_extra::TarHandler;
use pipelet_api::{Attachment, Members, Result};
use tar::EntryType;

use crate::build::{add, header, noise, tar, tar_with};
use crate::{assert_begin, bytes, open, outline};

fn streamed(settings: &str, archive: &[u8]) -> Result<Members> {
    open::<TarHandler>(settings, "a.tar", Attachment::read_once(std::io::Cursor::new(archive.to_vec()), None))
}

/// In place and as a stream, which must agree.
fn listed(settings: &str, archive: &[u8]) -> Vec<String> {
    let in_place = outline(open::<TarHandler>(settings, "a.tar", archive));
    assert_eq!(in_place, outline(streamed(settings, archive)));
    in_place
}

#[test]
fn files_come_in_order_and_links_are_skipped() {
    let long = "long/".repeat(40) + "name";
    let archive = tar_with(|builder| {
        add(builder, EntryType::XGlobalHeader, "pax_global_header", b"13 comment=x\n");
        add(builder, EntryType::Directory, "d", b"");
        add(builder, EntryType::Regular, &long, b"one");
        add(builder, EntryType::Symlink, "link", b"");
        add(builder, EntryType::Regular, "empty", b"");
    });
    let expected =
        ["pax_global_header/!skipped", "d/!skipped", &format!("{long}=one"), "link!skipped", "empty="];
    assert_eq!(listed("{}", &archive), expected);
}

#[test]
fn pax_fields_give_the_name_and_the_time() {
    let archive = tar_with(|builder| {
        builder.append_pax_extensions([("path", "Öl.txt".as_bytes()), ("mtime", b"12.5")]).unwrap();
        add(builder, EntryType::Regular, "short", b"x");
        add(builder, EntryType::Regular, "plain", b"y");
    });
    assert_eq!(listed("{}", &archive), ["Öl.txt=x", "plain=y"]);
    let times = Vec::from_iter(streamed("{}", &archive).unwrap().map(|member| member.unwrap().modified()));
    assert_eq!(times, [Some(12_500), Some(1_700_000_000_000)]);
}

#[test]
fn a_name_that_is_not_utf8_is_read_in_the_charset_that_is_set() {
    let mut header = header(EntryType::Regular, 0);
    header.as_old_mut().name[..2].copy_from_slice(b"\x93\xFA");
    header.set_cksum();
    let archive = tar_with(|builder| builder.append(&header, &b""[..]).unwrap());
    assert_eq!(listed("{}", &archive), ["“ú="]);
    assert_eq!(listed(r#"{"nameCharset":"shift_jis"}"#, &archive), ["日="]);
    assert_begin(&listed(r#"{"nameCharset":"x"}"#, &archive), &["!nameCharset: `x` is not a known"]);
}

#[test]
fn joined_archives_are_read_whole() {
    assert_eq!(listed("{}", &[tar(&[("a", b"1")]), tar(&[("b", b"2")])].concat()), ["a=1", "b=2"]);
}

#[test]
fn an_archive_that_is_cut_between_members_says_so() {
    let archive = tar(&[("a", b"1"), ("b", b"2")]);
    assert_begin(
        &listed("{}", &archive[..1024]),
        &["a=1", "!it is damaged or cut short (its end is missing)"],
    );
}

#[test]
fn the_holes_of_a_sparse_file_are_filled() {
    let sparse = |map: &str| {
        let archive = tar_with(|builder| {
            builder
                .append_pax_extensions([("GNU.sparse.name", &b"disk"[..]), ("GNU.sparse.realsize", b"7")])
                .unwrap();
            add(builder, EntryType::Regular, "GNUSparseFile.0/disk", format!("{map:\0<512}abc").as_bytes());
            add(builder, EntryType::Regular, "b", b"2");
        });
        listed("{}", &archive)
    };
    assert_eq!(sparse("3\n1\n2\n4\n1\n7\n0\n"), [r"disk=\x00ab\x00c\x00\x00", "b=2"]);
    assert_eq!(sparse("2\n0\n0\n4\n3\n"), [r"disk=\x00\x00\x00\x00abc", "b=2"]);
    for broken in ["2\n4\n1\n1\n2\n", "1\n6\n3\n", "1\n0\n5\n", "x"] {
        assert_begin(&sparse(broken), &["disk!it is damaged", "!the members after"]);
    }
}

#[test]
fn a_sparse_file_of_an_old_version_fails_alone() {
    let archive = tar_with(|builder| {
        builder.append_pax_extensions([("GNU.sparse.name", &b"disk"[..])]).unwrap();
        add(builder, EntryType::Regular, "GNUSparseFile.0/disk", &noise(300_000));
        add(builder, EntryType::Regular, "b", b"2");
    });
    assert_begin(
        &listed("{}", &archive),
        &["disk!a sparse file of version 0.0 or 0.1 is not supported", "b=2"],
    );
    assert!(streamed("{}", &archive).unwrap().next().unwrap().unwrap().overhead() > 300_000);
}

#[test]
fn an_endless_name_is_refused() {
    let archive = tar_with(|builder| add(builder, EntryType::GNULongName, "x", &vec![b'a'; 17 << 20]));
    assert_begin(
        &listed("{}", &archive),
        &["!it is damaged or cut short (a header or its padding is too long)"],
    );
}

#[test]
fn a_large_member_streams_until_the_next_is_listed() {
    let large = noise(900_000);
    let archive = tar(&[("a", &large), ("b", &large[1..]), ("c", b"3")]);
    let mut members = streamed("{}", &archive).unwrap().map(Result::unwrap);
    let (passed_over, read) = (members.next().unwrap(), members.next().unwrap());
    assert_eq!(bytes(&passed_over).unwrap_err(), "a streamed member must be read before the next is listed");
    assert!(bytes(&read).unwrap() == large[1..]);
    assert_eq!(bytes(&read).unwrap_err(), "a streamed member can be read only once");
    assert_eq!(bytes(&members.next().unwrap()).unwrap(), b"3");
}
