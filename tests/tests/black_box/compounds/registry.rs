//! Which handler takes a type, and with which settings.

use std::io::{Cursor, Write};

use super::*;

#[test]
fn a_conflict_draws_a_warning_until_the_type_is_pinned() {
    let folder = configured(&section(""));
    folder.drop_library("test_bundle", "plugins/test.so").write("in/a.zip", zip(&[("x", b"")]));
    folder.write("plugins/SMILA-INF/Lines.json", r#"{"class":"test.Lines","mimeTypes":["application/zip"]}"#);
    let run = |folder: &Folder| crawl(folder, &["--plugins", "plugins"]);
    run(&folder).says("wins over compound-zip 0.1.0 (built in) for application/zip");
    let pin = |class| format!("<CompoundHandler mimetype='Application/X-Zip-Compressed' class='{class}'/>\n");
    let own = pin("org.eclipse.smila.irm.compoundmanagement.ZipCompoundHandler");
    assert!(
        run(folder.write("c.xml", registry(&own)))
            .wrote_ids(&["a.zip!/x"])
            .lines_starting("warning")
            .is_empty()
    );
    run(folder.write("c.xml", registry(&(pin("test.Lines") + &own))))
        .wrote_ids(&["a.zip!/x"])
        .says("c.xml:2 wins over c.xml:1");
    run(folder.write("c.xml", registry(&pin("test.Lins")))).status(2).says("did you mean `test.Lines`?");
}

#[test]
fn a_jar_stays_whole_if_the_registry_says_so() {
    let folder =
        configured(&registry(r#"<CompoundHandler mimetype="application/java-archive" expand="false"/>"#));
    let jar = zip(&[("A.class", b"")]);
    crawl(folder.write("in/a.zip", zip(&[("lib.jar", &jar)])).write("in/b.jar", jar), &[])
        .wrote_ids(&["a.zip!/lib.jar", "b.jar"]);
}

#[test]
fn the_name_charset_is_a_parameter_for_all_handlers() {
    let mut archive = zip(&[("~~.txt", b"")]);
    for start in
        (0..archive.len() - 6).filter(|start| archive[*start..].starts_with(b"~~.txt")).collect::<Vec<_>>()
    {
        archive[start..start + 2].copy_from_slice(b"\x95\x5c");
    }
    for (charset, name) in
        [("Shift_JIS", "a.zip!/表.txt"), ("cp932", "a.zip!/表.txt"), ("CP850", "a.zip!/ò\\.txt")]
    {
        let folder = configured(&section(&format!(r#"<Parameter name="nameCharset">{charset}</Parameter>"#)));
        crawl(folder.write("in/a.zip", &archive), &[]).status(0).wrote_ids(&[name]);
    }
}

#[test]
fn a_password_opens_encrypted_members_and_shows_nowhere() {
    const PASSWORD: &str = "open sesame";
    let encrypted = |content: &[u8]| {
        let (mut archive, plain) =
            (::zip::ZipWriter::new(Cursor::new(Vec::new())), ::zip::write::SimpleFileOptions::default());
        archive
            .start_file("secret.txt", plain.with_aes_encryption(::zip::AesMode::Aes256, PASSWORD))
            .unwrap();
        archive.write_all(content).unwrap();
        archive.start_file("plain.txt", plain).unwrap();
        archive.finish().unwrap().into_inner()
    };
    let folder = configured(&section(r#"<Parameter name="password" environment="SECRET"/>"#));
    let run = |password| {
        let mut command =
            folder.command(&["run", "p.bpel", "in", "--compounds", "c.xml", "--delta", "--failed", "failed"]);
        let outcome = Outcome::of(command.env("SECRET", password), b"");
        let state = std::fs::read(folder.path("millrace-data/delta/state.sqlite")).unwrap();
        assert!(
            !format!("{outcome:?}{}{}", folder.read("failed"), String::from_utf8_lossy(&state))
                .contains("sesame")
        );
        outcome
    };
    folder.write("in/a.zip", encrypted(b"one"));
    run("close sesame")
        .status(1)
        .wrote_ids(&["a.zip!/plain.txt"])
        .says("is encrypted, and the password is wrong");
    run(PASSWORD).status(0).wrote_ids(&["a.zip!/secret.txt"]);
    // So small a member has no checksum to tell the change by.
    folder.write("in/a.zip", encrypted(b"two"));
    run(PASSWORD).status(0).wrote_ids(&["a.zip!/secret.txt"]);
}

#[test]
fn a_password_that_breaks_the_xml_is_not_quoted() {
    for password in ["hun<ter2", "hun&ter2;", "hun<ter2/>"] {
        let outcome = crawl(
            &configured(&section(&format!(r#"<Parameter name="password">{password}</Parameter>"#))),
            &[],
        );
        assert!(!outcome.status(2).says("`&lt;`").stderr.contains("ter2"));
    }
}
