use compound_extra::{MailHandler, MailboxHandler};

use crate::{assert_begin, open, outline};

const MAIL: &str = "\
Date: Tue, 14 Nov 2023 22:13:20 +0000
Content-Type: multipart/mixed; boundary=B

--B
Content-Type: text/plain

The body.
--B
Content-Type: text/plain; charset=iso-8859-1; name=\"=?iso-8859-1?Q?=D6l.txt?=\"
Content-Disposition: attachment
Content-Transfer-Encoding: quoted-printable

=D6l und =
Salz
--B
Content-Type: application/octet-stream
Content-Disposition: attachment; filename*0*=utf-8''..%2F%E2%82%AC; filename*1=\".bin\"
Content-Transfer-Encoding: BASE64

AAEC
/w==
--B
Content-Type: message/rfc822

Subject: forwarded

Hi
--B--
";

#[test]
fn attachments_keep_their_bytes_and_get_decoded_or_made_up_names() {
    let expected = [
        r"Öl.txt=\xd6l und Salz",
        r".._€.bin=\x00\x01\x02\xff",
        r"attachment-3.eml=Subject: forwarded\n\nHi",
    ];
    for mail in [MAIL.into(), MAIL.replace('\n', "\r\n"), format!("\u{feff}{MAIL}"), format!("\n\n{MAIL}")] {
        let lines = outline(open::<MailHandler>("{}", "a.eml", mail));
        assert_eq!(Vec::from_iter(lines.iter().map(|line| line.replace(r"\r", ""))), expected);
    }
    let first = open::<MailHandler>("{}", "a.eml", MAIL).unwrap().next().unwrap().unwrap();
    assert_eq!(first.modified(), Some(1_700_000_000_000));
}

#[test]
fn a_mail_that_is_cut_short_fails_its_last_attachment() {
    let cut = &MAIL[..MAIL.find("/w==").unwrap()];
    assert_begin(&outline(open::<MailHandler>("{}", "a.eml", cut)), &["Öl.txt=", ".._€.bin!it is damaged"]);
}

#[test]
fn a_mailbox_gives_its_messages_under_their_ids() {
    let from = "From a@example.org Tue Nov 14 22:13:20 2023\n";
    let mailbox = format!("{from}Message-ID: <x/1@example.org>\n\n>From here\n\n{from}Subject: b\n\ntwo\n\n");
    let expected =
        [r"x_1@example.org.eml=Message-ID: <x/1@example.org>\n\nFrom here\n", r"2.eml=Subject: b\n\ntwo\n"];
    assert_eq!(outline(open::<MailboxHandler>("{}", "a", &*mailbox)), expected);
    let as_saved = format!("\u{feff}\r\n{}", mailbox.replace('\n', "\r\n"));
    assert_eq!(
        outline(open::<MailboxHandler>("{}", "a", as_saved)),
        expected.map(|it| it.replace(r"\n", r"\r\n"))
    );
    assert_begin(&outline(open::<MailboxHandler>("{}", "a", "Subject: a\n")), &["!it is not an mbox file"]);
}

#[test]
fn only_a_line_with_a_date_separates_messages() {
    let lines = outline(open::<MailboxHandler>("{}", "a", "From a\n\nhi\n\nFrom 9:30 on\n"));
    assert_eq!(lines, [r"1.eml=\nhi\n\nFrom 9:30 on\n"]);
}

#[test]
fn a_message_beyond_the_limit_fails_alone() {
    let (limit, mail) = (r#"{"maxMessageSize":1000}"#, format!("From a\n\n{}\n", "x".repeat(100_000)));
    assert_begin(
        &outline(open::<MailHandler>(limit, "a", &*mail)),
        &["!a message has more than 1000 bytes; raise"],
    );
    let mailbox = mail + "From b Tue Nov 14 22:13:20 2023\n\ntwo";
    assert_begin(
        &outline(open::<MailboxHandler>(limit, "a", mailbox)),
        &["1.eml!a message has more", r"2.eml=\ntwo"],
    );
}

/// The members of a mail with this part, which must not disturb the attachment after it.
fn beside(part: &str) -> Vec<String> {
    let mail = format!(
        "Content-Type: multipart/mixed; boundary=B\n\n--B\n{part}\n--B\nContent-Type: a/b; name=z\n\nz\n--B--"
    );
    let mut lines = outline(open::<MailHandler>("{}", "a.eml", mail));
    assert_eq!(lines.pop().unwrap(), "z=z");
    lines
}

#[test]
fn no_part_swallows_the_next() {
    let open_multipart =
        "Content-Type: multipart/mixed; boundary=I\n\n--I\nContent-Type: a/b; name=i\n\nsee --B\n--Bx";
    assert_eq!(beside(open_multipart), [r"i=see --B\n--Bx"]);
    for forwarded in
        ["Subject: only headers", "Content-Type: message/rfc822\n\nSubject: a\n\nb", open_multipart]
    {
        let expected = format!("attachment-1.eml={}", forwarded.escape_default());
        assert_eq!(beside(&format!("Content-Type: message/rfc822\n\n{forwarded}")), [expected]);
    }
    assert_eq!(
        beside("Content-Type: multipart/digest; boundary=D\n\n--D\n\nTo: a\n--D--"),
        ["attachment-1.eml=To: a"]
    );
}

#[test]
fn inline_text_is_body_unless_it_has_a_name() {
    assert_eq!(beside("Content-Disposition: inline; filename=fix.patch\n\n+1"), ["fix.patch=+1"]);
    assert_eq!(
        beside("Content-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\n===="),
        [""; 0]
    );
}

#[test]
fn sloppy_encodings_give_the_right_bytes_or_an_error() {
    let encoded = |encoding, body| {
        beside(&format!("Content-Type: a/b; name=a\nContent-Transfer-Encoding: {encoding}\n\n{body}"))
    };
    assert_eq!(encoded("base64 (of course)", "dGV4dA==\n\nFooter"), ["a=text"]);
    assert_eq!(encoded("base64", "dGV4\n\n-- \nThe list"), ["a=tex"]);
    assert_eq!(encoded("quoted-printable", "x = y=3D= \nz=4"), ["a=x = y=z=4"]);
    assert_begin(&encoded("base64", "dGV4\nd?V4\ndGV4"), &["a!it is damaged"]);
    assert_begin(&encoded("x-uuencode", "begin"), &["a!the transfer encoding x-uuencode is not supported"]);
}

#[test]
fn lines_that_end_in_cr_alone_are_named_as_the_cause() {
    let mail = format!("From a\n{MAIL}").replace('\n', "\r");
    assert_begin(&outline(open::<MailHandler>("{}", "a", &*mail)), &["!its lines end in CR alone"]);
    assert_begin(&outline(open::<MailboxHandler>("{}", "a", mail)), &["!its lines end in CR alone"]);
}
