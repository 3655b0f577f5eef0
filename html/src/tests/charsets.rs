use std::borrow::Cow;

use encoding_rs::KOI8_R;

use crate::decode;

/// What the byte 0xE4 means after `head`: `ä` in windows-1252, `д` in windows-1251, `Д` in KOI8-R.
fn letter_after(head: &str) -> char {
    let page = [head.as_bytes(), b"\xe4"].concat();
    decode(&page, None).chars().last().unwrap()
}

#[test]
fn valid_utf8_is_borrowed() {
    for page in ["é", "<meta charset=utf-8>é"] {
        assert!(matches!(decode(page.as_bytes(), None), Cow::Borrowed(text) if text == page));
    }
}

#[test]
fn a_byte_order_mark_beats_the_declaration() {
    let page = "\u{feff}<meta charset=koi8-r>é";
    let little_endian = Vec::from_iter(page.encode_utf16().flat_map(u16::to_le_bytes));
    let big_endian = Vec::from_iter(page.encode_utf16().flat_map(u16::to_be_bytes));
    for bytes in [page.as_bytes(), &little_endian, &big_endian] {
        assert_eq!(decode(bytes, Some(KOI8_R)), "<meta charset=koi8-r>é");
    }
}

#[test]
fn the_declaration_beats_the_default_which_beats_the_guess() {
    assert!(decode(b"<meta charset=cp1251>\xe4", Some(KOI8_R)).ends_with('д'));
    assert_eq!(decode("ä".as_bytes(), Some(KOI8_R)), "ц╓");
    assert_eq!(decode(b"\x93\xe4\x94", None), "“ä”");
}

#[test]
fn each_form_of_declaration_is_read() {
    for head in [
        "<META CharSet = ' Windows-1251 '/>",
        "<meta http-equiv=Content-Type content='text/html; CHARSET=cp1251; x'>",
        "<meta content=\"charset charset = 'cp1251'\" http-equiv=content-type>",
        "<meta charset=bogus><meta charset=cp1251><meta charset=koi8-r>",
        "<?xml version='1.0' encoding=\"cp1251\"?>",
        "<?xml version='1.0' encoding='koi8-r'?><meta charset=cp1251>",
    ] {
        assert_eq!(letter_after(head), 'д', "{head}");
    }
}

#[test]
fn what_only_looks_like_a_declaration_is_not() {
    for head in [
        "<!-- <meta charset=cp1251> -->",
        "<a title='<meta charset=cp1251>'>",
        "<meta name=about content='charset=cp1251'>",
        "<script charset=cp1251></script>",
        "<meta charset=iso-2022-kr>",
        &format!("{}<meta charset=cp1251>", " ".repeat(1024)),
    ] {
        assert_eq!(letter_after(head), 'ä', "{head}");
    }
}

#[test]
fn impossible_declarations_are_read_as_a_browser_reads_them() {
    assert!(decode("<meta charset=utf-16>é".as_bytes(), None).ends_with(">é"));
    assert_eq!(letter_after("<meta charset=x-user-defined>"), 'ä');
}

#[test]
fn invalid_bytes_are_replaced() {
    assert_eq!(letter_after("<meta charset=utf-8>"), '\u{fffd}');
}
