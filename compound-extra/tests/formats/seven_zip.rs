use compound_extra::SevenZipHandler;
use sevenz_rust2::EncoderMethod;
use sevenz_rust2::encoder_options::AesEncoderOptions;

use crate::build::{noise, seven_zip};
use crate::{assert_begin, open, outline};

fn listed(settings: &str, archive: &[u8]) -> Vec<String> {
    outline(open::<SevenZipHandler>(settings, "a.7z", archive))
}

#[test]
fn blocks_of_each_method_give_their_members() {
    let large = noise(270_000);
    for method in [EncoderMethod::LZMA, EncoderMethod::LZMA2, EncoderMethod::BZIP2, EncoderMethod::PPMD] {
        let archive =
            seven_zip(vec![method.into()], false, &[&[("d\\a", b"1"), ("b", &large)], &[("c", b"3")]]);
        assert_eq!(listed("{}", &archive), ["d/a=1", "b=270000 bytes", "c=3", "empty=", "folder/!skipped"]);
    }
}

#[test]
fn damage_costs_the_rest_of_its_block() {
    let blocks: [&[(&str, &[u8])]; 2] = [&[("a", b"1"), ("b", b"@@@@"), ("c", b"3")], &[("d", b"4")]];
    let mut archive = seven_zip(vec![EncoderMethod::COPY.into()], false, &blocks);
    let place = archive.windows(4).position(|bytes| bytes == b"@@@@").unwrap();
    archive[place] ^= 1;
    let expected = ["a=1", "b!it is damaged", "c!it is damaged", "d=4", "empty=", "folder/"];
    assert_begin(&listed("{}", &archive), &expected);
}

#[test]
fn an_encrypted_archive_needs_its_password_and_never_tells_it() {
    let encrypted = |hides_names| {
        let methods = vec![AesEncoderOptions::new("sesame".into()).into(), EncoderMethod::LZMA2.into()];
        seven_zip(methods, hides_names, &[&[("a", b"1")]])
    };
    let (open_names, hidden_names) = (encrypted(false), encrypted(true));
    assert_begin(&listed("{}", &open_names), &["a!it is encrypted, and no password", "empty=", "folder/"]);
    assert_begin(&listed("{}", &hidden_names), &["!it is encrypted, and no password"]);
    for archive in [open_names, hidden_names] {
        assert_eq!(listed(r#"{"password":"sesame"}"#, &archive)[0], "a=1");
        let wrong = listed(r#"{"password":"barley"}"#, &archive).concat();
        assert!(wrong.contains("the password is wrong") && !wrong.contains("barley"), "{wrong}");
    }
}
