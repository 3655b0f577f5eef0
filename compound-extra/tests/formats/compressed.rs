use compound_extra::CompressedHandler;

use crate::build::{PACKERS, gzip, noise, tar};
use crate::{assert_begin, open, outline};

fn listed(name: &str, packed: &[u8]) -> Vec<String> {
    outline(open::<CompressedHandler>("{}", name, packed))
}

#[test]
fn a_tar_gives_its_members_and_anything_else_one() {
    for pack in PACKERS {
        assert_eq!(listed("a.bin", &pack(&tar(&[("a", b"1"), ("b", b"2")]))), ["a=1", "b=2"]);
        assert_eq!(listed("a.log.gz", &pack(b"text")), ["a.log=text"]);
        assert_eq!(listed("a.gz", &pack(b"")), ["a="]);
    }
}

#[test]
fn the_member_is_named_after_the_file() {
    for (name, expected) in
        [("A.TXT.GZ", "A.TXT"), ("a.svgz", "a.svg"), ("a.tgz", "a.tar"), ("a", "a"), (".gz", ".gz")]
    {
        assert_eq!(listed(name, &gzip(b"x")), [format!("{expected}=x")]);
    }
}

#[test]
fn joined_frames_and_padding_are_read() {
    for pack in PACKERS {
        assert_eq!(listed("a.gz", &[pack(b"one "), pack(b"two"), vec![0; 10_240]].concat()), ["a=one two"]);
    }
    assert_eq!(listed("a.gz", &[gzip(b"one"), b"\r\n".into()].concat()), ["a=one"]);
}

#[test]
fn a_cut_tar_gives_the_members_before_the_cut() {
    let packed = gzip(&tar(&[("a", b"1"), ("b", &noise(600_000)), ("c", b"3")]));
    let expected = ["a=1", "b!it is damaged or cut short", "!the members after this one cannot be read"];
    assert_begin(&listed("a.tgz", &packed[..400_000]), &expected);
}

#[test]
fn a_wrong_checksum_fails_a_lone_member_or_the_tar() {
    let spoiled = |content: &[u8]| {
        let mut packed = gzip(content);
        *packed.iter_mut().nth_back(6).unwrap() ^= 1;
        packed
    };
    assert_begin(&listed("a.gz", &spoiled(&noise(1000))), &["a!it is damaged"]);
    assert_begin(&listed("a.tgz", &spoiled(&tar(&[("a", b"1")]))), &["a=1", "!it is damaged"]);
}

#[test]
fn other_content_is_named_as_such() {
    assert_begin(&listed("a.gz", b"\x01\x02"), &["!it is not a gzip, bzip2, xz or zstd file"]);
}
